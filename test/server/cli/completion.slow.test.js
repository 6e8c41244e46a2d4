import { existsSync, readFileSync } from "node:fs";
import { testWith } from "../../support/programs.js";
import { shellSandbox } from "../../support/shells.js";

const ODD_NAME = "it's $(touch ran) a:b";

/** What is typed before Tab, and the last argument that the shell then passes. */
const CASES = [
  ["overl", "overlaps"],
  ["--wh", "--where"],
  ["init works", "workspace"],
  ["init hooks gem", "gemini"],
  ["completion fi", "fish"],
  ["show it", ODD_NAME],
  ["path 'it", ODD_NAME],
  ["explain git_sha --workspace=sea", "--workspace=search"],
  ["list --fields name,own_f", "name,own_field"],
  ["--where git_dirty=true,attention=needs_i", "git_dirty=true,attention=needs_input"],
  ["--where own_f\tbl", "own_field=blue"],
  ["list --config fleet.y", "fleet.yaml"],
];

for (const name of ["bash", "zsh", "fish"]) {
  testWith(name, "tmux")(`${name} completes commands, flags, fields and names`, async (t) => {
    const box = shellSandbox(t);
    for (const folder of [ODD_NAME, "search"]) box.repository(`all/${folder}`);
    const data = { own_field: { cmd: "echo blue", type: "enum", values: ["blue"] } };
    box.write(".", { "fleet.yaml": JSON.stringify({ workspaces: ["all/*"], data }) });
    box.write("bin", { last: 'for word; do :; done; printf %s "$word" > last' });

    const lines = readFileSync("docs/cli.md", "utf8").split("\n");
    const documented = lines.find((line) => line.includes(`fleetmeta completion ${name}`));
    const before = name === "zsh" ? "bindkey -e; autoload compinit; compinit -u -D\n" : "";
    const shell = await box.shell(name, before + documented);
    for (const [typed, expected] of CASES) {
      shell.type(`fleetmeta ${typed}\t`);
      shell.press("C-a");
      shell.type("sh bin/last ");
      shell.press("C-e");
      await shell.enter("");
      t.is(readFileSync(box.path("last"), "utf8"), expected, `${typed}\n${shell.screen()}`);
    }
    t.false(existsSync(box.path("ran")));
  });
}
