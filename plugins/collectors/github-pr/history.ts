import { outputOf, type ExecResult, type Workspace } from "fleetmeta/plugin";
import { gitFact } from "./remotes.js";

/** What the local repository knows about a branch. Nothing here fetches or writes. */
export class History {
  constructor(
    private readonly workspace: Workspace,
    private readonly branch: string,
  ) {}

  /** Undefined when the commit is not in this repository. */
  async contains(commit: string): Promise<boolean | undefined> {
    // During a rebase HEAD is elsewhere, and the branch is still where it was.
    const result = await this.git("merge-base", "--is-ancestor", commit, this.ref);
    if (result.exitCode <= 1) return result.exitCode === 0;
    if (result.stderr.includes(commit)) return undefined;
    throw new Error(`git merge-base failed: ${result.stderr.trim()}`);
  }

  /** Whether some remote has a branch of the same name. */
  isPushed(): Promise<boolean> {
    return this.hasRef(`refs/remotes/*/${this.branch}`);
  }

  hasBranch(name: string): Promise<boolean> {
    return this.hasRef(`refs/heads/${name}`);
  }

  private get ref(): string {
    return `refs/heads/${this.branch}`;
  }

  private async hasRef(pattern: string): Promise<boolean> {
    return outputOf(await this.git("for-each-ref", "--count=1", pattern)) !== "";
  }

  private async git(...args: string[]): Promise<ExecResult> {
    const safe = await gitFact<Record<string, string | null>>(this.workspace, "git_env");
    const env = Object.fromEntries(
      Object.entries(safe).map(([name, value]) => [name, value ?? undefined]),
    );
    return this.workspace.exec("git", args, { env, brief: true });
  }
}
