// How a report is stored: its file's name and contents.
import { randomBytes } from "node:crypto";
import * as z from "zod";
import { digest } from "../base/digest.js";
import { storedHookShape, type Hook } from "../shapes/hook.js";
import { REPORTED_STATUSES } from "../shapes/statuses.js";

const VERSION = 2;
/**
 * A time in milliseconds, which orders the files; a random part, which keeps writers apart; and for
 * a hook's report its sender, so that each session's latest is found without reading the others.
 */
const FILE_NAME = /^\d{15}-[0-9a-f]{12}(?:-([0-9a-f]{8}))?\.json$/;
/** How many sessions of one workspace are remembered. */
const KEPT_SESSIONS = 32;
/** The sender of the reports that an agent or a person makes directly. */
const DIRECT = "";

const stored = z.object({
  version: z.literal([1, VERSION]),
  status: z.enum(REPORTED_STATUSES),
  /** Empty when the report had none. Version 1 repeats the task in that case. */
  message: z.string(),
  /** The sender's latest task, for a later report that names none. */
  task: z.string(),
  created_at: z.iso.datetime(),
  renewed_at: z.iso.datetime(),
  hook: storedHookShape.optional(),
  /** When a person last prompted the hook's session. */
  prompted_at: z.iso.datetime().optional(),
  /** In a direct report: when the sender last reported `idle` or `busy` before it. */
  cleared_at: z.iso.datetime().optional(),
  /** Set once a session has overtaken a direct report, or a hook's session has moved elsewhere. */
  superseded: z.boolean().optional(),
});

export interface Report extends z.infer<typeof stored> {
  /** In milliseconds since the epoch. It is not part of the file's contents. */
  fileModifiedAt: number;
}

export type NewReport = Omit<Report, "version" | "fileModifiedAt">;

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

export function newName(time: number, hook?: Hook): string {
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

export function formatReport(report: NewReport): string {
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
