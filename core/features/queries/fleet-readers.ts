import type { Awaitable, FleetReader, Workspace } from "../../api/index.js";
import { inject, service } from "../../base/di.js";
import { handled } from "../../base/promises.js";
import type { Job } from "../../engine/job.js";
import { Requests, type RequestOptions } from "../../engine/requests.js";
import { Runner } from "../../engine/runner.js";
import { Timeouts } from "../../engine/timeouts.js";
import { WorkspaceHandles } from "../../fields/workspace-handles.js";
import { Fleet } from "../../fleet/fleet.js";
import { PluginCalls } from "../../plugins/plugin-calls.js";
import { holding } from "../../workspaces/workspace-state.js";
import { WorkspaceFinder } from "../../workspaces/workspace-finder.js";
import { PastWorktrees } from "../../workspaces/past-worktrees.js";
import { WorkspaceIndex } from "../../workspaces/workspace-index.js";
import { Histories } from "../../status/histories.js";

/** Makes the {@link FleetReader} that plugins' queries, checks and workers are given. */
@service({ perClient: true })
export class FleetReaders {
  constructor(
    @inject(Fleet) private readonly fleet: Fleet,
    @inject(Histories) private readonly histories: Histories,
    @inject(Requests) private readonly requests: Requests,
    @inject(Runner) private readonly runner: Runner,
    @inject(WorkspaceIndex) private readonly index: WorkspaceIndex,
    @inject(PastWorktrees) private readonly past: PastWorktrees,
    @inject(WorkspaceFinder) private readonly finder: WorkspaceFinder,
    @inject(WorkspaceHandles) private readonly handles: WorkspaceHandles,
    @inject(PluginCalls) private readonly calls: PluginCalls,
    @inject(Timeouts) private readonly timeouts: Timeouts,
  ) {}

  /** Reading has timeouts of its own, so the clock of the `caller` is paused while it waits. */
  create(plugin: string, options: RequestOptions, caller?: Job): FleetReader {
    const read = <T>(request: () => Promise<T>) =>
      handled(caller ? caller.call(() => request().finally(caller.queue())) : request());
    return {
      listAgents: ({ fields, where } = {}) =>
        read(() => this.fleet.list({ fields, where, ...options })),
      listWorkspaces: () =>
        read(async () => {
          const listed = await this.requests.run(options, (job) => this.index.list(job));
          await this.past.remember(listed);
          return listed.map(({ id, name, spec }) => ({ id, name, project: spec.project ?? null }));
        }),
      getMetadata: (workspace, { fields } = {}) =>
        read(() => this.fleet.metadata(workspace, { fields, ...options })),
      getHistory: (workspace, given) => read(() => this.histories.all(workspace, given)),
      listRemoved: (given) => read(() => this.histories.removed(given)),
      withWorkspace: (workspace, use) =>
        read(() => this.withWorkspace(plugin, workspace, options, use)),
    };
  }

  private withWorkspace<T>(
    plugin: string,
    name: string,
    options: RequestOptions,
    use: (workspace: Workspace) => Awaitable<T>,
  ): Promise<T> {
    return this.requests.run(options, async (root) => {
      const target = name === "~" ? { nameOrPath: name, exact: true } : name;
      const workspace = await this.finder.resolve(root, target);
      const work = this.calls.work({
        plugin,
        scope: workspace,
        timeout: this.timeouts.collection,
        invoke: async (job) => {
          if (!workspace.located) await workspace.locate(job);
          return use(this.handles.handle(workspace));
        },
        // The result goes back to the plugin that made it, and to nobody else.
        check: (returned) => returned as T,
      });
      return holding(workspace.machine, () => this.runner.once(root, work));
    });
  }
}
