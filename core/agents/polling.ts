import { statSync, type Stats } from "node:fs";
import { hasCode, toError } from "../base/errors.js";
import { pauseByCost } from "../base/pause.js";
import type { ChangeToken } from "../watch/change-token.js";
import type { StandIn } from "../watch/token-group.js";
import { isUnchanged, type RunningProcess } from "./processes.js";

/** File times are coarse, so a second write this soon after the first may leave them unchanged. */
const SETTLING_MS = 20;
/** Programs keep thousands of old logs. Listeners poll those that are this old less often. */
const DORMANT_AFTER_MS = 86_400_000;
const dormantPause = pauseByCost(100, { shortest: 500, longest: 5000 });

type Check = () => boolean;

let turn: object | undefined;

/** The same object until the event loop's next turn. */
function currentTurn(): object {
  if (!turn) setImmediate(() => (turn = undefined));
  return (turn ??= {});
}

/**
 * A token that looks for itself, for changes that raise no file event. It looks once in a turn of the
 * event loop, since every row of every list consults it, and a request starts in a later turn.
 */
class PolledToken implements ChangeToken {
  readonly isPolled = true;
  private lookedIn?: object;
  private changed = false;

  constructor(private readonly holds: Check) {}

  get changedAt(): number {
    if (!this.changed && this.lookedIn !== currentTurn()) {
      this.lookedIn = currentTurn();
      this.changed = !this.holds();
    }
    return this.changed ? -Infinity : Infinity;
  }
}

export const polledToken = (holds: Check): ChangeToken => new PolledToken(holds);

/**
 * The files and processes that one inspection of this machine depends on. File events alone would
 * not do: a death raises none, and every log that was ever read would keep its watch.
 */
export class Dependencies implements StandIn {
  readonly isPolled = true;
  private readonly checks = new Map<string, Check>();
  private readonly token = polledToken(() => [...this.checks.values()].every(holds));
  private readonly dormantChecks = new Map<string, Check>();
  private readonly dormantToken = polledToken(() => this.pollDormant());
  private dormantCost = 0;
  private changed = false;

  /** Takes the time up to which the dormant files are known: at first, one before any is looked up. */
  constructor(private dormantAsOf: number) {}

  changedBefore(time: number, paced: boolean): boolean {
    if ((this.changed ||= this.token.changedAt < Infinity)) return true;
    if (time <= this.dormantAsOf + (paced ? dormantPause(this.dormantCost) : 0)) return false;
    this.dormantAsOf = time;
    return (this.changed = this.dormantToken.changedAt < Infinity);
  }

  /**
   * Looks a path up, and depends on what it finds. Throws if it cannot tell whether one is there. Only
   * one that is `amongMany` can count as dormant, and it then needs no check if its folder `isWatched`.
   */
  stat(path: string, { amongMany = false, isWatched = false } = {}): Stats | undefined {
    const seen = lookUp(path);
    if (seen instanceof Error) {
      this.changed = true;
      throw seen;
    }
    if (seen && Math.abs(Date.now() - seen.ctimeMs) < SETTLING_MS) this.changed = true;
    const isDormant = amongMany && seen && Date.now() - seen.mtimeMs > DORMANT_AFTER_MS;
    if (isDormant && isWatched) return seen;
    const checks = isDormant ? this.dormantChecks : this.checks;
    if (!checks.has(path)) checks.set(path, isStill(path, seen));
    return seen;
  }

  /**
   * Depends on which folder is at a path, and not on its contents. One out of reach is missing. One
   * that is `amongMany` counts as dormant.
   */
  isFolder(path: string, { amongMany = false } = {}): boolean {
    const seen = folderAt(path);
    const checks = amongMany ? this.dormantChecks : this.checks;
    checks.set(`folder ${path}`, () => folderAt(path) === seen);
    return seen !== undefined;
  }

  /** Depends on this process staying alive, and being neither suspended nor continued. */
  process(pid: number, seen: RunningProcess): void {
    this.checks.set(`process ${pid}`, () => isUnchanged(pid, seen));
  }

  /** For what cannot be polled: holds for this many milliseconds. */
  lasts(duration: number): void {
    const end = performance.now() + duration;
    this.checks.set(`lasts ${duration}`, () => performance.now() < end);
  }

  private pollDormant(): boolean {
    const startedAt = performance.now();
    const allHold = [...this.dormantChecks.values()].every(holds);
    this.dormantCost = performance.now() - startedAt;
    return allHold;
  }
}

const holds = (check: Check) => check();

function isStill(path: string, { ino, size, ctimeMs }: Partial<Stats> = {}): Check {
  return () => {
    const now = lookUp(path);
    return (
      !(now instanceof Error) && now?.ino === ino && now?.size === size && now?.ctimeMs === ctimeMs
    );
  };
}

/** What tells the folder at a path from another one there. */
function folderAt(path: string): string | undefined {
  const seen = lookUp(path);
  if (seen instanceof Error || !seen?.isDirectory()) return undefined;
  return `${seen.ino} ${seen.birthtimeMs}`;
}

/** Undefined when nothing is there, and an error when that cannot be told. */
function lookUp(path: string): Stats | Error | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch (error) {
    return hasCode(error, "ENOTDIR") ? undefined : toError(error);
  }
}
