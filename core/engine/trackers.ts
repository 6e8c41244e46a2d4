import { resolve } from "node:path";
import type { Awaitable, Machine, ShareOptions, Tracker, WatchTarget } from "../api/index.js";
import { Clock } from "../base/clock.js";
import { inject, service } from "../base/di.js";
import { Environment } from "../base/environment.js";
import { isInside, realFolder } from "../base/files.js";
import { handled } from "../base/promises.js";
import { LocalMachine } from "../machines/local/local-machine.js";
import { invalidate, type ChangeToken } from "../watch/change-token.js";
import { Cache } from "./cache.js";
import { unwrap, type Job, type JobResult } from "./job.js";
import { rethrow, Runner } from "./runner.js";
import { Timeouts } from "./timeouts.js";
import { Watcher } from "./watcher.js";

/** What plugin code is looking at: a workspace, or the folders of a source entry. */
export interface Scope {
  readonly machine: Machine;
  /** Where its relative paths start. */
  readonly path: string;
  readonly cache: Cache;
  /** Whether it is a workspace that nobody chose, and that may therefore be any folder at all. */
  readonly found?: boolean;
}

/** While a scope's watches wait: what its results depend on, and the plugins that wanted a tree watched. */
interface Postponement {
  token: ChangeToken;
  plugins: Set<string>;
}

const MACHINE_WIDE_SLOTS = 8192;
const ALREADY_WATCHED = Promise.resolve();

/** Implements the plugin API's {@link Tracker}: records what plugin code uses, on the job that runs it. */
@service()
export class Trackers {
  private readonly machineWide = new Cache(MACHINE_WIDE_SLOTS);
  private readonly releaseListeners = new Set<(scope: Scope) => void>();
  private readonly postponed = new WeakMap<Scope, Postponement>();
  private readonly ofCurrentJob: PropertyDescriptorMap = {
    signal: { enumerable: true, get: () => this.runner.currentJob().signal },
    forceRefresh: { enumerable: true, get: () => this.runner.currentJob().request.forceRefresh },
  };

  constructor(
    @inject(Runner) private readonly runner: Runner,
    @inject(Watcher) private readonly watcher: Watcher,
    @inject(LocalMachine) private readonly local: LocalMachine,
    @inject(Timeouts) private readonly timeouts: Timeouts,
    @inject(Environment) private readonly environment: Environment,
    @inject(Clock) private readonly clock: Clock,
  ) {}

  /** Runs `use` with the current job. It never throws: every failure becomes a rejection. */
  withJob<T>(use: (job: Job) => Awaitable<T>): Promise<T> {
    try {
      const answer = use(this.runner.currentJob());
      return answer instanceof Promise ? handled(answer) : Promise.resolve(answer);
    } catch (error) {
      return handled(Promise.reject(error as Error));
    }
  }

  /** Makes the object a {@link Tracker} for the scope. */
  attach<T extends object>(scope: Scope, members: T): T & Tracker {
    const { runner } = this;
    const own: Omit<Tracker, "signal" | "forceRefresh" | "watching"> = {
      longLived: this.watcher.longLived,
      watch: (...targets) => {
        const walking = this.watch(runner.currentJob(), scope, targets);
        return walking ? handled(walking) : ALREADY_WATCHED;
      },
      expireAt: (time, options) =>
        runner.currentJob().freshness.expireAtEpoch(time, options?.promptly),
      share: (key, work, options) =>
        this.withJob((job) => this.share(job, scope, key, work, options)),
    };
    return Object.defineProperties(Object.assign(members, own), {
      ...this.ofCurrentJob,
      watching: { enumerable: true, get: () => this.isWatching(scope) },
    }) as T & Tracker;
  }

  mayWatch(scope: Scope): boolean {
    return this.whyUnwatched(scope) === undefined;
  }

  /** Until {@link resume}, nothing is watched for the scope, and so nothing of it is cached. */
  postpone(scope: Scope): void {
    this.postponed.set(scope, { token: { changedAt: Infinity }, plugins: new Set() });
  }

  /** Makes listeners read the scope again, now with watches. Gives the plugins that wanted a tree watched. */
  resume(scope: Scope): ReadonlySet<string> | undefined {
    const postponement = this.postponed.get(scope);
    this.postponed.delete(scope);
    if (postponement) invalidate(postponement.token, this.clock);
    return postponement?.plugins;
  }

