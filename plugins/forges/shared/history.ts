import { outputOf, type ExecResult, type Workspace, type PullRequestFacts } from "fleetmeta/plugin";
import { gitFact } from "./context.js";

/** What the local repository knows about a branch. Nothing here fetches or writes. */
export class History {
  /** `commit` stands in for a branch that is not checked out, and may exist only on a remote. */
  constructor(
    private readonly workspace: Workspace,
    private readonly branch: string,
    private readonly commit?: string,
  ) {}

  /** Undefined when the commit is not in this repository. */
  async contains(commit: string): Promise<boolean | undefined> {
    // During a rebase HEAD is elsewhere, and the branch is still where it was.
    const result = await this.git("merge-base", "--is-ancestor", commit, this.ref);
    if (result.exitCode <= 1) return result.exitCode === 0;
    if (result.stderr.includes(commit)) return undefined;
    throw new Error(`git merge-base failed: ${result.stderr.trim()}`);
  }

  /** The newest commit that the branch shares with `other`; undefined when git cannot tell. */
  async sharedWith(other: string): Promise<string | undefined> {
    const { exitCode, stdout } = await this.git("merge-base", other, this.ref);
    return exitCode === 0 ? stdout.trim() : undefined;
  }

  /** What the branch's reflog says: the commits that were made on it, and its earlier names. */
  origins(): Promise<{ commits: string[]; names: string[] }> {
    return gitFact(this.workspace, "git_branch_origins");
  }

  /** The commits at which the remotes have a branch of the same name, one to a line. */
  remoteTips(): Promise<string> {
    return this.tipsOf(`refs/remotes/*/${this.branch}`);
  }

  /** Whether some remote has a branch of the same name. */
  async isPushed(): Promise<boolean> {
    return (await this.remoteTips()) !== "";
  }

  async hasBranch(name: string): Promise<boolean> {
    return (await this.tipsOf(`refs/heads/${name}`)) !== "";
  }

  private get ref(): string {
    return this.commit ?? `refs/heads/${this.branch}`;
  }

  private async tipsOf(pattern: string): Promise<string> {
    return outputOf(await this.git("for-each-ref", "--format=%(objectname)", pattern));
  }

  private async git(...args: string[]): Promise<ExecResult> {
    const env = await gitFact<Record<string, string | null>>(this.workspace, "git_env");
    return this.workspace.exec("git", args, { env, brief: true });
  }
}

interface PushState {
  /** How many commits are on no remote. A change suggests a push, and invalidates the cache. */
  unpushed?: number;
  /** Whether the branch is pushed, but the forge has not updated the pull request's head yet. */
  lagging: boolean;
}

/** Undefined when git cannot tell. A push is then noticed only when the TTL ends. */
export async function unpushedIn(workspace: Workspace): Promise<number | undefined> {
  return (await gitFact<number | null>(workspace, "git_unpushed").catch(() => null)) ?? undefined;
}

/**
 * Runs git only when a push could change the result: for an open pull request at another commit.
 */
export async function pushStateOf(
  facts: PullRequestFacts,
  commit: string,
  workspace: Workspace,
  history: History,
): Promise<PushState> {
  const { pull_request_state: state, pull_request_head_commit: head } = facts;
  if (state !== "OPEN" || typeof head !== "string" || head === commit) return { lagging: false };
  const unpushed = await unpushedIn(workspace);
  const lagging = unpushed === 0 && (await history.contains(head).catch(() => false)) === true;
  return { unpushed, lagging };
}
