import { failureError } from "fleetmeta/plugin";
import { MAX_PATH_ARGUMENTS, type Cache, type Checkout } from "./checkout.js";
import { parseEdits, pathOf, pathsOf, parsePatches, type Edit, type Patch } from "./edits.js";

/** A larger file is counted, but its lines are not compared. */
export const MAX_FILE_MEBIBYTES = 4;
/** A change whose whole patch is within this size is read by one process. */
const SMALL_PATCH_BYTES = 256 * 1024;

/** Runs a diff command with these options, on these paths or on all. */
type RunDiff = (
  options: readonly string[],
  paths?: readonly string[],
  maxOutput?: number,
) => Promise<string>;

/** Renames are found as a merge finds them. Git does not enter submodules, whose filters could run. */
const COMMON = ["-M", "-l7000", "--no-rename-empty", "--ignore-submodules=dirty", "--no-textconv"];
const RAW = ["--raw", "--no-abbrev", "-z"];
/** The hunks that a merge would see. Without a line of context, git may place them differently. */
const PATCH = ["-U1", "--histogram", "--no-indent-heuristic", "--full-index", "--no-prefix"];
const SIZE_LIMIT = ["-c", `core.bigFileThreshold=${MAX_FILE_MEBIBYTES}m`];

/** The edits from a commit to a later one, or to the working tree. */
export class Diff {
  private constructor(
    readonly checkout: Checkout,
    readonly edits: readonly Edit[],
    private readonly run: RunDiff,
    /** For work that follows from these edits. */
    readonly cache: Cache,
    /** The patches of all edits, if they were read along with them. */
    private readonly allPatches?: Map<string, Patch>,
  ) {}

  /** To the files as they stand, untracked ones included. */
  static toWorktree(checkout: Checkout, commit: string): Promise<Diff> {
    return checkout.perWorktree(`diff since ${commit}`, () =>
      Diff.readWorktree(checkout, commit, checkout.fromNowOn()),
    );
  }

  /** To the same working files as `diff`, from another commit. */
  static alongside({ checkout, cache }: Diff, commit: string): Promise<Diff> {
    return cache(`diff from ${commit}`, () => Diff.readWorktree(checkout, commit, cache));
  }

  private static async readWorktree(checkout: Checkout, commit: string, cache: Cache) {
    const run: RunDiff = async (options, paths = [], maxOutput) =>
      checkout.gitWithEntries(
        command("diff-index", options, [commit], paths),
        await untrackedEntries(checkout, commit),
        maxOutput,
      );
    const small = await readSmallChange(run);
    const edits = small?.edits ?? (await withoutUnchanged(await readCounted(run), run));
    await requireFilters(checkout, edits);
    const own: Cache = (key, ...rest) => cache(`${key} since ${commit}`, ...rest);
    return new Diff(checkout, edits, run, own, small?.patches);
  }

  /**
   * Only names are read at first, since a base may have moved far. `counted` also reads every file,
   * which tells the binary ones.
   */
  static toCommit(
    checkout: Checkout,
    from: string,
    to: string,
    { counted = false } = {},
  ): Promise<Diff> {
    const cache: Cache = (key, ...rest) =>
      checkout.perHistory(`${key} from ${from} to ${to}`, ...rest);
    const run: RunDiff = (options, paths = []) =>
      checkout.git(command("diff-tree", ["-r", ...options], [from, to], paths));
    const edits = counted
      ? cache("counts", () => readCounted(run))
      : cache("edits", async () => parseEdits(await run(RAW)));
    return edits.then((list) => new Diff(checkout, list, run, cache));
  }

  /** The patches of these edits, and perhaps of others, by path. */
  async patches(edits: readonly Edit[]): Promise<Map<string, Patch>> {
    if (this.allPatches) return this.allPatches;
    const key = `patches of ${JSON.stringify(edits.map(pathOf))}`;
    return this.cache(key, () => readPatches(this.run, edits));
  }

