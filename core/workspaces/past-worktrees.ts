import { posix } from "node:path";
import * as z from "zod";
import { Inspections } from "../agents/inspections.js";
import type { Store } from "../api/index.js";
import { inject, service } from "../base/di.js";
import { isInside } from "../base/files.js";
import type { Job } from "../engine/job.js";
import { Stores } from "../storage/json-store.js";
import { candidatesFor } from "./names.js";
import type { Target } from "./workspace-finder.js";
import { idOf } from "./workspace-index.js";
import type { WorkspaceState } from "./workspace-state.js";

/** How many worktrees of one repository are remembered. */
const KEPT = 2000;

const worktree = z.object({ id: z.string(), name: z.string(), path: z.string() });
const record = z.object({ worktrees: z.array(worktree) });

type Worktree = z.infer<typeof worktree>;

export interface RemovedWorktree extends Worktree {
  /** A listed checkout of the same repository. */
  sibling: WorkspaceState;
  /** It was never listed, and `sibling` is only of a repository that it may have been of. */
  unproven?: boolean;
}

/** Remembers which worktrees each repository has had, since git keeps no trace of a removed one. */
@service()
export class PastWorktrees {
  private readonly store: Store<z.infer<typeof record>>;
  private readonly remembered = new WeakSet<readonly WorkspaceState[]>();

  constructor(
    @inject(Stores) stores: Stores,
    @inject(Inspections) private readonly inspections: Inspections,
  ) {
    this.store = stores.open({ folder: "worktrees", version: 1, schema: record, maxAge: "365d" });
  }

  /** It reads one file for each repository that has worktrees, and writes only when one is new. */
  async remember(listed: readonly WorkspaceState[]): Promise<void> {
    if (this.remembered.has(listed)) return;
    this.remembered.add(listed);
    for (const [repository, checkouts] of byRepository(listed)) {
      if (checkouts.length < 2) continue;
      const known = this.known(repository);
      const ids = new Set(known.map(({ id }) => id));
      const added = checkouts.flatMap(({ id, name, path }) =>
        ids.has(id) ? [] : { id, name, path },
      );
      if (added.length === 0) continue;
      await this.store.write(repository, { worktrees: [...known, ...added].slice(-KEPT) });
    }
  }

  /** The worktrees of the listed repositories whose folders are gone, oldest first. */
  async removed(job: Job, listed: readonly WorkspaceState[]): Promise<RemovedWorktree[]> {
    const ids = new Set(listed.map(({ id }) => id));
    const found = [...byRepository(listed)].map(([repository, [sibling]]) => {
      const unlisted = this.known(repository).filter(({ id }) => !ids.has(id));
      return this.goneAmong(job, sibling, unlisted).catch(() => []);
    });
    return (await Promise.all(found)).flat();
  }

  /** The latest removed worktree with this name or id, unless a listed workspace has that. */
  async named(job: Job, target: Target, listed: readonly WorkspaceState[]) {
    const word = typeof target === "string" ? target : "nameOrPath" in target && target.nameOrPath;
    if (!word || candidatesFor(word, listed).length > 0) return undefined;
    return (await this.removed(job, listed)).findLast(({ id, name }) => [id, name].includes(word));
  }

  /** Those of a machine's folders that are gone, as worktrees of each of its listed repositories. */
  async unproven(
    job: Job,
    listed: readonly WorkspaceState[],
    folders: readonly string[],
  ): Promise<RemovedWorktree[]> {
    const siblings = [...byRepository(listed).values()].map(([sibling]) => sibling);
    const [first] = siblings;
    if (!first) return [];
    const worktrees = folders.map((path) => {
      return { id: idOf({ key: `${first.machine.id}:${path}` }), name: posix.basename(path), path };
    });
    const gone = await this.goneAmong(job, first, worktrees);
    return siblings.flatMap((sibling) => gone.map((it) => ({ ...it, sibling, unproven: true })));
  }

  /** The folders of the removed worktrees that were nested in this one, or in another of its repository. */
  async removedInside(
    job: Job,
    workspace: WorkspaceState,
    outer = workspace.path,
  ): Promise<string[]> {
    const { spec } = workspace;
    const all = spec.repository === undefined ? [] : this.known(spec.repository);
    const nested = all.filter(({ path }) => path !== outer && isInside(outer, path));
    return (await this.goneAmong(job, workspace, nested)).map(({ path }) => path);
  }

  private async goneAmong(job: Job, sibling: WorkspaceState, worktrees: Worktree[]) {
    if (worktrees.length === 0) return [];
    const inspector = this.inspections.open(job, sibling.machine);
    const places = await inspector.places(worktrees.map(({ path }) => path));
    return worktrees.filter(({ path }) => !places.has(path)).map((each) => ({ ...each, sibling }));
  }

  private known(repository: string): Worktree[] {
    return this.store.read(repository)?.worktrees ?? [];
  }
}

/** Without the workspaces that are out of reach, or costly to enter. */
function byRepository(listed: readonly WorkspaceState[]) {
  const groups = new Map<string, [WorkspaceState, ...WorkspaceState[]]>();
  for (const workspace of listed) {
    const { repository, unavailable, revision } = workspace.spec;
    if (repository === undefined || (unavailable ?? revision) !== undefined) continue;
    if (!groups.get(repository)?.push(workspace)) groups.set(repository, [workspace]);
  }
  return groups;
}
