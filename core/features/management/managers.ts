import type { Manager } from "../../api/index.js";
import { inject, service } from "../../base/di.js";
import { TimeoutError, messageOf, NotFoundError } from "../../base/errors.js";
import { Timeouts } from "../../engine/timeouts.js";
import { PluginCalls, type PluginCall } from "../../plugins/plugin-calls.js";
import { expect, plainData } from "../../plugins/results.js";
import type { ProjectList } from "../../shapes/management.js";
import { STATUSES } from "../../shapes/statuses.js";
import type { SourceEntry } from "../../workspaces/source-entry.js";
import { WorkspaceIndex } from "../../workspaces/workspace-index.js";

const described = { name: expect.string(), description: expect.string() };

const checkProjects = plainData("projects()", expect.list(expect.object(described)));
const checkRoles = plainData(
  "roles()",
  expect.list(expect.object({ ...described, default: expect.boolean() })),
);
const checkCreated = plainData(
  "create()",
  expect.object({
    key: expect.string(),
    name: expect.string(),
    workspaceId: expect.string(),
    status: expect.oneOf(STATUSES),
    role: expect.string().nullable(),
    project: expect.string(),
    message: expect.string(),
  }),
);
const checkTransition = plainData("transition()", expect.string());

/** Wraps a source's `manage`, so that each of its methods is a contained plugin call. */
@service()
export class Managers {
  constructor(
    @inject(PluginCalls) private readonly calls: PluginCalls,
    @inject(Timeouts) private readonly timeouts: Timeouts,
  ) {}

  /** Undefined for an entry that is not managed. */
  of({ plugin, source: { manage } }: SourceEntry): Manager | undefined {
    if (!manage) return undefined;
    type Call<T> = Pick<PluginCall<T>, "invoke" | "check">;
    const read = <T>(call: Call<T>, signal: AbortSignal) =>
      this.calls.run({ ...call, plugin, timeout: this.timeouts.collection }, signal);
    const change = <T>(call: Call<T>, signal: AbortSignal) =>
      this.calls
        .run({ ...call, plugin, timeout: this.timeouts.managing }, signal)
        .catch(warnIfUnfinished);
    return {
      projects: (signal) =>
        read({ invoke: (job) => manage.projects(job.signal), check: checkProjects }, signal),
      roles: (project, signal) =>
        read({ invoke: (job) => manage.roles(project, job.signal), check: checkRoles }, signal),
      create: (agent, signal) =>
        change({ invoke: (job) => manage.create(agent, job.signal), check: checkCreated }, signal),
      transition: (key, step, signal) =>
        change(
          { invoke: (job) => manage.transition(key, step, job.signal), check: checkTransition },
          signal,
        ),
    };
  }
}

/** Repeating a change that timed out could make it twice. */
function warnIfUnfinished(error: unknown): never {
  if (!(error instanceof TimeoutError)) throw error;
  throw new TimeoutError(
    `${error.message}. It may have begun all the same: check list_agents before trying again`,
  );
}

/** The projects of every managed source. Where there are several, a name starts with its source's. */
@service()
export class Projects {
  constructor(
    @inject(WorkspaceIndex) private readonly index: WorkspaceIndex,
    @inject(Managers) private readonly contained: Managers,
  ) {}

  /** By label. Entries that share one share their projects too, so the first stands for them all. */
  get managers(): ReadonlyMap<string, Manager> {
    const managers = new Map<string, Manager>();
    for (const entry of this.index.entries) {
      const manager = this.contained.of(entry);
      if (manager && !managers.has(entry.label)) managers.set(entry.label, manager);
    }
    return managers;
  }

  /** Rejects only when no source answers. */
  async list(signal: AbortSignal): Promise<ProjectList> {
    const { managers } = this;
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

  /** The manager that a project belongs to, and its own name for it. A source is never guessed. */
  async locate(name: string, signal: AbortSignal): Promise<{ manager: Manager; project: string }> {
    const { managers } = this;
    for (const [label, manager] of managers) {
      const prefix = prefixOf(label);
      if (name.startsWith(prefix)) return { manager, project: name.slice(prefix.length) };
      if (managers.size === 1) return { manager, project: name };
    }
    const valid = (await this.list(signal)).projects.map((each) => each.name).join(", ");
    throw new NotFoundError(`Project '${name}' does not name its source; use one of: ${valid}`);
  }
}

const prefixOf = (label: string) => `${label}::`;
const describe = ([label, message]: [string, string]) => `${label}: ${message}`;