  /** The lines added or deleted, as `git diff` counts them. Patches may give other numbers. */
  async countLines(kind: "added" | "deleted"): Promise<number> {
    const counted = this.edits.every(({ lines }) => lines)
      ? this.edits
      : await this.cache("counts", () => readCounted(this.run));
    return counted.reduce(
      (sum, { lines }) => sum + (typeof lines === "object" ? lines[kind] : 0),
      0,
    );
  }

  /** The value of a git attribute for each of these paths. */
  attribute(name: string, paths: readonly string[]): Promise<Map<string, string>> {
    const key = `attribute ${name} of ${JSON.stringify(paths)}`;
    return this.cache(key, () => this.checkout.attribute(name, paths));
  }
}

function command(
  name: string,
  options: readonly string[],
  commits: readonly string[],
  paths: readonly string[],
): string[] {
  // The limit on size is for patches alone: it would make a count skip the lines of large files.
  const limit = options.includes("--numstat") ? [] : SIZE_LIMIT;
  return [...limit, name, ...COMMON, ...options, ...commits, "--", ...paths];
}

/** The edits and their patches from one process. Undefined if the change is large, or not all text. */
async function readSmallChange(run: RunDiff) {
  // If the cause is not the size, reading the edits alone fails with it too.
  const output = await run([...RAW, ...PATCH], [], SMALL_PATCH_BYTES).catch(() => undefined);
  if (output === undefined) return undefined;
  // An empty record ends the list of edits.
  const [raw = "", ...rest] = output.split("\0\0");
  const patches = parsePatches(rest.join("\0\0"));
  if ([...patches.values()].some(({ hunks }) => !hunks)) return undefined;
  // A file whose time alone has changed is listed, but has no patch.
  return { edits: parseEdits(raw).filter((edit) => patches.has(pathOf(edit))), patches };
}

async function readCounted(run: RunDiff): Promise<Edit[]> {
  return parseEdits(await run([...RAW, "--numstat"]));
}

async function readPatches(run: RunDiff, edits: readonly Edit[]): Promise<Map<string, Patch>> {
  const paths = edits.flatMap(pathsOf);
  // A path that is not UTF-8 cannot be named in an argument.
  const canName = paths.length <= MAX_PATH_ARGUMENTS && !paths.join().includes("\uFFFD");
  return parsePatches(await run(PATCH, canName ? paths : []));
}

/** Index entries for the untracked files. They have no time, so git reads the files themselves. */
async function untrackedEntries(checkout: Checkout, anyOid: string): Promise<string> {
  const output = await checkout.perWorktree("untracked", () =>
    checkout.git(["ls-files", "--others", "--exclude-standard"]),
  );
  // Names stay quoted, which keeps their bytes. A folder in this list is a nested repository.
  const names = output.split("\n").filter((name) => name !== "" && !/\/"?$/.test(name));
  return names.map((name) => `100644 ${"1".repeat(anyOid.length)}\t${name}\n`).join("");
}

/** Git lists a file whose time alone has changed. It counts no lines for one, unless it is binary. */
async function withoutUnchanged(edits: Edit[], run: RunDiff): Promise<Edit[]> {
  const mayBeUnchanged = ({ from, to, lines }: Edit) =>
    lines === "binary" && !to?.oid && from?.path === to?.path && from?.mode === to?.mode;
  const doubtful = edits.filter(mayBeUnchanged);
  const patches = doubtful.length > 0 ? await readPatches(run, doubtful) : undefined;
  return edits.filter((edit) => (mayBeUnchanged(edit) ? patches?.has(pathOf(edit)) : edit.lines));
}

/** Throws if git read a working file without the filter that it would be committed through. */
async function requireFilters(checkout: Checkout, edits: readonly Edit[]): Promise<void> {
  const read = edits.filter(({ to }) => to && !to.oid).map(pathOf);
  if (checkout.disabledFilters.length === 0 || read.length === 0) return;
  for (const [path, filter] of await checkout.attribute("filter", read)) {
    if (!checkout.disabledFilters.includes(filter)) continue;
    throw failureError({
      code: "untrusted_filter",
      message: `${path} needs a filter that only this repository defines`,
      remedy: "set trust: true on its source, or pass --trust",
    });
  }
}
