// How reports are stored: their files' names and contents, and the folders that hold them.
import { randomBytes } from "node:crypto";
import {
  accessSync,
  constants,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
} from "node:fs";
import { mkdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import * as z from "zod";
import { digest } from "../base/digest.js";
import { messageOf } from "../base/errors.js";
import { storedHookShape, type Hook } from "../shapes/hook.js";
import { REPORTED_STATUSES } from "../shapes/statuses.js";

const VERSION = 2;
/**
 * A time in milliseconds, which orders the files; a random part, which keeps writers apart; and for
 * a hook's report its sender, so that each session's latest is found without reading the others.
 */
const FILE_NAME = /^\d{15}-[0-9a-f]{12}(?:-([0-9a-f]{8}))?\.json$/;
/** How many reports of one workspace are kept. */
const KEPT = 200;
/** How long a workspace's reports outlast its latest one. */
const FORGET_AFTER_MS = 90 * 86_400_000;
const PRIVATE_FOLDER = { recursive: true, mode: 0o700 };
/** How many sessions of one workspace are remembered. */
const KEPT_SESSIONS = 32;
/** The sender of the reports that an agent or a person makes directly. */
const DIRECT = "";

const stored = z.lazy(() =>
  z.object({
    version: z.literal([1, VERSION]),
    status: z.enum(REPORTED_STATUSES),
    /** Empty when the report had none. Version 1 repeats the task in that case. */
    message: z.string(),
    /** The question in which a hook's last message ended, before that was shortened. */
    question: z.string().optional(),
    /** The sender's latest task, for a later report that names none. */
    task: z.string(),
    created_at: z.iso.datetime(),
    renewed_at: z.iso.datetime(),
    hook: storedHookShape.optional(),
    /** The workspace's folder, if it is on this machine, so that a fleet can find it by its reports. */
    folder: z.string().optional(),
    /** When a person last prompted the hook's session. */
    prompted_at: z.iso.datetime().optional(),
    /** In a direct report: when the sender last reported `idle` or `busy` before it. */
    cleared_at: z.iso.datetime().optional(),
    /** Set once a session has overtaken a direct report, or a hook's session has moved elsewhere. */
    superseded: z.boolean().optional(),
  }),
);

export interface Report extends z.infer<typeof stored> {
  /** In milliseconds since the epoch. It is not part of the file's contents. */
  fileModifiedAt: number;
}

type NewReport = Omit<Report, "version" | "fileModifiedAt">;

/** A sender's latest report. */
export interface LatestReport {
  path: string;
  /** When it was made, in milliseconds since the epoch. */
  at: number;
  /** Undefined when the file is damaged, or from a newer fleetmeta. */
  report?: Report;
}

export const isReportName = (name: string) => FILE_NAME.test(name);
export const timeOfName = (name: string) => Number.parseInt(name);
export const senderOfName = (name: string) => FILE_NAME.exec(name)?.[1] ?? DIRECT;
export const senderOf = (hook?: Hook) => (hook ? digest(hook.session ?? "").slice(0, 8) : DIRECT);

/** When a direct `idle` or `busy` last cleared what hooks had said, as of this direct report. */
export function clearedAt(direct: Report | undefined): string | undefined {
  const clears = direct?.status === "idle" || direct?.status === "busy";
  return clears ? direct.renewed_at : direct?.cleared_at;
}

function newName(time: number, hook?: Hook): string {
  const parts = [String(time).padStart(15, "0"), randomBytes(6).toString("hex"), senderOf(hook)];
  return `${parts.filter(Boolean).join("-")}.json`;
}

/** Of names that are sorted newest first, the latest direct report and the latest of each session. */
export function latestNames(names: readonly string[]): string[] {
  const latest = new Map<string, string>();
  for (const name of names) {
    const sender = senderOfName(name);
    const hasRoom = sender === DIRECT || latest.size < KEPT_SESSIONS;
    if (hasRoom && !latest.has(sender)) latest.set(sender, name);
  }
  return [...latest.values()];
}

function formatReport(report: NewReport): string {
  return `${JSON.stringify({ ...report, version: VERSION, fileModifiedAt: undefined })}\n`;
}

/** Undefined for text that is damaged or of an unknown version. */
export function parseReport(text: string, fileModifiedAt: number): Report | undefined {
  try {
    const report = { ...stored.parse(JSON.parse(text)), fileModifiedAt };
    const repeatsTask = report.version === 1 && report.message === report.task;
    return repeatsTask && report.status !== "busy" ? { ...report, message: "" } : report;
  } catch {
    return undefined;
  }
}

/**
 * A folder for each workspace, and a file for each report. A file appears whole or not at all, and
 * no writer needs another's, so there is no lock for a killed writer to leave behind.
 */
export class ReportFiles {
  constructor(readonly root: string) {}

  folderOf(id: string): string {
    return join(this.root, id);
  }

  /** Makes the folder that holds all others, if it can. Where it cannot, `write` says why. */
  async prepare(): Promise<void> {
    await mkdir(this.root, PRIVATE_FOLDER).catch(() => undefined);
  }

  /** Undefined if a report could be stored. It makes no folder to find out. */
  whyUnwritable(): string | undefined {
    let folder = this.root;
    while (!existsSync(folder)) folder = dirname(folder);
    try {
      accessSync(`${folder}/`, constants.W_OK);
      return undefined;
    } catch (error) {
      return `none can be stored: ${messageOf(error)}`;
    }
  }

  /** Differs once a workspace's reports do. Undefined when it has none. */
  changedAt(id: string): number | undefined {
    try {
      return statSync(this.folderOf(id), { throwIfNoEntry: false })?.mtimeMs;
    } catch {
      // A state folder that cannot be entered has taken no report, and `write` says why.
      return undefined;
    }
  }

  /** The workspaces that have reports. Throws before the first report is stored. */
  ids(): string[] {
    return readdirSync(this.root);
  }

  /** Newest first. */
  names(id: string): string[] {
    if (this.changedAt(id) === undefined) return [];
    const names = readdirSync(this.folderOf(id)).filter(isReportName);
    return names.sort().reverse();
  }

  /** Undefined for a file that is gone, damaged or of another version. */
  read(id: string, name: string): Report | undefined {
    try {
      const path = join(this.folderOf(id), name);
      return parseReport(readFileSync(path, "utf8"), statSync(path).mtimeMs);
    } catch {
      return undefined;
    }
  }

  /** Adds a report, and drops the oldest. Without `at` it goes last, even if the clock was set back. */
  async add(id: string, report: NewReport, at?: number): Promise<void> {
    const earlier = this.names(id);
    const time = at ?? Math.max(Date.now(), timeOfName(earlier[0] ?? "0") + 1);
    await this.write(id, newName(time, report.hook), report);
    if (earlier.length === 0) this.forgetSilentWorkspaces();
    this.dropOldest(id);
  }

  async write(id: string, name: string, report: NewReport): Promise<void> {
    const { default: writeFileAtomic } = await import("write-file-atomic");
    mkdirSync(this.folderOf(id), PRIVATE_FOLDER);
    // The agent waits for its hook, and a kill needs no flush to the disk to be survived.
    writeFileAtomic.sync(join(this.folderOf(id), name), formatReport(report), { fsync: false });
  }

  /** What a killed writer left half written is named like its report, and so goes in its turn. */
  private dropOldest(id: string): void {
    const names = this.names(id);
    const oldestKept = names[KEPT - 1];
    if (oldestKept === undefined) return;
    // A talkative session must not push out another's open question.
    const latest = new Set(latestNames(names));
    for (const name of readdirSync(this.folderOf(id))) {
      if (name >= oldestKept || latest.has(name)) continue;
      rmSync(join(this.folderOf(id), name), { force: true });
    }
  }

  private forgetSilentWorkspaces(): void {
    for (const id of this.ids()) {
      const silentFor = Date.now() - (this.changedAt(id) ?? Infinity);
      if (silentFor > FORGET_AFTER_MS) rmSync(this.folderOf(id), { recursive: true, force: true });
    }
  }
}
