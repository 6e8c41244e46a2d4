import { isDeepStrictEqual } from "node:util";
import type { AgentState } from "../api/index.js";
import { inject, service } from "../base/di.js";
import { isUnreachable, messageOf } from "../base/errors.js";
import { Settings } from "../config/settings.js";
import type { Job } from "../engine/job.js";
import { Runner } from "../engine/runner.js";
import { combine, type Combined } from "./combine.js";
import { Observer, type Observation } from "../agents/observer.js";
import { belongsTo } from "../agents/placement.js";
import { canInspect, StoredReports, type CheckedReport } from "./stored-reports.js";
import { WorkspaceIndex } from "../workspaces/workspace-index.js";
import type { WorkspaceState } from "../workspaces/workspace-state.js";

/** The state of a workspace's agent: from its source if that knows it, or else from its sessions and reports. */
@service()
export class AgentStatus {
  constructor(
    @inject(Runner) private readonly runner: Runner,
    @inject(Observer) private readonly observer: Observer,
    @inject(StoredReports) private readonly stored: StoredReports,
    @inject(WorkspaceIndex) private readonly index: WorkspaceIndex,
    @inject(Settings) private readonly settings: Settings,
  ) {}

  /** Read once for a request, so that a row and its fields agree. */
  of(job: Job, workspace: WorkspaceState): Promise<AgentState> {
    return this.runner.value(job, workspace.cache.slot<AgentState>("agent"), {
      scope: workspace,
      cacheable: true,
      run: (own) => this.read(own, workspace),
    });
  }

  /** Like {@link of}, but a job that has timed out gets what is known without asking a machine. */
  ofOrReported(job: Job, workspace: WorkspaceState): Promise<AgentState> {
    return this.of(job, workspace).catch(() => this.readWithoutMachine(job, workspace));
  }

  private async read(job: Job, workspace: WorkspaceState): Promise<AgentState> {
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
    const judge = (seen: Observation[]) => this.judge(workspace, reports, seen, problems);
    const judged = judge(observations);
    dependOnPart((later) => isSameVerdict(judged, judge(later)));
    return this.accept(job, workspace, reports, judged);
  }

  private readWithoutMachine(job: Job, workspace: WorkspaceState): AgentState {
    job.freshness.expireAt(job.request.receivedAt);
    if (workspace.spec.agent) return workspace.spec.agent;
    const reports = this.stored.here(job, workspace);
    return this.accept(job, workspace, reports, this.judge(workspace, reports, [], []));
  }

  /** Has no side effects, since it also tests whether a cached state still holds. */
  private judge(
    workspace: WorkspaceState,
    reports: readonly CheckedReport[],
    observations: readonly Observation[],
    reportProblems: readonly string[],
  ): Combined {
    const all = observations.flatMap(({ sessions }) => sessions);
    const listed = () =>
      this.index.lastListed.flatMap((it) => (it.machine === workspace.machine ? it.path : []));
    const sightings = all.filter((session) => belongsTo(session, workspace.path, listed));
    const others = reports.length > 0 ? all.filter((it) => !sightings.includes(it)) : [];
    // Only complete evidence follows a session from folder to folder.
    const moved = others.filter(({ evidence = "complete" }) => evidence === "complete");
    const combined = combine({
      sightings,
      elsewhere: new Set(moved.map(({ id }) => id)),
      now: Date.now(),
      busyExpiresAfter: this.settings.busyExpiresAfter,
      hooked: newestFirst(reports).flatMap(({ report, alive }) =>
        report?.hook && !report.superseded ? { ...report, alive } : [],
      ),
      direct: latestDirect(reports)?.report,
      damaged: newestFirst(reports).find(({ report }) => !report),
    });
    const problems = [
      ...reportProblems,
      ...observations.flatMap(({ program, error }) =>
        error ? describeFailure(`${program} sessions`, error) : [],
      ),
    ];
    // A file that was not understood may be this workspace's only sign of a session.
    const doubts = combined.state.status === "unknown" ? observations.flatMap(describeDoubt) : [];
    const detail = [...problems, ...doubts].join("; ");
    if (detail === "") return combined;
    const unreadable = problems.length > 0 && { unreadable: true };
    return { ...combined, state: { detail, ...unreadable, ...combined.state } };
  }

  /** Makes the state the job's result: sets its expiry, and marks a report that it overtook. */
  private accept(
    job: Job,
    workspace: WorkspaceState,
    reports: readonly CheckedReport[],
    { state, expiresAt, overtaken }: Combined,
  ): AgentState {
    job.freshness.expireAtEpoch(expiresAt);
    const direct = latestDirect(reports);
    if (direct && overtaken && !direct.report?.superseded && direct.report?.status !== "idle") {
      // If this fails, the report is overtaken all the same for as long as the session shows.
      this.stored.supersede(workspace, direct).catch(() => undefined);
    }
    return state;
  }
}

const newestFirst = (reports: readonly CheckedReport[]) => reports.toSorted((a, b) => b.at - a.at);

const latestDirect = (reports: readonly CheckedReport[]) =>
  newestFirst(reports).find(({ report }) => report && !report.hook);

/** Nothing for a machine that cannot be reached, which the row's errors already say. */
function describeFailure(what: string, error: unknown): string[] {
  return isUnreachable(error) ? [] : [`${what} could not be read: ${messageOf(error)}`];
}

function describeDoubt({ program, notUnderstood }: Observation): string[] {
  if (notUnderstood.length === 0) return [];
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
