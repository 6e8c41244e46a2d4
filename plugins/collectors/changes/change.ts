import { failureError, type FieldError, type Workspace } from "fleetmeta/plugin";
import { Checkout, gitField } from "./checkout.js";
import { Diff } from "./diff.js";
import { parseRaw, pathOf, pathsOf, type Version } from "./edits.js";

/** A change with more paths is counted, but neither listed nor compared. */
const MAX_PATHS = 5000;
/** Each option overrides a git setting that would change the output. */
const LOG = ["log", "--format=%H %P", "--topo-order", "--raw", "--no-abbrev", "-z"].concat([
  "--no-renames",
  "--no-show-signature",
  "--no-color",
  "--ignore-submodules=none",
]);

/** A workspace's files, as they stand or as committed, against where it left its base. */
export interface Change {
  checkout: Checkout;
  history: History;
  diff: Diff;
  /** The edits that lead to the same files from another commit. */
  diffSince(commit: string): Promise<Diff>;
}

/** The two commits that decide a checkout's committed change. */
export interface Position {
  workspace: Workspace;
  head: string;
  base: Base;
}

/** The branch that a change is measured against. */
interface Base {
  /** Such as `origin/main`. */
  name: string;
  commit: string;
  /** Whether it is the pull request's base. Undefined when no pull request names one. */
  isTarget?: boolean;
}

/** The branch beneath it in a stack, as the git plugin's `git_parent` gives it. */
export type Parent = { name: string; commit: string; start: string; rewritten: boolean };

/** The commits that a workspace has made since it left its base. */
interface History {
  /** Its commit and, during a merge, those that are being merged. */
  tips: readonly string[];
  /** The base's commit. */
  base: string;
  /** Where it left the base. */
  fork: string;
  /** Children before their parents. */
  commits: ReadonlySet<string>;
  /** Whether the commits form one line from the fork. */
  linear: boolean;
  /** For each path that the commits touch: the latest of them, and the version that it left. */
  touched: ReadonlyMap<string, { commit: string; version: Version | undefined }>;
}

/** A shallow clone does not reach back to where the branch left its base. */
export const NO_FORK = {
  code: "shallow",
  message: "no commit in common with its base",
  remedy: "in a shallow clone, run: git fetch --unshallow",
};

/** Undefined without a working tree, a commit or a base. It does not yet prepare to run git. */
export async function readPosition(workspace: Workspace): Promise<Position | undefined> {
  if (!(await gitField(workspace, "git_folders"))) return undefined;
  const [base, head] = await Promise.all([
    findBase(workspace),
    gitField<string>(workspace, "git_commit"),
  ]);
  return base && head ? { workspace, head, base } : undefined;
}

/** The files as they stand. Undefined without a position, and on a branch with a history of its own. */
export async function readChange(workspace: Workspace): Promise<Change | undefined> {
  const [checkout, position] = await Promise.all([Checkout.of(workspace), readPosition(workspace)]);
  const history = checkout && position && (await readOwnHistory(checkout, position))?.history;
  if (!history) return undefined;
  const diff = await Diff.toWorktree(checkout, history.fork);
  const diffSince = async (commit: string) =>
    commit === history.fork ? diff : Diff.alongside(diff, commit);
  return { checkout, history, diff, diffSince };
}

/** The name of the branch that {@link readChange} measures against. */
export async function readBaseName(workspace: Workspace): Promise<string | undefined> {
  const [checkout, position] = await Promise.all([Checkout.of(workspace), readPosition(workspace)]);
  if (!checkout) return undefined;
  const own = position && (await readOwnHistory(checkout, position).catch(() => undefined));
  return (own ?? (await findBase(workspace)))?.name;
}

/** In a stack, the commits after its parent's, unless a pull request proposes those as well. */
async function readOwnHistory(checkout: Checkout, { workspace, head, base }: Position) {
  const merging = await workspace.readFile(`${checkout.folders.git_dir}/MERGE_HEAD`, {
    anywhere: true,
  });
  // Halfway through a merge, the files already hold the other side's work.
  const tips = [head, ...(merging?.match(/^[0-9a-f]{40,64}$/gm) ?? [])];
  const history = await readHistory(checkout, tips, base.commit);
  if (!history) return undefined;
  const whole = { name: base.name, history };
  const starts = (await gitField<string[]>(workspace, "git_inherited_starts")) ?? [];
  if (!starts.some((start) => history.commits.has(start))) return whole;
  const parent = await gitField<Parent>(workspace, "git_parent").catch(() => undefined);
  if (!parent || (base.isTarget && !`/${base.name}`.endsWith(`/${parent.name}`))) return whole;
  if (await gitField(workspace, "git_integrated").catch(() => false)) return whole;

  const own = await readHistory(checkout, tips, parent.start);
  // Once it has merged a newer base, a comparison with its parent would count the base's work.
  if (!own || [...own.commits].some((commit) => !history.commits.has(commit))) return whole;
  const { name, commit } = base.isTarget ? base : parent;
  return { name, history: { ...own, base: commit } };
}

