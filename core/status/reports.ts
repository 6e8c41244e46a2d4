import { basename, join } from "node:path";
import { Dependencies, polledToken } from "../agents/polling.js";
import { isStillThere } from "../agents/processes.js";
import type { Check, Task } from "../api/index.js";
import { inject, service } from "../base/di.js";
import { Environment } from "../base/environment.js";
import { isMereReply } from "../base/replies.js";
import { recentReportProblem } from "../base/report-problem.js";
import { Settings } from "../config/settings.js";
import type { Job } from "../engine/job.js";
import type { Hook, ReportedStatus } from "../shapes/statuses.js";
import type { ChangeToken } from "../watch/change-token.js";
import {
  ReportFiles,
  clearedAt,
  latestNames,
  senderOf,
  senderOfName,
  timeOfName,
  type LatestReport,
  type Report,
} from "./report-files.js";
import { closingQuestion, startOf, withBothEnds } from "./wording.js";

/** A program that exits this soon after a failure was headless, so nobody saw the failure. */
const EXITS_WITHIN_MS = 5000;
/** A report that repeats the last one sooner than this would only wake every listener. */
const RENEW_AFTER_MS = 10_000;

export interface IncomingReport {
  status: ReportedStatus;
  message?: string;
  /** Absent from a report that an agent or a person makes directly. */
  hook?: Hook;
  /** The workspace's folder, if it is on this machine. */
  folder?: string;
}

/** What agents have reported about themselves, by workspace id. */
@service()
export class Reports {
  private readonly files: ReportFiles;

  constructor(
    @inject(Environment) private readonly environment: Environment,
    @inject(Settings) private readonly settings: Settings,
  ) {
    this.files = new ReportFiles(join(environment.stateDir, "reports"));
  }

  /** The folder whose change means that the state may have changed. */
  folderOf(id: string): string {
    return this.files.folderOf(id);
  }

  /** Without this, the first report ever would look like a change to every workspace. */
  prepare(): Promise<void> {
    return this.files.prepare();
  }

  /** For `doctor`: a warning if reports cannot be stored, or if one has lately gone wrong. */
  check(): Check[] {
    const last = recentReportProblem(this.environment);
    const message =
      this.files.whyUnwritable() ?? (last && `at ${last.at}, in ${last.folder}: ${last.message}`);
    return message ? [{ name: "reports", result: "warning", message }] : [];
  }

  /** Stands in for a watch on that folder, by polling it. */
  changeTokenOf(id: string): ChangeToken {
    const seen = this.files.changedAt(id);
    return polledToken(() => this.files.changedAt(id) === seen);
  }

  /** The latest report of each sender. A folder that cannot be read counts as one damaged report. */
  latest(id: string): LatestReport[] {
    const folder = this.folderOf(id);
    try {
      return latestNames(this.files.names(id)).map((name) => ({
        path: join(folder, name),
        at: timeOfName(name),
        report: this.files.read(id, name),
      }));
    } catch {
      return [{ path: folder, at: this.files.changedAt(id) ?? 0 }];
    }
  }

  /** The workspaces that have had a report since this time. The job depends on every later report. */
  activeSince(job: Job, time: number, except?: ReadonlySet<string>): string[] {
    const dependencies = new Dependencies(job.startedAt);
    job.freshness.dependOn(dependencies);
    try {
      if (!dependencies.stat(this.files.root)) return [];
      const changedAt = (id: string) =>
        dependencies.stat(this.folderOf(id), { amongMany: true })?.mtimeMs ?? 0;
      return this.files.ids().filter((id) => !except?.has(id) && changedAt(id) >= time);
    } catch {
      // A state folder that cannot be entered has taken no report, and `check` says why.
      return [];
    }
  }

  /** Newest first. */
  all(id: string): Report[] {
    return this.files.names(id).flatMap((name) => this.files.read(id, name) ?? []);
  }

