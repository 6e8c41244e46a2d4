import { Inspections } from "../agents/inspections.js";
import { isDeepStrictEqual } from "node:util";
import type { AgentState } from "../api/index.js";
import { inject, service } from "../base/di.js";
import { digest } from "../base/digest.js";
import { isInside } from "../base/files.js";
import { isUnreachable, messageOf } from "../base/errors.js";
import { Settings } from "../config/settings.js";
import type { Job } from "../engine/job.js";
import { Runner } from "../engine/runner.js";
import { combine, type Combined, type Evidence } from "./combine.js";
import { Observer } from "../agents/observer.js";
import type { Observation, Sighting } from "../agents/providers.js";
import {
  belongsTo,
  isInnermost,
  concerns,
  mayBeRunning,
  presenceIn,
  submodulesIn,
} from "../agents/placement.js";
import { SeenEnds } from "./seen.js";
import { canInspect, StoredReports, type CheckedReport } from "./stored-reports.js";
import { PastWorktrees } from "../workspaces/past-worktrees.js";
import { WorkspaceIndex } from "../workspaces/workspace-index.js";
import type { WorkspaceState } from "../workspaces/workspace-state.js";

type IsSeen = Evidence["isSeen"];
type Outcome = Pick<Combined, "state" | "ends">;

/** The state of a workspace's agent: from its source if that knows it, or else from its sessions and reports. */
@service()
export class AgentStatus {
  constructor(
    @inject(Inspections) private readonly inspections: Inspections,
    @inject(Runner) private readonly runner: Runner,
    @inject(Observer) private readonly observer: Observer,
    @inject(StoredReports) private readonly stored: StoredReports,
    @inject(WorkspaceIndex) private readonly index: WorkspaceIndex,
    @inject(Settings) private readonly settings: Settings,
    @inject(SeenEnds) private readonly seen: SeenEnds,
    @inject(PastWorktrees) private readonly past: PastWorktrees,
  ) {}

  /** Read once for a request, so that a row and its fields agree. */
  of(job: Job, workspace: WorkspaceState): Promise<AgentState> {
    return this.runner.value(job, workspace.cache.slot<AgentState>("agent"), {
      scope: workspace,
      cacheable: true,
      run: async (own) => (await this.read(own, workspace)).state,
    });
  }

  /** Like {@link of}, but a job that has timed out gets what is known without asking a machine. */
  ofOrReported(job: Job, workspace: WorkspaceState): Promise<AgentState> {
    return this.of(job, workspace).catch(() => this.readWithoutMachine(job, workspace).state);
  }

  /** Marks the failures and finished turns that the workspace has at present. */
  async markSeen(job: Job, workspace: WorkspaceState): Promise<void> {
    await this.seen.add(workspace.id, (await this.read(job, workspace)).ends);
  }

  /** The store is read only for a workspace in which a turn has ended. */
  private seenIn(job: Job, { id }: WorkspaceState): IsSeen {
    let ends: number[] | undefined;
    return (end) => (ends ??= this.seen.of(job, id)).includes(end);
  }

  private async read(job: Job, workspace: WorkspaceState): Promise<Outcome> {
    if (workspace.spec.agent || !canInspect(workspace)) {
      return this.readWithoutMachine(job, workspace);
    }
    const problems: string[] = [];
    const [{ observations, dependOnPart }, reports] = await Promise.all([
      this.observer.observePart(job, workspace.machine),
      this.stored.latest(job, workspace).catch((error: unknown) => {
        problems.push(...describeFailure("reports", error));
        return this.stored.here(job, workspace);
      }),
    ]);
    const judge = (found: Observation[], isSeen: IsSeen) =>
      this.judge(workspace, reports, found, problems, isSeen);
    const isSeen = this.seenIn(job, workspace);
    const seenEnds = new Set<number>();
    const judged = judge(observations, (end) => isSeen(end) && Boolean(seenEnds.add(end)));
    dependOnPart((later) =>
      isSameVerdict(
        judged,
        judge(later, (end) => seenEnds.has(end)),
      ),
    );
    return this.accept(job, workspace, reports, judged);
  }

  private readWithoutMachine(job: Job, workspace: WorkspaceState): Outcome {
    job.freshness.expireAt(job.request.receivedAt);
    const isSeen = this.seenIn(job, workspace);
    if (workspace.spec.agent) return fromSource(workspace.spec.agent, isSeen);
    const reports = this.stored.here(job, workspace);
    return this.accept(job, workspace, reports, this.judge(workspace, reports, [], [], isSeen));
  }

  /** Implements `workspace.ownFolders`. */
  async ownFolders(job: Job, workspace: WorkspaceState, folders: readonly string[]) {
    const { machine, path: top } = workspace;
    const absolute = folders.filter((folder) => folder.startsWith("/"));
    const find = (own: Job) => this.inspections.open(own, machine).places(absolute);
    const places = await this.inspections.share(job, machine, `places ${digest(absolute)}`, find);
    const pathOf = (folder: string) => places.get(folder)?.path ?? folder;
    const inside = absolute.filter((folder) => isInside(top, pathOf(folder)));

    const hasCheckouts = inside.some((it) => (places.get(it)?.checkout?.length ?? 0) > top.length);
    const [gitmodules, removed] = await Promise.all([
      hasCheckouts ? this.inspections.open(job, machine).readFile(`${top}/.gitmodules`) : "",
      inside.every((it) => places.has(it)) ? [] : this.past.removedInside(job, workspace),
    ]);
    const submodules = submodulesIn(top, gitmodules);
    const listed = () => [...this.listedBeside(workspace), ...removed];
    return inside.filter((folder) => {
      const path = pathOf(folder);
      const isInSubmodule = submodules.some((it) => isInside(it, path));
      const checkout = isInSubmodule ? undefined : places.get(folder)?.checkout;
      return isInnermost(top, { path, checkout }, listed);
    });
  }

