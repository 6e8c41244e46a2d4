import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { shellQuote } from "fleetmeta/plugin";
import { testOnLinuxWith } from "../../support/programs.js";
import { PROGRAM, sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

function setUp(t, cmd = "echo hello") {
  const box = sandbox(t);
  box.repository("app", { ".fleetmeta.yaml": JSON.stringify({ data: { word: { cmd } } }) });
  const word = async () => {
    const host = await box.host({ paths: ["app"], watch: false });
    return (await host.getMetadata("app")).data.word.value;
  };
  return { box, word };
}

test("--yes shows the commands and approves them, and --revoke withdraws that", async (t) => {
  const { box, word } = setUp(t);
  const approved = await box.cli(["trust", "--yes"], { cwd: "app" });
  t.is(approved.exitCode, 0);
  t.regex(
    approved.stdout,
    /^.fleetmeta.yaml in app runs:\n {2}word\n {4}\| echo hello\n\nApproved/,
  );
  t.is(await word(), "hello");
  t.is((await box.cli(["trust", "./app"])).stdout, ".fleetmeta.yaml is already approved.\n");

  t.is((await box.cli(["trust", "--revoke", "app"])).stdout, "Withdrew 1 approval for app.\n");
  t.is(await word(), null);
});

test("without a terminal it refuses, even when yes is piped in", async (t) => {
  const { box, word } = setUp(t);
  const { exitCode, stderr } = await box.cli(["trust", "app"], { stdin: "y\n" });
  t.is(exitCode, 2);
  t.regex(stderr, /no terminal to ask on; pass --yes/);
  t.is(await word(), null);
});

// macOS has a script program with other options.
const withTerminal = testOnLinuxWith("script");

/** Runs `fleetmeta trust` on a terminal, types one answer at each question, and gives its exit code. */
async function answering(t, box, answers, args = []) {
  const line = [process.execPath, PROGRAM, "trust", ...args].map(shellQuote).join(" ");
  const child = spawn("script", ["-qec", line, "/dev/null"], {
    cwd: box.path("app"),
    env: box.env,
  });
  t.teardown(() => child.kill());
  child.stdout.on("data", (text) => text.includes("[y/N]") && child.stdin.write(answers.shift()));
  return (await once(child, "close"))[0];
}

withTerminal("on a terminal it asks, and only yes approves", async (t) => {
  const { box, word } = setUp(t);
  t.deepEqual([await answering(t, box, ["\n"]), await word()], [1, null]);
  t.deepEqual([await answering(t, box, ["y\n"]), await word()], [0, "hello"]);
});

const saying = (word) => ({ ".fleetmeta.yaml": `data: { word: { cmd: echo ${word} } }` });

/** The repository `app`, with a worktree that has the same commands and one that has others. */
function setUpFleet(t) {
  const { box } = setUp(t);
  for (const name of ["other", "same"]) box.git("app", "worktree", "add", `../${name}`);
  box.write("other", saying("other"));
  const trust = (...args) => box.cli(["trust", ...args], { cwd: "app" });
  const approvedIn = async () =>
    JSON.parse((await trust("--list", "--json")).stdout).approvals.map((each) => each.workspaces);
  return { box, trust, approvedIn };
}

withTerminal("--all asks once for each set of commands, and goes on after a no", async (t) => {
  const { box, approvedIn } = setUpFleet(t);
  t.is(await answering(t, box, ["n\n", "y\n"], ["--all"]), 1);
  t.deepEqual(await approvedIn(), [["other"]]);
});

test("--all approves every workspace that awaits it, and --list shows the result", async (t) => {
  const { box, trust } = setUpFleet(t);
  t.is((await trust("--list")).stdout, "There are no approvals.\n");
  const refused = await trust("--all");
  t.is(refused.exitCode, 2);
  t.deepEqual(refused.stdout.match(/(?<=^.fleetmeta.yaml in ).*(?= runs:)/gm), [
    "app, same",
    "other",
  ]);

  box.write("same", { "Taskfile.yml": "tasks: 3" });
  const approved = await trust("--all", "--yes");
  t.is(approved.exitCode, 1);
  t.regex(approved.stderr, /same: Taskfile.yml:1: tasks: /);
  box.write("same", { "Taskfile.yml": "" });
  t.like(await trust("--all"), { exitCode: 0, stdout: "Nothing awaits approval.\n" });

  box.write("other", saying("hello"));
  box.write("home/.local/state/fleetmeta/approvals/x", { "later.json": '{ "version": 3 }' });
  const { stdout } = await trust("--list");
  t.deepEqual(
    stdout
      .replaceAll(box.dir, "")
      .replace(/\d{4}-.* UTC/g, "TIME")
      .split("\n"),
    [
      "local:/app/.git",
      "  .fleetmeta.yaml, approved TIME",
      "    runs        word",
      "    applies to  none of the workspaces listed here",
      "  .fleetmeta.yaml, approved TIME",
      "    runs        word",
      "    applies to  app, other, same",
      "This fleetmeta cannot read the approval /home/.local/state/fleetmeta/approvals/x/later.json",
      "",
    ],
  );
  for (const args of [["--all", "app"], ["--all", "--revoke"], ["--list", "--yes"], ["--json"]]) {
    t.is((await trust(...args)).exitCode, 2, args.join(" "));
  }
});

test("it shows what changed since the closest approval, and stores no dotenv text", async (t) => {
  const box = sandbox(t);
  const approve = (tasks, secret) => {
    const text = `version: "3"\ndotenv: [.env]\ntasks:\n${tasks}`;
    const app = box.write("app", { "Taskfile.yml": text, ".env": `TOKEN=${secret}` });
    return box.cli(["trust", "--yes", app]);
  };
  const word = "  word:\n    meta: {}\n    cmd: echo one\n";
  t.notRegex((await approve(word, "secret-1")).stdout, /Changes/);
  await approve("  unlike: { meta: {}, cmd: echo }\n", "secret-1");
  const edited = `${word.replace("one", "\u202Etwo")}  unreached: echo\n`;
  const { stdout } = await approve(edited, "secret-2");
  t.deepEqual(
    stdout
      .split(/^Changes since the approval of .* UTC:\n/m)[1]
      .split("\n")
      .slice(0, 8),
    [
      "  .env, changed (its text is not shown)",
      "  Taskfile.yml, changed:",
      "      | tasks:",
      "      |   word:",
      "      |     meta: {}",
      "    - |     cmd: echo one",
      "    + |     cmd: echo \uFFFDtwo",
      "",
    ],
  );

  const folder = box.path("home/.local/state/fleetmeta/approvals");
  const stored = readdirSync(folder, { recursive: true }).filter((name) => name.endsWith(".json"));
  t.is(stored.length, 3);
  for (const name of stored) {
    t.notRegex(stdout + readFileSync(`${folder}/${name}`, "utf8"), /secret-/);
    t.is(statSync(`${folder}/${name}`).mode & 0o777, 0o600);
  }
});

test("a command cannot steer the terminal that shows it", async (t) => {
  const { box } = setUp(t, "echo a \u001B[2K\rb \u202Ec\nApproved");
  const { stdout } = await box.cli(["trust", "app"]);
  t.true(stdout.includes("    | echo a \uFFFD[2K b \uFFFDc\n    | Approved\n"));
});

test("a broken file is exit 1, and the sound one beside it is still approved", async (t) => {
  const { box, word } = setUp(t);
  box.write("app", { "Taskfile.yml": "tasks: 3" });
  const { exitCode, stderr } = await box.cli(["trust", "--yes", "app"]);
  t.is(exitCode, 1);
  t.regex(stderr, /Taskfile.yml:1: tasks: /);
  t.is(await word(), "hello");
});

test("it says when there is nothing to approve", async (t) => {
  const { box } = setUp(t);
  box.write(".", { "plain/file": "", "c.yaml": "workspaces: [{ path: app, trust: true }]" });
  t.regex((await box.cli(["trust", "plain"])).stdout, /^plain defines no commands/);
  t.regex((await box.cli(["trust", "app", "--config", "c.yaml"])).stdout, /trusted outright/);
  const revoked = await box.cli(["trust", "app", "--revoke", "--config", "c.yaml"]);
  t.regex(revoked.stdout, /Its commands still run/);
  t.is((await box.cli(["trust", "nowhere"])).exitCode, 1);
});

test("a folder inside a repository is approved by itself", async (t) => {
  const { box, word } = setUp(t);
  const inner = box.write("app/pkg", { ".fleetmeta.yaml": "data: { size: { cmd: echo 1 } }" });
  await box.cli(["trust", "--yes", inner]);
  const host = await box.host({ paths: [inner] });
  t.deepEqual([(await host.getMetadata("pkg")).data.size.value, await word()], ["1", null]);
});

test("a running server notices an approval", async (t) => {
  const { box } = setUp(t);
  const { url } = await box.serve(["app"]);
  const word = async () => (await (await fetch(`${url}/metadata?workspace=app`)).json()).data.word;
  t.regex((await word()).error, /not trusted/);
  await box.cli(["trust", "--yes", "app"]);
  t.is((await word()).value, "hello");
});
