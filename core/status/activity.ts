import { Inspections } from "../agents/inspections.js";
import { extendTimeline, type Moment, type Timeline } from "../agents/timeline.js";
import { Transcripts } from "../agents/transcripts.js";
import type { HistoryQuery, Machine, Task, Transcript } from "../api/index.js";
import { inject, service } from "../base/di.js";
import { Environment } from "../base/environment.js";
import { isUnreachable, messageOf } from "../base/errors.js";
import { isInside } from "../base/files.js";
import type { Job } from "../engine/job.js";
import { Runner } from "../engine/runner.js";
import { Timeouts } from "../engine/timeouts.js";
import { PastWorktrees, type RemovedWorktree } from "../workspaces/past-worktrees.js";
import type { WorkspaceState } from "../workspaces/workspace-state.js";
import { AgentStatus } from "./agent-status.js";
import type { Report } from "./report-files.js";
import { predates, Reports, toTask } from "./reports.js";
import { canInspect, StoredReports } from "./stored-reports.js";
import { closingQuestion, startOf, withBothEnds, withoutEnvelope } from "./wording.js";

const HOUR_MS = 3_600_000;
/** How far back transcripts are read, unless the caller says. */
const USUAL_PERIOD_MS = 7 * 24 * HOUR_MS;
const TEXT_LENGTH = 200;
/** How far apart a hook's report and the transcript's record of one event may be. */
const SAME_EVENT_MS = 15_000;
/** A last message that nothing has followed for this long has ended its turn. */
const QUIET_MS = 5 * 60_000;
const LINE_FEED = 10;

/** How far a transcript has been read. */
interface Progress extends Pick<Transcript, "size" | "modifiedAt" | "session"> {
  timeline: Timeline;
  /** Whether reading can go on at `size`, since a line ends there. */
  resumable: boolean;
}

type SessionMoment = Moment & { session: string | undefined };

/** `earlier` asks for what happened at the workspace's path before its folder was made. */
export type ListedQuery = HistoryQuery & { earlier?: boolean };

const foldersOf = (moments: readonly Moment[]) => [
  ...new Set(moments.flatMap(({ folder }) => folder ?? [])),
];

/** What has happened in a workspace: its reports, and what its sessions' transcripts add to them. */
@service()
export class Activity {
  /** By machine and path. It is kept in memory only, because it holds words of conversations. */
  private readonly progress = new WeakMap<Machine, Map<string, Progress>>();

  constructor(
    @inject(Runner) private readonly runner: Runner,
    @inject(Timeouts) private readonly timeouts: Timeouts,
    @inject(Environment) private readonly environment: Environment,
    @inject(Inspections) private readonly inspections: Inspections,
    @inject(Transcripts) private readonly transcripts: Transcripts,
    @inject(Reports) private readonly reports: Reports,
    @inject(StoredReports) private readonly stored: StoredReports,
    @inject(AgentStatus) private readonly status: AgentStatus,
    @inject(PastWorktrees) private readonly past: PastWorktrees,
  ) {}

  /** Newest first. */
  async of(job: Job, workspace: WorkspaceState, options: ListedQuery): Promise<Task[]> {
    const [reports, moments] = await Promise.all([
      options.earlier ? this.earlierReports(job, workspace) : this.stored.all(job, workspace),
      this.momentsIn(job, workspace, options).catch((error: unknown) => {
        report(error, options);
        return [];
      }),
    ]);
    return merge(reports, moments);
  }

  /** Newest first. */
  async ofRemoved(job: Job, worktree: RemovedWorktree, options: HistoryQuery): Promise<Task[]> {
    const { id, path, sibling } = worktree;
    const moments = await this.momentsOn(job, sibling.machine, options);
    const inside = moments.filter(({ folder = "" }) => isInside(path, folder));
    const nested = inside.length > 0 ? await this.past.removedInside(job, sibling, path) : [];
    const own = inside.filter(({ folder = "" }) => !nested.some((it) => isInside(it, folder)));
    return merge(this.reports.all(id), own);
  }

  /** Where a machine's sessions have worked. */
  async foldersOn(job: Job, machine: Machine, options: HistoryQuery): Promise<string[]> {
    return foldersOf(await this.momentsOn(job, machine, options));
  }

  private async earlierReports(job: Job, workspace: WorkspaceState): Promise<Report[]> {
    if (!canInspect(workspace)) return [];
    const createdAt = await this.stored.folderCreatedAt(job, workspace).catch(() => 0);
    return this.reports.all(workspace.id).filter((each) => predates(each, createdAt));
  }

  private async momentsIn(job: Job, workspace: WorkspaceState, options: ListedQuery) {
    // A worktree whose folder is deleted stays listed until git prunes it.
    const isDeleted = !workspace.remote && !canInspect(workspace) && workspace.path !== "/";
    if (!canInspect(workspace) && !isDeleted) return [];
    const [moments, createdAt] = await Promise.all([
      this.momentsOn(job, workspace.machine, options),
      this.stored.folderCreatedAt(job, workspace),
    ]);
    const own = new Set(await this.status.ownFolders(job, workspace, foldersOf(moments)));
    const isWanted = (at: number) => (options.earlier ? at < createdAt : at >= createdAt);
    return moments.filter(({ folder = "", at }) => own.has(folder) && isWanted(at));
  }