  /**
   * A report that says nothing new renews the latest one, and adds nothing to the history. Reports
   * from before `notBefore` belong to an earlier folder at the same path, and pass nothing on.
   */
  async record(id: string, incoming: IncomingReport, notBefore = 0): Promise<void> {
    const { status } = incoming;
    const hook = incoming.hook && { ...incoming.hook, startedAt: undefined };
    const folder = incoming.folder && this.environment.redact(incoming.folder);
    const now = new Date().toISOString();
    const { name, report: found, isNewest } = this.latestFrom(id, hook) ?? {};
    const last = found && !predates(found, notBefore) ? found : undefined;

    if (last && (isFromBystander(incoming, last) || isOvertakenOpening(incoming, last))) return;
    if (name && hook?.ended && last?.status === "failed" && ageOf(last) < EXITS_WITHIN_MS) {
      return this.files.write(id, name, { ...last, hook: { ...last.hook, ended: true } });
    }

    const whole = this.environment.redact(incoming.message ?? "");
    const said = status === "waiting" ? withBothEnds(whole) : (startOf(whole) ?? "");
    const isResumed = last?.hook?.ended && !hook?.ended;
    const continues = last?.status === status && !last.superseded && !hook?.prompt && !isResumed;
    const message = continues && (said === "" || hook?.generic) ? last.message : said;
    const repeats = continues && message === last.message && hook?.ended === last.hook?.ended;
    // A repeated end of a turn is not a new one, whatever other sessions have reported since.
    if (name && repeats && (isNewest || (hook && status === "idle") || hook?.phase === "retry")) {
      if (hook?.phase === last.hook?.phase && this.canSkipRenewal(last)) return;
      return this.files.write(id, name, { ...last, hook, folder, renewed_at: now });
    }
    const namesTask = status === "busy" && message !== "" && !(hook && isMereReply(message));
    const report = {
      ...{ status, message, hook, folder, created_at: now, renewed_at: now },
      question: hook && status === "idle" ? closingQuestion(whole) : undefined,
      task: namesTask ? message : (last?.task ?? ""),
      prompted_at: hook?.prompt ? now : last?.prompted_at,
      cleared_at: hook ? undefined : clearedAt(last),
    };
    // An opening goes before a prompt that another process is storing at this moment.
    const opened = !last || isResumed ? openedAt(incoming) : undefined;
    await this.files.add(id, report, opened && Math.max(opened, timeOfName(name ?? "0") + 1));
    const hasArrived = !last || last.superseded;
    if (hook?.session && hasArrived) await this.supersedeElsewhere(id, hook);
  }

  /** A session is in one workspace at a time, and its hooks say nothing to the one that it left. */
  private async supersedeElsewhere(id: string, hook: Hook): Promise<void> {
    for (const other of this.files.ids().filter((each) => each !== id)) {
      try {
        const { name, report } = this.latestFrom(other, hook) ?? {};
        if (!name || !report || report.superseded || !isSameSession(report.hook, hook)) continue;
        await this.files.write(other, name, { ...report, superseded: true });
      } catch {
        // That workspace shows its own folder as damaged, and this report is stored already.
      }
    }
  }

  /** The latest report of a hook's session, or the latest direct one. */
  private latestFrom(id: string, hook: Hook | undefined) {
    const sender = senderOf(hook);
    const names = this.files.names(id);
    const name = names.find((each) => senderOfName(each) === sender);
    if (name === undefined) return undefined;
    return { name, report: this.files.read(id, name), isNewest: name === names[0] };
  }

  /** Remembers that a session overtook this report, if it is stored here. */
  async supersede(id: string, { path, report }: LatestReport): Promise<void> {
    const name = basename(path);
    const current = this.files.read(id, name);
    if (!current || current.renewed_at !== report?.renewed_at) return;
    await this.files.write(id, name, { ...current, superseded: true });
  }

  /**
   * A repeated `waiting` or `failed` may follow a prompt, and a direct report is news to whoever
   * waits for it, so their times always matter.
   */
  private canSkipRenewal(last: Report): boolean {
    const { status, hook } = last;
    if (!hook) return false;
    // Another retry is no activity.
    if (hook.phase === "retry") return true;
    const recent = ageOf(last) < Math.min(RENEW_AFTER_MS, this.settings.busyExpiresAfter / 10);
    return recent && (status === "busy" || status === "idle");
  }
}

/** A second terminal that opens or closes a session says nothing about the turn in the first. */
function isFromBystander({ status, hook }: IncomingReport, last: Report): boolean {
  const [own, first] = [hook?.process, last.hook?.process];
  const isInTurn = last.status === "busy" || last.status === "waiting";
  if (status !== "idle" || !isInTurn || !own || !first) return false;
  return own.pid !== first.pid && isStillThere(first);
}

/** When the hook began, if its report may be that of a session's opening. */
function openedAt({ status, message, hook }: IncomingReport): number | undefined {
  return status === "idle" && !message && !hook?.ended ? hook?.startedAt : undefined;
}

/** A program that starts with a prompt runs the hooks of its opening and of that prompt together. */
function isOvertakenOpening(incoming: IncomingReport, last: Report): boolean {
  const promptedAt = last.hook?.prompt ? Date.parse(last.created_at) : -Infinity;
  return promptedAt > (openedAt(incoming) ?? Infinity) && promptedAt <= Date.now();
}

const ageOf = ({ renewed_at }: Report) => Math.abs(Date.now() - Date.parse(renewed_at));

function isSameSession(a: Hook | undefined, b: Hook): boolean {
  return a?.session === b.session && a?.program === b.program;
}

/**
 * Whether a report is older than its workspace's folder. For version 1 its file must be older too,
 * so that an upgrade hides no report that was copied to a new machine after its workspace.
 */
export function predates(report: Report, folderCreatedAt: number): boolean {
  const { version, renewed_at, fileModifiedAt } = report;
  const wasCopied = version === 1 && fileModifiedAt >= folderCreatedAt;
  return !wasCopied && Date.parse(renewed_at) < folderCreatedAt;
}

/** A report as the history shows it. */
export function toTask({ status, message, task, created_at }: Report): Task {
  return { state: status, message: message || task, uri: null, created_at };
}
