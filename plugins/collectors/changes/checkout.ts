import {
  outputOf,
  shellQuote,
  type ExecOptions,
  type ExecResult,
  type Workspace,
} from "fleetmeta/plugin";

/** Protects memory. */
const MAX_OUTPUT_BYTES = 64 * 1024 * 1024;
/** The most paths to put on one command line. */
export const MAX_PATH_ARGUMENTS = 200;

export interface Folders {
  top: string;
  git_dir: string;
  common_dir: string;
}

/** Runs work once for each key, until what it rests on changes. The timeout is in seconds. */
export type Cache = <T>(key: string, work: () => Promise<T>, timeout?: number) => Promise<T>;

/** How to run git so that it leaves no trace and starts no untrusted program. */
interface GitCommand {
  args: string[];
  env: Record<string, string | null>;
  disabled_filters: string[];
}

/** Settings that would change the output, or make a temporary index write into the git folder. */
const SETTINGS = [
  "core.ignoreStat=false",
  "core.quotePath=true",
  "core.safecrlf=false",
  "core.splitIndex=false",
  "index.sparse=false",
  "diff.suppressBlankEmpty=false",
].flatMap((setting) => ["-c", setting]);

/**
 * Runs git on a copy of the index, with the entries on stdin added. `git add` would write objects,
 * and renew the time of those that exist. `cp -p` keeps the time by which git spots recent edits.
 */
const WITH_TEMPORARY_INDEX = `
index=$1 update=$2; shift 2
folder=$(mktemp -d "\${TMPDIR:-/tmp}/fleetmeta-index.XXXXXXXX") || exit
trap 'rm -rf "$folder"' EXIT
trap 'exit 1' HUP INT PIPE TERM
export GIT_INDEX_FILE="$folder/index"
[ ! -e "$index" ] || cp -p "$index" "$GIT_INDEX_FILE" || exit
eval "git $update" && git "$@"`;

/** One of the git plugin's fields, whatever overrides it. */
export async function gitField<T>(workspace: Workspace, name: string): Promise<T | undefined> {
  return ((await workspace.field(name, { from: "git" })) ?? undefined) as T | undefined;
}

/** A workspace's working tree, and the git plugin's guarded way to run git in it. */
export class Checkout {
  /** The same for all workspaces in this working tree, also on a machine that mounts it. */
  readonly location: string;
  private readonly env: GitCommand["env"];
  private static readings = 0;

  private constructor(
    readonly workspace: Workspace,
    readonly folders: Folders,
    private readonly command: GitCommand,
  ) {
    this.location = workspace.locationOf(folders.top);
    this.env = Object.freeze({ ...command.env, GIT_LITERAL_PATHSPECS: "1" });
  }

  /** Undefined in a plain folder or a bare repository. */
  static of(workspace: Workspace): Promise<Checkout | undefined> {
    const open = async () => {
      const [folders, command] = await Promise.all([
        gitField<Folders>(workspace, "git_folders"),
        gitField<GitCommand>(workspace, "git_command"),
      ]);
      return folders && command && new Checkout(workspace, folders, command);
    };
    return workspace.share("checkout", open, { watch: true });
  }

  /** The repository's filters that are turned off, because it is not trusted. */
  get disabledFilters(): readonly string[] {
    return this.command.disabled_filters;
  }

  /** Caches work until a file of the working tree changes, or anything else that it read. */
  perWorktree<T>(key: string, work: () => Promise<T>, timeout?: number): Promise<T> {
    const watched = () => gitField(this.workspace, "git_worktree_watch").then(work);
    return this.workspace.share(key, watched, { watch: true, timeout });
  }

  /**
   * Like {@link perWorktree}, and never gives a result from before this call. A request that came
   * before an edit would accept one, and could mix it into a change that was read after the edit.
   */
  fromNowOn(): Cache {
    const reading = ++Checkout.readings;
    const cache: Cache = async (key, work, timeout) => {
      const dated = async () => ({ reading, value: await work() });
      const result = await this.perWorktree(key, dated, timeout);
      return result.reading >= reading ? result.value : cache(`${key} again`, work, timeout);
    };
    return cache;
  }

  /** Caches work on fixed commits, for all worktrees of the repository. */
  perHistory<T>(key: string, work: () => Promise<T>, timeout?: number): Promise<T> {
    const { workspace, folders } = this;
    const watched = async () => {
      await workspace.watch(`${folders.common_dir}/shallow`, `${folders.common_dir}/refs/replace`);
      return work();
    };
    const options = { watch: true, across: "machine", timeout } as const;
    return workspace.share(`${key} of ${folders.common_dir}`, watched, options);
  }

  tryGit(args: readonly string[], stdin?: string): Promise<ExecResult> {
    return this.exec("git", this.gitArguments(args), { stdin });
  }

  /** Git's output, untrimmed. Throws if it failed. */
  async git(args: readonly string[], stdin?: string): Promise<string> {
    return stdoutOf(await this.tryGit(args, stdin));
  }

  /** Like {@link git}, as if the index also had these lines of `update-index --index-info`. */
  async gitWithEntries(
    args: readonly string[],
    entries: string,
    maxOutput?: number,
  ): Promise<string> {
    if (entries === "")
      return stdoutOf(await this.exec("git", this.gitArguments(args), { maxOutput }));
    const index = `${this.folders.git_dir}/index`;
    const update = this.gitArguments(["update-index", "--index-info"]).map(shellQuote).join(" ");
    const script = ["-c", WITH_TEMPORARY_INDEX, "sh", index, update, ...this.gitArguments(args)];
    return stdoutOf(await this.exec("sh", script, { stdin: entries, maxOutput }));
  }

  /** The value of a git attribute for each path: `set`, `unset`, `unspecified` or its own. */
  async attribute(name: string, paths: readonly string[]): Promise<Map<string, string>> {
    // Arguments are quicker than stdin, which needs a process of its own, but they are limited.
    const output =
      paths.length <= MAX_PATH_ARGUMENTS
        ? await this.git(["check-attr", "-z", name, "--", ...paths])
        : await this.git(["check-attr", "-z", "--stdin", name], `${paths.join("\0")}\0`);
    const records = output.matchAll(/([^\0]*)\0[^\0]*\0([^\0]*)\0/g);
    return new Map([...records].map(([, path = "", value = ""]) => [path, value]));
  }

  private gitArguments(args: readonly string[]): string[] {
    return [...this.command.args, ...SETTINGS, ...args];
  }

  private exec(
    program: string,
    args: readonly string[],
    { stdin, maxOutput = MAX_OUTPUT_BYTES }: Pick<ExecOptions, "stdin" | "maxOutput">,
  ): Promise<ExecResult> {
    const options = { env: this.env, stdin, brief: true, maxOutput };
    return this.workspace.exec(program, args, options);
  }
}

function stdoutOf(result: ExecResult): string {
  return result.exitCode === 0 ? result.stdout : outputOf(result);
}
