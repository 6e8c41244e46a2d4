import { join } from "node:path";
import type { Exclusion } from "../api/index.js";
import { Clock } from "../base/clock.js";
import { inject, service } from "../base/di.js";
import { Environment } from "../base/environment.js";
import { messageOf } from "../base/errors.js";
import { Settings } from "../config/settings.js";
import { WatchBudget } from "../watch/budget.js";
import { onOverflow, readKernelLimits, type KernelLimits } from "../watch/kernel.js";
import { Folders } from "../watch/folders.js";
import type { ChangeToken } from "../watch/change-token.js";
import { exactWatches } from "../watch/exact.js";
import { Hints } from "../watch/hints.js";
import { Pace } from "../watch/pace.js";
import type { TreeWatch, Watch, Watches } from "../watch/watches.js";
import { CacheSlot } from "./cache.js";
import type { Job } from "./job.js";
import { Runner } from "./runner.js";
import { Timeouts } from "./timeouts.js";

/** How long to wait before retrying a tree that could not be watched. */
const RETRY_MS = 60_000;
/** How many times to walk a tree whose excluded folders keep changing, in one request. */
const MAX_WALKS = 4;
const INEXACT = "only Linux reports changes in an order that can be relied on";

/** How a host is set up to watch. */
export class WatchOptions {
  constructor(
    /** False for a host that answers once, which watching would only slow. */
    readonly longLived: boolean,
    readonly limits: KernelLimits | undefined = readKernelLimits(),
  ) {}
}

/**
 * Invalidates cached results on file-system events. A result that cannot be watched expires at once.
 * Three things keep a cached value right: a folder is watched before it is read, each request first
 * lets the kernel's queue drain, and a burst that may have overflowed the queue invalidates all.
 *
 * Some changes go unseen until the runner's age limit: a write through `mmap`, through a hard link
 * elsewhere or to an overlay's lower layer; a mount over a watched folder; the return of the folder
 * that a nested `.git` file names; and events lost because an embedder's own watches filled the queue.
 */
@service()
export class Watcher {
  /** Why not even a long-lived host could watch here. Undefined when it could. */
  readonly obstacle: string | undefined;
  /** Why this host watches nothing exactly. Undefined when it does. */
  readonly unavailable: string | undefined;
  /** What listeners go by on macOS, where callers are still answered by reading again. */
  readonly hints: Hints | undefined;
  readonly longLived: boolean;
  readonly budget: number;
  private readonly folders: Folders;
  private readonly watches: Watches;
  private readonly paces = new WeakMap<object, Pace>();
  private readonly subscriptions = new Map<string, Watch>();
  private readonly walks = new WeakMap<TreeWatch, CacheSlot<void>>();
  private readonly failures = new WeakMap<object, Map<string, { reason: string; until: number }>>();
  private readonly stopOverflowCheck: (() => void) | undefined;
  private caughtUp?: Promise<void>;

  constructor(
    @inject(WatchOptions) { longLived, limits }: WatchOptions,
    @inject(Settings) settings: Settings,
    @inject(Runner) private readonly runner: Runner,
    @inject(Clock) private readonly clock: Clock,
    @inject(Environment) { cacheDir }: Environment,
    @inject(Timeouts) private readonly timeouts: Timeouts,
  ) {
    if (!settings.watch) this.obstacle = "the watch setting is false";
    else if (!limits) this.obstacle = INEXACT;
    this.unavailable = this.obstacle ?? (longLived ? undefined : "this host answers only once");
    this.longLived = longLived;
    this.budget = Math.floor((limits?.watches ?? 0) / 2);
    this.folders = new Folders(
      new WatchBudget(this.budget, join(cacheDir, "watches"), clock),
      clock,
    );
    const isHinted = longLived && this.obstacle === INEXACT && process.platform === "darwin";
    this.hints = isHinted ? new Hints(clock) : undefined;
    this.watches = this.hints ?? exactWatches(this.folders);
    if (limits && this.unavailable === undefined) {
      this.stopOverflowCheck = onOverflow(limits.queuedEvents, () => this.folders.reset());
    }
  }

  /** How many folders are being watched. */
  get count(): number {
    return this.folders.count;
  }

  /**
   * Resolves once the events of all finished writes are handled. The kernel queues the event
   * before the write returns, and between two immediates the loop polls and drains that queue.
   */
  catchUp(): Promise<void> | undefined {
    if (this.folders.count === 0) return undefined;
    return (this.caughtUp ??= new Promise((resolve) => {
      setImmediate(() => {
        this.caughtUp = undefined;
        setImmediate(resolve);
      });
    }));
  }

  watchPath(job: Job, owner: object, path: string, depth: "entry" | "children", pace?: Pace): void {
    try {
      const token = this.tokenOf(job, owner, path, depth);
      job.freshness.dependOn(pace?.apply(token) ?? token);
    } catch (error) {
      job.freshness.cannotWatch(messageOf(error));
    }
  }

  /** Watches a folder's entries exactly. False if it cannot, for a job that then checks them itself. */
  tryToWatchFolder(job: Job, owner: object, path: string): boolean {
    if (this.unavailable !== undefined) return false;
    try {
      job.freshness.dependOn(this.tokenOf(job, owner, path, "children"));
      return true;
    } catch {
      return false;
    }
  }

