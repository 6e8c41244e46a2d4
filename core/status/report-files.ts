import { mkdirSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import {
  formatReport,
  isReportName,
  latestNames,
  newName,
  parseReport,
  timeOfName,
  type NewReport,
  type Report,
} from "./report-format.js";

/** How many reports of one workspace are kept. */
const KEPT = 200;
/** How long a workspace's reports outlast its latest one. */
const FORGET_AFTER_MS = 90 * 86_400_000;
const PRIVATE_FOLDER = { recursive: true, mode: 0o700 };

/**
 * A folder for each workspace, and a file for each report. A file appears whole or not at all, and
 * no writer needs another's, so there is no lock for a killed writer to leave behind.
 */
export class ReportFiles {
  constructor(private readonly root: string) {}

  folderOf(id: string): string {
    return join(this.root, id);
  }

  /** Makes the folder that holds all others, if it can. Where it cannot, `write` says why. */
  async prepare(): Promise<void> {
    await mkdir(this.root, PRIVATE_FOLDER).catch(() => undefined);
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

  /** Adds a report after every earlier one, even if the clock was set back, and drops the oldest. */
  async add(id: string, report: NewReport): Promise<void> {
    const earlier = this.names(id);
    const time = Math.max(Date.now(), timeOfName(earlier[0] ?? "0") + 1);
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
