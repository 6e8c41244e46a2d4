import { changeCount, type ChangeToken } from "./change-token.js";

/** A group with more polled tokens than this is referred to, rather than those being copied. */
const MAX_COPIED = 64;
/** About what one workspace's row depends on, where a token counts for each way that leads to it. */
const MAX_FLATTENED = 1000;

/** Answers for other tokens, which it may exchange, or hold back from listeners. */
export interface StandIn {
  readonly isPolled: true;
  changedBefore(time: number, paced: boolean): boolean;
}

export type Part = ChangeToken | StandIn | TokenGroup;

/**
 * A fixed set of tokens and other groups, which results share instead of copying. Its polled tokens
 * are consulted for each request, and the rest only after some token has changed.
 */
export class TokenGroup {
  private readonly polled?: readonly Part[];
  /** The first change of the rest, and the count of changes when that was looked for. */
  private firstChange = Infinity;
  private lookedAt = -1;
  /** The rest in one list, which is quicker to search again than the groups within. */
  private unpolled?: readonly ChangeToken[];
  private readonly size: number = 0;
  /** The last question that took a search, and its answer. */
  private checkedFor = NaN;
  private wasPaced = false;
  private changed = false;

  constructor(private readonly parts: readonly Part[]) {
    let polled: Set<Part> | undefined;
    for (const part of parts) {
      this.size += part instanceof TokenGroup ? part.size : 1;
      const within = part instanceof TokenGroup ? part.polled : part.isPolled && [part];
      if (!within) continue;
      for (const each of within.length > MAX_COPIED ? [part] : within)
        (polled ??= new Set()).add(each);
    }
    this.polled = polled && [...polled];
  }

  /** `paced` leaves out the changes that a listener is to see later. */
  changedBefore(time: number, paced: boolean): boolean {
    // The answer for a time that has passed never changes.
    if (time === this.checkedFor && paced === this.wasPaced) return this.changed;
    const doubtful = this.findFirstChange() < time ? this.parts : this.polled;
    if (!doubtful) return false;
    this.changed = doubtful.some((part) =>
      "changedBefore" in part
        ? part.changedBefore(time, paced)
        : part.changedAt < time && !(paced && part.isDue?.(time) === false),
    );
    this.checkedFor = time;
    this.wasPaced = paced;
    return this.changed;
  }

  private findFirstChange(): number {
    if (this.lookedAt === changeCount()) return this.firstChange;
    if (this.size <= MAX_FLATTENED) this.unpolled ??= [...this.addUnpolledTo(new Set())];
    for (const part of this.unpolled ?? this.parts) {
      if (part instanceof TokenGroup)
        this.firstChange = Math.min(this.firstChange, part.findFirstChange());
      else if (!part.isPolled) this.firstChange = Math.min(this.firstChange, part.changedAt);
    }
    this.lookedAt = changeCount();
    return this.firstChange;
  }

  private addUnpolledTo(tokens: Set<ChangeToken>): Set<ChangeToken> {
    for (const part of this.parts) {
      if (part instanceof TokenGroup) part.addUnpolledTo(tokens);
      else if (!part.isPolled) tokens.add(part);
    }
    return tokens;
  }
}
