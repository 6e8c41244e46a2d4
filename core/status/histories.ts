import type { HistoryQuery, RemovedWorkspace, Task } from "../api/index.js";
import { inject, service } from "../base/di.js";
import { NotFoundError } from "../base/errors.js";
import type { Job } from "../engine/job.js";
import { Requests } from "../engine/requests.js";
import type { Paging, TaskPage } from "../shapes/fleet.js";
import { PastWorktrees } from "../workspaces/past-worktrees.js";
import { SourceLister } from "../workspaces/source-lister.js";
import { WorkspaceFinder, type Target } from "../workspaces/workspace-finder.js";
import { WorkspaceIndex } from "../workspaces/workspace-index.js";
import type { WorkspaceState } from "../workspaces/workspace-state.js";
import { Activity } from "./activity.js";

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
  async all(target: Target, query: HistoryQuery = {}): Promise<Task[]> {
    const found = await this.requests
      .run({}, (job) => this.finder.resolve(job, target))
      .catch((error: unknown) => {
        if (error instanceof NotFoundError) return error;
        throw error;
      });
    if (!(found instanceof NotFoundError)) return this.ofListed(found, query);
    return this.requests.run({}, async (job) => {
      const removed = await this.removedWorktrees(job);
      const worktree = removed.findLast(({ id, name }) => target === id || target === name);
      if (!worktree) throw found;
      return this.activity.ofRemoved(job, worktree, query);
    });
  }

  removed(query: HistoryQuery = {}): Promise<RemovedWorkspace[]> {
    return this.requests.run({}, async (job) => {
      const found = (await this.removedWorktrees(job)).map(async (worktree) => {
        const { id, name, path, sibling } = worktree;
        const history = await this.activity.ofRemoved(job, worktree, query);
        return { id, name, path, sibling: sibling.id, history };
      });
      return Promise.all(found);
    });
  }

  private async removedWorktrees(job: Job) {
    return this.past.removed(job, await this.index.list(job));
  }

  private async ofListed(workspace: WorkspaceState, query: HistoryQuery): Promise<Task[]> {
    const { spec } = workspace;
    const tasks =
      (await this.lister.history(workspace)) ??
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
