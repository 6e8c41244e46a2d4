import { invalidate, type ChangeToken } from "./change-token.js";
import type { Folder, Folders, Listener } from "./folders.js";
import { listRaw, lstatRaw, readLinkRaw } from "./raw-path.js";
import type { Watch } from "./watches.js";

const MAX_LINKS = 40;

/** Watches one raw path, and any symbolic links on the way to it, until the first change. */
export class Subscription implements Listener, Watch {
  readonly owners = new Set<object>();
  token: ChangeToken = { changedAt: Infinity };
  protected ended = false;
  /** The entries on the way, seldom more than one. Without a name, all of the folder's count. */
  private entries: readonly { folder: Folder; name?: string }[] = [];

  constructor(
    protected readonly folders: Folders,
    private readonly onEnd: () => void,
  ) {}

  /**
   * Walks to the path, watching each folder before reading it, so that no change is missed.
   * Returns the folder at the path when `enter` is set and there is one.
   */
  follow(path: string, enter: boolean): Folder | undefined {
    const names = path.split("/");
    let folder = this.folders.root();
    for (let links = 0, name = names.shift(); name !== undefined; name = names.shift()) {
      if (name === "" || name === ".") continue;
      const descends = enter || names.length > 0;
      const known = name === ".." ? (folder.parent ?? folder) : folder.children?.get(name);
      if (known && descends) {
        folder = known;
        continue;
      }

      const full = folder.pathOf(name);
      const stats = lstatRaw(full);
      if (stats?.isDirectory() && descends) {
        folder = this.folders.open(folder, name, stats);
        continue;
      }
      this.listenFor(folder, name);
      if (!stats?.isSymbolicLink() || ++links > MAX_LINKS) return undefined;
      const target = readLinkRaw(full);
      names.unshift(...target.split("/"));
      if (target.startsWith("/")) folder = this.folders.root();
    }
    this.listenFor(folder);
    return folder;
  }

  /** Watches a folder's entries and its links' targets, since a missing target may appear later. */
  followChildren(path: string): void {
    const folder = this.follow(path, true);
    if (!folder) return;
    for (const link of listRaw(folder.path, "links")) this.follow(folder.pathOf(link), false);
  }

  onChange(folder: Folder, name: string, _structural: boolean): void {
    if (this.covers(folder, name)) this.end();
  }

  onDropped(_folder: Folder): void {
    this.end();
  }

  end(): void {
    if (this.ended) return;
    this.ended = true;
    invalidate(this.token, this.folders.clock);
    for (const { folder } of this.entries) this.folders.unlisten(folder, this);
    this.entries = [];
    this.onEnd();
  }

  private covers(folder: Folder, name?: string): boolean {
    return this.entries.some((entry) => entry.folder === folder && (entry.name ?? name) === name);
  }

  private listenFor(folder: Folder, name?: string): void {
    if (!this.covers(folder, name)) this.entries = this.entries.concat({ folder, name });
    this.folders.listen(folder, this);
  }
}