  /** Whatever could be read. A machine's workspaces share one reading. */
  private async momentsOn(job: Job, machine: Machine, options: HistoryQuery) {
    const now = Date.now();
    const { since = now - USUAL_PERIOD_MS - (now % HOUR_MS) } = options;
    const slot = this.inspections.slot<string[]>(machine, `history since ${since}`);
    const run = (own: Job) => this.catchUp(own, machine, since);
    // A transcript finds the job that reads it as a plugin's calls do.
    const work = { plugin: "history", timeout: this.timeouts.collection, cacheable: true, run };
    const problems = await this.runner.value(job, slot, work).catch((error: unknown) => [error]);
    for (const problem of problems) report(problem, options);

    return [...(this.progress.get(machine)?.values() ?? [])].flatMap(({ timeline, session }) => {
      const { moments, closing } = timeline;
      const all = closing && now - closing.at > QUIET_MS ? [...moments, closing] : moments;
      return all.filter(({ at }) => at >= since).map((moment) => ({ ...moment, session }));
    });
  }

  /** Reads what is new in the transcripts, newest first, and returns why some could not be read. */
  private async catchUp(job: Job, machine: Machine, since: number): Promise<string[]> {
    const listed = await this.transcripts.list(job, machine);
    const known = this.progress.get(machine) ?? new Map<string, Progress>();
    this.progress.set(machine, known);
    const paths = new Set(listed.map(({ path }) => path));
    for (const path of known.keys()) if (!paths.has(path)) known.delete(path);

    // A subagent's file has neither a session nor a folder. Nor has a folder that cannot be listed,
    // which comes as an empty file that fails. Another machine gives whole seconds.
    const wanted = listed
      .filter((file) => file.modifiedAt + 1000 > since)
      .filter((file) => file.session ?? file.folder ?? file.size === 0)
      .sort((a, b) => b.modifiedAt - a.modifiedAt);
    const problems: string[] = [];
    for (const transcript of wanted) {
      const { path, size, modifiedAt } = transcript;
      const earlier = known.get(path);
      if (earlier?.size === size && earlier.modifiedAt === modifiedAt) continue;
      try {
        known.set(path, await this.read(job, machine, transcript, earlier));
      } catch (error) {
        job.signal.throwIfAborted();
        job.freshness.expireNow();
        problems.push(`${path}: ${messageOf(error)}`);
      }
    }
    return problems;
  }

  private async read(job: Job, machine: Machine, transcript: Transcript, earlier?: Progress) {
    const { path, size, modifiedAt, session, folder } = transcript;
    const from = earlier?.resumable && earlier.size < size ? earlier : undefined;
    const timeline = extendTimeline(
      from?.timeline ?? { moments: [], folder },
      await transcript.events(from?.size, { skipBulk: true }),
      (text, status) => shorten(this.environment.redact(text), status),
    );
    const last = Buffer.alloc(1);
    if (size > 0 && !("lines" in transcript)) {
      await this.inspections.open(job, machine).readInto(last, path, size - 1);
    }
    return { size, modifiedAt, session, timeline, resumable: last[0] === LINE_FEED };
  }
}

/** Nothing for a machine that cannot be reached, which its row's errors already say. */
function report(problem: unknown, { onProblem }: HistoryQuery): void {
  if (!isUnreachable(problem)) onProblem?.(`transcripts could not be read: ${messageOf(problem)}`);
}

/** A question is kept with its end, which is the part that matters. */
function shorten(text: string, status: Moment["status"]): string {
  if (status === "waiting") return withBothEnds(text);
  if (status === "failed") text = withoutEnvelope(text);
  return (status === "idle" && closingQuestion(text)) || (startOf(text, TEXT_LENGTH) ?? "");
}

/** The reports, and the moments that no hook has reported, newest first. */
function merge(reports: readonly Report[], moments: readonly SessionMoment[]): Task[] {
  // A session that is resumed or forked may repeat its records in another file.
  const unreported = new Set(
    new Map(moments.map((each) => [`${each.at} ${each.status} ${each.message}`, each])).values(),
  );
  for (const { hook, status, created_at } of reports) {
    // A hook also says `busy` when a turn goes on, and `idle` when a session ends.
    if (!hook || hook.ended || (status === "busy" && !hook.prompt)) continue;
    const time = Date.parse(created_at);
    const distance = ({ at }: Moment) => Math.abs(at - time);
    const [same] = [...unreported]
      .filter((each) => each.status === status && distance(each) <= SAME_EVENT_MS)
      .filter(({ session }) => !session || !hook.session || session === hook.session)
      .sort((a, b) => distance(a) - distance(b));
    if (same) unreported.delete(same);
  }
  if (unreported.size === 0) return reports.map(toTask);
  const added = [...unreported].reverse().map(({ status, message, at }): Task => {
    return { state: status, message, uri: null, created_at: new Date(at).toISOString() };
  });
  return [...reports.map(toTask), ...added].sort((a, b) =>
    b.created_at.localeCompare(a.created_at),
  );
}
