import {
  outputOf,
  type Command,
  type Manager,
  type NewAgent,
  type Transition,
} from "../../api/index.js";
import { inject, service } from "../../base/di.js";
import { messageOf, NotFoundError, UsageError } from "../../base/errors.js";
import { didYouMean } from "../../base/format.js";
import type { Job } from "../../engine/job.js";
import { Requests } from "../../engine/requests.js";
import { CollectionRunner } from "../../fields/collection-runner.js";
import { WorkspaceHandles } from "../../fields/workspace-handles.js";
import type { Created, ProjectList, RoleList, Transitioned } from "../../shapes/management.js";
import { ambiguous, candidatesFor } from "../../workspaces/names.js";
import type { SourceEntry } from "../../workspaces/source-entry.js";
import { WorkspaceIndex } from "../../workspaces/workspace-index.js";
import { holding, type WorkspaceState } from "../../workspaces/workspace-state.js";
import { Managers } from "./managers.js";

const UNLISTED =
  "list_agents does not show it yet; if that lasts, the source's query leaves it out.";

/** The internal field in which a plugin lists, as sentences, what would be lost with a workspace. */
const UNSAVED_WORK = "unsaved_work";
/** The internal field that says why a worktree must stay, and what removes it if nothing does. */
const REMOVAL = "worktree_removal";

interface Removal {
  reasons: string[];
  command: Command;
}

const prefixOf = (label: string) => `${label}::`;
const describe = ([label, message]: [string, string]) => `${label}: ${message}`;
const isManaged = ({ source }: SourceEntry) => source.manage !== undefined;

/** Creates and controls the agents of the sources that say `manage: true`, and removes worktrees. */
@service({ perClient: true })
export class Management {
  constructor(
    @inject(Requests) private readonly requests: Requests,
    @inject(WorkspaceIndex) private readonly index: WorkspaceIndex,
    @inject(CollectionRunner) private readonly collections: CollectionRunner,
    @inject(WorkspaceHandles) private readonly handles: WorkspaceHandles,
    @inject(Managers) private readonly managers: Managers,
  ) {}

  /** Where there are several sources, a name starts with its source's. Rejects only when none answers. */
  async projects(signal: AbortSignal): Promise<ProjectList> {
    const managers = this.managersByLabel();
    const errors = new Map<string, string>();
    const lists = [...managers].map(async ([label, manager]) => {
      const prefix = managers.size > 1 ? prefixOf(label) : "";
      try {
        const projects = await manager.projects(signal);
        return projects.map(({ name, description }) => ({ name: prefix + name, description }));
      } catch (error) {
        errors.set(label, messageOf(error));
        return [];
      }
    });
    const projects = (await Promise.all(lists)).flat();
    if (errors.size === managers.size) throw new Error([...errors].map(describe).join("; "));
    return {
      projects,
      total_count: projects.length,
      ...(errors.size > 0 && { errors: Object.fromEntries(errors) }),
    };
  }

  async roles(name: string, signal: AbortSignal): Promise<RoleList> {
    const { manager, project } = await this.locate(name, signal);
    const roles = await manager.roles(project, signal);
    return { roles, total_count: roles.length };
  }

  async create(agent: NewAgent, signal: AbortSignal): Promise<Created> {
    const { manager, project } = await this.locate(agent.project, signal);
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
    { force = false } = {},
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
    if (transition === "delete" && !force) await this.refuseUnsaved(workspace, signal);
    const message = await manager.transition(key, transition, signal);
    return { agent_name: workspace.name, message };
  }

  private async refuseUnsaved(workspace: WorkspaceState, signal: AbortSignal): Promise<void> {
    const reasons = await holding(workspace.machine, () => this.unsavedWork(workspace, signal));
    if (reasons.length === 0) return;
    throw new UsageError(
      `'${workspace.name}' was not deleted. ${reasons.join(". ")}. Save its work first, or pass force: true to delete it all the same`,
    );
  }

  /** Looks anew, since an answer from a moment ago may be without the latest edit. */
  private unsavedWork(workspace: WorkspaceState, signal: AbortSignal): Promise<string[]> {
    return this.requests.run({ forceRefresh: true, signal }, (job) =>
      this.readInternal<string[]>(job, workspace, UNSAVED_WORK).catch((error: unknown) => [
        `Its work cannot be checked: ${messageOf(error)}`,
      ]),
    );
  }

  /** Checks a local worktree anew, and removes it. Resolves to the reasons that it stayed, if any. */
  removeWorktree(id: string, signal: AbortSignal): Promise<string[]> {
    return this.requests.run({ forceRefresh: true, signal }, async (job) => {
      const workspace = (await this.index.list(job)).find((each) => each.id === id);
      if (!workspace || workspace.remote) throw new NotFoundError("it is no longer listed here");
      const { reasons, command } = await this.readInternal<Removal>(job, workspace, REMOVAL);
      if (reasons.length > 0) return reasons;
      outputOf(await workspace.machine.exec(command, job));
      return [];
    });
  }

  /** An internal field, from the highest plugin that has it. */
  private async readInternal<T>(job: Job, workspace: WorkspaceState, name: string): Promise<T> {
    const { fieldSet, problems } = await this.collections.answer(job, workspace, {
      key: name,
      select: () => [],
      present: (collection) => collection,
    });
    const collected = fieldSet.results.findLast(({ fields }) => {
      const field = fields.get(name);
      return field && field.internal;
    });
    const lookup = this.handles.fieldsOf(workspace);
    const value = collected && (await lookup.field(job, name, collected.collector.plugin));
    if (value && typeof value === "object") return value as T;
    throw new Error(problems[0]?.message ?? "it is not a git checkout, or no plugin checks it");
  }

  /** By label. Entries that share one share their projects too, so the first stands for them all. */
  private managersByLabel(): ReadonlyMap<string, Manager> {
    const managers = new Map<string, Manager>();
    for (const entry of this.index.entries) {
      const manager = this.managers.of(entry);
      if (manager && !managers.has(entry.label)) managers.set(entry.label, manager);
    }
    return managers;
  }

  /** The manager that a project belongs to, and its own name for it. A source is never guessed. */
  private async locate(
    name: string,
    signal: AbortSignal,
  ): Promise<{ manager: Manager; project: string }> {
    const managers = this.managersByLabel();
    for (const [label, manager] of managers) {
      const prefix = prefixOf(label);
      if (name.startsWith(prefix)) return { manager, project: name.slice(prefix.length) };
      if (managers.size === 1) return { manager, project: name };
    }
    const valid = (await this.projects(signal)).projects.map((each) => each.name).join(", ");
    throw new NotFoundError(`Project '${name}' does not name its source; use one of: ${valid}`);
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
