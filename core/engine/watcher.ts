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
import { isGarbled, toRaw } from "../watch/raw-path.js";
import { Subscription } from "../watch/subscription.js";
import { Tree } from "../watch/tree.js";
import { CacheSlot } from "./cache.js";
import type { Job } from "./job.js";
import { Runner } from "./runner.js";
import { Timeouts } from "./timeouts.js";

/** How long to wait before retrying a tree that could not be watched. */
const RETRY_MS = 60_000;
/** How many times to walk a tree whose excluded folders keep changing, in one request. */
const MAX_WALKS = 4;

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
  /** Why this host watches nothing. Undefined when it watches. */
  readonly unavailable: string | undefined;
  readonly longLived: boolean;
  readonly budget: number;
  private readonly folders: Folders;
  private readonly subscriptions = new Map<string, Subscription>();
  private readonly walks = new WeakMap<Tree, CacheSlot<void>>();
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
    else if (!limits)
      this.obstacle = "only Linux reports changes in an order that can be relied on";
    this.unavailable = this.obstacle ?? (longLived ? undefined : "this host answers only once");
    this.longLived = longLived;
    this.budget = Math.floor((limits?.watches ?? 0) / 2);
    this.folders = new Folders(
      new WatchBudget(this.budget, join(cacheDir, "watches"), clock),
      clock,
    );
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

  watchPath(job: Job, owner: object, path: string, depth: "entry" | "children"): void {
    try {
      const subscription = this.subscribe(`${depth}\0${path}`, owner, Subscription, (created) => {
        if (depth === "children") created.followChildren(rawPathOf(path));
        else created.follow(rawPathOf(path), false);
      });
      job.freshness.dependOn(subscription.token);
    } catch (error) {
      job.freshness.cannotWatch(messageOf(error));
    }
  }

  async watchTree(job: Job, owner: object, path: string, exclude?: Exclusion): Promise<void> {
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
      const tree = this.subscribe(key, owner, Tree, (created) => created.start(rawPathOf(path)));
      job.freshness.dependOn(tree.renew());
      await this.updateLayout(job, tree, exclude);
    } catch (error) {
      if (job.stopped) throw error;
      this.subscriptions.get(key)?.end();
      failures.set(key, { reason: messageOf(error), until: this.clock.now() + RETRY_MS });
      job.freshness.cannotWatch(messageOf(error));
    }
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
  }

  private subscribe<S extends Subscription>(
    key: string,
    owner: object,
    Kind: new (folders: Folders, onEnd: () => void) => S,
    start: (created: S) => void,
  ): S {
    let subscription = this.subscriptions.get(key) as S | undefined;
    if (!subscription) {
      subscription = new Kind(this.folders, () => this.subscriptions.delete(key));
      this.subscriptions.set(key, subscription);
      try {
        start(subscription);
      } catch (error) {
        subscription.end();
        throw error;
      }
    }
    subscription.owners.add(owner);
    return subscription;
  }

  /** Walks the tree again if its folders, or the files that decide exclusions, may have changed. */
  private async updateLayout(job: Job, tree: Tree, exclude: Exclusion | undefined): Promise<void> {
    const slot = this.walks.get(tree) ?? new CacheSlot();
    this.walks.set(tree, slot);
    // Checked here so that a forced refresh, which is about values, does not repeat a valid walk.
    const { result } = slot;
    if (result?.cacheable && result.freshness.isCurrent()) {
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
      survivesRefresh: job.work.survivesRefresh,
      // Its time is not the caller's, who would not spend it in a host that answers once.
      timeout: this.timeouts.watching,
      cacheable: true,
      comparesValues: true,
      run: (walk) => this.walk(walk, tree, exclude),
    });
  }

  private async walk(job: Job, tree: Tree, exclude: Exclusion | undefined): Promise<void> {
    job.freshness.dependOn(tree.resetLayout(exclude?.decidedBy ?? []));
    let excluded = new Set(await exclude?.folders());
    for (let walks = 1; ; walks++) {
      if (job.stopped) throw job.stopped;
      const added = tree.walk(excluded);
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

/** Throws for a garbled path, since a watch on it would miss changes to the file that was meant. */
function rawPathOf(path: string): string {
  if (isGarbled(path)) throw new Error("a path that it depends on is not UTF-8");
  return toRaw(path);
}
