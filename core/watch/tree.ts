import { hasCode } from "../base/errors.js";
import { invalidate, type ChangeToken } from "./change-token.js";
import type { Folder } from "./folders.js";
import { fromRaw, isGarbled, listRaw, lstatRaw, toRaw } from "./raw-path.js";
import { Subscription } from "./subscription.js";
import type { NewWatches, TreeWatch } from "./watches.js";

/** With more new entries than this, walking the tree again is cheaper than looking at each. */
const MAX_NEW_ENTRIES = 256;

/** Watches every folder below a path. The watches stay after a change, so an edit needs no new walk. */
export class Tree extends Subscription implements TreeWatch {
  /** Invalidated when the set of folders to watch may have changed. */
  private layout: ChangeToken = { changedAt: -Infinity };
  /** The raw names of the files that decide which folders are excluded. */
  private decidedBy: readonly string[] = [];
  private isIgnored?: (path: string) => boolean;
  private top?: Folder;
  /** The folders below `top`. */
  private readonly subfolders = new Set<Folder>();
  /** Entries that appeared or were replaced, and may be folders. */
  private readonly newEntries = new Set<string>();

  start(path: string): void {
    this.top = this.follow(path, true);
  }

  resetLayout(decidedBy: readonly string[]): ChangeToken {
    this.decidedBy = decidedBy.map(toRaw);
    return (this.layout = { changedAt: Infinity });
  }

  renew(): ChangeToken {
    for (const path of this.newEntries)
      if (isFolder(path)) invalidate(this.layout, this.folders.clock);
    this.newEntries.clear();
    if (!this.ended && this.token.changedAt !== Infinity) this.token = { changedAt: Infinity };
    return this.token;
  }

  walk(excluded: ReadonlySet<string>, isIgnored?: (path: string) => boolean): NewWatches {
    this.isIgnored = isIgnored;
    const added = { any: false, aboveExcluded: false };
    if (this.ended || !this.top) return added;
    // A garbled path could match the wrong folder, and watching too much is always safe.
    const skipped = new Set([...excluded].filter((path) => !isGarbled(path)).map(toRaw));
    const before = new Set(this.subfolders);
    const found = new Set<Folder>();
    const visit = (parent: Folder, prefix: string, belowNew: boolean) => {
      added.any ||= belowNew;
      for (const name of listRaw(parent.path, "folders")) {
        if (skipped.has(prefix + name)) {
          added.aboveExcluded ||= belowNew;
          continue;
        }
        try {
          const folder = this.folders.open(parent, name);
          found.add(folder);
          this.subfolders.add(folder);
          this.folders.listen(folder, this);
          visit(folder, `${prefix}${name}/`, belowNew || !before.has(folder));
        } catch (error) {
          // The folder was removed during the walk; an event in its parent will report that.
          if (!hasCode(error, "ENOENT", "ENOTDIR")) throw error;
        }
      }
    };
    visit(this.top, "", false);
    for (const folder of before) if (!found.has(folder)) this.forget(folder);
    return added;
  }

  override onChange(folder: Folder, name: string, structural: boolean): void {
    if (folder !== this.top && !this.subfolders.has(folder)) {
      super.onChange(folder, name, structural);
      return;
    }
    const path = folder.pathOf(name);
    const decides = this.decidedBy.includes(name);
    if (!decides && this.passesOver(path)) return;
    invalidate(this.token, this.folders.clock);
    if (decides || this.newEntries.size >= MAX_NEW_ENTRIES)
      invalidate(this.layout, this.folders.clock);
    else if (structural) this.newEntries.add(path);
  }

  override onDropped(folder: Folder): void {
    if (!this.subfolders.has(folder)) {
      super.onDropped(folder);
      return;
    }
    this.forget(folder);
    invalidate(this.token, this.folders.clock);
    invalidate(this.layout, this.folders.clock);
  }

  override end(): void {
    invalidate(this.layout, this.folders.clock);
    for (const folder of this.subfolders) this.forget(folder);
    super.end();
  }

  private passesOver(path: string): boolean {
    const prefix = this.top?.pathOf("") ?? "";
    return this.isIgnored?.(fromRaw(path.slice(prefix.length))) ?? false;
  }

  private forget(folder: Folder): void {
    this.subfolders.delete(folder);
    this.folders.unlisten(folder, this);
  }
}

function isFolder(path: string): boolean {
  try {
    return lstatRaw(path)?.isDirectory() ?? false;
  } catch {
    // Assume a folder: the new walk then reports the error, if it lasts.
    return true;
  }
}
