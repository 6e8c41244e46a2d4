import * as fs from "node:fs";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { text, withRepository } from "../../../support/changes.js";
import { test } from "../../../support/test.js";

const RUNS = Number(process.env.FLEETMETA_TEST_RUNS ?? 120);
const SEED = Number(process.env.FLEETMETA_TEST_SEED ?? 15);

const FILES = {
  "a.txt": text("a"),
  // Repeated lines leave git a choice of where to place a hunk.
  "repeats.txt": "{\nx\n}\n\n{\nx\n}\n\n{\ny\n}\n",
  'dir/odd "näme".txt': text("odd").replaceAll("\n", "\r\n"),
  "image.bin": "\0binary\n",
};
const existing = fc.constantFrom(...Object.keys(FILES));
const fresh = fc.constantFrom("new", "new/inner", "moved.txt");
const line = fc.constantFrom("x\n", "}\n", "\n", "one\n", "two\r\n", "no break");

const splice = fc.record({
  kind: fc.constant("splice"),
  path: existing,
  at: fc.nat(11),
  remove: fc.nat(2),
  add: fc.array(line, { maxLength: 2 }),
});
const edit = fc.oneof(
  { arbitrary: splice, weight: 7 },
  fc.record({ kind: fc.constantFrom("delete", "chmod", "link", "folder"), path: existing }),
  fc.record({ kind: fc.constant("rename"), path: existing, to: fresh }),
  fc.record({ kind: fc.constant("add"), path: fresh, add: fc.array(line, { maxLength: 2 }) }),
);
const edits = fc.array(edit, { maxLength: 3 });
const side = fc.record({ committed: edits, uncommitted: edits, staged: fc.boolean() });

/** Skips an edit that an earlier one has made impossible. */
function apply(folder, { kind, path, to, at, remove, add }) {
  const file = join(folder, path);
  const create = (target, write) => {
    const parent = fs.lstatSync(dirname(target), { throwIfNoEntry: false });
    if (parent?.isDirectory() === false || fs.existsSync(target)) return;
    fs.mkdirSync(dirname(target), { recursive: true });
    write(target);
  };
  if (kind === "add") return create(file, () => fs.writeFileSync(file, add.join("")));
  if (!fs.lstatSync(file, { throwIfNoEntry: false })?.isFile()) return;
  if (kind === "rename") return create(join(folder, to), (target) => fs.renameSync(file, target));
  if (kind === "chmod") return fs.chmodSync(file, 0o755);
  if (kind === "splice") {
    const lines = fs.readFileSync(file, "utf8").split(/(?<=\n)/);
    return fs.writeFileSync(file, lines.toSpliced(at, remove, ...add).join(""));
  }
  fs.rmSync(file);
  if (kind === "link") fs.symlinkSync("elsewhere", file);
  if (kind === "folder") create(join(file, "inner"), (target) => fs.writeFileSync(target, "in\n"));
}

test("forecasts and counts agree with git on random pairs of edits", async (t) => {
  const box = withRepository(t, FILES);
  const names = ["one", "two"];
  for (const name of names) box.worktree(name);
  const { read } = await box.fleet();
  const seen = { conflict: 0, clean: 0, apart: 0 };

  /** The paths that a real merge leaves unmerged. */
  function merge() {
    try {
      box.git("one", "-c", "merge.directoryRenames=false", "merge", "--no-edit", "two");
      return [];
    } catch {
      return box
        .git("one", "diff", "--name-only", "-z", "--diff-filter=U")
        .split("\0")
        .slice(0, -1);
    }
  }

  async function agrees(shared, ...sides) {
    for (const [index, { committed, uncommitted, staged }] of sides.entries()) {
      const name = names[index];
      box.git(name, "reset", "--hard", "main");
      for (const each of [...shared, ...committed]) apply(box.path(name), each);
      if (committed.length > 0) box.commit(name, {}, name);
      for (const each of uncommitted) apply(box.path(name), each);
      if (staged) box.git(name, "add", "--all");
    }
    const one = await read("one", "overlaps", "files", "additions", "deletions");
    const [overlap] = one.overlaps;

    for (const name of names) box.commit(name, {}, name);
    const counts = box
      .git("one", "diff", "--numstat", "--no-rename-empty", "main")
      .split("\n")
      .filter(Boolean)
      .map((row) => row.split("\t"));
    const sum = (column) => counts.reduce((total, row) => total + (Number(row[column]) || 0), 0);
    const unmerged = merge();
    const conflicts = overlap?.conflicts ?? [];
    const context = JSON.stringify({ one, unmerged });
    if (overlap?.unknown || conflicts.length > 0 !== unmerged.length > 0) throw new Error(context);
    // Git names a conflict in a moved file by its new path, or by one that it makes up.
    const all = [shared, ...sides.flatMap((each) => [each.committed, each.uncommitted])].flat();
    const inPlace = all.every(({ kind }) => ["splice", "delete", "chmod"].includes(kind));
    if (inPlace && `${conflicts}` !== `${unmerged.sort()}`) throw new Error(context);
    if (`${[one.files, one.additions, one.deletions]}` !== `${[counts.length, sum(0), sum(1)]}`) {
      throw new Error(context);
    }
    seen[conflicts.length > 0 ? "conflict" : overlap ? "clean" : "apart"]++;
  }

  const property = fc.asyncProperty(fc.array(splice, { maxLength: 1 }), side, side, agrees);
  await fc.assert(property, { seed: SEED, numRuns: RUNS, endOnFailure: true });
  t.log(seen);
  t.true(Object.values(seen).every((count) => count >= RUNS / 20));
});
