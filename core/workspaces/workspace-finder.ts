import { inject, service } from "../base/di.js";
import { Environment } from "../base/environment.js";
import { NotFoundError } from "../base/errors.js";
import { isInside, realFolder } from "../base/files.js";
import type { Job } from "../engine/job.js";
import { Watcher } from "../engine/watcher.js";
import { ambiguous, candidatesFor, startingWith } from "./names.js";
import { SourceOpener, type SourceEntry } from "./source-entry.js";
import { SourceLister } from "./source-lister.js";
import { idOf, WorkspaceIndex } from "./workspace-index.js";
import type { WorkspaceState } from "./workspace-state.js";

/** Tells a workspace's branch. That is a field, and fields are a higher layer, so the runtime provides it. */
export class Branches {
  constructor(
    /** Undefined for a workspace that has no branch, or that cannot be read. */
    readonly of: (job: Job, workspace: WorkspaceState) => Promise<string | undefined>,
  ) {}
}

/**
 * A workspace's name or id or, for the command line alone, a path or either. A path means the
 * workspace around it, or with `exact` that very folder. A `nameOrPath` that is neither may be a
 * branch or the start of a name, except with `exact` or `fullName`.
 */
export type Target =
  string | { path: string } | { nameOrPath: string; exact?: boolean; fullName?: boolean };

const LOOKS_LIKE_A_PATH = /^(\.\.?|~)?\/|^(\.\.?|~)$/;

/** Finds the one workspace that a name, an id or a folder means. */
@service({ perClient: true })
export class WorkspaceFinder {
  constructor(
    @inject(WorkspaceIndex) private readonly index: WorkspaceIndex,
    @inject(SourceOpener) private readonly opener: SourceOpener,
    @inject(SourceLister) private readonly lister: SourceLister,
    @inject(Environment) private readonly environment: Environment,
    @inject(Watcher) private readonly watcher: Watcher,
    @inject(Branches) private readonly branches: Branches,
  ) {}

  async resolve(job: Job, target: Target): Promise<WorkspaceState> {
    if (typeof target === "string") return this.byName(job, target);
    if ("path" in target) return this.around(job, target.path);
    const { nameOrPath, exact, fullName = exact } = target;
    const asPath = () => this.around(job, nameOrPath, exact);
    if (LOOKS_LIKE_A_PATH.test(nameOrPath)) return asPath();
    try {
      return await this.byName(job, nameOrPath);
    } catch (error) {
      if (!(error instanceof NotFoundError)) throw error;
      const atPath = await asPath().catch(() => undefined);
      if (atPath) return atPath;
      if (fullName) throw error;
      return onlyOne(nameOrPath, await this.guess(job, nameOrPath));
    }
  }

  /** Like `resolve` for a word that is no folder, but a name or branch may mean several workspaces. */
  async search(job: Job, word: string): Promise<WorkspaceState[]> {
    const named = candidatesFor(word, await this.index.list(job));
    return named.length > 0 ? named : this.guess(job, word);
  }

  /** By branch, or else by the start of one name. Other machines are asked for their branch last. */
  private async guess(job: Job, word: string): Promise<WorkspaceState[]> {
    const workspaces = await this.index.list(job);
    const onBranch = async (remote: boolean) => {
      const asked = workspaces.filter((workspace) => workspace.remote === remote);
      const branches = await Promise.all(asked.map((each) => this.branches.of(job, each)));
      return asked.filter((_, index) => branches[index] === word);
    };
    const local = await onBranch(false);
    if (local.length > 0) return local;
    const prefixed = startingWith(word, workspaces);
    if (prefixed.length === 1) return prefixed;
    const remote = await onBranch(true);
    if (remote.length === 0 && prefixed.length > 1) throw ambiguous(word, prefixed);
    return remote;
  }

  /** The innermost listed workspace that contains a folder of this machine. */
  async containing(job: Job, folder: string): Promise<WorkspaceState | undefined> {
    const search = async (only: (entry: SourceEntry) => boolean) =>
      (await this.index.list(job, only))
        .filter((workspace) => this.hasLocalFolder(workspace) && holds(workspace, folder))
        .sort((a, b) => b.path.length - a.path.length)[0];
    // Another source may be slow or down, so one that was never listed is asked only as a last resort.
    return (
      (await search((entry) => this.lister.wasLocal(entry) === true)) ??
      search((entry) => this.lister.wasLocal(entry) === undefined)
    );
  }

  /** A `path` entry's workspace is unavailable when its folder is. Another's, when its source is. */
  private hasLocalFolder(workspace: WorkspaceState): boolean {
    if (workspace.remote) return false;
    return workspace.spec.unavailable === undefined || !this.index.entryOf(workspace)?.listsFolders;
  }

  /** For a workspace that has been listed before, it does not wait for other machines' lists. */
  private async byName(job: Job, name: string): Promise<WorkspaceState> {
    const [known] = candidatesFor(name, this.index.lastListed);
    const owner = known && this.index.entryOf(known);
    const nearby = owner && (await this.index.list(job, (e) => e.listsFolders || e === owner));
    let found = candidatesFor(name, nearby ?? []);
    if (found.length !== 1) found = candidatesFor(name, await this.index.list(job));
    if (found.length === 0) found = candidatesFor(name, await this.index.leftOut(job));
    return onlyOne(name, found);
  }

  /** The workspace around a path of this machine, listed or not. With `exact`, that very folder. */
  private async around(job: Job, path: string, exact = false): Promise<WorkspaceState> {
    const folder = realFolder(this.environment.resolvePath(path, this.index.definition.cwd));
    if (folder === undefined) throw new NotFoundError(`Folder '${path}' not found`);
    // Only a configured entry can say more about a folder than the folder itself does.
    const listed = this.index.configured ? await this.containing(job, folder) : undefined;
    if (listed?.path === folder) return listed;

    const entry = await this.opener.openPath(folder, { around: !exact, worktrees: false });
    await this.lister.refresh(job, entry);
    this.watcher.release(entry);
    const spec = entry.listed?.value?.[0];
    // A repository nested in a listed workspace is a workspace of its own; a plain subfolder is not.
    const nested = spec?.repository !== undefined && spec.path.length > (listed?.path.length ?? 0);
    if (listed && !nested && !exact) return listed;
    if (!spec) throw entry.listed?.error ?? new NotFoundError(`No workspace is around '${path}'`);
    return this.index.unlisted(job, { id: idOf(spec), name: spec.names[0] ?? "", spec, entry });
  }
}

/** A plain folder that was only found, such as the home folder, has no claim on those below it. */
function holds({ path, found, spec }: WorkspaceState, folder: string): boolean {
  return found && spec.repository === undefined ? path === folder : isInside(path, folder);
}

function onlyOne(name: string, found: readonly WorkspaceState[]): WorkspaceState {
  const [workspace] = found;
  if (!workspace) throw new NotFoundError(`Workspace '${name}' not found`);
  if (found.length > 1) throw ambiguous(name, found);
  return workspace;
}
