import { cloned, countGit } from "../../../support/git.js";
import { test } from "../../../support/test.js";

/** Each case: how to prepare `app`, the folder to read, its branch, and the git commands needed. */
const CASES = {
  "a loose ref": [() => {}, "app", "main", []],
  "a packed ref": [(git) => git("pack-refs", "--all"), "app", "main", []],
  "a loose ref over an older packed one": [
    (git) => [git("pack-refs", "--all"), git("commit", "--allow-empty", "-m", "next")],
    "app",
    "main",
    [],
  ],
  "a linked worktree": [(git) => git("worktree", "add", "-b", "a/é", "../w"), "w", "a/é", []],
  "a detached HEAD": [(git) => git("switch", "--detach"), "app", null, ["config"]],
  "a branch that is a symbolic ref": [
    (git) => [
      git("symbolic-ref", "refs/heads/alias", "refs/heads/main"),
      git("symbolic-ref", "HEAD", "refs/heads/alias"),
    ],
    "app",
    "main",
    ["rev-parse"],
  ],
  "a HEAD that is a symbolic link": [
    (git) => [git("config", "core.preferSymlinkRefs", "true"), git("switch", "--create", "feat")],
    "app",
    "feat",
    ["config", "rev-parse"],
  ],
  "packed refs over the size limit for a file": [
    (git, box) => {
      const commit = git("rev-parse", "HEAD");
      git("pack-refs", "--all");
      const tags = Array.from({ length: 20_000 }, (_, n) => `${commit} refs/tags/version-${n}\n`);
      box.write("app/.git", { "packed-refs": `${commit} refs/heads/main\n${tags.join("")}` });
    },
    "app",
    "main",
    ["rev-parse"],
  ],
};

for (const [title, [prepare, folder, branch, commands]] of Object.entries(CASES)) {
  test(`the branch and commit agree with git for ${title}`, async (t) => {
    const box = cloned(t);
    prepare((...args) => box.git("app", ...args), box);
    const commit = box.git(folder, "rev-parse", "HEAD");
    const calls = countGit(box);
    await box.expect(folder, { branch, commit });
    t.deepEqual(calls(), commands);
  });
}

test("a running host follows a branch through packing, commits and renames", async (t) => {
  const box = cloned(t);
  const host = await box.host({ paths: ["app"] });
  const commit = ["commit", "--allow-empty", "-m", "next"];
  const pack = ["pack-refs", "--all"];
  for (const args of [["status"], pack, commit, pack, ["branch", "--move", "a/b"], commit]) {
    box.git("app", ...args);
    const { data } = await host.getMetadata("app", { fields: ["git_branch", "git_commit"] });
    t.is(data.git_branch.value, box.git("app", "branch", "--show-current"));
    t.is(data.git_commit.value, box.git("app", "rev-parse", "HEAD"));
  }
});

test("a HEAD that names a file outside the refs is an error", async (t) => {
  const box = cloned(t);
  box.write("app", { id: "1".repeat(40), ".git/HEAD": "ref: refs/heads/../../../id\n" });
  t.truthy((await box.read("app", ["commit"])).commit.error);
});
