// After any run of steps, a host that has followed them answers as a new one does.
import { deepStrictEqual } from "node:assert";
import * as fs from "node:fs";
import fc from "fast-check";
import { rivalsPlugin, text, withRepository } from "../../../support/changes.js";
import { test } from "../../../support/test.js";

const STEPS = Number(process.env.FLEETMETA_TEST_RUNS ?? 80);
const SEED = Number(process.env.FLEETMETA_TEST_SEED ?? 27);
const NAMES = ["one", "two", "three", "four"];
const FIELDS = ["overlaps", "overlap_summary", "conflict_count", "own_paths"]
  .map((name) => `change_${name}`)
  .concat("rivals");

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
  setAttribute: (box, { file, driver }) =>
    box.write("app", { ".git/info/attributes": `${file} merge=${driver}\n` }),
  replace(box, { name, other, file, line }) {
    box.git("app", "worktree", "remove", "--force", box.path(name));
    box.git("app", "worktree", "add", "-B", name, box.path(name), other);
    OPERATIONS.edit(box, { name, file, line });
  },
  remove: (box, { name }) => box.git("app", "worktree", "remove", "--force", box.path(name)),
  makeUnreadable: (box, { name }) => fs.writeFileSync(indexOf(box, name), "damaged"),
};

const indexOf = (box, name) => box.path("app/.git/worktrees", name, "index");

/** The next step in a worktree that is gone or damaged brings it back. */
function perform(box, step) {
  const { name, operation } = step;
  if (!fs.existsSync(box.path(name)))
    return box.git("app", "worktree", "add", box.path(name), name);
  if (fs.readFileSync(indexOf(box, name), "utf8") !== "damaged")
    return OPERATIONS[operation](box, step);
  fs.rmSync(indexOf(box, name));
  box.git(name, "reset", "--quiet");
}

const step = fc.record({
  operation: fc.oneof(
    fc.constantFrom("edit", "edit", "edit", "editUnshared", "commit"),
    fc.constantFrom(...Object.keys(OPERATIONS)),
  ),
  name: fc.constantFrom(...NAMES),
  other: fc.constantFrom("main", "main", ...NAMES),
  file: fc.constantFrom("a.txt", "b.txt"),
  line: fc.constantFrom(1, 2, 9),
  driver: fc.constantFrom("text", "union", "own"),
  /** Whether the fleet is asked afterwards, or one workspace, or the fleet while the step is taken. */
  asked: fc.constantFrom("fleet", "fleet", "one", "meanwhile"),
});

test(`after each of ${STEPS} random steps, the overlaps are those that a new host finds`, async (t) => {
  t.timeout(600_000);
  const box = withRepository(t);
  for (const name of NAMES) box.worktree(name, { "a.txt": text("a", { 1: name }) });
  const { host } = await box.fleet({ plugins: [rivalsPlugin] });
  async function answerOf(asked) {
    const { agents } = await asked.listAgents({ fields: FIELDS });
    return agents.map(({ name, metadata, errors }) => ({ name, ...metadata, errors }));
  }

  const seen = new Set();
  for (const [index, each] of fc.sample(step, { seed: SEED, numRuns: STEPS }).entries()) {
    const racing = each.asked === "meanwhile" && answerOf(host);
    for (let turn = 0; racing && turn < each.line; turn++) await new Promise(setImmediate);
    try {
      perform(box, each);
    } catch {
      // Whatever it left behind is a state like any other.
    }
    if (each.asked === "one") {
      await host.getMetadata(each.name, { fields: FIELDS }).catch(() => undefined);
      continue;
    }
    const env = { XDG_CACHE_HOME: box.path(`cache-${index}`) };
    const { host: fresh } = await box.fleet({ plugins: [rivalsPlugin], watch: false, env });
    const [followed, expected] = await Promise.all([answerOf(host), answerOf(fresh), racing]);
    await fresh.dispose();
    t.notThrows(() => deepStrictEqual(followed, expected), `${index}: ${JSON.stringify(each)}`);

    for (const { change_overlaps: overlaps, rivals } of expected) {
      if (rivals?.length) seen.add("rivals");
      for (const { paths, conflicts } of overlaps ?? []) {
        if (conflicts) seen.add(conflicts.length > 0 ? "conflict" : "clean");
        else seen.add(paths.length > 0 ? "unknown" : "unread");
      }
    }
  }
  t.deepEqual([...seen].sort(), ["clean", "conflict", "rivals", "unknown", "unread"]);
});
