import type { Status } from "./workspace.js";

/** Something that agents can be created from. */
export interface Project {
  name: string;
  description: string;
}

/** A variant of a project's agent. */
export interface Role {
  name: string;
  description: string;
  default: boolean;
}

/** What to create. */
export interface NewAgent {
  name: string;
  project: string;
  spec: string;
  role?: string;
}

/** An agent that has just been created. */
export interface CreatedAgent {
  /** The {@link WorkspaceSpec.key} that it will be listed under. */
  key: string;
  name: string;
  workspaceId: string;
  status: Status;
  role: string | null;
  project: string;
  message: string;
}

/** What can be done to an existing agent. */
export type Transition = "start" | "stop" | "restart" | "delete";

/** Creates and controls a source's agents. An error's message should say what to do next. */
export interface Manager {
  projects(signal: AbortSignal): Promise<Project[]>;
  roles(project: string, signal: AbortSignal): Promise<Role[]>;
  create(agent: NewAgent, signal: AbortSignal): Promise<CreatedAgent>;
  /** Acts on the workspace with this {@link WorkspaceSpec.key}, and says what happened. */
  transition(key: string, transition: Transition, signal: AbortSignal): Promise<string>;
}
