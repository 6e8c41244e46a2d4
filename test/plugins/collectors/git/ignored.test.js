import { spawnSync } from "node:child_process";
import { rmSync, symlinkSync } from "node:fs";
import fc from "fast-check";
import { IgnoreRules, TrackedPaths } from "../../../../dist/plugins/collectors/git/ignored.js";
import { sandbox } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";

function rulesOf(t, files, tracked = []) {
  const box = sandbox(t);
  return new IgnoreRules(box.write("app", files), [], new TrackedPaths(tracked));
}

test("the usual rules are understood", (t) => {
  const rules = rulesOf(t, {
    ".gitignore": "\uFEFF*.log \r\n*.py[cod]\n/out\nbuild/\n**/tmp/**\n!**/src/**/keep.log\né*",
    "lib/.gitignore": "!own.log\ncache",
  });
  const ignored = "a/b.log a.pyc out build/x a/tmp/b/c lib/deep/cache été".split(" ");
  const kept = "a.py a/out build a/tmp src/keep.log lib/own.log cache".split(" ");
  t.deepEqual(
    [...ignored, ...kept].filter((path) => rules.ignores(path)),
    ignored,
  );
});

test("what git tracks or reads counts, whatever the rules say", (t) => {
  const rules = rulesOf(t, { ".gitignore": "*" }, ["a/b/c.log"]);
  const paths = ["a/b/c.log", "a/b", "a/.gitattributes", "a/.git/HEAD", "a/\uFFFD", "a/b/d.log"];
  t.deepEqual(
    paths.filter((path) => rules.ignores(path)),
    ["a/b/d.log"],
  );
});

test("an ignore file that is a link, or only in the index, may keep anything", (t) => {
  const box = sandbox(t);
  const top = box.write("app", { ".gitignore": "*.log", "linked/rules": "*.log" });
  symlinkSync("rules", `${top}/linked/.gitignore`);
  const rules = new IgnoreRules(top, [], new TrackedPaths(["sparse/.gitignore"]));
  t.deepEqual(
    ["linked", "sparse", "plain"].map((folder) => rules.ignores(`${folder}/a.log`)),
    [false, false, true],
  );
});

test("under random rules, every path that is passed over is one that git ignores", (t) => {
  const box = sandbox(t);
  box.repository("app", { file: "" });
  const pieces = String.raw`a b A é . * * ** ? / / [ab] [!a] [A] [a-z] \a \ [ ]`.split(" ");
  const glob = fc.array(fc.constantFrom(...pieces, " ", "\r"), { minLength: 1, maxLength: 4 });
  const line = fc.tuple(fc.constantFrom("", "", "!"), fc.oneof(glob, fc.constant(["*"])));
  const file = fc.array(line, { maxLength: 5 }).map((all) => all.map((it) => it.flat().join("")));
  const names = ["a", "b", "A", "ab", "a.b", "é", "a "];
  const below = (folders) => folders.flatMap((folder) => names.map((name) => `${folder}/${name}`));
  const paths = [...names, ...below(names), ...below(["a/a", "a/b", "b/a"])];
  const numRuns = Number(process.env.IGNORE_RUNS ?? 100);

  let passedOver = 0;
  for (const [top, inner, outside, foldsCase] of fc.sample(
    fc.tuple(file, file, file, fc.boolean()),
    { seed: 1, numRuns },
  )) {
    const files = { ".gitignore": top, "a/.gitignore": inner, ".git/info/exclude": outside };
    rmSync(box.path("app/a"), { recursive: true, force: true });
    for (const [name, lines] of Object.entries(files))
      box.write("app", { [name]: lines.join("\n") });
    const exclude = box.path("app/.git/info/exclude");
    const rules = new IgnoreRules(box.path("app"), [exclude], new TrackedPaths([]));
    const ours = paths.filter((path) => rules.ignores(path));
    const args = ["-c", `core.ignorecase=${foldsCase}`, "check-ignore", "-z", "--stdin"];
    const options = { cwd: box.path("app"), env: box.env, encoding: "utf8" };
    const { stdout } = spawnSync("git", args, { ...options, input: ours.join("\0") });
    t.deepEqual(stdout.split("\0").slice(0, -1), ours, JSON.stringify({ files, foldsCase }));
    passedOver += ours.length;
  }
  t.true(passedOver > 10 * numRuns);
});
