import { isDeepStrictEqual } from "node:util";
import { describeFailure, type Caller, type Machine, type WorkspaceSpec } from "../api/index.js";
import type { Environment } from "../base/environment.js";
import { toError, UnreachableError } from "../base/errors.js";
import { LIMITS } from "../base/limits.js";
import { handled } from "../base/promises.js";
import { Cache } from "../engine/cache.js";
import type { Job } from "../engine/job.js";
import type { Scope } from "../engine/trackers.js";
import { LocalMachine } from "../machines/local/local-machine.js";
import type { ChangeToken } from "../watch/change-token.js";
import type { Replay } from "./replay.js";

/** How many answers to different queries one workspace caches. */
const CACHED_ANSWERS = 32;

/** If a source changes one of these, nothing that is cached about the workspace stays valid. */
const IDENTITY = [
  "machine",
  "path",
  "repository",
  "membership",
  "project",
  "role",
  "trusted",
  "restricted",
] as const;

/** A workspace as its source lists it, checked. */
export interface ListedWorkspace extends WorkspaceSpec {
  /** Its folder with links resolved, where that is known without asking another machine. */
  realPath?: string;
  /** Whether a `path` entry lists it, so that it can never be out of reach. */
  listedByPath?: boolean;
  /** Set when it was only found, and something that the operator added is kept from running there. */
  restricted?: true;
  /** For one outside the fleet: the folders of the others, which keep their own sessions. */
  neighbours?: readonly string[];
  /** Set when it has a `revision`. */
  replay?: Replay;
}

/** A workspace as the host knows it: its source's description, and all that is cached about it. */
export class WorkspaceState implements Scope {
  /** The results of collectors, fields and shared work. */
  readonly cache = new Cache(4 * LIMITS.fields);
  /** Whole rows and metadata answers, by query. Callers choose the queries, so this stays small. */
  readonly answers = new Cache(CACHED_ANSWERS);
  /** Changes when a forced collection has read fields again, which outdates those answers. */
  refreshed: ChangeToken = { changedAt: Infinity };
  private realPath?: string;
  private locateError?: Error;

  constructor(
    readonly id: string,
    readonly name: string,
    /** The plugin that listed it. */
    readonly source: string,
    public spec: ListedWorkspace,
  ) {
    this.realPath = spec.realPath;
  }

  get machine(): Machine {
    return this.spec.machine;
  }

  get remote(): boolean {
    return !(this.machine instanceof LocalMachine);
  }

  get found(): boolean {
    return this.spec.found === true;
  }

  get path(): string {
    return this.realPath ?? this.spec.path;
  }

  /** Whether its files can be read directly, without asking a machine. */
  get isAtHand(): boolean {
    return !this.remote && this.located && this.spec.unavailable === undefined;
  }

  /** Whether `path` is the real one. If not, call {@link locate} before using it. */
  get located(): boolean {
    return this.realPath !== undefined;
  }

  /**
   * Resolves the workspace's folder, which its source may know only as `~/app`, and which may be
   * missing. Until this succeeds, every call to the machine fails with the cause.
   */
  async locate(job: Job): Promise<void> {
    const { path } = this.spec;
    this.locateError = undefined;
    try {
      const found = await this.call(job, path, (machine) => machine.resolveFolder(path, job));
      if (typeof found === "string") this.realPath = found;
      else this.locateError = new Error(`the folder ${path} is missing`);
    } catch (error) {
      this.locateError = toError(error);
    }
  }

  /** Why its source says that it cannot be read, if so. */
  unavailableError(): Error | undefined {
    const { unavailable: failure } = this.spec;
    if (typeof failure === "string") return new UnreachableError(failure);
    return failure && Object.assign(new UnreachableError(describeFailure(failure)), { failure });
  }

  /** Whether what is cached stays valid under this name and description. */
  matches(name: string, spec: ListedWorkspace): boolean {
    const samePlace = spec.realPath === undefined || spec.realPath === this.realPath;
    return (
      name === this.name &&
      samePlace &&
      IDENTITY.every((key) => spec[key] === this.spec[key]) &&
      isDeepStrictEqual(spec.unavailable, this.spec.unavailable)
    );
  }

  /** Whether the job's calls may be answered by repeating the machine's earlier answers. */
  isReplayed(job: Job): boolean {
    return !job.request.forceRefresh && this.spec.replay !== undefined;
  }

  /** Calls the workspace's machine for a job. `key` is any JSON that tells this call from others. */
  call<T>(
    job: Job,
    key: unknown,
    use: (machine: Machine, caller: Caller) => Promise<T>,
  ): Promise<T> {
    const { replay, machine } = this.spec;
    const unavailable = this.unavailableError();
    if (unavailable) return Promise.reject(unavailable);
    if (this.locateError) return Promise.reject(this.locateError);
    const call = () => use(machine, job);
    return replay ? replay.call(job, key, call) : job.call(call);
  }
}

/** A workspace's folder on its own machine, without secrets. Null when its source could not say. */
export function shownPath({ path, spec }: WorkspaceState, environment: Environment): string | null {
  return spec.unavailable !== undefined && path === "/" ? null : environment.redact(path);
}

/**
 * Keeps a machine's connection open while `use` runs. Holding only saves reconnections, so a
 * plugin's machine that throws here costs nothing: if it is broken, its other calls say so.
 */
export async function holding<T>(machine: Machine | undefined, use: () => Promise<T>): Promise<T> {
  const release = ignoringErrors(() => machine?.hold?.());
  try {
    return await use();
  } finally {
    if (typeof release === "function") ignoringErrors(release);
  }
}

function ignoringErrors<T>(call: () => T): T | undefined {
  try {
    const result = call();
    if (result instanceof Promise) void handled(result);
    return result;
  } catch {
    return undefined;
  }
}
