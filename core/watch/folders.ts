import { watch, type FSWatcher, type Stats } from "node:fs";
import { join } from "node:path";
import type { Clock } from "../base/clock.js";
import type { WatchBudget } from "./budget.js";
import { countEvent, reportsChanges } from "./kernel.js";
import { RAW_ENCODING, toBuffer } from "./raw-path.js";
import { Stamp } from "./stamp.js";

/** Receives a folder's events. Names are raw strings; see `raw-path.ts`. */
export interface Listener {
  /** `structural` is set when the entry may have appeared, gone or been replaced. */
  onChange(folder: Folder, name: string, structural: boolean): void;
  /** The watch has ended, because the folder may have been removed, replaced or unmounted. */
  onDropped(folder: Folder): void;
}

/** One watched folder. Its parent is watched too, which is how its own removal is seen. */
export class Folder {
  readonly children = new Map<string, Folder>();
  readonly listeners = new Set<Listener>();
  handle?: FSWatcher;
  /** Without one, any event about the folder itself ends its watch. */
  stamp?: Stamp;

  constructor(
    readonly path: string,
    readonly name: string,
    readonly parent?: Folder,
  ) {}
}

/** The tree of watched folders, from the file system's root down, within a budget of watches. */
export class Folders {
  private top?: Folder;
  private closing: FSWatcher[] = [];
  count = 0;

  constructor(
    private readonly budget: WatchBudget,
    /** Dates the changes that listeners record. */
    readonly clock: Clock,
  ) {}

  root(): Folder {
    return (this.top ??= this.attach(new Folder("/", "")));
  }

  /** Starts watching a subfolder. Throws when it cannot. With its `stats`, the watch outlasts a `touch`. */
  open(parent: Folder, name: string, stats?: Stats): Folder {
    let folder = parent.children.get(name);
    if (!folder) {
      folder = this.attach(new Folder(join(parent.path, name), name, parent));
      folder.stamp = stats && Stamp.of(stats);
      parent.children.set(name, folder);
    }
    return folder;
  }

  /** Throws where the folder's file system does not report every change. */
  listen(folder: Folder, listener: Listener): void {
    if (folder.listeners.size === 0 && !reportsChanges(toBuffer(folder.path))) {
      throw new Error("its file system does not report every change");
    }
    folder.listeners.add(listener);
  }

  /** Stops watching the folder, and its parents, once they have no listener or watched subfolder. */
  unlisten(folder: Folder, listener: Listener): void {
    folder.listeners.delete(listener);
    let unused: Folder | undefined = folder;
    while (unused?.handle && unused.listeners.size + unused.children.size === 0) {
      this.detach(unused);
      unused = unused.parent;
    }
  }

  /** Drops every watch, and notifies every listener. */
  reset(): void {
    if (this.top) this.drop(this.top);
  }

  private attach(folder: Folder): Folder {
    if (!this.budget.allows(this.count + 1)) {
      throw new Error("half of fs.inotify.max_user_watches is in use; raise it to watch more");
    }
    const options = { persistent: false, encoding: RAW_ENCODING } as const;
    folder.handle = watch(toBuffer(folder.path), options, (type, name) => {
      countEvent();
      if (folder.handle) this.dispatch(folder, name ?? "", type === "rename");
    }).on("error", () => this.drop(folder));
    this.count++;
    return folder;
  }

  private dispatch(folder: Folder, name: string, structural: boolean): void {
    // An unmount ends the watch with no event in the parent. Node reports it under the folder's own
    // name, which cannot be told from an entry of that name.
    if (structural && name === folder.name && !folder.stamp?.wasOnlyTouched(folder.path)) {
      this.drop(folder);
      return;
    }
    // A change of permissions counts too: it decides whether the subfolder can be read.
    const child = folder.children.get(name);
    if (child && !child.stamp?.wasOnlyTouched(child.path)) this.drop(child);
    for (const listener of folder.listeners) listener.onChange(folder, name, structural);
  }

  private drop(folder: Folder): void {
    this.detach(folder);
    for (const child of folder.children.values()) this.drop(child);
    for (const listener of folder.listeners) listener.onDropped(folder);
  }

  private detach(folder: Folder): void {
    if (!folder.handle) return;
    // The handle stays open for the rest of this turn, so that its queued events are still counted.
    if (this.closing.push(folder.handle) === 1) setImmediate(() => this.closeBatch());
    folder.handle = undefined;
    this.budget.shrinkTo(--this.count);
    if (folder.parent) folder.parent.children.delete(folder.name);
    else this.top = undefined;
  }

  /** Closing a watch queues an event too, so closing thousands at once would overflow the queue. */
  private closeBatch(): void {
    for (const handle of this.closing.splice(0, 256)) handle.close();
    if (this.closing.length > 0) setImmediate(() => this.closeBatch());
  }
}
