import type { CreatedAgent, Manager, NewAgent, Project, Role, Transition } from "fleetmeta/plugin";
import type { Api } from "./api.js";
import type { Builds } from "./builds.js";
import type { Chats } from "./chats.js";
import { hasStatus, isRefusal, messageOf } from "./deployment.js";
import { choose, projectsOf, rolesOf } from "./projects.js";
import type { Workspace } from "./shapes.js";
import { accessTo, idOf, keyOf, stateOf } from "./state.js";

const NAME = /^(?=.{1,32}$)(?!(new|create)$)[a-zA-Z0-9]+(-[a-zA-Z0-9]+)*$/;

/** Coder takes 256 KiB in a request for a chat, and the other keys need some of that. */
const CHAT_SPEC_BYTES = 255 * 1024;

/**
 * A project is a template, a role is one of its presets, and an agent is a workspace. Its spec goes
 * to the template's prompt parameter or, where there is none, to a chat.
 */
export class CoderManager implements Manager {
  constructor(
    private readonly api: Api,
    private readonly chats: Chats,
    private readonly builds: Builds,
    private readonly promptParameter: string,
  ) {}

  async projects(signal: AbortSignal): Promise<Project[]> {
    const projects = projectsOf(await this.api.templates(signal));
    return projects.map(({ name, description }) => ({ name, description }));
  }

  async roles(project: string, signal: AbortSignal): Promise<Role[]> {
    const { template } = await this.project(project, signal);
    const roles = rolesOf(await this.api.presets(template.active_version_id, signal));
    return roles.map((role) => ({
      name: role.name,
      description: role.description,
      default: role.default,
    }));
  }

  async create(agent: NewAgent, signal: AbortSignal): Promise<CreatedAgent> {
    const { name, spec } = agent;
    if (!NAME.test(name)) {
      throw new Error(
        `An agent's name has 1 to 32 letters and digits, with single hyphens between them, and is not "new" or "create"; for example fix-login`,
      );
    }
    const { project, role, chatsPath } = await this.plan(agent, signal);
    const request = {
      name,
      template_id: project.template.id,
      // Coder does not apply the default preset by itself.
      template_version_preset_id: role.preset?.ID,
      rich_parameter_values: chatsPath ? undefined : [{ name: this.promptParameter, value: spec }],
    };
    const workspace = await this.api.create(request, signal).catch((error: unknown) => {
      throw createFailure(name, error);
    });
    if (chatsPath)
      await this.startChat(chatsPath, workspace, project.template.organization_id, spec);
    return {
      key: keyOf(workspace),
      name: workspace.name,
      workspaceId: workspace.id,
      status: chatsPath ? "busy" : stateOf(workspace, accessTo(workspace)).status,
      role: role.name,
      project: project.name,
      message: chatsPath
        ? `Created. The template has no parameter '${this.promptParameter}', so Coder's own agent has the spec, in a chat. The workspace is still being built.`
        : "Created. The agent is offline until Coder has built its workspace.",
    };
  }

  async transition(key: string, transition: Transition, signal: AbortSignal): Promise<string> {
    const message = await this.builds.transition(idOf(key), transition, signal);
    if (transition !== "stop" && transition !== "delete") return message;
    // A chat runs in Coder itself, and would start the workspace again.
    const note = await this.chats.interruptIn(idOf(key), signal).then(
      (count) => (count > 0 ? " Its chat was interrupted." : ""),
      (error: unknown) =>
        ` A chat may start it again, and could not be interrupted (${messageOf(error)}); see to that in Coder.`,
    );
    return message + note;
  }

  private async project(name: string, signal: AbortSignal) {
    return choose("project", name, projectsOf(await this.api.templates(signal)));
  }

  /** Ignores cancellation, so that a workspace is not left without its agent. */
  private async startChat(path: string, workspace: Workspace, organization: string, spec: string) {
    const chat = {
      organization_id: organization,
      workspace_id: workspace.id,
      content: [{ type: "text", text: spec }],
    };
    await this.chats.create(path, chat, new AbortController().signal).catch((error: unknown) => {
      const outcome = isRefusal(error) ? "was refused" : "may not have begun";
      throw new Error(
        `The workspace '${workspace.name}' was created, but its chat ${outcome}: ${messageOf(error)}. See list_agents; if it has no task, give it a chat in Coder, or use delete_agent`,
      );
    });
  }

  /** Finds the template, the preset and the way for the spec. Throws if the spec would be lost. */
  private async plan(agent: NewAgent, signal: AbortSignal) {
    const { promptParameter: prompt } = this;
    const project = await this.project(agent.project, signal);
    const version = project.template.active_version_id;
    const [presets, parameters] = await Promise.all([
      this.api.presets(version, signal),
      this.api.parameters(version, signal),
    ]);
    const roles = rolesOf(presets);
    const role = choose(
      "role",
      agent.role ?? roles.find((each) => each.default)?.name ?? "",
      roles,
    );
    const names = parameters.map(({ name }) => name);
    if (!names.includes(prompt)) {
      const chats = await this.chats.availability(project.template.organization_id, signal);
      if ("obstacle" in chats) {
        throw new Error(
          `Project '${project.name}' has no parameter '${prompt}' to take the spec (it has: ${names.join(", ") || "none"}), and ${chats.obstacle}; choose another project, or have the operator set prompt_parameter or set up Coder Agents`,
        );
      }
      if (Buffer.byteLength(JSON.stringify(agent.spec)) > CHAT_SPEC_BYTES) {
        throw new Error("A chat takes a spec of at most 255 KiB; shorten it");
      }
      return { project, role, chatsPath: chats.path };
    }
    if (role.preset?.Parameters.some(({ Name }) => Name === prompt)) {
      throw new Error(
        `Role '${role.name}' sets '${prompt}' itself, so the spec would be ignored; choose another role`,
      );
    }
    return { project, role };
  }
}

function createFailure(name: string, error: unknown): unknown {
  if (hasStatus(error, 409)) {
    return new Error(
      `The name '${name}' is taken, in this or another letter case; choose another, or use that agent`,
    );
  }
  if (isRefusal(error)) return error;
  return new Error(
    `${messageOf(error)}. '${name}' may have been created all the same: check list_agents before trying again`,
  );
}
