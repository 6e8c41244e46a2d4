import type { Clock } from "../base/clock.js";
import { pauseByCost } from "../base/pause.js";
import type { ChangeToken } from "./change-token.js";

/** How soon listeners look again, given what their last look's commands took. */
const restAfter = pauseByCost(10, { longest: 10_000 });

/**
 * Decides when listeners see the edits in one workspace, so that following it takes a small share
 * of a core however often it is written. An edit after a quiet spell is seen at once.
 */
export class Pace {
  private lookedAt = -Infinity;
  /** The milliseconds that commands have taken since then, and how many are still running. */
  private spent = 0;
  private running = 0;

  constructor(private readonly clock: Clock) {}

  /** The same token, for changes that listeners see at this pace. */
  apply(token: ChangeToken): ChangeToken {
    return new PacedToken(token, this);
  }

  /** Counts a command that runs for a listener. */
  charge(command: Promise<unknown>): void {
    const startedAt = this.clock.now();
    const end = () => {
      this.running--;
      this.spent += this.clock.now() - startedAt;
    };
    this.running++;
    command.then(end, end);
  }

  /** Gives the time of the latest look, which is this one if the rest is over. */
  lookAt(time: number): number {
    if (time > this.lookedAt + restAfter(this.running > 0 ? Infinity : this.spent)) {
      this.lookedAt = time;
      this.spent = 0;
    }
    return this.lookedAt;
  }
}

class PacedToken implements ChangeToken {
  constructor(
    private readonly token: ChangeToken,
    private readonly pace: Pace,
  ) {}

  get changedAt(): number {
    return this.token.changedAt;
  }

  isDue(time: number): boolean {
    return this.changedAt < this.pace.lookAt(time);
  }
}
