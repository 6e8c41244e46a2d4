import { posix } from "node:path";
import * as z from "zod";
import type { FileEntry, Machine } from "../api/index.js";
import { inject, service } from "../base/di.js";
import { digest } from "../base/digest.js";
import type { Job } from "../engine/job.js";
import { Trackers } from "../engine/trackers.js";
import type { Inspector } from "../agents/inspector.js";
import { isSuspended, livenessOf, type Liveness } from "../agents/processes.js";
import {
  isReportName,
  latestNames,
  parseReport,
  timeOfName,
  type LatestReport,
  type Report,
} from "./report-files.js";
import { predates, Reports } from "./reports.js";
import { Snapshots } from "../storage/snapshots.js";
import { WorkspaceIndex } from "../workspaces/workspace-index.js";
import type { WorkspaceState } from "../workspaces/workspace-state.js";
import { Inspections } from "../agents/inspections.js";

/** A sender's latest report, and whether the process that it names is running. */
export interface CheckedReport extends LatestReport {
  liveness?: Liveness;
  suspended?: boolean;
}

/** A search leaves a workspace's reports unread once they are this old, since every list makes one. */
const SEARCHED_MS = 7 * 86_400_000;

/** The id under which fleetmeta on a workspace's own machine stores its reports. */
const idOnItsMachine = ({ path }: WorkspaceState) => digest(`local:${path}`).slice(0, 8);

/** Names the snapshot with the time of a remote workspace's direct report that was last superseded. */
const supersededKey = ({ id }: WorkspaceState) => `superseded-${id}`;

/** Whether the workspace's machine may be asked about its agent. A costly one is never woken for it. */
export function canInspect({ spec, located }: WorkspaceState): boolean {
  return located && spec.unavailable === undefined && spec.revision === undefined;
}

/** Finds a workspace's reports: those stored here, and those stored on its own machine. */
@service()
export class StoredReports {
  constructor(
    @inject(Reports) private readonly reports: Reports,
    @inject(Inspections) private readonly inspections: Inspections,
    @inject(Trackers) private readonly trackers: Trackers,
    @inject(WorkspaceIndex) private readonly index: WorkspaceIndex,
    @inject(Snapshots) private readonly snapshots: Snapshots,
  ) {}

  /** The latest report of each sender among those stored here. It calls no machine. */
  here(job: Job, workspace: WorkspaceState): LatestReport[] {
    const { id } = workspace;
    void this.trackers.watch(job, workspace, [this.reports.folderOf(id)]);
    if (job.freshness.unwatched) job.freshness.dependOn(this.reports.changeTokenOf(id));
    return this.reports.latest(id);
  }

  /** The latest report of each sender, without those about an earlier folder at the same path. */
  async latest(job: Job, workspace: WorkspaceState): Promise<CheckedReport[]> {
    let found: CheckedReport[] = this.here(job, workspace);
    if (workspace.remote) {
      const there = await this.latestOn(job, workspace.machine);
      const own = there.get(idOnItsMachine(workspace)) ?? [];
      found = [...found, ...own.map((latest) => this.markIfSuperseded(workspace, latest))];
    } else if (found.length > 0) {
      found = await checkProcesses(this.inspections.open(job, workspace.machine), found);
    }
    if (found.length === 0) return found;
    const createdAt = await this.folderCreatedAt(job, workspace);
    return found.filter(({ report, at }) =>
      report ? !predates(report, createdAt) : at >= createdAt,
    );
  }

  /** The latest reports of all a machine's workspaces, listed or not, but those with the ids in `except`. */
  async everywhere(job: Job, machine: Machine, except?: ReadonlySet<string>) {
    if (machine !== this.inspections.local)
      return [...(await this.latestOn(job, machine)).values()].flat();
    const ids = this.reports.activeSince(job, Date.now() - SEARCHED_MS, except);
    const found = ids.flatMap((id) => this.reports.latest(id));
    return checkProcesses(this.inspections.open(job, machine), found);
  }

  /** Remembers that a session overtook a direct report. Nothing is written on another machine. */
  async supersede(workspace: WorkspaceState, direct: LatestReport): Promise<void> {
    if (workspace.remote) this.snapshots.write(supersededKey(workspace), direct.report?.renewed_at);
    await this.reports.supersede(workspace.id, direct);
  }

  private markIfSuperseded(workspace: WorkspaceState, latest: CheckedReport): CheckedReport {
    const { report } = latest;
    if (!report || report.hook) return latest;
    const superseded = this.snapshots.read(supersededKey(workspace), z.string());
    if (superseded !== report.renewed_at) return latest;
    return { ...latest, report: { ...report, superseded: true } };
  }

