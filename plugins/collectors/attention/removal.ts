// What would be lost, or who would be disturbed, if a workspace went. A doubt is a reason too.
import {
  describeFailure,
  toMilliseconds,
  type AgentState,
  type Duration,
  type FieldError,
  type Workspace,
  type WorkspaceProcess,
} from "fleetmeta/plugin";
import { count, Evidence, fewOf, wasMergedByPullRequest } from "./evidence.js";
import { factsOf, type FactTypes, type Work } from "./facts.js";
import { describeMounts } from "./mounts.js";
import { gitField, isLasting, linksInto, onlyCopies, type GitCommand } from "./untracked-files.js";

export interface RemovalOptions {
  keep_new_for: Duration;
  disposable: readonly string[];
}

/** The facts that only a removal turns on. */
interface OwnFacts {
  git_locked: boolean;
  git_hidden_work: string[];
  git_local_work: { refs: string[]; stashes: number; dirty_worktrees: string[] };
  /** Whether it was made, or moved to its branch, less than `keep_new_for` ago. */
  is_new: boolean;
  processes: WorkspaceProcess[];
  /** Whether another machine in the list, such as a container, may have the workspace's folder. */
  folder_shared: boolean;
  /** A sentence for each mount, also of a container that is not listed. */
  mounts: string[];
  /** Some of the ignored files that are not disposable, and have no copy. */
  only_copies: string[];
  /** The symbolic links of other checkouts that lead into it. */
  links: string[];
  /** Whether it stands for the main checkout, which a bare clone lacks. */
  is_lasting: boolean;
}

type AllFacts = FactTypes & OwnFacts;

/** Like the facts of a verdict, with the facts that only a removal turns on. */
type RemovalFacts = <N extends keyof AllFacts>(name: N) => Promise<AllFacts[N] | undefined | Error>;

/** Gives a sentence for each thing that it finds in the way. */
type Check = (facts: RemovalFacts) => Promise<string[]>;

export function removalFactsOf(workspace: Workspace, options: RemovalOptions): RemovalFacts {
  const facts = factsOf(workspace);
  const readers: Partial<Record<keyof AllFacts, () => Promise<unknown>>> = {
    is_new: () => isNew(workspace, toMilliseconds(options.keep_new_for)),
    processes: () => workspace.processes({ openFiles: true }),
    mounts: () => describeMounts(workspace),
    folder_shared: () => workspace.isShared(),
    only_copies: () => onlyCopies(workspace, options.disposable),
    is_lasting: () => isLasting(workspace),
    links: () => linksInto(workspace),
  };
  return ((name: keyof FactTypes) =>
    readers[name]?.().catch((error: unknown) => error) ?? facts(name)) as RemovalFacts;
}

async function isNew(workspace: Workspace, period: number): Promise<boolean> {
  if (period === 0) return false;
  const oldAt = Number(await workspace.field("git_checked_out_at", { from: "git" })) + period;
  if (oldAt <= Date.now()) return false;
  workspace.expireAt(oldAt);
  return true;
}

/** A check of one fact, which `subject` names if it cannot be read. */
function check<N extends keyof AllFacts>(
  name: N,
  subject: string,
  judge: (fact: AllFacts[N], facts: RemovalFacts) => string | string[] | false | Promise<string[]>,
): Check {
  return async (facts) => {
    const fact = await facts(name);
    if (fact === undefined) return ["It is not a git checkout, so its work cannot be checked"];
    if (!(fact instanceof Error)) return [(await judge(fact, facts)) || []].flat();
    const { failure = { code: "failed", message: fact.message } } = fact as Partial<FieldError>;
    return [`${subject} cannot be checked: ${describeFailure(failure)}`];
  };
}

const CHECKOUT = "Its checkout";

const unlinked = check("git_linked", CHECKOUT, (is) => !is && "It is not a linked worktree");
const locked = check("git_locked", CHECKOUT, (is) => is && "It is locked");
const lasting = check(
  "is_lasting",
  CHECKOUT,
  (is) => is && "It is the checkout of the default branch",
);
const dirty = check("git_dirty", CHECKOUT, async (is, facts) => {
  if (!is) return [];
  const found = await facts("git_uncommitted");
  const { paths = [], advice } = found instanceof Error ? {} : (found ?? {});
  return [
    advice ??
      `It has uncommitted changes${paths.length > 0 ? `, such as ${paths.slice(0, 3).join(", ")}` : ""}`,
  ];
});
const operation = check(
  "git_operation",
  CHECKOUT,
  (name) => name !== null && `A ${name} is under way`,
);
const hidden = check("git_hidden_work", CHECKOUT, (sentences) => sentences);
const young = check(
  "is_new",
  "Its age",
  (is) => is && "It is new, and has no commits of its own yet",
);

const unmerged = check("git_own_work", CHECKOUT, async (work, facts) => {
  if (work.state === "none") return young(facts);
  return work.state === "merged" || (await isInMergedPullRequest(facts))
    ? []
    : [describeWork(work)];
});

const inUse = check("processes", "Its processes", (processes) => {
  const named = processes.map(({ program, pid }) => `${program} (process ${pid})`);
  return named.length > 0 && `It is in use by ${fewOf(named)}`;
});

// An agent on another machine can work in any mounted folder, unseen by this workspace's status.
const mounted = check("folder_shared", "Its mounts", (is, facts) =>
  is ? "A container may share its folder" : mountedUnlisted(facts),
);
const mountedUnlisted = check("mounts", "Its mounts", (sentences) => sentences);