  /** A brief command that runs for a listener slows the pace at which listeners follow the scope. */
  charge<T>(job: Job, scope: Scope, command: Promise<T>): Promise<T> {
    if (job.request.repeated) this.watcher.paceOf(scope).charge(command);
    return command;
  }

  /**
   * Makes the job's result depend on the targets, or expire at once where they cannot be watched.
   * Only a tree takes time to watch, so only then is there a promise to await.
   */
  watch(job: Job, scope: Scope, targets: readonly WatchTarget[]): Promise<void> | undefined {
    const reason = this.whyUnwatched(scope);
    if (reason !== undefined) {
      job.freshness.cannotWatch(reason);
      return undefined;
    }
    const postponement = this.postponed.get(scope);
    if (postponement) {
      awaitWatches(job, postponement);
      if (targets.some((target) => typeof target !== "string" && target.depth === "tree"))
        postponement.plugins.add(job.work.plugin ?? "");
      return undefined;
    }
    const walks: Promise<void>[] = [];
    for (const target of targets) {
      const given = typeof target === "string" ? { path: target } : target;
      const { depth = "children", exclude, paced } = given;
      const path = given.path.startsWith("/") ? given.path : `${scope.path}/${given.path}`;
      const pace = paced ? this.watcher.paceOf(scope) : undefined;
      if (depth !== "tree") this.watcher.watchPath(job, scope, path, depth, pace);
      else if (scope.found && this.holdsHome(path))
        job.freshness.cannotWatch("a whole home folder is too large to watch");
      else walks.push(this.watcher.watchTree(job, scope, path, exclude, pace));
    }
    return walks.length > 0 ? Promise.all(walks).then(() => undefined) : undefined;
  }

  /** Calls the listener with each scope that is gone. */
  onRelease(listener: (scope: Scope) => void): void {
    this.releaseListeners.add(listener);
  }

  /** Frees the watches and cached results of scopes that are gone. */
  release(scopes: readonly Scope[]): void {
    for (const scope of scopes) {
      this.resume(scope);
      this.watcher.release(scope);
      for (const listener of this.releaseListeners) listener(scope);
    }
    if (scopes.length > 0) this.machineWide.clear();
  }

  private share<T>(
    job: Job,
    scope: Scope,
    key: string,
    run: () => Awaitable<T>,
    options: ShareOptions = {},
  ): Awaitable<T> {
    const { watch = false, across, timeout, survivesRefresh, compare } = options;
    const { plugin } = job.work;
    const slot =
      across === "machine"
        ? this.machineWide.slot<T>(`${plugin}\0${scope.machine.id}\0${key}`)
        : scope.cache.slot<T>(`${plugin}\0${key}`);
    const onResult = (result: JobResult<T>) => {
      for (const input of result.inputs) job.inputs.push(input);
      return unwrap(result);
    };
    const cached = this.runner.cached(job, slot);
    if (cached) return onResult(cached);

    const work = {
      label: key,
      plugin,
      scope,
      timeout: this.timeouts.ofShared(timeout),
      cacheable: watch,
      survivesRefresh,
      comparesValues: true,
      compared: compare,
      run: (shared: Job) =>
        this.watcher.unavailable === undefined ? this.runWatched(shared, run) : run(),
    };
    return this.runner.obtain(job, slot, work, { onResult, onInterrupt: rethrow });
  }

  /** A change during the run must be dated before its end; see `judgeFreshness`. */
  private async runWatched<T>(job: Job, run: () => Awaitable<T>): Promise<T> {
    const value = await run();
    if (job.freshness.compared) await this.watcher.catchUp();
    return value;
  }

  private holdsHome(folder: string): boolean {
    const { home } = this.environment;
    return isInside(resolve(folder), realFolder(home) ?? home);
  }

  private isWatching(scope: Scope): boolean {
    const postponement = this.postponed.get(scope);
    if (!postponement) return this.mayWatch(scope);
    // The job may now leave out a watch, and still be running when the others are taken again.
    const job = this.runner.findCurrentJob();
    if (job) awaitWatches(job, postponement);
    return false;
  }

  private whyUnwatched({ machine }: Scope): string | undefined {
    if (machine !== this.local) return "the workspace is on another machine";
    return this.watcher.hints ? undefined : this.watcher.unavailable;
  }
}

function awaitWatches({ freshness }: Job, { token }: Postponement): void {
  freshness.cannotWatch("its watches are still being set up");
  freshness.dependOn(token);
}
