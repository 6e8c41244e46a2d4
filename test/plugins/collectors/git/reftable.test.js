import { execFileSync } from "node:child_process";
import { dirname } from "node:path";
import { findProgram, skipping } from "../../../support/programs.js";
import { sandbox, valuesOf } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";

/** Reftable came with git 2.45. CI names a git that has it, beside the system's. */
const git = process.env.FLEETMETA_TEST_NEW_GIT ?? findProgram("git");
const minor = Number(execFileSync(git, ["--version"], { encoding: "utf8" }).split(".")[1]);
const testWithReftable = minor >= 45 ? test : skipping("git 2.45");

testWithReftable(
  "a reftable repository gives its real branch and operation, as they change",
  async (t) => {
    const box = sandbox(t);
    box.env.PATH = `${dirname(git)}:${box.env.PATH}`;
    box.git(".", "init", "--ref-format=reftable", "--initial-branch=main", "app");
    box.commit("app", { "a.txt": "one\n" });
    box.git("app", "worktree", "add", "-b", "feat", "../feat");
    const host = await box.host({ paths: ["app"] });
    const read = async (...fields) => valuesOf(await host.getMetadata("feat", { fields }));

    t.deepEqual(await read("git_branch", "git_base"), { git_branch: "feat", git_base: "main" });
    box.git("feat", "branch", "--move", "renamed");
    box.commit("feat", { "a.txt": "ours\n" });
    box.commit("app", { "a.txt": "theirs\n" });
    t.deepEqual(await read("git_branch", "git_base_behind", "git_operation"), {
      git_branch: "renamed",
      git_base_behind: 1,
      git_operation: null,
    });
    t.throws(() => box.git("feat", "cherry-pick", "main"));
    t.deepEqual(await read("git_operation", "git_conflicted"), {
      git_operation: "cherry-pick",
      git_conflicted: 1,
    });
    box.git("feat", "cherry-pick", "--abort");
    box.git("app", "reset", "--hard", "renamed");
    t.deepEqual(await read("git_integrated"), { git_integrated: true });
  },
);
