import type { Query, QueryRequest, WorkspaceReference } from "../../api/index.js";
import { inject, service } from "../../base/di.js";
import { messageOf, NotFoundError, toError, UsageError } from "../../base/errors.js";
import { isRecord } from "../../base/records.js";
import type { Job } from "../../engine/job.js";
import { Requests, type RequestOptions } from "../../engine/requests.js";
import { Timeouts } from "../../engine/timeouts.js";
import { toJson } from "../../fields/checks.js";
import { PluginCalls } from "../../plugins/plugin-calls.js";
import { Registry } from "../../plugins/registry.js";
import { expect, plainData } from "../../plugins/results.js";
import { PastWorktrees } from "../../workspaces/past-worktrees.js";
import { WorkspaceFinder, type Target } from "../../workspaces/workspace-finder.js";
import { WorkspaceIndex } from "../../workspaces/workspace-index.js";
import type { WorkspaceState } from "../../workspaces/workspace-state.js";
import { FleetReaders } from "./fleet-readers.js";

/** What a front door passes to a plugin's query. */
export interface QueryCall extends Pick<RequestOptions, "forceRefresh" | "oneShot"> {
  parameters: QueryRequest["parameters"];
  /** At most one, unless the query has `manyWorkspaces`. */
  workspaces?: readonly Target[];
  /** The current directory of a command, as a real path. */
  directory?: string;
  onProgress?: QueryRequest["progress"];
}

const checkLines = plainData("format()", expect.list(expect.string()));

const toReference = ({ id, name, path }: WorkspaceReference): WorkspaceReference => ({
  id,
  name,
  path,
});

/** Runs the queries that plugins add as commands, routes and tools. */
@service({ perClient: true })
export class Queries {
  constructor(
    @inject(Registry) private readonly registry: Registry,
    @inject(PluginCalls) private readonly calls: PluginCalls,
    @inject(Timeouts) private readonly timeouts: Timeouts,
    @inject(Requests) private readonly requests: Requests,
    @inject(WorkspaceIndex) private readonly index: WorkspaceIndex,
    @inject(WorkspaceFinder) private readonly finder: WorkspaceFinder,
    @inject(PastWorktrees) private readonly past: PastWorktrees,
    @inject(FleetReaders) private readonly readers: FleetReaders,
  ) {}

  async run(name: string, call: QueryCall, signal?: AbortSignal): Promise<object> {
    const { plugin, query } = this.find(name);
    const { parameters, forceRefresh, oneShot, onProgress: progress = () => undefined } = call;
    const workspaces = await this.requests.run({}, (job) =>
      this.resolveWorkspaces(job, query, call),
    );
    try {
      return await this.calls.run(
        {
          plugin,
          timeout: this.timeouts.collection,
          invoke: (job) => {
            const fleet = this.readers.create(plugin, { forceRefresh, oneShot }, job);
            return query.run({ parameters, ...workspaces, fleet, progress, signal: job.signal });
          },
          check(returned, redact) {
            const result = toJson(returned ?? null, redact);
            if (isRecord(result)) return result;
            throw new Error("run() must return an object");
          },
        },
        signal,
      );
    } catch (thrown) {
      // A plugin cannot import the class, so it gives a plain error this name.
      throw toError(thrown).name === "UsageError" ? new UsageError(messageOf(thrown)) : thrown;
    }
  }

  /** A result of {@link run} as lines for a terminal. Undefined when the query has no `format`. */
  async format(name: string, result: object): Promise<string[] | undefined> {
    const { plugin, query } = this.find(name);
    if (!query.format) return undefined;
    const timeout = this.timeouts.field;
    return this.calls.run({
      plugin,
      timeout,
      invoke: () => query.format?.(result),
      check: checkLines,
    });
  }

  private find(name: string) {
    const found = this.registry.queries.get(name);
    if (!found) throw new NotFoundError(`Query '${name}' not found`);
    return found;
  }

  private async resolveWorkspaces(
    job: Job,
    { removedWorkspaces }: Pick<Query, "removedWorkspaces">,
    { workspaces: targets = [], directory }: QueryCall,
  ): Promise<Pick<QueryRequest, "workspace" | "workspaces" | "caller">> {
    // A removed worktree's whole name comes before the start of a listed one's.
    const find = async (target: Target): Promise<WorkspaceReference> => {
      const gone =
        removedWorkspaces && (await this.past.named(job, target, await this.index.list(job)));
      return gone
        ? { ...toReference(gone), removed: true }
        : toReference(await this.findListed(job, target));
    };
    const found = await Promise.all(targets.map(find));
    const workspaces = [...new Map(found.map((each) => [each.id, each])).values()];
    const around =
      directory === undefined ? undefined : await this.finder.containing(job, directory);
    return {
      workspace: workspaces[0],
      workspaces,
      caller:
        directory === undefined
          ? undefined
          : { directory, workspace: around && toReference(around) },
    };
  }

  /** A path may lead to a folder outside the fleet, which a query could not ask about. */
  private async findListed(job: Job, target: Target): Promise<WorkspaceState> {
    const found = await this.finder.resolve(job, target);
    if (this.index.entryOf(found)) return found;
    const listed = (await this.index.list(job)).find(({ id }) => id === found.id);
    if (!listed) throw new NotFoundError(`'${found.name}' is not one of the listed workspaces`);
    return listed;
  }
}
