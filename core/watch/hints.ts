import { readdirSync, statSync, watch, type FSWatcher } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Clock } from "../base/clock.js";
import { messageOf } from "../base/errors.js";
import { pauseByCost } from "../base/pause.js";
import { invalidate, type ChangeToken } from "./change-token.js";
import type { NewWatches, TreeWatch, Watch, Watches } from "./watches.js";

const pollPause = pauseByCost(50, { shortest: 1000 });
const MISSING = "";

/**
 * Tells listeners where to look, on a system whose file events come late and in no fixed order. A
 * tree takes one recursive watch. Other paths are polled, since macOS starts its stream of events
 * anew, and may lose some, whenever a watch is added or removed.
 */
export class Hints implements Watches {
  private readonly polled = new Set<PolledPath>();
  private dueAt = -Infinity;

  constructor(private readonly clock: Clock) {}

  path(path: string, depth: "entry" | "children", onEnd: () => void): Watch {
    const version = depth === "entry" ? versionOf : versionWithChildren;
    return new PolledPath(this.polled, this.clock, path, version, onEnd);
  }

  tree(path: string, onEnd: () => void): TreeWatch {
    return new RecursiveWatch(this.polled, this.clock, path, onEnd);
  }

  /** Looks at every polled path, unless it has lately done so. */
  poll(): void {
    const startedAt = this.clock.now();
    if (startedAt < this.dueAt) return;
    const folders = new Map<string, string>();
    for (const path of this.polled) if (path.hasChanged(folders)) path.end();
    this.dueAt = startedAt + pollPause(this.clock.now() - startedAt);
  }
}

class PolledPath implements Watch {
  readonly owners = new Set<object>();
  token: ChangeToken = { changedAt: Infinity };
  private readonly seen: string;
  private readonly folder: string;
  private folderSeen?: string;

  constructor(
    private readonly polled: Set<PolledPath>,
    protected readonly clock: Clock,
    private readonly path: string,
    private readonly version: (path: string) => string,
    private readonly onEnd: () => void,
  ) {
    this.seen = version(path);
    this.folder = dirname(path);
    polled.add(this);
  }

  /** Most paths are missing, and stay so while their folder is unchanged. `folders` is for one look. */
  hasChanged(folders: Map<string, string>): boolean {
    if (this.seen === MISSING) {
      const version = folders.get(this.folder) ?? versionOf(this.folder, true);
      folders.set(this.folder, version);
      if (version === this.folderSeen) return false;
      this.folderSeen = version;
    }
    return this.version(this.path) !== this.seen;
  }

  end(): void {
    invalidate(this.token, this.clock);
    if (this.polled.delete(this)) this.onEnd();
  }
}

/** Its own path is polled, so it ends when a folder appears there, or is replaced. */
class RecursiveWatch extends PolledPath implements TreeWatch {
  private readonly handle?: FSWatcher;
  private layout: ChangeToken = { changedAt: -Infinity };
  private decidedBy: readonly string[] = [];
  private excluded: ReadonlySet<string> = new Set();
  private isIgnored?: (path: string) => boolean;

  constructor(polled: Set<PolledPath>, clock: Clock, path: string, onEnd: () => void) {
    super(polled, clock, path, versionOf, onEnd);
    try {
      if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) return;
      const options = { recursive: true, persistent: false };
      this.handle = watch(path, options, (_, name) => this.onChange(name ?? "."));
      this.handle.on("error", () => this.end());
    } catch (error) {
      this.end();
      throw error;
    }
  }

  resetLayout(decidedBy: readonly string[]): ChangeToken {
    this.decidedBy = decidedBy;
    return (this.layout = { changedAt: Infinity });
  }

  renew(): ChangeToken {
    if (this.token.changedAt !== Infinity) this.token = { changedAt: Infinity };
    return this.token;
  }

  walk(excluded: ReadonlySet<string>, isIgnored?: (path: string) => boolean): NewWatches {
    this.excluded = excluded;
    this.isIgnored = isIgnored;
    return { any: false, aboveExcluded: false };
  }

  override end(): void {
    this.handle?.close();
    invalidate(this.layout, this.clock);
    super.end();
  }

  private onChange(path: string): void {
    for (let above = path; above !== dirname(above);) {
      if (this.excluded.has((above = dirname(above)))) return;
    }
    if (this.decidedBy.includes(basename(path))) invalidate(this.layout, this.clock);
    else if (this.isIgnored?.(path)) return;
    invalidate(this.token, this.clock);
  }
}

/** Differs after a change to the entry at this path. The names in a folder count only `withNames`. */
function versionOf(path: string, withNames = false): string {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats) return MISSING;
    const { ino, mode, size, ctimeMs, birthtimeMs } = stats;
    return stats.isDirectory() && !withNames
      ? `${ino} ${mode} ${birthtimeMs}`
      : `${ino} ${size} ${ctimeMs}`;
  } catch (error) {
    return messageOf(error);
  }
}

function versionWithChildren(path: string): string {
  const own = versionOf(path);
  try {
    const names = own === MISSING ? [] : readdirSync(path);
    return [own, ...names.map((name) => `${name} ${versionOf(join(path, name))}`)].join("/");
  } catch {
    return own;
  }
}
