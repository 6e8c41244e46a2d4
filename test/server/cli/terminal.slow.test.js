import { spawn } from "node:child_process";
import { once } from "node:events";
import { shellQuote } from "fleetmeta/plugin";
import { pluginSource, usePlugin } from "../../support/configure.js";
import { testWith } from "../../support/programs.js";
import { eventually, PROGRAM, sandbox } from "../../support/sandbox.js";

const test = testWith("script");

/** Starts the program on a real terminal that is 50 columns wide. */
function onTerminal(t, box, args, env) {
  const words = [process.execPath, PROGRAM, ...args].map(shellQuote).join(" ");
  const line = `stty cols 50 rows 20; exec ${words}`;
  const flags =
    process.platform === "linux"
      ? ["-qec", line, "/dev/null"]
      : ["-q", "/dev/null", "sh", "-c", line];
  const child = spawn("script", flags, {
    cwd: box.dir,
    env: { ...box.env, TERM: "xterm", ...env },
  });
  const terminal = { child, text: "", ended: once(child, "close") };
  child.stdout.setEncoding("utf8").on("data", (text) => (terminal.text += text));
  t.teardown(() => child.kill());
  return terminal;
}

test("a terminal gets colours and its width, and NO_COLOR removes the colours", async (t) => {
  const box = sandbox(t);
  box.git(box.repository("app"), "switch", "--create", "b".repeat(80));
  const args = ["app", "--fields", "git_branch"];
  const [usual, plain] = [onTerminal(t, box, args), onTerminal(t, box, args, { NO_COLOR: "1" })];
  await Promise.all([usual.ended, plain.ended]);
  t.true(usual.text.includes("\x1b[1mapp\x1b[0m"));
  t.true(plain.text.endsWith(`NAME  GIT_BRANCH\r\napp   ${"b".repeat(43)}…\r\n`));
});

test("a slow run shows its progress, and clears it before the table", async (t) => {
  const box = sandbox(t);
  box.write("quick", { go: "" });
  box.write("slow", {});
  const read = `async () => {
    while ((await workspace.readFile("go")) === undefined) await new Promise((go) => setTimeout(go, 20));
    return true;
  }`;
  const fields = `{ done: { type: "boolean", includeInList: true, read: ${read} } }`;
  usePlugin(box, pluginSource("own", fields), { timeouts: { field: 60, collection: 60 } });

  const terminal = onTerminal(t, box, ["quick", "slow"], { NO_COLOR: "1" });
  await eventually(() => terminal.text.includes("1 of 2 done"));
  box.write("slow", { go: "" });
  await terminal.ended;
  t.true(terminal.text.endsWith("\r\x1b[KNAME   DONE\r\nquick  true\r\nslow   true\r\n"));
});

test("--watch redraws in place, and Ctrl-C gives the screen back", async (t) => {
  const box = sandbox(t);
  box.repository("app");
  const terminal = onTerminal(t, box, ["app", "--watch", "--fields", "git_dirty"]);
  await eventually(() => terminal.text.includes("false"));
  box.write("app", { "new.txt": "" });
  await eventually(() => terminal.text.includes("true"));
  terminal.child.stdin.write("\x03");
  t.is((await terminal.ended)[0], 0);
  t.true(terminal.text.includes("\x1b[?1049h"));
  t.true(terminal.text.endsWith("\x1b[?25h\x1b[?1049l"));
});
