import { spawnSync } from "node:child_process";
import { readFileSync, readlinkSync, renameSync } from "node:fs";
import { readRecord } from "../../../plugins/agents/replay.js";
import { skipping, testOnLinuxWith } from "../../../support/programs.js";
import { eventually } from "../../../support/sandbox.js";
import { GIVES_TERMINALS, startSshd } from "../../../support/sshd.js";
import { andExit, scene } from "./scene.js";

const test = testOnLinuxWith("tmux", "ps");
const attachTo = ({ socket, pane }) => `tmux -S ${socket} attach-session -t ${pane}\n`;
const printed = (box, ...name) => box.cli(["attach", ...name, "--print"]);
const finished = { status: "idle", lastMessage: "Done.", finishedAt: Date.now() };

test("from outside tmux it opens the agent's own pane, types nothing, and marks it as seen", async (t) => {
  const box = scene(t, ["app"]);
  await box.pane("app", "decoy");
  const agent = await box.agent("app", finished);
  // The agent's pane is neither the active one nor in the current window.
  agent.tmux("split-window", "-t", agent.pane, "cat");
  agent.tmux("new-window", "-t", agent.tmux("display", "-pt", agent.pane, "#S:").trim(), "cat");
  const verdict = async () => (await box.cli(["--format", "{{ attention }}"])).stdout;
  t.like(await printed(box, "app"), { stdout: attachTo(agent), exitCode: 0 });
  t.is(await verdict(), "finished\n");

  const person = box.person(andExit("fleetmeta attach ap"));
  await person.shows("at-app");
  t.is(agent.tmux("list-clients", "-F", "#{pane_id}").trim(), agent.pane);
  t.is(await verdict(), "\n");
  person.press("C-b", "d");
  await person.shows("exit 0");
  t.is(agent.screen().trim(), "at-app");
});

test("inside tmux it switches, and opens another server's pane of the same id in place", async (t) => {
  const box = scene(t, ["near", "far"]);
  const near = await box.agent("near");
  const far = await box.agent("far", {}, box.server("it's $(other)"));
  t.is(near.pane, far.pane);
  const shell = await box.shell("bash", "");
  const client = box.client(shell);
  await client.shows("done-1");

  shell.press("fleetmeta attach far; echo back-$?", "Enter");
  await client.shows("at-far");
  far.tmux("detach-client");
  await client.shows("back-0");
  await shell.enter("fleetmeta attach near --print");
  t.true(shell.screen().includes(`tmux switch-client -t ${near.pane}\n`));
  await shell.enter("fleetmeta attach near");
  await client.shows("at-near");
});

test("a daemon's session is at the program's terminal in its folder, and several are offered", async (t) => {
  const box = scene(t, ["app", "app/inner"]);
  box.terminal(box.path("app"), ["sleep", "600"]);
  await box.pane("app/inner", "inner");
  const daemon = box.daemon();
  box.record("thread", "app", daemon, { status: "busy", resumeCommand: "acme --resume" });
  t.like(await printed(box, "app"), { stdout: "", exitCode: 1 });
  box.record("thread", "app", daemon, { resumeCommand: "acme --resume" });
  const alone = await printed(box, "app");
  t.regex(alone.stderr, /runs without a terminal/);
  t.is(alone.stdout, `cd ${box.path("app")} && acme --resume\n`);
  const first = await box.pane("app", "first");
  t.is((await printed(box, "app")).stdout, attachTo(first));

  const second = await box.pane("app", "second");
  const unasked = await box.cli(["attach", "app"]);
  t.like(unasked, { stdout: "", exitCode: 1 });
  t.deepEqual(unasked.stderr.match(/%\d+/g), [first.pane, second.pane]);
  const person = box.person(andExit("fleetmeta attach app"));
  await person.shows("Which number?");
  person.press("2", "Enter");
  await person.shows("second");

  box.record("thread", "app", box.daemon(), { tmuxPane: second.pane });
  t.is((await printed(box, "app")).stdout, attachTo(second), "a session may name its pane");
});

test("a pane is only offered when no more than its folder speaks for it", async (t) => {
  const box = scene(t, ["reported", "rivals"]);
  const shell = box.terminal(box.path("reported"), ["sleep", "600"]);
  await box.cli(["report", "waiting", "Which port?"], { cwd: "reported" });
  const client = await box.pane("rivals", "client");
  box.record("thread", "rivals", box.daemon(), { status: "idle" });
  box.record("headless", "rivals", box.daemon(), { status: "busy" });
  for (const [name, { pane }] of Object.entries({ reported: shell, rivals: client })) {
    const result = await printed(box, name);
    t.like(result, { stdout: "", exitCode: 1 });
    t.regex(result.stderr, new RegExp(`may be in this terminal:\n.*${pane} `));
  }
});

test("it says when there is no agent, and how to resume an ended agent", async (t) => {
  const box = scene(t, ["it's over", "empty"]);
  t.like(await box.cli(["attach"]), {
    stderr: "fleetmeta: No running agent is known to need you\n",
    exitCode: 1,
  });
  t.regex((await box.cli(["attach", "empty"])).stderr, /No agent is known to run in empty/);

  const crashed = { status: "busy", resumeCommand: "acme --resume one" };
  box.record("one", box.write("it's over/src", {}), spawnSync("true").pid, crashed);
  const resume = `cd '${box.dir}/it'\\''s over/src' && acme --resume one\n`;
  t.like(await printed(box), { stdout: resume, exitCode: 0 });
  const result = await box.cli(["attach"]);
  t.like(result, { stdout: resume, exitCode: 1 });
  t.regex(result.stderr, /has failed: acme died in mid-turn\n.*has ended/);

  box.terminal(box.path("it's over"), ["sleep", "600"]);
  t.is((await printed(box, "it's over")).stdout, resume, "another program is not its agent");
  const { pane } = await box.pane("it's over", "again");
  const reopened = await printed(box, "it's over");
  t.like(reopened, { stdout: "", exitCode: 1 });
  t.regex(reopened.stderr, new RegExp(`may be in[^]*acme in .*${pane} `));
});