  async watchTree(
    job: Job,
    owner: object,
    path: string,
    exclude?: Exclusion,
    pace?: Pace,
  ): Promise<void> {
    const key = `tree\0${job.work.plugin}\0${path}`;
    const failures =
      this.failures.get(owner) ?? new Map<string, { reason: string; until: number }>();
    this.failures.set(owner, failures);
    const failure = failures.get(key);
    if (failure && this.clock.now() < failure.until) {
      job.freshness.cannotWatch(failure.reason);
      return;
    }

    try {
      const tree = this.subscribe(job, key, owner, (onEnd) => this.watches.tree(path, onEnd));
      const paced = (token: ChangeToken) => pace?.apply(token) ?? token;
      job.freshness.dependOn(paced(tree.renew()));
      await this.updateLayout(job, tree, (walk) => {
        walk.freshness.dependOn(paced(tree.resetLayout(exclude?.decidedBy ?? [])));
        return this.walk(walk, tree, exclude);
      });
    } catch (error) {
      if (job.stopped) throw error;
      this.subscriptions.get(key)?.end();
      failures.set(key, { reason: messageOf(error), until: this.clock.now() + RETRY_MS });
      job.freshness.cannotWatch(messageOf(error));
    }
  }

  paceOf(owner: object): Pace {
    let pace = this.paces.get(owner);
    if (!pace) this.paces.set(owner, (pace = new Pace(this.clock)));
    return pace;
  }

  /** Ends the subscriptions that only this owner needed. */
  release(owner: object): void {
    for (const subscription of this.subscriptions.values()) {
      if (subscription.owners.delete(owner) && subscription.owners.size === 0) subscription.end();
    }
  }

  dispose(): void {
    this.stopOverflowCheck?.();
    this.folders.reset();
    for (const subscription of this.subscriptions.values()) subscription.end();
  }

  private tokenOf(job: Job, owner: object, path: string, depth: "entry" | "children"): ChangeToken {
    const start = (onEnd: () => void) => this.watches.path(path, depth, onEnd);
    return this.subscribe(job, `${depth}\0${path}`, owner, start).token;
  }

  private subscribe<W extends Watch>(
    job: Job,
    key: string,
    owner: object,
    start: (onEnd: () => void) => W,
  ): W {
    if (this.hints) job.freshness.restOnHints(INEXACT);
    let subscription = this.subscriptions.get(key) as W | undefined;
    if (!subscription) {
      subscription = start(() => this.subscriptions.delete(key));
      this.subscriptions.set(key, subscription);
    }
    subscription.owners.add(owner);
    return subscription;
  }

  /** Walks the tree again if its folders, or the files that decide exclusions, may have changed. */
  private async updateLayout(
    job: Job,
    tree: TreeWatch,
    run: (walk: Job) => Promise<void>,
  ): Promise<void> {
    const slot = this.walks.get(tree) ?? new CacheSlot();
    this.walks.set(tree, slot);
    // Checked here so that a forced refresh, which is about values, does not repeat a valid walk.
    const { result } = slot;
    if (result?.cacheable && result.freshness.isCurrent(job.request.repeated)) {
      job.freshness.include(result.freshness);
      return;
    }
    // A result that only its compared values put in doubt stays, so that the runner compares them.
    if (!result?.cacheable || result.freshness.ownChangedBefore(this.clock.now())) {
      slot.result = undefined;
    }
    await this.runner.value(job, slot, {
      plugin: job.work.plugin,
      scope: job.work.scope,
      survivesRefresh: this.hints ? true : job.work.survivesRefresh,
      // Its time is not the caller's, who would not spend it in a host that answers once.
      timeout: this.timeouts.watching,
      cacheable: true,
      comparesValues: true,
      run,
    });
  }

  private async walk(job: Job, tree: TreeWatch, exclude: Exclusion | undefined): Promise<void> {
    const [folders, isIgnored] = await Promise.all([exclude?.folders(), exclude?.entries?.()]);
    let excluded = new Set(folders);
    for (let walks = 1; ; walks++) {
      if (job.stopped) throw job.stopped;
      const added = tree.walk(excluded, isIgnored && neverThrowing(isIgnored));
      if (!exclude || !(exclude.decidedFromAbove ? added.aboveExcluded : added.any)) break;
      // A file that decides exclusions may have changed before its folder was watched, so ask again.
      // Each listing gets the whole timeout.
      job.spent = 0;
      const again = new Set(await exclude.folders());
      if (again.size === excluded.size && [...again].every((path) => excluded.has(path))) break;
      if (walks === MAX_WALKS) {
        job.freshness.cannotWatch("its folders keep changing");
        break;
      }
      excluded = again;
    }
    // A change during the run must be dated before its end; see `judgeFreshness`.
    if (job.freshness.compared) await this.catchUp();
  }
}

/** A plugin's mistake must not end the process, and counting a change is always safe. */
function neverThrowing(test: (path: string) => boolean): (path: string) => boolean {
  return (path) => {
    try {
      return test(path);
    } catch {
      return false;
    }
  };
}
