import { inject, service } from "../base/di.js";
import { Requests } from "../engine/requests.js";
import { Runner } from "../engine/runner.js";
import { Trackers } from "../engine/trackers.js";
import { CollectionRunner } from "../fields/collection-runner.js";
import { Registry } from "../plugins/registry.js";
import type { WorkspaceState } from "../workspaces/workspace-state.js";

/** For fewer new workspaces, setting up the watches at once takes no time that anyone would notice. */
const MANY = 16;

/**
 * Setting up a checkout's watches takes three times as long as reading it. So the first list of a
 * large fleet is answered without them, from values that no later request is given, and the
 * workspaces are then watched and read again, one after another.
 */
@service()
export class FirstLists {
  private readonly met = new WeakSet<WorkspaceState>();
  private readonly postponed = new Set<WorkspaceState>();
  /** The first lists that are under way, and whether none of those that overlap has been answered. */
  private running = 0;
  private unanswered = false;

  constructor(
    @inject(Trackers) private readonly trackers: Trackers,
    @inject(Requests) private readonly requests: Requests,
    @inject(Runner) private readonly runner: Runner,
    @inject(CollectionRunner) private readonly collections: CollectionRunner,
    @inject(Registry) private readonly registry: Registry,
  ) {}

  /** Runs `collect`, which collects these workspaces for a whole list. */
  async around<T>(workspaces: readonly WorkspaceState[], collect: () => Promise<T>): Promise<T> {
    const unmet = workspaces.filter((each) => !this.met.has(each) && this.trackers.mayWatch(each));
    for (const workspace of unmet) this.met.add(workspace);
    if (unmet.length >= MANY) {
      this.unanswered = true;
      for (const workspace of unmet) {
        this.trackers.postpone(workspace);
        this.postponed.add(workspace);
      }
    } else if (!this.unanswered) {
      // A later list sets up what it needs, so that the next is answered from memory.
      for (const workspace of workspaces) this.resume(workspace);
      return collect();
    }
    this.running++;
    try {
      return await collect();
    } finally {
      this.unanswered = false;
      if (--this.running === 0) setImmediate(() => void this.watchAll());
    }
  }

  dispose(): void {
    this.postponed.clear();
  }

  private resume(workspace: WorkspaceState): ReadonlySet<string> | undefined {
    return this.postponed.delete(workspace) ? this.trackers.resume(workspace) : undefined;
  }

  /** Reads only the `probe` of each collector that wanted a tree watched, so no user's command runs twice. */
  private async watchAll(): Promise<void> {
    for (const workspace of this.postponed) {
      if (this.running > 0) return;
      const plugins = this.resume(workspace);
      const probes = this.registry.collectors.flatMap(({ plugin, collector }) =>
        plugins?.has(plugin) ? (collector.probe ?? []) : [],
      );
      if (probes.length === 0) continue;
      const work = this.collections.work(
        workspace,
        () => probes,
        () => undefined,
      );
      await this.requests
        .run({ background: true }, (job) => this.runner.once(job, work))
        .catch(() => undefined);
    }
  }
}
