// Random file and git operations, after each of which the served answer must equal git's own.
import { deepStrictEqual } from "node:assert";
import { spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import fc from "fast-check";

const WORKTREES = ["app", "one", "two"];
const FOLDERS = [
  "",
  "src",
  "src/deep",
  "src/deep/er",
  "docs",
  "build",
  "build/out",
  "logs",
  "new/sub",
];
const FILES = ["a.txt", "b.txt", "run.log", "main.o"];
const RULES = [
  ...["", "build/\n", "*.log\n", "deep/\n", "*\n!*/\n", "new\nlogs\n", "!build/\n"],
  ...["*.[oa]\n*.log\n", "!run.log\n", "*.txt\n!/a.txt\n", "*\n"],
];
/** Written as Latin-1, these are not UTF-8, and both decode to the same text. */
const LATIN1_NAMES = ["caf\xe9", "caf\xe8"];
const BRANCHES = ["red", "green", "team/blue"];

export const MODEL_FIELDS = [
  ...["git_branch", "git_commit", "git_dirty", "git_staged", "git_modified", "git_untracked"],
  ...["git_conflicted", "git_operation", "git_upstream", "git_ahead", "git_behind"],
  ...["git_unpushed", "git_base_ahead", "git_base_behind"],
];

const steps = (operations) =>
  fc.record({
    operation: fc.constantFrom(...operations),
    worktree: fc.constantFrom(...WORKTREES),
    folder: fc.constantFrom(...FOLDERS),
    other: fc.constantFrom(...FOLDERS.slice(1)),
    file: fc.constantFrom(...FILES),
    rule: fc.constantFrom(...RULES),
    latin1: fc.constantFrom(...LATIN1_NAMES),
    branch: fc.constantFrom(...BRANCHES),
    text: fc.nat(9999).map(String),
    racing: fc.integer({ min: 0, max: 3 }).map((roll) => roll === 0),
  });

function put(path, text) {
  fs.mkdirSync(dirname(path), { recursive: true });
  fs.writeFileSync(path, text);
}

const latin1Path = (top, ...names) =>
  Buffer.concat([Buffer.from(top), Buffer.from(`/${join(...names)}`, "latin1")]);

/** Each gets the step, with `git`, the worktree's `top` and the chosen `dir` and `path` added. */
const OPERATIONS = {
  write: ({ path, text }) => put(path, text),
  append: ({ path, text }) => fs.appendFileSync(path, text),
  replace: ({ path, text, home }) => (
    put(join(home, "draft"), text),
    fs.renameSync(join(home, "draft"), path)
  ),
  remove: ({ path }) => fs.rmSync(path),
  chmod: ({ path }) => fs.chmodSync(path, fs.statSync(path).mode ^ 0o100),
  link: ({ path, file }) => fs.symlinkSync(file, `${path}.link`),
  makeFolder: ({ dir }) => fs.mkdirSync(dir, { recursive: true }),
  removeFolder: ({ top, other }) => fs.rmSync(join(top, other), { recursive: true }),
  recreateFolder({ top, other }) {
    fs.rmSync(join(top, other), { recursive: true });
    fs.mkdirSync(join(top, other));
  },
  moveFolder: ({ top, other, dir }) => fs.renameSync(join(top, other), join(dir, "deep")),
  swapFolder({ top, other, home, text }) {
    const away = fs.mkdtempSync(join(home, text));
    fs.renameSync(join(top, other), join(away, "old"));
    fs.mkdirSync(join(top, other));
  },
  lockAndUnlockFolder({ top, other }) {
    fs.chmodSync(join(top, other), 0);
    fs.chmodSync(join(top, other), 0o755);
  },
  makeLatin1Folder: ({ top, latin1 }) => fs.mkdirSync(latin1Path(top, latin1)),
  writeInLatin1Folder({ top, latin1, file, text }) {
    fs.mkdirSync(latin1Path(top, latin1), { recursive: true });
    fs.writeFileSync(latin1Path(top, latin1, file), text);
  },
  writeLatin1File: ({ dir, latin1, text }) =>
    fs.writeFileSync(latin1Path(dir, `${latin1}.txt`), text),
  ignoreLatin1: ({ top, latin1 }) =>
    fs.appendFileSync(join(top, ".gitignore"), `${latin1}/\n`, "latin1"),
  nestRepository: ({ git, other }) => git("init", other),
  nestWithGitFile: ({ git, other, home, text }) =>
    git("init", `--separate-git-dir=${fs.mkdtempSync(join(home, text))}`, other),
  nestWorktree: ({ git, seed, top, other }) =>
    git("-C", seed, "worktree", "add", "--detach", join(top, other)),
  unnest({ top }) {
    for (const folder of FOLDERS.slice(1))
      fs.rmSync(join(top, folder, ".git"), { recursive: true, force: true });
  },
  orphanNestedWorktrees: ({ seed }) => fs.rmSync(join(seed, ".git/worktrees"), { recursive: true }),
  ignore: ({ dir, rule }) => put(join(dir, ".gitignore"), rule),
  unignore: ({ dir }) => fs.rmSync(join(dir, ".gitignore")),
  writeLog: ({ dir, text }) => put(join(dir, "run.log"), text),
  trackLog: ({ git, dir, text }) => (
    put(join(dir, "run.log"), text),
    git("add", "--force", join(dir, "run.log"))
  ),
  appendToLogs({ top, text }) {
    for (const log of FOLDERS.map((folder) => join(top, folder, "run.log")))
      if (fs.existsSync(log)) fs.appendFileSync(log, text);
  },
  renameToLog: ({ path, dir }) => fs.renameSync(path, join(dir, "run.log")),
  renameFromLog: ({ path, dir }) => fs.renameSync(join(dir, "run.log"), path),
  writeInLogFolder: ({ dir, file, text }) => put(join(dir, "old.log", file), text),
  touchAncestor: ({ top, text }) => fs.utimesSync(dirname(top), Number(text), Number(text)),
  exclude: ({ common, rule }) => put(join(common, "info/exclude"), rule),
  ignoreGlobally: ({ home, rule }) => put(join(home, ".config/git/ignore"), rule),
  add: ({ git }) => git("add", "--all"),
  forceAdd: ({ git, path }) => git("add", "--force", path),
  untrack: ({ git, path }) => git("rm", "--cached", path),
  commit: ({ git, text }) => (git("add", "--all"), git("commit", "--allow-empty", "-m", text)),
  amend: ({ git, text }) => git("commit", "--amend", "--allow-empty", "-m", text),
  clean: ({ git }) => (git("reset", "--hard"), git("clean", "-fd")),
  stash: ({ git }) => git("stash", "--include-untracked"),
  undo: ({ git }) => git("reset", "--soft", "HEAD~1"),
  branch: ({ git, branch }) => git("switch", "--force-create", branch, "origin/main"),
  switch: ({ git, branch }) => git("switch", branch),
  detach: ({ git }) => git("switch", "--detach"),
  rename: ({ git, branch }) => git("branch", "--move", branch),
  merge: ({ git, branch }) => git("merge", "--no-edit", branch),
  rebase: ({ git }) => git("rebase", "--autostash", "origin/main"),
  abort: ({ git }) => (git("rebase", "--abort"), git("merge", "--abort")),
  push: ({ git }) => git("push", "--force", "--set-upstream", "origin", "HEAD"),
  pushToMain: ({ git }) => git("push", "--force", "origin", "HEAD:refs/heads/main"),
  deleteRemote: ({ git, branch }) => git("push", "origin", `:${branch}`),
  fetch({ git, seed, file, text }) {
    put(join(seed, file), text);
    git("-C", seed, "add", "--all");
    git("-C", seed, "commit", "-m", text);
    git("-C", seed, "push", "--force", "../origin.git", "main");
    git("fetch", "--prune");
  },
  track: ({ git, branch }) => git("branch", `--set-upstream-to=${branch}`),
  moveOthersBranch: ({ git, branch }) => git("update-ref", `refs/heads/${branch}`, "HEAD"),
  packRefs: ({ git }) => git("pack-refs", "--all"),
};
/** Edits are as common as everything else together. */
const WEIGHTED = [
  ...Object.keys(OPERATIONS),
  ...Array(12).fill("write"),
  ...Array(4).fill("appendToLogs"),
  "commit",
  "commit",
  "clean",
];

/** What git says, asked in other ways than the collector's. */
function askGit(git, gitDir) {
  const count = (...range) => Number(git("rev-list", "--count", ...range));
  const apart = (one, other) =>
    git("rev-list", "--count", "--left-right", `${one}...${other}`, "--")?.split("\t").map(Number);
  const inGitDir = (name) => join(gitDir, name);
  const rebasing = fs.existsSync(inGitDir("rebase-merge/head-name"));
  const head = rebasing
    ? fs.readFileSync(inGitDir("rebase-merge/head-name"), "utf8").trim()
    : git("symbolic-ref", "--quiet", "HEAD");
  const branch = head?.startsWith("refs/heads/") ? head.slice(11) : null;
  const upstream = (branch && git("for-each-ref", "--format=%(upstream)", head)) || null;
  const [ahead, behind] = (upstream && apart(head, upstream)) ?? [null, null];
  // A stopped rebase has not moved the branch yet, and HEAD holds only part of its work.
  const work = rebasing
    ? fs.readFileSync(inGitDir("rebase-merge/orig-head"), "utf8").trim()
    : "HEAD";
  const [baseAhead, baseBehind] = apart(work, "origin/main");

  // Without trust, a nested repository that `.gitmodules` does not name is compared by its commit only.
  const codes = git("status", "--porcelain=v1", "--ignore-submodules=dirty")
    .split("\n")
    .filter(Boolean)
    .map((line) => line.slice(0, 2));
  const conflicts = codes.filter((code) => /U|AA|DD/.test(code));
  const changes = codes.filter((code) => code !== "??" && !conflicts.includes(code));
  return {
    git_branch: branch,
    git_commit: git("rev-parse", "HEAD"),
    git_dirty: codes.length > 0,
    git_staged: changes.filter((code) => code[0] !== " ").length,
    git_modified: changes.filter((code) => code[1] !== " ").length,
    git_untracked: codes.filter((code) => code === "??").length,
    git_conflicted: conflicts.length,
    git_operation: fs.existsSync(inGitDir("rebase-merge"))
      ? "rebase"
      : fs.existsSync(inGitDir("MERGE_HEAD"))
        ? "merge"
        : null,
    git_upstream: upstream?.replace(/^refs\/\w+\//, "") ?? null,
    git_ahead: ahead,
    git_behind: behind,
    git_unpushed: Math.max(
      ...[...new Set([work, "HEAD"])].map((tip) => count(tip, "--not", "--remotes")),
    ),
    git_base_ahead: baseAhead,
    git_base_behind: baseBehind,
  };
}

/** Makes the worktrees in a sandbox from `cloned`; the fleet is then the path `app`. */
export function prepareModel(box) {
  const files = FOLDERS.slice(0, 5).map((folder) => [join(folder, "a.txt"), folder]);
  box.commit("app", { ...Object.fromEntries(files), ".gitignore": "build/\n*.log\n" });
  box.git("app", "push");
  box.git("seed", "pull", "../origin.git", "main");
  for (const name of WORKTREES.slice(1))
    box.git("app", "worktree", "add", "-b", name, `../${name}`, "origin/main");
}

/** Runs the operations, and throws at the first answer from `list` that differs from git's. */
export async function runModel(box, list, { seed, count }) {
  const env = { ...box.env, GIT_OPTIONAL_LOCKS: "0" };
  const gitIn =
    (cwd) =>
    (...args) => {
      const { status, stdout } = spawnSync("git", args, { cwd, env, encoding: "utf8" });
      return status === 0 ? stdout.trimEnd() : undefined;
    };
  const places = { home: box.path("home"), common: box.path("app/.git"), seed: box.path("seed") };
  const gitDirs = WORKTREES.map((name) => box.git(name, "rev-parse", "--absolute-git-dir"));
  const done = [];

  for (const step of fc.sample(steps(WEIGHTED), { seed, numRuns: count, unbiased: true })) {
    const top = box.path(step.worktree);
    const dir = join(top, step.folder);
    // A collection that is under way during the change must not be the next one's answer.
    const racing = step.racing && list({ forceRefresh: true });
    if (racing) await new Promise((resolve) => setTimeout(resolve, Number(step.text) % 20));
    try {
      OPERATIONS[step.operation]({
        ...step,
        ...places,
        git: gitIn(top),
        top,
        dir,
        path: join(dir, step.file),
      });
    } catch (error) {
      // Not every operation is possible in every state.
      if (!error.syscall) throw error;
    }
    done.push(step);

    const { agents } = await list({});
    await racing;
    const expected = new Map(
      WORKTREES.map((name, index) => [name, askGit(gitIn(box.path(name)), gitDirs[index])]),
    );
    try {
      deepStrictEqual(
        new Map(agents.map(({ name, metadata, errors }) => [name, errors ?? metadata])),
        expected,
      );
    } catch (error) {
      error.message += `\nSeed ${seed}, step ${done.length}, after ${JSON.stringify(done.slice(-3))}`;
      throw error;
    }
  }
  return done.length;
}
