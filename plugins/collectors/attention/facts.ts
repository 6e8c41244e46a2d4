import {
  PULL_REQUEST_FIELDS,
  type PullRequestFieldName,
  type Json,
  type Workspace,
} from "fleetmeta/plugin";

/** Where a checkout's own commits stand, as the git plugin's `git_own_work` gives it. */
export type Work =
  | { state: "none" | "untouched" }
  | { state: "merged"; base: string; local: boolean }
  | { state: "unpushed"; base: string | null; commits: number; remote: boolean }
  | { state: "ahead"; base: string; commits: number }
  | { state: "pushed"; base: string | null };

/** The type of every fact that a rule may read. All but the last are fields. */
export interface FactTypes extends Partial<Record<PullRequestFieldName, unknown>> {
  git_branch: string | null;
  git_commit: string | null;
  git_upstream: string | null;
  git_behind: number | null;
  git_uncommitted: { paths: string[]; advice: string | null };
  git_base: string | null;
  git_linked: boolean;
  git_dirty: boolean;
  git_own_changes: boolean;
  git_conflicted: number;
  git_operation: string | null;
  git_operation_running: boolean;
  git_own_work: Work;
  git_published: boolean;
  change_parent: { name: string; start: string; rewritten: boolean } | null;
  change_committed_base_conflicts: { base: string; paths: string[] } | null;
  change_committed_peer_conflicts: string[];
  pull_request_number: number | null;
  pull_request_state: "OPEN" | "CLOSED" | "MERGED" | null;
  pull_request_checks_awaited: boolean | null;
  pull_request_check_status: "pending" | "passing" | "failing" | null;
  pull_request_review: "approved" | "changes_requested" | "review_required" | null;
  pull_request_merge_state: string | null;
  pull_request_base: string | null;
  pull_request_unresolved_threads: number | null;
  /** Whether the pull request's head descends from the checked-out commit; null if not fetched. */
  head_contains_commit: boolean | null;
}

export type FactName = keyof FactTypes;

/**
 * Reads a fact, and never rejects. Returns an Error for one that failed, is stale or is missing, and
 * undefined for one that does not apply, as git's do not in a plain folder. The error of a field is
 * a `FieldError`.
 */
export type Facts = <N extends FactName>(name: N) => Promise<FactTypes[N] | undefined | Error>;

/** No verdict can use a pull request without its state, so that field comes first. */
const ROLE = [...new Set(["pull_request_state", ...Object.keys(PULL_REQUEST_FIELDS)])];

/** Like the internal fields, these count as null where a provider leaves them out. */
const OPTIONAL: readonly PullRequestFieldName[] = [
  "pull_request_base",
  "pull_request_queued",
  "pull_request_unresolved_threads",
];

/** Reads each plugin's own definitions, so that overriding one field cannot change a verdict. */
export function factsOf(workspace: Workspace): Facts {
  let provider: Promise<string | undefined> | undefined;

  async function read(name: FactName): Promise<Json | undefined> {
    if (name.startsWith("git_")) return workspace.field(name, { from: "git" });
    if (name.startsWith("change_")) return workspace.field(name, { from: "changes" });
    const from = await (provider ??= workspace.providerOf(ROLE));
    if (from === undefined) return undefined;
    if (name === "head_contains_commit") return headContainsCommit(workspace, from);
    return readRoleField(workspace, name as PullRequestFieldName, from);
  }

  // Many rules ask for the same few facts.
  const known = new Map<FactName, Promise<unknown>>();
  return ((name: FactName) => {
    const fact = known.get(name) ?? read(name).catch((error: unknown) => error);
    known.set(name, fact);
    return fact;
  }) as Facts;
}

async function readRoleField(workspace: Workspace, name: PullRequestFieldName, from: string) {
  const { type, values, internal } = PULL_REQUEST_FIELDS[name];
  const value = await workspace.field(name, { from });
  const isOptional = internal === true || OPTIONAL.includes(name);
  if (value === null || (value === undefined && isOptional)) return null;
  if (value === undefined) throw new Error(`${from} does not provide ${name}`);
  const fits = values
    ? values.some((each) => each === value)
    : type === "json" || typeof value === type;
  if (fits) return value;
  throw new Error(`${from} must give ${name} as ${values?.join(" or ") ?? `a ${type}`}`);
}

async function headContainsCommit(workspace: Workspace, from: string): Promise<boolean | null> {
  const [commit, env, head] = await Promise.all([
    workspace.field("git_commit", { from: "git" }),
    workspace.field("git_env", { from: "git" }) as Promise<Record<string, string | null>>,
    readRoleField(workspace, "pull_request_head_commit", from),
  ]);
  if (typeof commit !== "string" || typeof head !== "string") return null;
  const args = ["merge-base", "--is-ancestor", "--end-of-options", commit, head];
  const { exitCode } = await workspace.exec("git", args, { env });
  return exitCode > 1 ? null : exitCode === 0;
}
