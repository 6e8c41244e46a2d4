import { statSync, type Stats } from "node:fs";
import type { Dependencies } from "./local-inspector.js";
import { exists } from "./processes.js";
import type { ChangeToken } from "../watch/change-token.js";

/** File times are coarse, so a second write this soon after the first may leave them unchanged. */
const SETTLING_MS = 20;
/** Programs keep thousands of old logs. One untouched for this long is polled less often. */
const DORMANT_AFTER_MS = 86_400_000;
const DORMANT_POLL_MS = 500;

type Check = () => boolean;

/**
 * Notices changes by looking at files and processes again whenever it is consulted. File events
 * would not do: a death raises none, and every log that was ever read would keep its watch.
 */
export class PolledToken implements ChangeToken, Dependencies {
  private readonly checks = new Map<string, Check>();
  private readonly dormantChecks = new Map<string, Check>();
  private dormantPolledAt = performance.now();
  private polledThisTurn = false;
  private changed = false;

  get changedAt(): number {
    // Every row of a list consults it, and a request starts in a later turn of the event loop.
    if (!this.changed && !this.polledThisTurn) {
      this.polledThisTurn = true;
      setImmediate(() => (this.polledThisTurn = false));
      this.changed = !this.poll();
    }
    return this.changed ? -Infinity : Infinity;
  }

  stat(path: string): Stats | undefined {
    const seen = statOrNothing(path);
    const age = seen ? Date.now() - seen.ctimeMs : SETTLING_MS;
    if (Math.abs(age) < SETTLING_MS) this.changed = true;
    const checks = age > DORMANT_AFTER_MS ? this.dormantChecks : this.checks;
    const version = versionOf(seen);
    if (!checks.has(path)) checks.set(path, () => versionOf(statOrNothing(path)) === version);
    return seen;
  }

  isFolder(path: string): boolean {
    const seen = statOrNothing(path);
    this.checks.set(`folder ${path}`, () => identityOf(statOrNothing(path)) === identityOf(seen));
    return seen?.isDirectory() ?? false;
  }

  process(pid: number): void {
    this.checks.set(`process ${pid}`, () => exists(pid));
  }

  private poll(): boolean {
    const checks = [...this.checks.values()];
    if (performance.now() - this.dormantPolledAt < DORMANT_POLL_MS) return checks.every(holds);
    this.dormantPolledAt = performance.now();
    return [...checks, ...this.dormantChecks.values()].every(holds);
  }
}

const holds = (check: Check) => check();
const identityOf = (stats?: Stats) => stats && `${stats.ino} ${stats.birthtimeMs}`;
const versionOf = (stats?: Stats) => stats && `${stats.ino} ${stats.size} ${stats.ctimeMs}`;

/** A path that cannot be looked up, such as another user's, counts as missing. */
function statOrNothing(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}
