import { MAX_FILE_MEBIBYTES, type Diff } from "./diff.js";
import { foldersOf, pathOf, type Edit, type Version, type Hunk, type Patch } from "./edits.js";

/** One side of a merge, as plain data. The maps go by each edit's path. */
export interface Side {
  edits: readonly Edit[];
  patches: ReadonlyMap<string, Patch | undefined>;
  /** The git attributes, which count only on our side. */
  attributes?: Record<"merge" | "diff", ReadonlyMap<string, string | undefined>>;
}

/** Whether a path that both sides changed conflicts, or why that is not known. */
export type Verdict = "clean" | "conflict" | { unknown: string };

/** Two edits of one file, or two that lay claim to one path. */
interface Collision {
  path: string;
  ours: Edit;
  theirs: Edit;
  /** Whether a rename or a folder makes different files meet, which git never merges. */
  differentFiles?: boolean;
}

const SUBMODULE = "160000";
const isRegular = ({ mode }: Version) => mode.startsWith("100");

/** These edits, with their patches alone. */
async function readPatched(diff: Diff, edits: readonly Edit[]): Promise<Side> {
  const present = edits.filter(({ to }) => to);
  const patches = present.length > 0 ? await diff.patches(present) : undefined;
  return { edits, patches: only(present.map(pathOf), patches) };
}

/** These edits, with all that a merge needs. `drivers` may have their `merge` attribute already. */
export async function readSide(
  diff: Diff,
  edits: readonly Edit[],
  drivers?: ReadonlyMap<string, string | undefined>,
): Promise<Side> {
  const { patches } = await readPatched(diff, edits);
  const paths = [...patches.keys()];
  const attribute = async (name: string, known?: typeof drivers) =>
    only(
      paths,
      paths.every((path) => known?.has(path)) ? known : await diff.attribute(name, paths),
    );
  const isAllText = [...patches.values()].every((patch) => patch?.hunks);
  const attributes = {
    merge: await attribute("merge", drivers),
    diff: isAllText ? new Map() : await attribute("diff"),
  };
  return { edits, patches, attributes };
}

/** The values of these paths alone. */
export function only<T>(paths: readonly string[], values: ReadonlyMap<string, T> | undefined) {
  return new Map(paths.map((path) => [path, values?.get(path)]));
}

/** What git would make of each path that both sides changed. Nothing is written, and no driver runs. */
export function forecastMerge(ours: Side, theirs: Side): Map<string, Verdict> {
  const verdicts = new Map<string, Verdict>();
  for (const collision of findCollisions(ours.edits, theirs.edits)) {
    const verdict = judgeNames(collision) ?? judgeContent(collision, ours, theirs);
    if (verdicts.get(collision.path) !== "conflict") verdicts.set(collision.path, verdict);
  }
  return verdicts;
}

/** Like {@link forecastMerge}, and reads only the files whose content decides. */
export async function forecastDiffs(ours: Diff, theirs: Diff): Promise<Map<string, Verdict>> {
  const open = findCollisions(ours.edits, theirs.edits).filter((each) => !judgeNames(each));
  const editsOf = (side: "ours" | "theirs") => open.map((collision) => collision[side]);
  const [left, right] = await Promise.all([
    readSide(ours, editsOf("ours")),
    readPatched(theirs, editsOf("theirs")),
  ]);
  return forecastMerge({ ...left, edits: ours.edits }, { ...right, edits: theirs.edits });
}

/** The paths that are certain to conflict, sorted. */
export function conflictsIn(verdicts: Iterable<[string, Verdict]>): string[] {
  return [...verdicts].flatMap(([path, verdict]) => (verdict === "conflict" ? path : [])).sort();
}

/** A file that both sides edited goes by its old name. */
export function findCollisions(ours: readonly Edit[], theirs: readonly Edit[]): Collision[] {
  const [ourOld, theirOld] = [byOldPath(ours), byOldPath(theirs)];
  const [ourNew, theirNew] = [byNewPath(ours, theirOld), byNewPath(theirs, ourOld)];
  const collisions: Collision[] = [];
  for (const [path, edit] of ourOld) {
    const other = theirOld.get(path);
    if (other) collisions.push({ path, ours: edit, theirs: other });
  }
  const meet = (path: string, our?: Edit, their?: Edit, differentFiles = true) => {
    if (our && their) collisions.push({ path, ours: our, theirs: their, differentFiles });
  };
  for (const [path, edit] of ourNew) {
    const other = theirNew.get(path);
    if (!edit.from || edit.from.path !== other?.from?.path) meet(path, edit, other, false);
    for (const folder of foldersOf(path)) meet(folder, edit, theirNew.get(folder));
  }
  for (const [path, edit] of theirNew) {
    for (const folder of foldersOf(path)) meet(folder, ourNew.get(folder), edit);
  }
  return collisions;
}

function byOldPath(edits: readonly Edit[]): Map<string, Edit> {
  return new Map(edits.flatMap((edit) => (edit.from ? [[edit.from.path, edit]] : [])));
}