const ignored = check("only_copies", "Its ignored files", (paths) => {
  return paths.length > 0 && `Ignored files exist nowhere else, such as ${paths.join(", ")}`;
});

const linkedTo = check("links", "Links to it", (links) => {
  return links.length > 0 && `Another checkout has a link into it: ${fewOf(links)}`;
});

/** What goes with a whole clone, and would stay if only one of its worktrees went. */
const local = check("git_local_work", CHECKOUT, async (work, facts) => {
  const own = (await isInMergedPullRequest(facts)) && ((await facts("git_branch")) ?? "HEAD");
  const refs = work.refs.filter((ref) => ref !== own);
  return [
    refs.length > 0 && `Commits of ${fewOf(refs)} are on no remote`,
    work.stashes > 0 && `Its stash holds ${count(work.stashes, "change")}`,
    ...work.dirty_worktrees.map((path) => `The worktree ${path} has uncommitted changes`),
  ].filter((reason) => reason !== false);
});

/** Cheapest first. The last three search folders that git ignores. */
const WORKTREE_CHECKS = [
  locked,
  dirty,
  operation,
  unmerged,
  mounted,
  inUse,
  lasting,
  hidden,
  ignored,
  linkedTo,
];
const CLONE_CHECKS = [dirty, operation, local, hidden, ignored];

/** Why a worktree must stay. A check runs only once the reasons before it have been taken. */
async function* reasonsToKeep(agent: AgentState, facts: RemovalFacts): AsyncGenerator<string> {
  yield* agentReasons(agent);
  const neverGoes = await unlinked(facts);
  yield* neverGoes;
  if (neverGoes.length === 0) for (const each of WORKTREE_CHECKS) yield* await each(facts);
}

/** Whether it is known that removing the worktree loses nothing and disturbs nobody. */
export async function isSafeToRemove(agent: AgentState, facts: RemovalFacts): Promise<boolean> {
  return (await reasonsToKeep(agent, facts).next()).done === true;
}

/** Every reason that {@link isSafeToRemove} is false. */
export async function keepReasons(agent: AgentState, facts: RemovalFacts): Promise<string[]> {
  const reasons = new Set<string>();
  for await (const reason of reasonsToKeep(agent, facts)) reasons.add(reason);
  return [...reasons];
}

/** Git removes no worktree whose `.git` is a link to its git folder, `$1`, so that becomes a file. */
const RUN_GIT = `if [ -h .git ] && [ -d .git ]; then
  rm .git && { printf 'gitdir: %s\\n' "$1" >.git || ln -sf "$1" .git; }
fi
shift; exec git "$@"`;

/**
 * The command that removes a worktree, and the reasons not to run it. A redefined `safe_to_remove`
 * can keep a worktree, but never let one go. Git checks for changes again, with no untrusted filter.
 */
export async function prepareRemoval(workspace: Workspace) {
  const reasons = (await workspace.field("keep_reasons", { from: "attention" })) as string[];
  const isVetoed = reasons.length === 0 && (await workspace.field("safe_to_remove")) !== true;
  const { args, env } = await gitField<GitCommand>(workspace, "git_command");
  const { git_dir } = await gitField<{ git_dir: string }>(workspace, "git_folders");
  const { path } = workspace;
  const words = [...args, "-c", "status.showUntrackedFiles=normal", "worktree", "remove", path];
  return {
    reasons: isVetoed ? ["Its safe_to_remove is false"] : reasons,
    command: { cwd: path, program: "sh", args: ["-c", RUN_GIT, "sh", git_dir, ...words], env },
  };
}

/** What would be lost with the workspace's whole clone, as when its machine is deleted. */
export async function unsavedWork(facts: RemovalFacts): Promise<string[]> {
  const found = await Promise.all(CLONE_CHECKS.map((each) => each(facts)));
  return [...new Set(found.flat())];
}

function* agentReasons({ status, live, failed, unreadable, reportedAt, detail }: AgentState) {
  // The detail of a failure is its error, which explains none of these.
  const why = detail && !failed ? `: ${detail}` : "";
  if (status === "busy" || status === "waiting") yield `Its agent is ${status}`;
  else if (live) yield why ? `An agent may be running in it${why}` : "An agent is running in it";
  // An agent that never reported is unknown too, but has neither a time nor an explanation.
  else if (status === "unknown" && !unreadable && (reportedAt ?? detail) !== undefined) {
    yield `Its agent's status is unknown${why}`;
  }
  if (unreadable) yield `Its agent's status cannot be read${why}`;
  if (failed) yield "Its agent failed, and may have to be resumed";
}

async function isInMergedPullRequest(facts: RemovalFacts): Promise<boolean> {
  const evidence = new Evidence(facts, false);
  // A merge into a branch that is not named does not show that the work will stay.
  return Boolean(await evidence.read("pull_request_base")) && wasMergedByPullRequest(evidence);
}

function describeWork(work: Work): string {
  if (work.state === "unpushed") return `It has ${count(work.commits, "commit")} on no remote`;
  if (work.state === "ahead")
    return `It has ${count(work.commits, "commit")} that ${work.base} lacks`;
  if (work.state === "pushed") return `Its work is not in ${work.base ?? "the default branch"}`;
  return "Its branch came with a bare clone, and no other copy is in sight";
}
