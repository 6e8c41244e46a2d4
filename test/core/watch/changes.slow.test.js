// Changes that are easy for a watcher to miss. Each is made after the host has cached an answer.
import { execFile, execFileSync, spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { cloned, countGit } from "../../support/git.js";
import { skipping, testOfPermissions, testOnLinuxWith } from "../../support/programs.js";
import { MACHINE_PATH } from "../../support/find-program.js";

const test = testOnLinuxWith();

/** A watching host over `app`. `latin1` gives a path below the sandbox whose bytes are not UTF-8. */
async function watching(t, prepare) {
  const box = cloned(t);
  const latin1 = (path) => Buffer.concat([Buffer.from(`${box.dir}/`), Buffer.from(path, "latin1")]);
  const shell = (script) => execFileSync("sh", ["-c", script], { cwd: box.dir, env: box.env });
  prepare?.({ ...box, latin1, shell });
  const calls = countGit(box);
  const host = await box.host({ paths: ["app"] });
  async function read(field = "git_untracked") {
    const { data } = await host.getMetadata("app", { fields: [field] });
    return data[field].error ?? data[field].value;
  }
  await read();
  return { ...box, latin1, shell, read, calls };
}

test("a folder whose name is not UTF-8 is watched like any other", async (t) => {
  const { latin1, read, calls } = await watching(t);
  fs.mkdirSync(latin1("app/caf\xe9/d\xe9j\xe0"), { recursive: true });
  t.is(await read(), 0);
  fs.writeFileSync(latin1("app/caf\xe9/d\xe9j\xe0/r\xe9sum\xe9"), "");
  t.is(await read(), 1);
  calls();
  t.is(await read(), 1);
  t.deepEqual(calls(), []);
});

for (const [kind, twin] of Object.entries({ "Latin-1": "caf\xe8", "UTF-8": "caf\xef\xbf\xbd" })) {
  test(`an ignored folder does not hide a ${kind} name that decodes to the same text`, async (t) => {
    const { latin1, read } = await watching(t, ({ latin1 }) => {
      fs.writeFileSync(latin1("app/.git/info/exclude"), "caf\xe9/\n", "latin1");
      for (const name of ["caf\xe9", twin]) fs.mkdirSync(latin1(`app/${name}`));
      fs.writeFileSync(latin1("app/caf\xe9/ignored"), "");
    });
    t.is(await read(), 0);
    fs.writeFileSync(latin1(`app/${twin}/notes`), "");
    t.is(await read(), 1);
  });
}

test("an ignored folder with an accented name takes no watch", async (t) => {
  const { write, read, calls } = await watching(t, ({ write }) =>
    write("app", { ".git/info/exclude": "café/\n", "café/a": "" }),
  );
  calls();
  write("app", { "café/b": "" });
  t.is(await read(), 0);
  t.deepEqual(calls(), []);
});

test("a link whose target is not UTF-8 is followed", async (t) => {
  const { latin1, read } = await watching(t, ({ latin1, write }) => {
    write("app", { notes: "" });
    fs.writeFileSync(latin1("r\xe8gles"), "");
    fs.rmSync(latin1("app/.git/info/exclude"), { force: true });
    fs.symlinkSync(latin1("r\xe8gles"), latin1("app/.git/info/exclude"));
  });
  fs.writeFileSync(latin1("r\xe8gles"), "notes");
  t.is(await read(), 0);
});

test("an ignore file whose configured path is not UTF-8 is read every time", async (t) => {
  const { latin1, read } = await watching(t, ({ latin1, write }) => {
    write("app", { notes: "" });
    fs.appendFileSync(latin1("app/.git/config"), "[core]\nexcludesFile = ~/r\xe8gles\n", "latin1");
  });
  fs.writeFileSync(latin1("home/r\xe8gles"), "notes");
  t.is(await read(), 0);
});

test("a commit on a branch whose name is not UTF-8 is seen", async (t) => {
  const { git, read } = await watching(t, ({ shell }) =>
    shell(String.raw`git -C app switch -qc "$(printf 'caf\351')"`),
  );
  t.is(await read("git_commit"), git("app", "rev-parse", "HEAD"));
  git("app", "update-ref", "HEAD", git("app", "commit-tree", "-m", "Next", "HEAD^{tree}"));
  t.is(await read("git_commit"), git("app", "rev-parse", "HEAD"));
});

const NESTINGS = {
  "its .git is removed": ["git init -q app/nested", "rm -r app/nested/.git"],
  "its HEAD is removed": ["git init -q app/nested", "rm app/nested/.git/HEAD"],
  "its objects are removed": ["git init -q app/nested", "rm -r app/nested/.git/objects"],
  "the folder that its .git file names is moved": [
    "git init -q --separate-git-dir store app/nested",
    "mv store moved",
  ],
  "it is a worktree whose repository is deleted": [
    "git -C seed worktree add -q --detach --no-checkout ../app/nested",
    "rm -rf seed",
  ],
};
for (const [change, [create, destroy]] of Object.entries(NESTINGS)) {
  test(`a nested repository becomes an ordinary folder when ${change}`, async (t) => {
    const { shell, write, read } = await watching(t);
    shell(`${create} && mkdir app/nested/deep`);
    t.is(await read(), 1);
    shell(destroy);
    t.is(await read(), 0);
    write("app/nested/deep", { notes: "" });
    t.is(await read(), 1);
  });
}

test("a repository inside a tracked or an ignored folder hides no change", async (t) => {
  const { git, write, read } = await watching(t, ({ commit }) =>
    commit("app", { "src/a.txt": "", ".gitignore": "build/\n" }),
  );
  for (const folder of ["src", "build"]) git("app", "init", folder);
  t.is(await read(), 0);
  write("app", { "src/b.txt": "" });
  t.is(await read(), 1);
  write("app", { ".gitignore": "" });
  t.is(await read(), 2);
});

test("a folder is watched under its new name, and so is one that takes the old name", async (t) => {
  const { shell, read } = await watching(t, ({ shell }) => shell("mkdir -p app/old/old/deep"));
  shell("mv app/old app/new && mkdir -p app/old/old");
  t.is(await read(), 0);
  shell("touch app/new/old/deep/notes");
  t.is(await read(), 1);
  shell("touch app/old/old/notes");
  t.is(await read(), 2);
});

/** Runs `run-steps.js` through `wrapper`, and checks the answer after each `[script, answer]`. */
async function checkSteps(t, wrapper, steps) {
  const { dir, env } = cloned(t);
  const runner = fileURLToPath(new URL("run-steps.js", import.meta.url));
  const [program, ...args] = [...wrapper, process.execPath, runner, ...steps.map(([run]) => run)];
  const { stdout } = await promisify(execFile)(program, args, { cwd: dir, env });
  t.deepEqual(
    JSON.parse(stdout),
    steps.map(([, answer]) => answer),
  );
}

testOfPermissions("a folder that is made unreadable is an error until it is readable again", (t) =>
  checkSteps(t, process.getuid() === 0 ? ["setpriv", "--bounding-set=-all"] : [], [
    ["mkdir -p app/locked/deep", 0],
    ["chmod 0 app/locked", "error"],
    ["chmod 755 app/locked", 0],
    ["touch app/locked/deep/notes", 1],
  ]),
);

const canMount =
  spawnSync("unshare", ["-rm", "true"], { env: { PATH: MACHINE_PATH } }).status === 0;
(canMount ? testOnLinuxWith("unshare", "mount", "umount") : skipping("user namespaces"))(
  "a disk that is unmounted and mounted again is watched anew",
  (t) => {
    const mount = "mount -t tmpfs disk app && git clone -q origin.git app";
    return checkSteps(
      t,
      ["unshare", "-rm", "sh", "-c", `${mount} && exec "$@"`, "sh"],
      [
        ["true", 0],
        [`umount app && ${mount}`, 0],
        ["touch app/notes", 1],
      ],
    );
  },
);
