// What a checkout reads as while git is in the middle of changing it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, utimesSync } from "node:fs";
import { cloned } from "../../../support/git.js";
import { eventually } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";

/** A clone that is one commit behind. `pause` starts git, and returns once it is writing `z.txt`. */
function behind(t) {
  const box = cloned(t);
  box.commit("app", { "kept.txt": "" });
  box.commit("app", { "a.txt": "new", "b/new.txt": "new", "z.txt": "new" });
  box.git("app", "push");
  box.git("app", "reset", "--hard", "HEAD~1");
  box.write(".", { attributes: "z.txt filter=slow\n" });

  async function pause(...args) {
    const wait = `touch ../paused; until [ -e ../resume ] || [ ! -e ../paused ]; do sleep 0.05; done; cat`;
    const settings = [
      `core.attributesFile=${box.path("attributes")}`,
      `filter.slow.smudge=${wait}`,
    ];
    const child = spawn("git", [...settings.flatMap((it) => ["-c", it]), ...args], {
      cwd: box.path("app"),
      env: box.env,
      stdio: "ignore",
    });
    const ended = once(child, "exit");
    const resume = () => (box.write(".", { resume: "" }), ended);
    t.teardown(resume);
    await eventually(() => existsSync(box.path("paused")));
    return resume;
  }

  async function look(host) {
    const { agents } = await host.listAgents({ fields: ["git_dirty", "attention"] });
    return agents[0].metadata;
  }
  return { ...box, pause, look };
}

for (const args of [
  ["pull", "--ff-only"],
  ["switch", "--detach", "origin/main"],
]) {
  test(`the files that git ${args[0]} is writing are not uncommitted work`, async (t) => {
    const box = behind(t);
    const host = await box.host({ paths: ["app"] });
    const resume = await box.pause(...args);
    t.regex(box.git("app", "--no-optional-locks", "status", "--short"), /a\.txt/);
    t.deepEqual(await box.look(host), { git_dirty: false, attention: null });
    await resume();
    t.deepEqual(await box.look(host), { git_dirty: false, attention: null });
  });
}

test("an edit from before the pull stays uncommitted work", async (t) => {
  const box = behind(t);
  box.write("app", { "kept.txt": "edited" });
  utimesSync(box.path("app/kept.txt"), 1, 1);
  await box.pause("pull", "--ff-only");
  t.deepEqual(await box.look(await box.host({ paths: ["app"] })), {
    git_dirty: true,
    attention: "unpushed",
  });
});

test("the lock that a crashed git left hides no later edit", async (t) => {
  const box = behind(t);
  box.write("app", { ".git/index.lock": "", "kept.txt": "edited" });
  t.deepEqual(await box.look(await box.host({ paths: ["app"] })), {
    git_dirty: true,
    attention: "unpushed",
  });
});

test("the rebase of a pull needs nobody while git runs it, and one that has stopped does", async (t) => {
  const box = behind(t);
  box.commit("app", { own: "" });
  const host = await box.host({ paths: ["app"] });
  const resume = await box.pause("pull", "--rebase");
  t.like(await box.look(host), { attention: null });
  await resume();
  box.stopped("app", "rebase", "--exec", "false", "HEAD~1");
  t.like(await box.look(host), { attention: "unpushed" });
});
