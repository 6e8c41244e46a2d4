import type { HistoryQuery, RemovedWorkspace, Task } from "../api/index.js";
import { inject, service } from "../base/di.js";
import { NotFoundError } from "../base/errors.js";
import { isInside } from "../base/files.js";
import type { Job } from "../engine/job.js";
import { Requests } from "../engine/requests.js";
import type { Paging, TaskPage } from "../shapes/fleet.js";
import { PastWorktrees, type RemovedWorktree } from "../workspaces/past-worktrees.js";
import { SourceLister } from "../workspaces/source-lister.js";
import { WorkspaceFinder, type Target } from "../workspaces/workspace-finder.js";
import { WorkspaceIndex } from "../workspaces/workspace-index.js";
import type { WorkspaceState } from "../workspaces/workspace-state.js";
import { Activity, type ListedQuery } from "./activity.js";
import { canInspect } from "./stored-reports.js";

const DEFAULT_PAGE_SIZE = 20;
const LARGEST_PAGE_SIZE = 100;

/** Answers with agents' histories, newest first: a source's own, or else reports and transcripts. */
@service({ perClient: true })
export class Histories {
  constructor(
    @inject(Requests) private readonly requests: Requests,
    @inject(WorkspaceIndex) private readonly index: WorkspaceIndex,
    @inject(WorkspaceFinder) private readonly finder: WorkspaceFinder,
    @inject(SourceLister) private readonly lister: SourceLister,
    @inject(PastWorktrees) private readonly past: PastWorktrees,
    @inject(Activity) private readonly activity: Activity,
  ) {}

  async page(target: Target, paging: Paging = {}): Promise<TaskPage> {
    const { page_size: wanted = DEFAULT_PAGE_SIZE } = paging;
    const page = Math.max(paging.page ?? 1, 1);
    const size = Math.min(Math.max(wanted, 1), LARGEST_PAGE_SIZE);
    const problems: string[] = [];
    const tasks = await this.all(target, { onProblem: (message) => problems.push(message) });
    return {
      tasks: tasks.slice((page - 1) * size, page * size),
      total_count: tasks.length,
      page,
      page_size: size,
      total_pages: Math.ceil(tasks.length / size),
      ...(problems.length > 0 && { error: problems.join("; ") }),
    };
  }

  /** A name or id that no listed workspace has may be a removed worktree's. */
  async all(target: Target, query: ListedQuery = {}): Promise<Task[]> {
    const found = await this.requests
      .run({}, (job) => this.finder.resolve(job, target))
      .catch((error: unknown) => {
        if (error instanceof NotFoundError) return error;
        throw error;
      });
    if (!(found instanceof NotFoundError)) return this.ofListed(found, query);
    return this.requests.run({}, async (job) => {
      const worktree = await this.past.named(job, target, await this.index.list(job));
      if (!worktree) throw found;
      return this.activity.ofRemoved(job, worktree, query);
    });
  }

  removed(query: HistoryQuery & { unproven?: boolean } = {}): Promise<RemovedWorkspace[]> {
    return this.requests.run({}, async (job) => {
      const listed = await this.index.list(job);
      const known = await this.past.removed(job, listed);
      const others = query.unproven ? await this.unproven(job, listed, known, query) : [];
      const found = [...known, ...others].map(async (worktree) => {
        const history = await this.activity.ofRemoved(job, worktree, query);
        return { ...worktree, sibling: worktree.sibling.id, history };
      });
      return Promise.all(found);
    });
  }

  /** The folders of sessions that are gone, and were in no workspace that was ever listed. */
  private async unproven(
    job: Job,
    listed: readonly WorkspaceState[],
    known: readonly RemovedWorktree[],
    query: HistoryQuery,
  ) {
    const reachable = listed.filter(canInspect);
    const found = [...new Set(reachable.map(({ machine }) => machine))].map(async (machine) => {
      const here = reachable.filter((each) => each.machine === machine);
      const owners = [...here, ...known.filter(({ sibling }) => sibling.machine === machine)];
      const folders = await this.activity.foldersOn(job, machine, query);
      const unowned = folders.filter((it) => !owners.some(({ path }) => isInside(path, it)));
      return this.past.unproven(job, here, unowned).catch(() => []);
    });
    return (await Promise.all(found)).flat();
  }

  private async ofListed(workspace: WorkspaceState, query: ListedQuery): Promise<Task[]> {
    const { spec } = workspace;
    const tasks =
      (query.earlier ? undefined : await this.lister.history(workspace)) ??
      (await this.requests.run({}, async (job) => {
        const { located } = workspace;
        if (!located && !spec.agent && spec.revision === undefined) await workspace.locate(job);
        return this.activity.of(job, workspace, query);
      }));
    // A source that could not be listed may be one that keeps the history itself.
    const unavailable = workspace.unavailableError();
    if (tasks.length === 0 && spec.agent && !spec.history && unavailable) throw unavailable;
    return tasks;
  }
}