/** Leaves out a file that was edited in place while the other side renamed it: the edit follows. */
function byNewPath(edits: readonly Edit[], otherSide: Map<string, Edit>): Map<string, Edit> {
  const stays = ({ from, to }: Edit) =>
    to && (from?.path !== to.path || (otherSide.get(to.path)?.to ?? to).path === to.path);
  return new Map(edits.filter(stays).map((edit) => [pathOf(edit), edit]));
}

/** Undefined where the content decides. */
function judgeNames({ ours, theirs, differentFiles }: Collision): Verdict | undefined {
  if (differentFiles) return "conflict";
  const [left, right] = [ours.to, theirs.to];
  if (!left || !right) return left === right ? "clean" : "conflict";
  const old = ours.from?.path === theirs.from?.path ? ours.from : undefined;
  const differ = (key: "path" | "mode") => new Set([old?.[key], left[key], right[key]]).size === 3;
  if (differ("path") || differ("mode")) return "conflict";
  if (isRegular(left) !== isRegular(right)) return "conflict";
  return left.oid !== undefined && left.oid === right.oid ? "clean" : undefined;
}

function judgeContent(collision: Collision, ours: Side, theirs: Side): Verdict {
  const { path, ours: ourEdit, theirs: theirEdit } = collision;
  const [left, right] = [ours.patches.get(pathOf(ourEdit)), theirs.patches.get(pathOf(theirEdit))];
  if (!left || !right) return { unknown: `${path} changed while it was read` };
  if ((left.oid ?? ourEdit.from?.oid) === (right.oid ?? theirEdit.from?.oid)) return "clean";
  if (ourEdit.from?.path !== theirEdit.from?.path) {
    // Different files with one new name, such as a renamed and an added one, merge if one is empty.
    const added = ourEdit.from ? theirEdit : ourEdit;
    const isEmpty = !added.from && (added === ourEdit ? left : right).hunks?.length === 0;
    return isEmpty && ourEdit.lines !== "binary" && theirEdit.lines !== "binary"
      ? "clean"
      : "conflict";
  }
  if (!left.oid || !right.oid) return "clean";
  if (ourEdit.to?.mode === SUBMODULE) return { unknown: `${path} is a submodule` };
  if (ourEdit.to && !isRegular(ourEdit.to)) return "conflict";

  const driver = ours.attributes?.merge.get(pathOf(ourEdit)) ?? "unspecified";
  if (driver === "unset" || driver === "binary") return "conflict";
  if (!["unspecified", "set", "text", "union"].includes(driver)) {
    return { unknown: `${path} has a merge driver, which is never run` };
  }
  if (left.hunks && right.hunks) {
    return driver !== "union" && linesConflict(left.hunks, right.hunks) ? "conflict" : "clean";
  }
  if (ourEdit.lines !== "binary" && theirEdit.lines !== "binary") {
    return { unknown: `${path} is over the limit of ${MAX_FILE_MEBIBYTES} MiB, or binary` };
  }
  const hidden = ours.attributes?.diff.get(pathOf(ourEdit)) === "unset";
  return hidden ? { unknown: `${path} has the attribute -diff` } : "conflict";
}

const endOf = ({ start, removed }: Hunk) => start + removed.length;

/**
 * Whether git's three-way merge of two edits to one file would conflict. Git joins hunks of the two
 * sides that overlap or touch into a region, which conflicts unless both sides make it the same.
 */
function linesConflict(ours: readonly Hunk[], theirs: readonly Hunk[]): boolean {
  const own = new Set(ours);
  return regionsOf([...ours, ...theirs]).some((region) => {
    const left = region.filter((hunk) => own.has(hunk));
    const right = region.filter((hunk) => !own.has(hunk));
    if (left.length === 0 || right.length === 0) return false;
    const text = textOf(region, left);
    // Bytes that are not UTF-8 all read as this character, so equal text proves nothing.
    return text !== textOf(region, right) || text.includes("\uFFFD");
  });
}

function regionsOf(hunks: Hunk[]): Hunk[][] {
  const regions: Hunk[][] = [];
  let end = -1;
  for (const hunk of hunks.sort((a, b) => a.start - b.start)) {
    if (hunk.start > end) regions.push([]);
    regions.at(-1)?.push(hunk);
    end = Math.max(end, endOf(hunk));
  }
  return regions;
}

/** A region after one side's hunks. Each of its old lines is known, since some hunk removes it. */
function textOf(region: readonly Hunk[], side: readonly Hunk[]): string {
  const offset = region[0]?.start ?? 0;
  const old: string[] = [];
  for (const { start, removed } of region) {
    for (const [index, line] of removed.entries()) old[start - offset + index] = line;
  }
  let text = "";
  let position = 0;
  for (const hunk of side) {
    text += old.slice(position, hunk.start - offset).join("") + hunk.added.join("");
    position = endOf(hunk) - offset;
  }
  return text + old.slice(position).join("");
}
