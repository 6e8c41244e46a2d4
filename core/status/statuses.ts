import { inject, service } from "../base/di.js";
import { UsageError } from "../base/errors.js";
import type { Job } from "../engine/job.js";
import { Requests } from "../engine/requests.js";
import { AgentStatus } from "./agent-status.js";
import { canInspect, StoredReports } from "./stored-reports.js";
import type { Hook, ReportedStatus } from "../shapes/statuses.js";
import { Reports, type IncomingReport } from "./reports.js";
import { WorkspaceFinder, type Target } from "../workspaces/workspace-finder.js";
import type { WorkspaceState } from "../workspaces/workspace-state.js";

export interface RecordOptions {
  /** Called just before the report is stored. By throwing, it keeps the report from being stored. */
  confirm?: () => void;
}

/** Records agents' reports. */
@service({ perClient: true })
export class Statuses {
  /** The report that is being recorded for each target, which the next one waits for. */
  private readonly recording = new Map<string, Promise<unknown>>();

  constructor(
    @inject(Requests) private readonly requests: Requests,
    @inject(WorkspaceFinder) private readonly finder: WorkspaceFinder,
    @inject(Reports) private readonly reports: Reports,
    @inject(StoredReports) private readonly stored: StoredReports,
    @inject(AgentStatus) private readonly agents: AgentStatus,
  ) {}

  /** Records reports in the order of the calls. Returns the workspace's name. */
  async report(
    target: Target,
    status: ReportedStatus,
    message?: string,
    hook?: Hook,
    options: RecordOptions = {},
  ): Promise<string> {
    const key = JSON.stringify(target);
    const record = () => this.record(target, { status, message, hook }, options);
    const recorded = (this.recording.get(key) ?? Promise.resolve()).then(record, record);
    this.recording.set(key, recorded);
    try {
      return await recorded;
    } finally {
      if (this.recording.get(key) === recorded) this.recording.delete(key);
    }
  }

  /** Marks how the agent's turns have ended as seen. Returns the workspace's name. */
  markSeen(target: Target): Promise<string> {
    return this.requests.run({}, async (job) => {
      const workspace = await this.finder.resolve(job, target);
      await locate(job, workspace);
      await this.agents.markSeen(job, workspace);
      return workspace.name;
    });
  }

  async nameOf(target: Target): Promise<string> {
    return (await this.find(target)).name;
  }

  private async record(
    target: Target,
    report: IncomingReport,
    { confirm }: RecordOptions,
  ): Promise<string> {
    const workspace = await this.find(target);
    const { id, name, source, spec } = workspace;
    if (spec.history) {
      throw new UsageError(
        `The status of '${name}' comes from ${source}, so its agent must report there; a report here would never show`,
      );
    }
    if (spec.agent) {
      throw new UsageError(
        `'${name}' cannot take a report: ${workspace.unavailableError()?.message ?? `its status comes from ${source}`}`,
      );
    }
    // A report never waits for another machine.
    const createdAt =
      canInspect(workspace) && !workspace.remote
        ? await this.requests.run({}, (job) => this.stored.folderCreatedAt(job, workspace))
        : 0;
    confirm?.();
    const folder = workspace.remote ? undefined : workspace.path;
    await this.reports.record(id, { ...report, folder }, createdAt);
    return name;
  }

  private find(target: Target): Promise<WorkspaceState> {
    return this.requests.run({}, (job) => this.finder.resolve(job, target));
  }
}

/** A workspace that is costly to enter, or whose source gives its status, is left alone. */
async function locate(job: Job, workspace: WorkspaceState): Promise<void> {
  const { located, spec } = workspace;
  if (!located && !spec.agent && spec.revision === undefined) await workspace.locate(job);
}
