import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { inject, service } from "../base/di.js";
import type { Job } from "../engine/job.js";
import { Trackers } from "../engine/trackers.js";
import { assignNames, sortByName } from "./names.js";
import { SourceOpener, type SourceEntry } from "./source-entry.js";
import { SourceLister } from "./source-lister.js";
import { idOf } from "./workspace-index.js";
import { WorkspaceState } from "./workspace-state.js";

interface Repository {
  entry: Promise<SourceEntry>;
  checkouts: readonly WorkspaceState[];
}

/** Finds the other checkouts of a local folder that was asked for by path, and is not in the fleet. */
@service()
export class UnlistedCheckouts {
  private readonly repositories = new Map<string, Repository>();

  constructor(
    @inject(SourceOpener) private readonly opener: SourceOpener,
    @inject(SourceLister) private readonly lister: SourceLister,
    @inject(Trackers) private readonly trackers: Trackers,
  ) {}

  /** Every checkout of the workspace's repository, its own included. None outside a repository. */
  async around(job: Job, { spec, path, remote }: WorkspaceState) {
    if (remote || spec.repository === undefined) return [];
    const known = this.repositories.get(path) ?? {
      entry: this.opener.openPath(path, { around: true, worktrees: true }),
      checkouts: [],
    };
    this.repositories.set(path, known);
    const entry = await known.entry;
    await this.lister.refresh(job, entry);

    const before = new Map(known.checkouts.map((checkout) => [checkout.id, checkout]));
    const found = entry.specs.map((each) => ({ spec: each, id: idOf(each), names: each.names }));
    const names = assignNames(found);
    const checkouts = found.map(({ spec, id }, index) => {
      const [name = id, earlier] = [names[index], before.get(id)];
      if (!earlier?.matches(name, spec)) return new WorkspaceState(id, name, entry.plugin, spec);
      before.delete(id);
      return earlier;
    });
    this.trackers.release([...before.values()]);
    return (known.checkouts = sortByName(checkouts));
  }
}

/** Reaches both `worktrees/fix` and, from a home folder, `code/app`. */
const DEPTH = 2;
/** How many folders are read at each level, since a home folder may hold any number. */
const MAX_FOLDERS = 500;

/** The checkouts that lie directly in one folder. */
export interface CheckoutGroup {
  parent: string;
  names: string[];
  /** Whether the parent has no other subfolders. */
  complete: boolean;
}

/** Looks a little way below a local folder for checkouts. Skips hidden folders and links. */
export async function nearbyCheckouts(folder: string): Promise<CheckoutGroup[]> {
  const groups: CheckoutGroup[] = [];
  let parents = [await readFolder(folder)];
  for (let depth = 0; depth < DEPTH; depth++) {
    const others: Folder[] = [];
    let allowance = MAX_FOLDERS;
    for (const { path, subfolders } of parents) {
      const read = subfolders.slice(0, allowance);
      allowance -= read.length;
      const children = await Promise.all(read.map((name) => readFolder(join(path, name))));
      const names = read.filter((_, index) => children[index]?.isCheckout);
      if (names.length > 0)
        groups.push({ parent: path, names, complete: names.length === read.length });
      others.push(...children.filter(({ isCheckout }) => !isCheckout));
    }
    parents = others;
  }
  return groups;
}

interface Folder {
  path: string;
  isCheckout: boolean;
  subfolders: string[];
}

/** A folder that cannot be read counts as empty. */
async function readFolder(path: string): Promise<Folder> {
  const entries = await readdir(path, { withFileTypes: true }).catch(() => []);
  const subfolders = entries
    .filter((entry) => entry.isDirectory() && !/^(\.|node_modules$)/.test(entry.name))
    .map(({ name }) => name);
  return { path, subfolders, isCheckout: entries.some(({ name }) => name === ".git") };
}
