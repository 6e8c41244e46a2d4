import { watch, type FSWatcher, type Stats } from "node:fs";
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

/**
 * One watched folder. Its parent is watched too, which is how its own removal is seen. A fleet has
 * tens of thousands, most with one listener and no subfolder, so it holds no more than it must.
 */
export class Folder {
  children?: Map<string, Folder>;
  /** Replaced, never changed, so that a listener may leave while they are being told. */
  listeners: readonly Listener[] = [];
  handle?: FSWatcher;
  /** Without one, any event about the folder itself ends its watch. */
  stamp?: Stamp;

  constructor(
    readonly name: string,
    readonly parent?: Folder,
  ) {}

  get path(): string {
    return this.parent ? this.parent.pathOf(this.name) : "/";
  }

  pathOf(entry: string): string {
    return `${this.parent ? this.path : ""}/${entry}`;
  }
}

type Handle = FSWatcher & { folder: Folder };

/** The tree of watched folders, from the file system's root down, within a budget of watches. */
export class Folders {
  private top?: Folder;
  private closing: FSWatcher[] = [];
  /** Every handle shares these, since closures of its own would take more memory than its folder. */
  private readonly onEvent: (this: Handle, type: string, name: string | Buffer | null) => void;
  private readonly onError: (this: Handle) => void;
  count = 0;

  constructor(
    private readonly budget: WatchBudget,
    /** Dates the changes that listeners record. */
    readonly clock: Clock,
  ) {
    const [dispatch, drop] = [this.dispatch.bind(this), this.drop.bind(this)];
    this.onEvent = function (type, name) {
      countEvent();
      if (this.folder.handle) dispatch(this.folder, String(name ?? ""), type === "rename");
    };
    this.onError = function () {
      drop(this.folder);
    };
  }

  root(): Folder {
    return (this.top ??= this.attach(new Folder("")));
  }

  /** Starts watching a subfolder. Throws when it cannot. With its `stats`, the watch outlasts a `touch`. */
  open(parent: Folder, name: string, stats?: Stats): Folder {
    let folder = parent.children?.get(name);
    if (!folder) {
      folder = this.attach(new Folder(name, parent));
      folder.stamp = stats && Stamp.of(stats);
      (parent.children ??= new Map()).set(name, folder);
    }
    return folder;
  }

  /** Throws where the folder's file system does not report every change. */
  listen(folder: Folder, listener: Listener): void {
    if (folder.listeners.length === 0 && !reportsChanges(toBuffer(folder.path))) {
      throw new Error("its file system does not report every change");
    }
    if (!folder.listeners.includes(listener)) folder.listeners = folder.listeners.concat(listener);
  }

  /** Stops watching the folder, and its parents, once they have no listener or watched subfolder. */
  unlisten(folder: Folder, listener: Listener): void {
    folder.listeners = folder.listeners.filter((other) => other !== listener);
    let unused: Folder | undefined = folder;
    while (unused?.handle && unused.listeners.length === 0 && !unused.children?.size) {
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
    folder.handle = Object.assign(watch(toBuffer(folder.path), options), { folder })
      .on("change", this.onEvent)
      .on("error", this.onError);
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
    const child = folder.children?.get(name);
    if (child && !child.stamp?.wasOnlyTouched(child.path)) this.drop(child);
    for (const listener of folder.listeners) listener.onChange(folder, name, structural);
  }

  private drop(folder: Folder): void {
    this.detach(folder);
    for (const child of folder.children?.values() ?? []) this.drop(child);
    for (const listener of folder.listeners) listener.onDropped(folder);
  }

  private detach(folder: Folder): void {
    if (!folder.handle) return;
    // The handle stays open for the rest of this turn, so that its queued events are still counted.
    if (this.closing.push(folder.handle) === 1) setImmediate(() => this.closeBatch());
    folder.handle = undefined;
    this.budget.shrinkTo(--this.count);
    if (folder.parent) folder.parent.children?.delete(folder.name);
    else this.top = undefined;
  }

  /** Closing a watch queues an event too, so closing thousands at once would overflow the queue. */
  private closeBatch(): void {
    for (const handle of this.closing.splice(0, 256)) handle.close();
    if (this.closing.length > 0) setImmediate(() => this.closeBatch());
  }
}
