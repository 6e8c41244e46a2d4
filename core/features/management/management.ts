import type { NewAgent, Transition } from "../../api/index.js";
import { inject, service } from "../../base/di.js";
import { NotFoundError, UsageError } from "../../base/errors.js";
import { didYouMean } from "../../base/suggest.js";
import { Requests } from "../../engine/requests.js";
import type { Created, ProjectList, RoleList, Transitioned } from "../../shapes/management.js";
import { ambiguous, candidatesFor } from "../../workspaces/names.js";
import type { SourceEntry } from "../../workspaces/source-entry.js";
import { WorkspaceIndex } from "../../workspaces/workspace-index.js";
import type { WorkspaceState } from "../../workspaces/workspace-state.js";
import { Managers, Projects } from "./managers.js";

const UNLISTED =
  "list_agents does not show it yet; if that lasts, the source's query leaves it out.";

const isManaged = ({ source }: SourceEntry) => source.manage !== undefined;

/** Creates and controls the agents of the sources that say `manage: true`. */
@service({ perClient: true })
export class Management {
  constructor(
    @inject(Requests) private readonly requests: Requests,
    @inject(WorkspaceIndex) private readonly index: WorkspaceIndex,
    @inject(Projects) private readonly projectIndex: Projects,
    @inject(Managers) private readonly managers: Managers,
  ) {}

  projects(signal: AbortSignal): Promise<ProjectList> {
    return this.projectIndex.list(signal);
  }

  async roles(name: string, signal: AbortSignal): Promise<RoleList> {
    const { manager, project } = await this.projectIndex.locate(name, signal);
    const roles = await manager.roles(project, signal);
    return { roles, total_count: roles.length };
  }

  async create(agent: NewAgent, signal: AbortSignal): Promise<Created> {
    const { manager, project } = await this.projectIndex.locate(agent.project, signal);
    const created = await manager.create({ ...agent, project }, signal);
    // Its name in the fleet is longer than its own if another workspace has that too.
    const workspace = (await this.workspaces()).find(({ spec }) => spec.key === created.key);
    return {
      name: workspace?.name ?? created.name,
      workspace_id: created.workspaceId,
      status: created.status,
      role: created.role,
      project: created.project,
      message: workspace ? created.message : `${created.message} ${UNLISTED}`,
    };
  }

  /** Anything but a start interrupts an agent's work, and so takes only its exact name or id. */
  async transition(
    name: string,
    transition: Transition,
    signal: AbortSignal,
  ): Promise<Transitioned> {
    const workspace = this.pick(name, await this.workspaces());
    if (transition !== "start" && name !== workspace.name && name !== workspace.id) {
      throw new UsageError(
        `To ${transition} an agent, give its exact name or id; did you mean '${workspace.name}' (${workspace.id})?`,
      );
    }
    const { key } = workspace.spec;
    const owner = this.index.entries.find(
      (entry) => isManaged(entry) && entry.specs.some((spec) => spec.key === key),
    );
    const manager = owner && this.managers.of(owner);
    if (!manager) {
      throw new UsageError(`'${workspace.name}' does not belong to a source with manage: true`);
    }
    // The name came from an earlier list, and may since have passed to another workspace.
    if (owner.listed?.error) throw owner.listed.error;
    const message = await manager.transition(key, transition, signal);
    return { agent_name: workspace.name, message };
  }

  /** Every entry is listed, because a workspace's name depends on all the others'. */
  private workspaces(): Promise<readonly WorkspaceState[]> {
    return this.requests.run({}, (job) => this.index.list(job));
  }

  private pick(name: string, workspaces: readonly WorkspaceState[]): WorkspaceState {
    const found = candidatesFor(name, workspaces);
    if (found.length > 1) throw ambiguous(name, found);
    if (found[0]) return found[0];
    const failure = this.index.entries.find((entry) => isManaged(entry) && entry.listed?.error);
    const hint = didYouMean(
      name,
      workspaces.map((workspace) => workspace.name),
    );
    throw failure?.listed?.error ?? new NotFoundError(`Workspace '${name}' not found${hint}`);
  }
}
