import type { Machine, OpenSource } from "../api/index.js";
import { inject, service } from "../base/di.js";
import { digest } from "../base/digest.js";
import { Environment } from "../base/environment.js";
import { messageOf, toError } from "../base/errors.js";
import { isRecord } from "../base/records.js";
import { foldKey, LocatedValue } from "../config/located.js";
import { Log } from "../config/log.js";
import type { Setting } from "../config/settings.js";
import { Cache, CacheSlot } from "../engine/cache.js";
import { Timeouts } from "../engine/timeouts.js";
import type { Scope } from "../engine/trackers.js";
import type { JobResult } from "../engine/job.js";
import { LocalMachine } from "../machines/local/local-machine.js";
import { PluginCalls } from "../plugins/plugin-calls.js";
import { Registry } from "../plugins/registry.js";
import { ignoreResult } from "../plugins/results.js";
import type { MachineSet } from "./machine-set.js";
import { checkOpenSource } from "./source-results.js";
import type { ListedWorkspace } from "./workspace-state.js";

const CACHE_SLOTS = 4096;

/** One entry of the `workspaces` setting, opened by its source, with what it listed last. */
export class SourceEntry implements Scope {
  readonly cache = new Cache(CACHE_SLOTS);
  readonly listSlot = new CacheSlot<ListedWorkspace[]>();
  /** Its workspaces or, while it cannot be listed, placeholders that say why. */
  specs: readonly ListedWorkspace[] = [];
  /** The result that `specs` came from. */
  listed?: JobResult<ListedWorkspace[]>;
  /** Set once its source has called `listMachines`. */
  machines?: MachineSet;

  constructor(
    /** The same from run to run. */
    readonly id: string,
    readonly plugin: string,
    readonly source: OpenSource,
    /** The source's label, without secrets. */
    readonly label: string,
    /** The machine that the source looks on. */
    readonly machine: Machine,
    /** Where the entry's relative paths start. */
    readonly path: string,
    /** Whether it is a `path` or `discover` entry, whose workspaces are folders of `machine`. */
    readonly listsFolders: boolean,
    /** Whether it is the built-in `path` source's, whose workspaces the compiler has checked. */
    readonly isPlainPath: boolean,
  ) {}
}

/** The key of the source that lists folders, globs and worktrees. */
const PATH_KEY = "path";
/** The key of the source that lists where this machine's agents work. */
const DISCOVER_KEY = "discover";

interface PathOptions {
  /** Takes the whole repository that the folder is in. */
  around?: boolean;
  /** Takes a checkout's other worktrees too. */
  worktrees?: boolean;
}

/** Hands each entry of `workspaces` to the source whose key it has, and closes it again. */
@service()
export class SourceOpener {
  constructor(
    @inject(Registry) private readonly registry: Registry,
    @inject(PluginCalls) private readonly calls: PluginCalls,
    @inject(Timeouts) private readonly timeouts: Timeouts,
    @inject(LocalMachine) private readonly local: LocalMachine,
    @inject(Environment) private readonly environment: Environment,
    @inject(Log) private readonly log: Log,
  ) {}

  /** Throws a ConfigError for a wrong entry. Any other failure shows when the entry is listed. */
  async open({ located, dir }: Setting, machine: Machine = this.local): Promise<SourceEntry> {
    const entry = isRecord(located.value)
      ? located
      : located.withValue({ [PATH_KEY]: located.value });
    const keys = Object.keys(entry.value as object).map(foldKey);
    // Other sources' entries have a path too, so that key decides only when no other does.
    const matches = this.registry.sources.filter(({ key }) => keys.includes(foldKey(key)));
    const match = matches.findLast(({ key }) => key !== PATH_KEY) ?? matches.at(-1);
    if (!match) {
      const known = this.registry.sources.map(({ key }) => key).join(", ");
      throw entry.error(`needs one of these keys: ${known}`);
    }

    const { key, plugin } = match;
    const open = () =>
      this.calls.run({
        plugin,
        timeout: this.timeouts.collection,
        invoke: async () =>
          match.source.open((await entry.parse(match.source.config)).value, { dir }),
        check: checkOpenSource,
      });
    const source = await open().catch((thrown: unknown) => {
      const error = toError(thrown);
      if (error.name === "ConfigError") throw error;
      return openLater(key, error, open);
    });
    const id = digest([entry.value, dir]);
    const label = this.environment.redact(source.label || key);
    const listsFolders = key === PATH_KEY || key === DISCOVER_KEY;
    const isPlainPath = key === PATH_KEY && this.registry.isBuiltIn(plugin);
    return new SourceEntry(id, plugin, source, label, machine, dir, listsFolders, isPlainPath);
  }

  /** An entry for a folder or glob that is not in the configuration. */
  openPath(path: string, options: PathOptions, machine?: Machine): Promise<SourceEntry> {
    const located = LocatedValue.from({ [PATH_KEY]: path, ...options }, "workspaces");
    return this.open({ located, dir: machine ? "~" : this.environment.cwd }, machine);
  }

  /** An entry for the places where agents work, and for the checkouts directly in a folder. */
  openFound(checkoutsIn?: string): Promise<SourceEntry> {
    const entry = { [DISCOVER_KEY]: true, checkouts_in: checkoutsIn };
    return this.open({
      located: LocatedValue.from(entry, "workspaces"),
      dir: this.environment.cwd,
    });
  }

  /** Never rejects. */
  async close({ plugin, source, label, machines }: SourceEntry): Promise<void> {
    await machines?.close();
    if (!source.dispose) return;
    try {
      await this.calls.run({
        plugin,
        timeout: this.timeouts.collection,
        invoke: () => source.dispose?.(),
        check: ignoreResult,
      });
    } catch (error) {
      this.log.warn("a source failed to shut down", { source: label, error: messageOf(error) });
    }
  }
}

/** Takes the place of a source that failed to open. Its first list fails alike, and later ones retry. */
function openLater(label: string, failure: Error, open: () => Promise<OpenSource>): OpenSource {
  let reported = false;
  let source: OpenSource | undefined;
  return {
    label,
    get manage() {
      return source?.manage;
    },
    get watch() {
      return source?.watch;
    },
    get remote() {
      return source?.remote;
    },
    get usesMounts() {
      return source?.usesMounts;
    },
    check: () => source?.check?.() ?? [],
    async list(listing) {
      if (!reported) {
        reported = true;
        throw failure;
      }
      source ??= await open();
      return source.list(listing);
    },
    dispose: () => source?.dispose?.(),
  };
}
