import type { Status } from "./workspace.js";

/** Something that agents can be created from. */
export interface Project {
  /** The name that {@link Manager.roles} and {@link NewAgent.project} take. */
  name: string;
  /** What the project is for. */
  description: string;
}

/** A variant of a project's agent. */
export interface Role {
  /** The name that {@link NewAgent.role} takes. */
  name: string;
  /** What the role is for. */
  description: string;
  /** Whether a new agent gets this role when none is named. */
  default: boolean;
}

/** A request to create an agent. */
export interface NewAgent {
  /** The new agent's name. */
  name: string;
  /** The name of the {@link Project} to create it from. */
  project: string;
  /** The agent's task, as a prompt. */
  spec: string;
  /** The name of a {@link Role}. Absent for the project's default. */
  role?: string;
}

/** An agent that has just been created. */
export interface CreatedAgent {
  /** The {@link WorkspaceSpec.key} that it will be listed under. */
  key: string;
  /** The agent's name. */
  name: string;
  /** The id that the source's own service gave the workspace. */
  workspaceId: string;
  /** The agent's status right after creation. */
  status: Status;
  /** The name of the role that it got, or null for none. */
  role: string | null;
  /** The name of the project that it was created from. */
  project: string;
  /** Tells the user what happened and what to expect next. */
  message: string;
}

/** What can be done to an existing agent. */
export type Transition = "start" | "stop" | "restart" | "delete";

/**
 * Creates and controls a source's agents. An error's message should say what to do next. `create`
 * and `transition` get five times `timeouts.collection`.
 */
export interface Manager {
  /** Lists the projects that agents can be created from. */
  projects(signal: AbortSignal): Promise<Project[]>;
  /** Lists the roles of the project with this name. */
  roles(project: string, signal: AbortSignal): Promise<Role[]>;
  /** Creates an agent. It may return before the agent is running. */
  create(agent: NewAgent, signal: AbortSignal): Promise<CreatedAgent>;
  /** Acts on the workspace with this {@link WorkspaceSpec.key}, and says what happened. */
  transition(key: string, transition: Transition, signal: AbortSignal): Promise<string>;
}