test("a session that left only its transcript can be resumed", async (t) => {
  const id = "01234567-89ab-cdef-0123-456789abcdef";
  const programs = {
    claude: [`.claude/projects/app/${id}.jsonl`, `claude --resume '${id}'`],
    codex: [`.codex/sessions/2026/01/01/rollout-1-${id}.jsonl`, `codex resume '${id}'`],
    copilot: [`.copilot/session-state/${id}/events.jsonl`, `copilot --resume='${id}'`],
  };
  const box = scene(t, [...Object.keys(programs), "empty"]);
  for (const [name, [file, command]] of Object.entries(programs)) {
    box.write("home", {
      [file]: readRecord(`${name}.jsonl`).replaceAll("/srv/app", box.path(name)),
    });
    // The recorded session of Claude Code changes its folder.
    const folder = box.write(name === "claude" ? "claude/.claude/worktrees/inner" : name, {});
    t.like(await printed(box, name), { stdout: `cd ${folder} && ${command}\n`, exitCode: 0 });
  }
  t.regex((await printed(box, "empty")).stderr, /No agent is known to run in empty/);
});

test("it gives no all-clear for a workspace that it could not read", async (t) => {
  const box = scene(t, ["app"]);
  box.configure(["app", "missing"]);
  t.regex((await box.cli(["attach"])).stderr, /known to need you\. Not read: .*folder is missing/);
});

testOnLinuxWith(
  "tmux",
  "ps",
  "script",
)("it names a terminal that is not tmux's", async (t) => {
  const box = scene(t, ["app"]);
  const person = box.person(["script", "-qec", 'echo "pid $$."; exec cat', "/dev/null"]);
  await person.shows(/pid \d+\./);
  const pid = Number(/pid (\d+)/.exec(person.screen())[1]);
  box.record("one", "app", pid);
  const tty = readlinkSync(`/proc/${pid}/fd/0`);
  t.like(await box.cli(["attach", "app"]), {
    stderr: `fleetmeta: The agent of app is on the terminal ${tty}, outside tmux.\n`,
    exitCode: 1,
  });
});

test("the manual's tmux key walks through all who need someone, and news comes first", async (t) => {
  const box = scene(t, ["a", "b", "c", "d"]);
  await box.agent("a", finished);
  const b = await box.agent("b");
  await box.agent("c");
  const d = await box.agent("d", { status: "busy" });
  const [binding] = /^bind a .*$/m.exec(readFileSync("docs/cli.md", "utf8"));
  b.tmux("source-file", `${box.write(".", { "tmux.conf": binding })}/tmux.conf`);
  const client = box.client(d);
  await client.shows("at-d");
  async function step(expected) {
    client.press("C-b", "a");
    await client.shows(new RegExp(`^at-${expected}`));
    await client.hides("─");
  }
  await step("b");
  await step("c");
  box.record("d", "d", d.pid);
  await step("d");
  await step("a");
  await step("b");
  t.is(b.screen().trim(), "at-b");
});

test("on a machine that gives no terminal, it prints the command to run there", async (t) => {
  const box = scene(t, ["app"]);
  const source = `export default { apiVersion: 1, name: "own", setup: (_, host) => {
    const connect = (command) => ({ program: "sh", args: ["-c", command] });
    const opening = host.remoteMachine({ id: "far", transport: { connect } });
    const list = async (listing) => listing.listOn(await opening, ${JSON.stringify(box.path("app"))});
    const config = { "~standard": { version: 1, vendor: "test", validate: (value) => ({ value }) } };
    return { sources: { far: { config, open: () => ({ label: "far", list }) } } };
  } };`;
  box.write(".", { "own.mjs": source });
  box.configure([{ far: true }], { "./own.mjs": {} });
  const agent = await box.agent("app");
  const result = await box.cli(["attach"]);
  t.like(result, { stdout: attachTo(agent), exitCode: 1 });
  t.regex(result.stderr, /Run this there/);
});

test("an agent whose tmux cannot be asked does not hold up the round", async (t) => {
  const box = scene(t, ["a", "b"]);
  const lost = await box.agent("a", {}, box.server("lost"));
  await box.agent("b");
  const shell = await box.shell("bash", "");
  const client = box.client(shell);
  renameSync(lost.socket, box.path("moved"));
  t.teardown(() => renameSync(box.path("moved"), lost.socket));
  await shell.enter("fleetmeta attach");
  t.regex(shell.screen(), /the tmux server with process id \d+ did not answer/);
  await shell.enter("fleetmeta attach");
  await client.shows("at-b");
});

const overSsh = GIVES_TERMINALS ? testOnLinuxWith("tmux", "ps", "ssh", "sshd") : skipping("root");

overSsh("over SSH it opens the pane on that host", async (t) => {
  const box = scene(t, ["app"]);
  const sshd = await startSshd(t, box, { direct: true });
  box.configure([sshd.entry("app", { ssh_args: ["-F", "ssh_config"] })]);
  const agent = await box.agent("app");
  const remote = `'${attachTo(agent).trim()}'`;
  t.is(
    (await printed(box)).stdout,
    `(cd ${box.dir} && ssh -t -o RemoteCommand=none -F ssh_config -- box ${remote})\n`,
  );
  const person = box.person(andExit("cd app; fleetmeta attach box:app"));
  await person.shows("at-app");
  person.press("C-b", "d");
  await person.shows("exit 0");
  await eventually(() => agent.tmux("list-clients") === "");
});