/** The files as committed. Undefined on a branch with a history of its own. */
export async function readCommittedChange({
  workspace,
  head,
  base,
}: Position): Promise<Change | undefined> {
  const checkout = await Checkout.of(workspace);
  if (!checkout) return undefined;
  const history = await readHistory(checkout, [head], base.commit);
  const diffSince = (commit: string) => Diff.toCommit(checkout, commit, head, { counted: true });
  return history && { checkout, history, diff: await diffSince(history.fork), diffSince };
}

/** The changed paths, sorted. Throws past the limit. */
export function changedPaths({ diff }: Change): string[] {
  const paths = diff.edits.flatMap(pathsOf);
  if (paths.length <= MAX_PATHS) return paths.sort();
  throw new Error(`the change has ${paths.length} paths, over the limit of ${MAX_PATHS}`);
}

/** The pull request's base where that is known and has been fetched, and else git's own. */
export async function findBase(workspace: Workspace): Promise<Base | undefined> {
  const target = await pullRequestBase(workspace);
  if (target === undefined) return defaultBase(workspace);
  const usual = await defaultBase(workspace).catch(() => undefined);
  const isUsual = usual?.name.replace(/^(origin|upstream)\//, "") === target;
  const fetched = isUsual ? usual : await findBranch(workspace, target);
  const base = fetched ?? (await defaultBase(workspace));
  return base && { ...base, isTarget: fetched !== undefined };
}

async function defaultBase(workspace: Workspace): Promise<Base | undefined> {
  const [name, commit] = await Promise.all([
    gitField<string>(workspace, "git_base"),
    gitField<string>(workspace, "git_base_commit"),
  ]);
  return name && commit ? { name, commit } : undefined;
}

/** The last known one while the forge is down. The forge's own fields say why it failed. */
async function pullRequestBase(workspace: Workspace): Promise<string | undefined> {
  const branch = await workspace
    .providerOf(["pull_request_state", "pull_request_base"])
    .then((from) => from && workspace.field("pull_request_base", { from }))
    .catch((error: unknown) => (error as FieldError).value);
  return typeof branch === "string" && branch !== "" ? branch : undefined;
}

async function findBranch(workspace: Workspace, branch: string): Promise<Base | undefined> {
  const checkout = await Checkout.of(workspace);
  const refs = ["remotes/upstream", "remotes/origin", "heads"].map((at) => `refs/${at}/${branch}`);
  return checkout?.perHistory(`branch ${branch}`, async () => {
    const files = [...refs, "packed-refs", "reftable"];
    await workspace.watch(...files.map((file) => `${checkout.folders.common_dir}/${file}`));
    const output = await checkout.git([
      "for-each-ref",
      "--format=%(refname) %(objectname)",
      ...refs,
    ]);
    const commits = new Map(output.split("\n").map((line) => line.split(" ") as [string, string]));
    for (const ref of refs) {
      const commit = commits.get(ref);
      if (commit) return { name: ref.replace(/^refs\/\w+\//, ""), commit };
    }
    return undefined;
  });
}

/** Undefined for a branch that is unrelated to the base, such as `gh-pages`. */
export function readHistory(
  checkout: Checkout,
  tips: string[],
  base: string,
): Promise<History | undefined> {
  return checkout.perHistory(`history of ${tips.join()} since ${base}`, async () => {
    const isBase = tips.every((tip) => tip === base);
    const output = isBase ? "" : await checkout.git([...LOG, ...tips, `^${base}`, "--"]);
    const { parents, touched } = parseLog(output);
    const inherited = new Set([...tips, ...[...parents.values()].flat()]);
    for (const commit of parents.keys()) inherited.delete(commit);
    if (inherited.size === 0 && !(await isShallow(checkout))) return undefined;
    const [fork] = inherited.size === 1 ? inherited : await mergeBases(checkout, [base, ...tips]);
    if (fork === undefined) throw failureError(NO_FORK);
    const linear = tips.length === 1 && [...parents.values()].every(({ length }) => length === 1);
    return { tips, base, fork, commits: new Set(parents.keys()), linear, touched };
  });
}

async function isShallow({ workspace, folders }: Checkout): Promise<boolean> {
  return Boolean(await workspace.readFile(`${folders.common_dir}/shallow`, { anywhere: true }));
}

function parseLog(output: string) {
  const parents = new Map<string, string[]>();
  const touched = new Map<string, { commit: string; version: Version | undefined }>();
  const records = output.split("\0").values();
  let commit = "";
  for (const record of records) {
    const edit = parseRaw(record, records);
    if (edit) {
      if (!touched.has(pathOf(edit))) touched.set(pathOf(edit), { commit, version: edit.to });
    } else if (record !== "") {
      const [own = "", ...others] = record.trim().split(" ");
      parents.set((commit = own), others);
    }
  }
  return { parents, touched };
}

/** The best common ancestors. None if there is none, or this clone lacks one of the commits. */
export async function mergeBases(
  checkout: Checkout,
  commits: string[],
  timeout?: number,
): Promise<string[]> {
  const find = () => checkout.git(["merge-base", "--all", ...commits]);
  // A failure is not cached, so a commit that is fetched later is found.
  const output = await checkout
    .perHistory(`merge base of ${commits.join()}`, find, timeout)
    .catch((error: unknown) => {
      if ((error as Error).name === "TimeoutError") throw error;
      return "";
    });
  return output.split("\n").filter(Boolean);
}
