import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { PROGRAM, sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

const CODE = "home/.cache/fleetmeta/code";

/** Runs the program from a shell, after `setup`. */
const runAfter = (box, setup, args) =>
  spawnSync("sh", ["-c", `${setup}; exec "$@"`, "sh", process.execPath, PROGRAM, ...args], {
    cwd: box.dir,
    env: box.env,
    encoding: "utf8",
  });

test("a damaged code cache is replaced, and an intact one is used", async (t) => {
  const box = sandbox(t);
  const file = box.path(CODE, "list.host.bin");
  const works = { exitCode: 0, stderr: "" };
  t.like(await box.cli(["list"]), works);
  const intact = readFileSync(file);

  for (const damage of [
    () => writeFileSync(file, Buffer.from(intact).fill(0, 40_960, 45_056)),
    () => writeFileSync(file, intact.subarray(0, intact.length >> 1)),
    () => writeFileSync(file, ""),
    () => mkdirSync(`${file}/inside`, { recursive: true }),
    () => execFileSync("mkfifo", [file]),
  ]) {
    rmSync(file);
    damage();
    const damaged = statSync(file).mtimeMs;
    t.like(await box.cli(["list"]), works);
    const replaced = statSync(file);
    t.true(replaced.isFile() && replaced.mtimeMs > damaged);
    t.like(await box.cli(["list"]), works);
    t.is(statSync(file).mtimeMs, replaced.mtimeMs);
  }
  t.deepEqual(readdirSync(box.path(CODE)), ["list.bin", "list.host.bin"]);
});

test("a cache folder that cannot be made, or is full, costs only time", (t) => {
  const box = sandbox(t);
  box.write(".", { file: "" });
  const works = { status: 0, stderr: "" };
  t.like(runAfter(box, 'export XDG_CACHE_HOME="$PWD/file"', ["list"]), works);
  t.like(runAfter(box, "ulimit -f 8", ["list"]), works);
  t.deepEqual(readdirSync(box.path(CODE)), []);
});

test("a user without a home folder is told to set HOME, unless the XDG folders are set", (t) => {
  const box = sandbox(t);
  // Only root can become a user whom the system does not know.
  box.write(".", {
    "unknown-user.cjs": 'require("node:os").userInfo = () => { throw new Error("ENOENT"); };',
  });
  const homeless = `unset HOME XDG_CONFIG_HOME XDG_STATE_HOME XDG_CACHE_HOME
    export NODE_OPTIONS="--require ./unknown-user.cjs"`;
  const refused = {
    status: 2,
    stderr: "fleetmeta: this user has no home folder; set HOME to a writable folder\n",
  };
  t.like(runAfter(box, homeless, ["list"]), refused);
  t.like(runAfter(box, `${homeless} HOME=`, ["list"]), refused);
  const folders = 'XDG_CONFIG_HOME="$PWD/a" XDG_STATE_HOME="$PWD/b" XDG_CACHE_HOME="$PWD/c"';
  t.like(runAfter(box, `${homeless} ${folders}`, ["list"]), { status: 0, stderr: "" });
});

test("a deleted current directory is named in one line", (t) => {
  const box = sandbox(t);
  const inDeleted = (args) => runAfter(box, "mkdir gone; cd gone; rmdir ../gone", args);
  const cause = "the current directory has been deleted; change to one that exists\n";
  t.like(inDeleted(["list"]), { status: 1, stderr: `fleetmeta: ${cause}` });
  t.like(inDeleted(["report", "idle"]), {
    status: 1,
    stderr: `fleetmeta: nothing was reported: ${cause}`,
  });
});

test("a field that finds no file descriptor left says so, and the others answer", (t) => {
  const box = sandbox(t);
  const field = { cmd: "sleep 2; echo done", include_in_list: true };
  const data = Object.fromEntries(Array.from({ length: 30 }, (_, n) => [`field_${n}`, field]));
  const timeouts = { field: 60, collection: 120 };
  box.write(".", { "config.yaml": JSON.stringify({ data, timeouts }) });
  const args = ["list", ".", "--json", "--config", "config.yaml"];
  const { stdout, stderr } = runAfter(box, "ulimit -n 64", args);
  const [{ metadata, errors }] = JSON.parse(stdout).agents;
  t.is(stderr, "");
  t.true(Object.values(metadata).includes("done"));
  t.deepEqual(
    new Set(Object.values(errors)),
    new Set(["cannot start a process: too many open files; raise the limit (ulimit -n)"]),
  );
});
