import type { Stats } from "node:fs";
import { lstatRaw } from "./raw-path.js";

/** File times are coarse, so a younger folder could be replaced by one with the same inode and birth. */
const YOUNG_MS = 50;

const identityOf = ({ dev, ino, birthtimeMs, mode, uid, gid }: Stats) =>
  [dev, ino, birthtimeMs, mode, uid, gid].join();

/** Tells a `touch` of a folder from its removal, move or change of permissions, which Node reports alike. */
export class Stamp {
  private touchedAt?: number;

  private constructor(
    private readonly identity: string,
    private modifiedAt: number,
  ) {}

  /** Undefined for a folder that could not be told from a later one at its path. */
  static of(stats: Stats): Stamp | undefined {
    const isDistinct = stats.birthtimeMs > 0 && Date.now() - stats.birthtimeMs > YOUNG_MS;
    return isDistinct ? new Stamp(identityOf(stats), stats.mtimeMs) : undefined;
  }

  /** Whether it is the same folder as before, and the last thing done to it was to set both its times. */
  wasOnlyTouched(path: string): boolean {
    try {
      const stats = lstatRaw(path);
      if (!stats || identityOf(stats) !== this.identity) return false;
      // One touch raises an event in the folder and another in its parent.
      if (stats.mtimeMs === this.modifiedAt) return stats.ctimeMs === this.touchedAt;
      this.modifiedAt = stats.mtimeMs;
      this.touchedAt = stats.ctimeMs;
      return stats.atimeMs === stats.mtimeMs;
    } catch {
      return false;
    }
  }
}
