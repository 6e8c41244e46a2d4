// The commit graph does not say where a commit was made, but each checkout's reflog of HEAD does.
// It still says so after the commit is merged, and never names one that was only fetched.
import { outputOf, type Workspace } from "fleetmeta/plugin";

const MAX_OUTPUT = 64 * 1024 * 1024;

/** The value of the git plugin's `git_command`: how to run git so that it runs no other program. */
interface GitCommand {
  args: string[];
  env: Record<string, string | null>;
}

export interface Commit {
  commit: string;
  /** When it was committed, in milliseconds since the epoch. */
  time: number;
  subject: string;
}

/** An item of the git plugin's `git_reflog`: one move of HEAD, and the commit that it arrived at. */
interface ReflogEntry extends Commit {
  parents: string[];
  /** The author and the time of authoring, which a rebase keeps. */
  authorship: string;
  effect: "commit" | "merge" | "amend" | "copy" | "reword" | "rebase" | "reset" | null;
}

/** A commit that was made here, through all the copies that rebases make of it. */
interface OwnCommit {
  original: ReflogEntry;
  /** The id of its latest copy. Undefined once it is amended or undone. */
  current: string | undefined;
}

/** The commits that a workspace has made since a time, oldest first. None outside a checkout. */
export async function readCommits(workspace: Workspace, since: number): Promise<Commit[]> {
  if (!(await gitField(workspace, "git_commit"))) return [];
  const reflog = await gitField<ReflogEntry[] | null>(workspace, "git_reflog");
  const commits = reflog ? commitsMade(reflog) : await commitsBeyondBase(workspace);
  // A commit's time has whole seconds.
  return commits.filter(({ time }) => time + 1000 > since);
}

async function gitField<T>(workspace: Workspace, name: string): Promise<T> {
  return (await workspace.field(name, { from: "git" })) as T;
}

/** Without a reflog, the best evidence is that the default branch lacks a commit. */
async function commitsBeyondBase(workspace: Workspace): Promise<Commit[]> {
  const base = await gitField<string | null>(workspace, "git_base_commit");
  if (!base) throw new Error("its own commits cannot be told without a reflog or a default branch");
  return gitLog(workspace, ["--reverse", "HEAD", `^${base}`]);
}

/** The ids that every commit made in a workspace had when it was made, undone ones included. */
export async function readCommitIds(workspace: Workspace): Promise<string[]> {
  const reflog = await gitField<ReflogEntry[] | null | undefined>(workspace, "git_reflog");
  const made = reflog?.filter(
    ({ effect }) => effect && ["commit", "amend", "merge"].includes(effect),
  );
  return made?.map(({ commit }) => commit) ?? [];
}

/** The commits since a time that were made on the branches which no worktree has checked out. */
export async function readCommitsMadeElsewhere(workspace: Workspace, since: number) {
  const format = "--format=%(if)%(worktreepath)%(then)%(else)%(refname:lstrip=2)%(end)";
  const [free, moves] = await Promise.all([
    git(workspace, ["for-each-ref", format, "refs/heads"]),
    gitLog(workspace, ["--walk-reflogs", "--branches"]),
  ]);
  const made = new Map(free.map((branch) => [branch, [] as (Commit & { branch: string })[]]));
  for (const { reflog, action, ...commit } of moves.toReversed()) {
    const branch = reflog.replace(/^refs\/heads\/|@\{.*/g, "");
    if (action.startsWith("commit (amend)")) made.get(branch)?.pop();
    if (action.startsWith("commit")) made.get(branch)?.push({ ...commit, branch });
  }
  return [...made.values()].flat().filter(({ time }) => time + 1000 > since);
}

/** `reflog` and `action` are empty unless reflogs are walked. */
async function gitLog(workspace: Workspace, args: string[]) {
  const format = "--format=%H%x00%ct%x00%s%x00%gD%x00%gs";
  const style = ["--no-show-signature", "--encoding=UTF-8", format];
  return (await git(workspace, ["log", ...style, ...args, "--"])).map((line) => {
    const [commit = "", seconds, subject = "", reflog = "", action = ""] = line.split("\0");
    return { commit, time: Number(seconds) * 1000, subject, reflog, action };
  });
}

/** The lines that git prints. */
async function git(workspace: Workspace, args: string[]): Promise<string[]> {
  const command = await gitField<GitCommand>(workspace, "git_command");
  const options = { env: command.env, brief: true, maxOutput: MAX_OUTPUT };
  const output = outputOf(await workspace.exec("git", [...command.args, ...args], options));
  return output.split("\n").filter(Boolean);
}

/**
 * The commits that these entries made, oldest first as they are. Each comes once, with the time at
 * which it was made and the id of its latest copy.
 */
function commitsMade(reflog: readonly ReflogEntry[]): ReflogEntry[] {
  const made: OwnCommit[] = [];
  /** By the id of any copy. */
  const copies = new Map<string, { own: OwnCommit; parent: string }>();
  /** By what a rebase keeps. Look-alikes are rebased in order, so each list is a queue. */
  const lookAlikes = new Map<string, OwnCommit[]>();
  const keyOf = ({ authorship, subject }: ReflogEntry) => `${authorship} ${subject}`;

  function record(own: OwnCommit, entry: ReflogEntry): void {
    own.current = entry.commit;
    copies.set(entry.commit, { own, parent: entry.parents[0] ?? "" });
    const others = lookAlikes.get(keyOf(entry))?.filter((each) => each !== own) ?? [];
    lookAlikes.set(keyOf(entry), [...others, own]);
  }

  /** A commit and its first parents, for as long as they were made here. */
  function* lineFrom(tip: string) {
    for (let id = tip, copy = copies.get(id); copy; id = copy.parent, copy = copies.get(id)) {
      yield { id, ...copy };
    }
  }

  function reset(from: string, to: string): void {
    const left = [...lineFrom(from)];
    const undone = left.slice(0, left.findIndex(({ parent }) => parent === to) + 1);
    for (const { own } of undone) own.current = undefined;
    for (const { own, id } of lineFrom(to)) own.current = id;
  }

  let head = "";
  for (const entry of reflog) {
    const { commit, parents, effect } = entry;
    const mayCopy = effect === "copy" || effect === "reword";
    const replaces = effect === "amend" || effect === "reword";
    const copied = mayCopy && lookAlikes.get(keyOf(entry))?.find((own) => own.current);
    if (copied) {
      record(copied, entry);
    } else if (effect === "commit" || effect === "merge" || replaces) {
      const replaced = replaces && !parents.includes(head) && copies.get(head);
      if (replaced) replaced.own.current = undefined;
      const own = { original: entry, current: commit };
      made.push(own);
      record(own, entry);
    } else if (effect === "reset") {
      reset(head, commit);
    }
    head = commit;
  }
  return made.flatMap(({ original, current }) => (current ? { ...original, commit: current } : []));
}