  private listedBeside({ machine, spec }: WorkspaceState): string[] {
    const listed = this.index.lastListed.flatMap((it) => (it.machine === machine ? it.path : []));
    return listed.concat(spec.neighbours ?? []);
  }

  /** Has no side effects, since it also tests whether a cached state still holds. */
  private judge(
    workspace: WorkspaceState,
    reports: readonly CheckedReport[],
    observations: readonly Observation[],
    reportProblems: readonly string[],
    isSeen: IsSeen,
  ): Combined {
    const all = observations.flatMap(({ sessions }) => sessions);
    const listed = () => this.listedBeside(workspace);
    const sightings = all.filter((session) => belongsTo(session, workspace.path, listed));
    const others = reports.length > 0 ? all.filter((it) => !sightings.includes(it)) : [];
    // Only complete evidence follows a session from folder to folder.
    const moved = others.filter(({ evidence = "complete" }) => evidence === "complete");
    const now = Date.now();
    const combined = combine({
      sightings,
      elsewhere: new Set(moved.map(({ id }) => id)),
      now,
      isSeen,
      busyExpiresAfter: this.settings.busyExpiresAfter,
      hooked: newestFirst(reports).flatMap(({ report, liveness, suspended }) =>
        report?.hook && !report.superseded ? { ...report, liveness, suspended } : [],
      ),
      direct: latestDirect(reports)?.report,
      damaged: newestFirst(reports).find(({ report }) => !report),
    });
    const problems = [
      ...reportProblems,
      ...observations.flatMap((observation) => describeUnread(observation, workspace.path, now)),
    ];
    const strays = all.filter(
      (it) =>
        presenceIn(it, workspace.path) !== undefined &&
        !sightings.includes(it) &&
        mayBeRunning(it, (time) => time <= now),
    );
    return { ...combined, state: withDoubts(combined.state, workspace.path, problems, strays) };
  }

  /** Makes the state the job's result: sets its expiry, and marks a report that it overtook. */
  private accept(
    job: Job,
    workspace: WorkspaceState,
    reports: readonly CheckedReport[],
    { state, expiresAt, overtaken, ends }: Combined,
  ): Outcome {
    job.freshness.expireAtEpoch(expiresAt, true);
    const direct = latestDirect(reports);
    if (direct && overtaken && !direct.report?.superseded && direct.report?.status !== "idle") {
      // If this fails, the report is overtaken all the same for as long as the session shows.
      this.stored.supersede(workspace, direct).catch(() => undefined);
    }
    return { state, ends };
  }
}

function fromSource(state: AgentState, isSeen: IsSeen): Outcome {
  if (!state.failed || state.reportedAt === undefined) return { state, ends: [] };
  const end = Date.parse(state.reportedAt);
  return isSeen(end) ? { state: { ...state, failed: false }, ends: [] } : { state, ends: [end] };
}

const newestFirst = (reports: readonly CheckedReport[]) => reports.toSorted((a, b) => b.at - a.at);

const latestDirect = (reports: readonly CheckedReport[]) =>
  newestFirst(reports).find(({ report }) => report && !report.hook);

/** Adds what could not be read, and the running sessions around `folder` whose status is not its own. */
function withDoubts(state: AgentState, folder: string, problems: string[], strays: Sighting[]) {
  const unplaced = strays
    .filter((session) => presenceIn(session, folder) === "possible")
    .map(
      (it) => `${it.program} may be running here, since its folder ${it.folder} cannot be found`,
    );
  const detail = [...new Set([state.detail ?? [], problems, unplaced].flat())].join("; ");
  return {
    ...state,
    ...(detail !== "" && { detail }),
    ...(problems.length > 0 && { unreadable: true }),
    ...(strays.length > 0 && { live: true }),
  };
}

/** Nothing for a machine that cannot be reached, which the row's errors already say. */
function describeFailure(what: string, error: unknown): string[] {
  return isUnreachable(error) ? [] : [`${what} could not be read: ${messageOf(error)}`];
}

/** What could not be read may be the only sign of a session in this folder. */
function describeUnread(
  { program, error, notUnderstood }: Observation,
  folder: string,
  now: number,
) {
  if (error) return describeFailure(`${program} sessions`, error);
  if (!notUnderstood.some((file) => concerns(file, folder, now))) return [];
  return [`a session of ${program} was not understood; see fleetmeta doctor`];
}

/** A later expiry is no difference: the cached state then only expires sooner than it must. */
function isSameVerdict(cached: Combined, later: Combined): boolean {
  return (
    later.expiresAt >= cached.expiresAt &&
    later.overtaken === cached.overtaken &&
    isDeepStrictEqual(later.state, cached.state)
  );
}
