import { isLongLivedBranch } from "fleetmeta/plugin";
import type { FactName, Facts, FactTypes } from "./facts.js";

/** The facts of one decision. Each is read only when a rule asks, and those in doubt are noted. */
export class Evidence {
  /** Why the verdict may be another, each as `what is not known: the cause or remedy`. */
  readonly doubts: string[] = [];

  constructor(
    private readonly facts: Facts,
    readonly busy: boolean,
  ) {}

  /** A fact that the verdict depends on. One that is not known returns undefined and adds a doubt. */
  async read<N extends FactName>(name: N): Promise<FactTypes[N] | undefined> {
    const fact = await this.facts(name);
    if (!(fact instanceof Error)) return fact;
    const subject = name.startsWith("git_") ? "Its checkout" : "Its pull request";
    this.doubts.push(`${subject} cannot be read: ${causeOf(fact)}`);
    return undefined;
  }

  /** A fact that the verdict can do without. */
  async peek<N extends FactName>(name: N): Promise<FactTypes[N] | undefined> {
    const fact = await this.facts(name);
    return fact instanceof Error ? undefined : fact;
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
      const doubt = await this.doubtWithoutForge();
      if (doubt !== undefined) this.doubts.push(`${doubt}: ${causeOf(state)}`);
    }
    return this.doubts.length === 0;
  }

  /** What git alone can advise, or undefined if no pull request could change the verdict. */
  private async doubtWithoutForge(): Promise<string | undefined> {
    const work = this.busy ? undefined : await this.read("git_own_work");
    if (work?.state === "none" || work?.state === "untouched") return undefined;
    if (work?.state === "pushed")
      return "Pushed; open a pull request if it has none. The forge cannot be read";
    if ((await this.read("git_published")) === false) return undefined;
    if (work?.state !== "merged") return "Its pull request cannot be read";
    return `In ${work.base}; clean up if no pull request is open. The forge cannot be read`;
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

function causeOf({ message }: Error): string {
  return message.replace(/^(\S+ (failed|is stale): )+/, "");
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
  facts.doubts.push("Its base may be part of a stack: see the pull request's page");
  return false;
}

/** Such as `1 commit` or `2 commits`. */
export function count(number: number, noun: string): string {
  return `${number} ${noun}${number === 1 ? "" : "s"}`;
}