  /** Every report, newest first. Those on another machine are left out when it cannot be reached. */
  async all(job: Job, workspace: WorkspaceState): Promise<Report[]> {
    const here = this.reports.all(workspace.id);
    if (!canInspect(workspace)) return here;
    const [there, createdAt] = await Promise.all([
      workspace.remote ? this.allOn(job, workspace).catch(() => []) : [],
      this.folderCreatedAt(job, workspace).catch(() => 0),
    ]);
    const reports = [...here, ...there].filter((report) => !predates(report, createdAt));
    if (there.length === 0) return reports;
    return reports.sort((a, b) => b.created_at.localeCompare(a.created_at));
  }

  /** In milliseconds since the epoch; 0 when it is not known. */
  async folderCreatedAt(job: Job, workspace: WorkspaceState): Promise<number> {
    const { machine, spec } = workspace;
    const look = (own: Job, folders: string[]) =>
      this.inspections.open(own, machine).places(folders);
    const peers = () => this.index.lastListed.filter((each) => each.machine === machine);
    const places = await (workspace.remote
      ? this.inspections.share(job, machine, "places", (own) =>
          look(
            own,
            peers().map((peer) => peer.spec.path),
          ),
        )
      : look(job, [spec.path]));
    return places.get(spec.path)?.createdAt ?? 0;
  }

  /** By the id that each workspace has on that machine. */
  private latestOn(job: Job, machine: Machine): Promise<Map<string, CheckedReport[]>> {
    return this.inspections.share(job, machine, "reports", async (own) => {
      const inspector = this.inspections.open(own, machine);
      const root = await this.rootOn(own, machine);
      const files = (await inspector.isFolder(root))
        ? await inspector.list(root, { depth: 2 })
        : [];
      const latest = [...groupByFolder(files).values()].flatMap((inFolder) => {
        const reports = reportsAmong(inFolder);
        const names = latestNames(reports.map(({ name }) => name));
        return reports.filter(({ name }) => names.includes(name));
      });
      const found = await Promise.all(latest.map((file) => readReport(inspector, file)));
      return groupByFolder(await checkProcesses(inspector, found));
    });
  }

  private async allOn(job: Job, workspace: WorkspaceState): Promise<Report[]> {
    return this.inspections.share(
      job,
      workspace.machine,
      `history ${workspace.id}`,
      async (own) => {
        const inspector = this.inspections.open(own, workspace.machine);
        const folder = `${await this.rootOn(own, workspace.machine)}/${idOnItsMachine(workspace)}`;
        const files = reportsAmong(await inspector.list(folder, {}));
        const found = await Promise.all(files.map((file) => readReport(inspector, file)));
        return found.flatMap(({ report }) => report ?? []);
      },
    );
  }

  private async rootOn(job: Job, machine: Machine): Promise<string> {
    const { HOME, XDG_STATE_HOME: state } = await this.inspections.variables(job, machine);
    return posix.join(state?.startsWith("/") ? state : `${HOME}/.local/state`, "fleetmeta/reports");
  }
}

/** Newest first. */
function reportsAmong(files: readonly FileEntry[]): FileEntry[] {
  return files.filter(({ name }) => isReportName(name)).sort((a, b) => (a.name < b.name ? 1 : -1));
}

/** By the name of the folder that each file is in. */
function groupByFolder<T extends { path: string }>(files: readonly T[]): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const file of files) {
    const folder = posix.basename(posix.dirname(file.path));
    const group = groups.get(folder) ?? [];
    group.push(file);
    groups.set(folder, group);
  }
  return groups;
}

async function readReport(inspector: Inspector, file: FileEntry): Promise<LatestReport> {
  const { path, name, modifiedAt } = file;
  const report = parseReport((await inspector.readFile(path)) ?? "", modifiedAt);
  return { path, at: timeOfName(name), report };
}

async function checkProcesses(
  inspector: Inspector,
  found: LatestReport[],
): Promise<CheckedReport[]> {
  const pids = found.flatMap(({ report }) => report?.hook?.process?.pid ?? []);
  if (pids.length === 0) return found;
  const table = await inspector.processes([...new Set(pids)]);
  return found.map((latest): CheckedReport => {
    const process = latest.report?.hook?.process;
    if (!latest.report || !process) return latest;
    const seenAt = Date.parse(latest.report.renewed_at);
    const liveness = livenessOf({ ...process, seenAt }, table);
    return { ...latest, liveness, suspended: isSuspended(process, table) };
  });
}
