import { isLongLivedBranch, type Failure, type FieldError } from "fleetmeta/plugin";
import type { FactName, Facts, FactTypes } from "./facts.js";

const MOST_NAMED = 3;
const NO_FORGE = "The forge cannot be read";
const LAST_KNOWN_ADVICE = {
  OPEN: "was open when last seen; look at its page",
  MERGED: "is merged; clean up if it holds all of this work",
  CLOSED: "was closed when last seen; reopen it, or drop the work",
};

/** Why the verdict may be another. */
export interface Doubt {
  /** What is not known, with the next step if there is one. */
  summary: string;
  /** Set where a fact could not be read. */
  failure?: Failure;
}

/** The facts of one decision. Each is read only when a rule asks, and those in doubt are noted. */
export class Evidence {
  readonly doubts: Doubt[] = [];

  constructor(
    private readonly facts: Facts,
    readonly busy: boolean,
  ) {}

  /** A fact that the verdict depends on. One that is not known returns undefined and adds a doubt. */
  async read<N extends FactName>(name: N): Promise<FactTypes[N] | undefined> {
    const fact = await this.facts(name);
    if (!(fact instanceof Error)) return fact;
    const subject = /^(git|change)_/.test(name) ? "Its checkout" : "Its pull request";
    this.doubts.push({ summary: `${subject} cannot be read`, failure: failureOf(fact) });
    return undefined;
  }

  /** A fact that the verdict can do without. */
  async peek<N extends FactName>(name: N): Promise<FactTypes[N] | undefined> {
    const fact = await this.facts(name);
    return fact instanceof Error ? undefined : fact;
  }

  /** What a fact was when it could last be read; undefined unless it is stale. Only advice rests on it. */
  async lastKnown<N extends FactName>(name: N): Promise<FactTypes[N] | undefined> {
    const fact = await this.facts(name);
    return fact instanceof Error ? ((fact as FieldError).value as FactTypes[N]) : undefined;
  }

  /** An unreadable state is not noted here: {@link isCertain} judges whether it matters. */
  state(): Promise<FactTypes["pull_request_state"] | undefined> {
    return this.peek("pull_request_state");
  }

  /** Whether nothing that has been asked for so far is in doubt. */
  async isCertain(): Promise<boolean> {
    if (this.doubts.length > 0) return false;
    const state = await this.facts("pull_request_state");
    if (state instanceof Error) {
      const summary = await this.doubtWithoutForge();
      if (summary !== undefined) this.doubts.push({ summary, failure: failureOf(state) });
    }
    return this.doubts.length === 0;
  }

  /** The advice of git and of the last known pull request; undefined if none could change the verdict. */
  private async doubtWithoutForge(): Promise<string | undefined> {
    const work = this.busy ? undefined : await this.read("git_own_work");
    if (work?.state === "none" || work?.state === "untouched") return undefined;
    const last = await this.lastKnown("pull_request_state");
    const published = work?.state === "pushed" || (await this.read("git_published")) !== false;
    if (work?.state === "merged" && last !== "OPEN") {
      return published
        ? `In ${work.base}; clean up if no pull request is open. ${NO_FORGE}`
        : undefined;
    }
    if (last) {
      const number = await this.lastKnown("pull_request_number");
      return `${number ? `#${number}` : "Its pull request"} ${LAST_KNOWN_ADVICE[last]}. ${NO_FORGE}`;
    }
    if (work?.state === "pushed") return `Pushed; open a pull request if it has none. ${NO_FORGE}`;
    return published ? "Its pull request cannot be read" : undefined;
  }

  /** Whether the pull request's head is the checked-out commit; undefined when either is unknown. */
  async isAtHead(): Promise<boolean | undefined> {
    const commit = await this.read("git_commit");
    const head = await this.read("pull_request_head_commit");
    return commit && head ? commit === head : undefined;
  }

  /** Whether nothing is uncommitted, and no git operation is under way. */
  async isClean(): Promise<boolean> {
    // Telling nested worktrees from changes can take a process, which a busy workspace is spared.
    if ((await this.read(this.busy ? "git_dirty" : "git_own_changes")) !== false) return false;
    return (await this.read("git_operation")) === null;
  }
}

function failureOf(error: Error & Partial<FieldError>): Failure {
  return error.failure ?? { code: "failed", message: error.message };
}

/** Whether a merged pull request took every commit of the checkout to a branch where work stays. */
export async function wasMergedByPullRequest(facts: Evidence): Promise<boolean> {
  if ((await facts.state()) !== "MERGED" || !(await isInPullRequest(facts))) return false;
  const lasting = await facts.read("pull_request_base_lasting");
  return lasting === null ? baseSeemsLasting(facts) : lasting === true;
}

/** Whether the pull request holds the checked-out commit, perhaps with others' commits on top. */
export async function isInPullRequest(facts: Evidence): Promise<boolean> {
  const atHead = await facts.isAtHead();
  if (atHead !== false || facts.busy) return atHead === true;
  return (await facts.read("head_contains_commit")) === true;
}

/**
 * Goes by the base's name, for a provider that knows nothing of stacks. An unusual name may be a
 * parent's, and adds a doubt. A provider that names no base is taken to mean the default branch.
 */
export async function baseSeemsLasting(facts: Evidence): Promise<boolean> {
  const target = await facts.read("pull_request_base");
  if (target === null || (target && isLongLivedBranch(target))) return true;
  const base = await facts.read("git_base");
  if (target && base?.replace(/^(origin|upstream)\//, "") === target) return true;
  facts.doubts.push({ summary: "Its base may be part of a stack: see the pull request's page" });
  return false;
}

/** Such as `1 commit` or `2 commits`. */
export function count(number: number, noun: string): string {
  return `${number} ${noun}${number === 1 ? "" : "s"}`;
}

/** Such as `a, b, c and 2 more`. */
export function fewOf(names: readonly string[]): string {
  const more = names.length - MOST_NAMED;
  return names.slice(0, MOST_NAMED).join(", ") + (more > 0 ? ` and ${more} more` : "");
}
