import type { Manager } from "../../api/index.js";
import { inject, service } from "../../base/di.js";
import { TimeoutError } from "../../base/errors.js";
import { Timeouts } from "../../engine/timeouts.js";
import { PluginCalls, type PluginCall } from "../../plugins/plugin-calls.js";
import { expect, plainData } from "../../plugins/results.js";
import { STATUSES } from "../../shapes/statuses.js";
import type { SourceEntry } from "../../workspaces/source-entry.js";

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
