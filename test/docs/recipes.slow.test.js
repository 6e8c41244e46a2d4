import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { testWith } from "../support/programs.js";
import { shellSandbox } from "../support/shells.js";

const page = readFileSync("docs/cli.md", "utf8").split("## Recipes")[1];
const blocks = (language) =>
  [...page.matchAll(new RegExp(`^\`\`\`${language}\n([^]*?)^\`\`\``, "gm"))].map(
    ([, code]) => code,
  );
const recipe = (text) => blocks("sh").find((code) => code.includes(text));

/** `app`, with a merged worktree, a dirty one, and one whose agent waits. */
async function fleet(t) {
  const box = shellSandbox(t);
  box.write(".", { "fleet.yaml": "workspaces: [app]" });
  box.repository("app");
  for (const [folder, branch] of [
    ["is done", "done"],
    ["dirty", "wip"],
    ["search#1", "index"],
  ])
    box.git("app", "worktree", "add", "-b", branch, `../trees/${folder}`);
  box.commit("trees/is done", { a: "" });
  box.git("app", "merge", "done");
  box.write("trees/dirty", { new: "" });
  await box.cli(["report", "waiting", "Drop it?"], { cwd: "trees/search#1" });
  return box;
}

for (const name of ["bash", "zsh"]) {
  testWith(name, "tmux")(`${name} changes folder, and counts in its prompt`, async (t) => {
    const box = await fleet(t);
    const shell = await box.shell(name, recipe("fcd()"));
    await shell.enter('fcd is; fcd nobody; echo "$? in $PWD"');
    t.true(shell.screen().includes(`1 in ${box.path("trees/is done")}\n`));

    await (await box.shell(name, recipe("PS1"))).shows("[3 need you] ");
    box.write(".", { "fleet.yaml": "workspaces: [" });
    await (await box.shell(name, recipe("PS1"))).shows("[? need you] ");
  });
}

testWith("fish", "tmux")("fish changes folder", async (t) => {
  const box = await fleet(t);
  const shell = await box.shell("fish", blocks("fish")[0]);
  await shell.enter('fcd is; fcd nobody; echo "$status in $PWD"');
  t.true(shell.screen().includes(`1 in ${box.path("trees/is done")}\n`));
});

testWith("tmux")("tmux shows who waits", async (t) => {
  const box = await fleet(t);
  box.write(".", { "tmux.conf": blocks("tmux")[0] });
  execFileSync("tmux", ["-S", box.socket, "source-file", box.path("tmux.conf")]);
  const { pane } = box.terminal(box.dir, ["sleep", "600"]);
  const attach = ["tmux", "-S", box.socket, "attach", "-t", pane];
  await t.notThrowsAsync(box.terminal(box.dir, ["-u", "TMUX", ...attach]).shows("search 1?"));
});
