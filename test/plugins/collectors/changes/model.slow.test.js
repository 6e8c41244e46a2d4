// After any run of steps, a host that has followed them answers as a new one does.
import * as fs from "node:fs";
import fc from "fast-check";
import {
  clean,
  conflict,
  fieldPlugin,
  rivalsPlugin,
  text,
  withRepository,
} from "../../../support/changes.js";
import { test } from "../../../support/test.js";

const STEPS = Number(process.env.FLEETMETA_TEST_RUNS ?? 50);
const SEED = Number(process.env.FLEETMETA_TEST_SEED ?? 27);
const NAMES = ["one", "two", "three", "four"];
const FIELDS = ["overlaps", "overlap_summary", "conflict_count", "own_paths"].map(
  (name) => `change_${name}`,
);

/** Each gets the sandbox and a step. One that an earlier step has made impossible throws. */
const OPERATIONS = {
  edit: (box, { name, file, line }) => box.write(name, { [file]: text(file[0], { [line]: name }) }),
  editUnshared: (box, { name, line }) => box.write(name, { [`${name}.txt`]: `${line}\n` }),
  makeBinary: (box, { name, file }) => box.write(name, { [file]: `\0${name}` }),
  restore: (box, { name }) => box.git(name, "reset", "--hard"),
  delete: (box, { name, file }) => fs.rmSync(box.path(name, file)),
  rename: (box, { name, file }) => box.git(name, "mv", file, "moved.txt"),
  commit: (box, { name }) => box.commit(name, {}),
  moveBase: (box, { file, line }) =>
    box.commit("app", { [file]: text(file[0], { [line]: "main" }) }),
  merge: (box, { name, other }) => box.git(name, "merge", "--no-edit", "-Xours", other),
  squash(box, { name }) {
    box.git("app", "merge", "--squash", "-Xtheirs", name);
    box.commit("app", {});
  },
  setDriver: (box) => box.write("app", { ".git/info/attributes": "* merge=own\n" }),
  unsetDriver: (box) => box.write("app", { ".git/info/attributes": "" }),
  replace(box, { name, other, file, line }) {
    box.git("app", "worktree", "remove", "--force", box.path(name));
    box.git("app", "worktree", "add", "-B", name, box.path(name), other);
    OPERATIONS.edit(box, { name, file, line });
  },
  remove: (box, { name }) => box.git("app", "worktree", "remove", "--force", box.path(name)),
  makeUnreadable: (box, { name }) => fs.writeFileSync(indexOf(box, name), "damaged"),
};

const indexOf = (box, name) => box.path("app/.git/worktrees", name, "index");

/** A worktree that is gone or damaged is first brought back. */
function perform(box, step) {
  const { name, operation } = step;
  if (!fs.existsSync(box.path(name))) box.git("app", "worktree", "add", box.path(name), name);
  if (fs.readFileSync(indexOf(box, name), "utf8") === "damaged") {
    fs.rmSync(indexOf(box, name));
    box.git(name, "reset", "--quiet");
  }
  OPERATIONS[operation](box, step);
}

const step = fc.record({
  operation: fc.constantFrom("edit", "edit", "editUnshared", "commit"),
  name: fc.constantFrom(...NAMES),
  other: fc.constantFrom("main", "main", ...NAMES),
  file: fc.constantFrom("a.txt", "b.txt"),
  line: fc.constantFrom(1, 2, 9),
  /** Whether the fleet is asked afterwards, or one workspace, or the fleet while the step is taken. */
  asked: fc.constantFrom("fleet", "fleet", "one", "meanwhile"),
});

/** Every other step is the next of `operations`. Gives the kinds of answer that came up. */
async function runModel(t, operations, fields) {
  t.timeout(600_000);
  const box = withRepository(t);
  for (const [index, name] of NAMES.entries()) {
    box.worktree(name, { "a.txt": text("a", { 1: name }) });
    if (index % 2 === 0) box.commit(name, {});
    else OPERATIONS.moveBase(box, { file: "b.txt", line: index });
  }
  const { host } = await box.fleet({ plugins: [rivalsPlugin] });
  async function answerOf(asked) {
    const { agents } = await asked.listAgents({ fields });
    return agents.map(({ name, metadata, errors }) => ({ name, ...metadata, errors }));
  }

  const seen = new Set();
  for (const [index, each] of fc.sample(step, { seed: SEED, numRuns: STEPS }).entries()) {
    if (index % 2 === 0) {
      each.operation = operations[(index / 2) % operations.length];
      if (each.asked === "one") each.asked = "fleet";
    }
    const racing = each.asked === "meanwhile" && answerOf(host);
    for (let turn = 0; racing && turn < each.line; turn++) await new Promise(setImmediate);
    try {
      perform(box, each);
    } catch {
      // Whatever it left behind is a state like any other.
    }
    if (each.asked === "one") {
      await host.getMetadata(each.name, { fields }).catch(() => undefined);
      continue;
    }
    const env = { XDG_CACHE_HOME: box.path(`cache-${index}`) };
    const { host: fresh } = await box.fleet({ plugins: [rivalsPlugin], watch: false, env });
    const [followed, expected] = await Promise.all([answerOf(host), answerOf(fresh), racing]);
    await fresh.dispose();
    if (!t.deepEqual(followed, expected, `step ${index}: ${JSON.stringify(each)}`)) break;

    for (const { change_overlaps: overlaps, rivals } of expected) {
      if (rivals?.length) seen.add("rivals");
      for (const { paths, conflicts } of overlaps ?? []) {
        if (conflicts) seen.add(conflicts.length > 0 ? "conflict" : "clean");
        else seen.add(paths.length > 0 ? "unknown" : "unread");
      }
    }
  }
  return [...seen].sort();
}

test("after random steps, the overlaps are those that a new host finds", async (t) => {
  const seen = await runModel(t, Object.keys(OPERATIONS), FIELDS);
  t.deepEqual(seen, ["clean", "conflict", "unknown", "unread"]);
});

test("so are the conflicts between commits, which are stored by those commits alone", async (t) => {
  const operations = ["commit", "moveBase", "merge", "squash", "replace", "remove", "rename"];
  t.deepEqual(await runModel(t, operations, ["rivals"]), ["rivals"]);
});

test("a request from before an edit leaves nothing old behind for later ones", async (t) => {
  const box = withRepository(t);
  for (const name of NAMES) box.commit(box.worktree(name), { "a.txt": text("a", { 1: name }) });
  let [arrive, release] = [];
  const arrived = new Promise((resolve) => (arrive = resolve));
  const released = new Promise((resolve) => (release = resolve));
  async function late(workspace) {
    arrive();
    await released;
    return workspace.field("change_overlaps");
  }
  const { host, read, overlaps } = await box.fleet({ plugins: [fieldPlugin("late", late)] });
  t.deepEqual((await overlaps("one")).two, conflict("a.txt"));

  const early = host.getMetadata("three", { fields: ["late"] });
  await arrived;
  box.write("two", { "a.txt": text("a", { 9: "two" }) });
  await read("two", "own_paths");
  release();
  await early;
  t.deepEqual((await overlaps("one")).two, clean("a.txt"));
});
