// The latest thing that went wrong in `fleetmeta report`. Agent programs hide what their hooks
// print, so the command leaves it here for `fleetmeta doctor`.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Environment } from "./environment.js";

const VERSION = 1;
const SHOWN_FOR_MS = 86_400_000;

interface ReportProblem {
  /** As an ISO 8601 string. */
  at: string;
  folder: string;
  message: string;
}

const fileOf = ({ stateDir }: Environment) => join(stateDir, "report-problem.json");

/** The message must hold no secret. */
export function saveReportProblem(environment: Environment, message: string): void {
  try {
    const problem: ReportProblem = {
      at: new Date().toISOString(),
      folder: environment.cwd,
      message,
    };
    mkdirSync(environment.stateDir, { recursive: true, mode: 0o700 });
    writeFileSync(fileOf(environment), JSON.stringify({ version: VERSION, ...problem }));
  } catch {
    // `doctor` finds out for itself that the folder cannot be written.
  }
}

/** Undefined when there was none in the past day. */
export function recentReportProblem(environment: Environment): ReportProblem | undefined {
  try {
    const text = readFileSync(fileOf(environment), "utf8");
    const { version, ...problem } = JSON.parse(text) as ReportProblem & { version: unknown };
    const isRecent = Date.now() - Date.parse(problem.at) < SHOWN_FOR_MS;
    return version === VERSION && isRecent ? problem : undefined;
  } catch {
    return undefined;
  }
}
