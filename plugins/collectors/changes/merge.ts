import { MAX_FILE_MEBIBYTES, type Diff } from "./diff.js";
import { foldersOf, pathOf, type Edit, type Version, type Hunk } from "./edits.js";

/** One side of a merge. */
export interface Side {
  diff: Diff;
  /** The edits to consider. */
  edits: readonly Edit[];
  /** The edits whose patches to read together, once one is needed. It includes those that collide. */
  batch: readonly Edit[];
  /** The `merge` attribute by path, where it has been read already. */
  mergeDrivers?: ReadonlyMap<string, string>;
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

/** What git would make of each path that both sides changed. Nothing is written, and no driver runs. */
export async function forecastMerge(ours: Side, theirs: Side): Promise<Map<string, Verdict>> {
  const verdicts = new Map<string, Verdict>();
  for (const collision of findCollisions(ours.edits, theirs.edits)) {
    const verdict = judgeNames(collision) ?? (await judgeContent(collision, ours, theirs));
    if (verdicts.get(collision.path) !== "conflict") verdicts.set(collision.path, verdict);
  }
  return verdicts;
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

async function judgeContent(collision: Collision, ours: Side, theirs: Side): Promise<Verdict> {
  const { path, ours: ourEdit, theirs: theirEdit } = collision;
  const [left, right] = await Promise.all([patchOf(ours, ourEdit), patchOf(theirs, theirEdit)]);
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

  const attribute = async (name: string) =>
    (await ours.diff.attribute(name, ours.batch.map(pathOf))).get(pathOf(ourEdit)) ?? "unspecified";
  const driver = ours.mergeDrivers?.get(pathOf(ourEdit)) ?? (await attribute("merge"));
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
  const hidden = (await attribute("diff")) === "unset";
  return hidden ? { unknown: `${path} has the attribute -diff` } : "conflict";
}

async function patchOf({ diff, batch }: Side, edit: Edit) {
  return (await diff.patches(batch)).get(pathOf(edit));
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
