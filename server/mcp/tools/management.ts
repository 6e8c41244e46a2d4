import * as z from "zod";
import type { Transition } from "../../../core/api/index.js";
import {
  createdShape,
  projectListShape,
  roleListShape,
  transitionShape,
} from "../../../core/shapes/management.js";
import { text } from "../../app/parameters.js";
import { defineTool, requireNamed, workspaceInput, type Tool } from "../tool.js";

const MAX_SPEC_LENGTH = 100_000;

const project = text.describe("A project's name, as list_agent_projects gives it");
// These have no default, so that a forgotten parameter cannot stop or delete the caller itself.
const anyName = workspaceInput("Required: the agent's name or id, as list_agents gives it");
const exactName = workspaceInput(
  "Required: the agent's name or id, exactly as list_agents gives it, letter case included",
);

const listProjects = defineTool({
  name: "list_agent_projects",
  title: "List projects",
  description: "Lists the projects that create_agent can make an agent for.",
  effect: "reads",
  input: z.object({}),
  output: projectListShape,
  run: (_input, { operations, signal }) => operations.projects(undefined, { signal }),
});

const listRoles = defineTool({
  name: "list_agent_roles",
  title: "List a project's roles",
  description: "Lists the roles that a new agent of a project can have, and marks the default one.",
  effect: "reads",
  input: z.object({ project }),
  output: roleListShape,
  run: (input, { operations, signal }) => operations.roles(input.project, { signal }),
});

const createAgent = defineTool({
  name: "create_agent",
  title: "Create an agent",
  description:
    "Creates a workspace with a coding agent in it, which starts on `spec`. It returns at once, " +
    "and the agent may be offline until its workspace is built. A workspace costs money while it " +
    "runs. After an error or a time-out, check list_agents before trying again.",
  effect: "writes",
  input: z.object({
    name: text.describe("A new name: up to 32 letters, digits and single hyphens, as in fix-login"),
    project,
    spec: z
      .string()
      .regex(/\S/, "must say what the agent is to do")
      .max(MAX_SPEC_LENGTH, `must be at most ${MAX_SPEC_LENGTH} characters`)
      .describe("The agent's first prompt: its goal and constraints"),
    role: text.optional().describe("A role from list_agent_roles; by default the default one"),
  }),
  output: createdShape,
  run: (input, { operations, signal }) => operations.createAgent(input, { signal }),
});

function transitionTool(transition: Transition, title: string, description: string): Tool {
  const harmless = transition === "start";
  return defineTool({
    name: `${transition}_agent`,
    title,
    description,
    effect: harmless ? "writes" : "destroys",
    input: z.object(harmless ? anyName : exactName),
    output: transitionShape,
    run: (named, { operations, signal }) =>
      operations.transition({ name: requireNamed(named), transition }, { signal }),
  });
}

const deleteAgent = defineTool({
  name: "delete_agent",
  title: "Delete an agent",
  description:
    "Deletes an agent and its workspace for good. It refuses, and says why, if the workspace holds " +
    "work that exists nowhere else or cannot be checked, as when it is stopped.",
  effect: "destroys",
  input: z.object({
    ...exactName,
    force: z
      .boolean()
      .optional()
      .describe("Deletes it unchecked, with any work that is not pushed"),
  }),
  output: transitionShape,
  run: ({ force, ...named }, { operations, signal }) =>
    operations.transition({ name: requireNamed(named), transition: "delete", force }, { signal }),
});

export const managementTools: readonly Tool[] = [
  listProjects,
  listRoles,
  createAgent,
  transitionTool(
    "start",
    "Start an agent",
    "Starts a stopped agent's workspace. The agent may be given its first prompt again.",
  ),
  transitionTool(
    "stop",
    "Stop an agent",
    "Stops an agent's workspace, which ends whatever runs there. start_agent brings it back.",
  ),
  transitionTool(
    "restart",
    "Restart an agent",
    "Stops an agent's workspace and starts it again, which ends whatever runs there. The agent " +
      "may be given its first prompt again.",
  ),
  deleteAgent,
];
