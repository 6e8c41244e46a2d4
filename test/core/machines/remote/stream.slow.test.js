import { execFile } from "node:child_process";
import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { promisify } from "node:util";
import { isRunning } from "../../../support/processes.js";
import { findProgram, testWith } from "../../../support/programs.js";
import { eventually, sandbox } from "../../../support/sandbox.js";
import { GIVES_TERMINALS, startSshd } from "../../../support/sshd.js";
import { test } from "../../../support/test.js";
import { caller, hanging, machineOver, overSsh, pidIn, shell } from "./support.js";

const withSshd = testWith("sshd", "ssh");
const TERMINALS = {
  "without a terminal": [],
  ...(GIVES_TERMINALS && { "on a forced terminal": ["-tt"] }),
};

async function connected(t, { args, linger, host } = {}) {
  const box = sandbox(t);
  const sshd = await startSshd(t, box);
  const machine = await machineOver(t, box, overSsh(sshd, { args, linger }), host);
  const echo = async (who = caller()) =>
    (await machine.exec(shell(box.dir, "echo hello"), who)).stdout;
  return { box, sshd, machine, echo };
}

const overProgram = (program, args, env) => () => ({
  connect: (command) => ({ program, args: [...args, command], env }),
});

for (const [how, args] of Object.entries(TERMINALS)) {
  withSshd(`a hanging command delays no other, and ends when given up, ${how}`, async (t) => {
    const { box, sshd, machine, echo } = await connected(t, { args });
    const who = caller();
    const stuck = machine.exec(hanging(box.dir, "pid"), who);
    const pid = await pidIn(box.path("pid"));
    t.is(await echo(), "hello\n");

    who.abort(new Error("enough"));
    await t.throwsAsync(stuck, { message: "enough" });
    await eventually(() => !isRunning(pid));
    t.is(await echo(), "hello\n");
    t.is(sshd.connections.made, 1);

    await machine.close();
    await eventually(() => readdirSync(sshd.tmp).length === 0 && sshd.connections.open === 0);
  });

  withSshd(`a dropped connection ends its commands and leaves no file, ${how}`, async (t) => {
    const { box, sshd, machine, echo } = await connected(t, { args });
    const stuck = machine.exec(hanging(box.dir, "pid"), caller());
    const pid = await pidIn(box.path("pid"));
    sshd.drop();
    await t.throwsAsync(stuck, { name: "UnreachableError", message: /^cannot reach far: / });
    await eventually(() => !isRunning(pid) && readdirSync(sshd.tmp).length === 0);
    t.is(await echo(), "hello\n");
  });
}

withSshd("the far side ends a command itself when the network goes silent", async (t) => {
  const host = { config: { timeouts: { collection: 4 } } };
  const { box, sshd, machine, echo } = await connected(t, { host });
  await eventually(() => echo().catch(() => false));
  const stuck = machine.exec(hanging(box.dir, "pid"), caller());
  const pid = await pidIn(box.path("pid"));
  sshd.freeze();
  await t.throwsAsync(stuck, {
    message: "cannot reach far: no answer within 3.6 s (to wait longer, raise timeouts.collection)",
  });
  await eventually(() => !isRunning(pid));
});

withSshd("a command that is given up as it starts does not run on", async (t) => {
  const { box, sshd, machine, echo } = await connected(t);
  await echo();
  const who = caller();
  const stuck = machine.exec({ cwd: box.dir, program: "sleep", args: ["300"] }, who);
  await new Promise(setImmediate);
  who.abort(new Error("enough"));
  await t.throwsAsync(stuck, { message: "enough" });
  await echo();
  const [dir] = readdirSync(sshd.tmp);
  await eventually(() => !readdirSync(`${sshd.tmp}/${dir}`).some((name) => name.endsWith(".out")));
});

withSshd("clocks stand while connecting, and while waiting for one of 32 slots", async (t) => {
  const { box, machine } = await connected(t);
  const started = box.write("started", {});
  const callers = Array.from({ length: 40 }, () => caller());
  const script = "touch $$; until [ -e ../go ]; do sleep 0.3; done";
  const all = Promise.all(callers.map((who) => machine.exec(shell(started, script), who)));
  const waiting = () => callers.filter(({ queued }) => queued > 0).length;
  await new Promise(setImmediate);
  t.is(waiting(), 40);

  await eventually(() => readdirSync(started).length >= 32);
  t.is(waiting(), 8);
  box.write(".", { go: "" });
  await all;
  t.deepEqual([readdirSync(started).length, waiting()], [40, 0]);
});

withSshd("the connection opens on first use, and closes after the last hold", async (t) => {
  const { sshd, machine, echo } = await connected(t, { linger: 0 });
  const [first, second] = [machine.hold(), machine.hold()];
  t.is(sshd.connections.made, 0);
  await echo();
  first();
  first();
  await new Promise((resolve) => setTimeout(resolve, 50));
  await echo();
  t.deepEqual(sshd.connections, { made: 1, open: 1 });
  second();
  await eventually(() => sshd.connections.open === 0 && readdirSync(sshd.tmp).length === 0);
});

withSshd("a lingering connection keeps no program alive, and ends with it", async (t) => {
  const box = sandbox(t);
  const sshd = await startSshd(t, box);
  const script = `
    import { createHost } from "${import.meta.resolve("fleetmeta")}";
    const host = await createHost({ config: JSON.parse(process.argv[1]), watch: false });
    console.log((await host.listAgents()).agents[0].name);`;
  const config = { workspaces: [sshd.entry("home")], plugins: { ssh: { linger: "1h" } } };
  const args = ["--input-type=module", "-e", script, JSON.stringify(config)];
  const { stdout } = await promisify(execFile)(process.execPath, args, { env: box.env });
  t.is(stdout, "box:home\n");
  await eventually(() => sshd.connections.open === 0 && readdirSync(sshd.tmp).length === 0);
});

test("a failure reaches every queued command after one attempt, in the program's words", async (t) => {
  const box = sandbox(t);
  const script = `echo tried >>${box.path("tries")}; echo 'No route to host' >&2; exit 255`;
  const machine = await machineOver(t, box, overProgram("sh", ["-c", script]));
  const refused = () =>
    t.throwsAsync(machine.exec(shell("/", "true"), caller()), {
      name: "UnreachableError",
      message: "cannot reach far: No route to host",
    });
  const release = machine.hold();
  await Promise.all(Array.from({ length: 100 }, refused));
  await refused();
  release();
  t.is(readFileSync(box.path("tries"), "utf8"), "tried\n");
  await refused();
  t.is(readFileSync(box.path("tries"), "utf8"), "tried\ntried\n");
});

test("a missing program or temporary folder is named as the cause", async (t) => {
  const box = sandbox(t);
  const { PATH } = box.env;
  box.program("head", 'echo "head: unknown option -- c" >&2; exit 1');
  const withOldHead = { PATH: box.env.PATH };
  box.env.PATH = PATH;
  for (const [transport, message] of [
    [overProgram("no-such-ssh", []), "cannot reach far: no-such-ssh is not installed"],
    [overProgram("sh", ["-c"], { TMPDIR: box.path("none") }), /^cannot reach far: mktemp: /],
    [overProgram("sh", ["-c"], withOldHead), /^cannot reach far: it needs a head .* -c/],
  ]) {
    const machine = await machineOver(t, box, transport);
    await t.throwsAsync(machine.resolveFolder("/", caller()), { message });
  }
});

test("absent files and folder look-ups start no process", async (t) => {
  const box = sandbox(t);
  const bin = box.write("bin", {});
  // It passes the test at connecting, and fails any other use.
  box.program("head", '[ "$3" = /dev/null ]');
  for (const tool of ["sh", "mktemp", "mkfifo", "rm"]) {
    symlinkSync(findProgram(tool), `${bin}/${tool}`);
  }
  const machine = await machineOver(t, box, overProgram("sh", ["-c"], { PATH: bin }));
  t.deepEqual(
    await Promise.all([
      machine.readFile(box.dir, "Taskfile.yml", caller()),
      machine.resolveFolder("~", caller()),
      machine.subfolders(box.dir, caller()),
    ]),
    [undefined, box.env.HOME, ["bin", "home"]],
  );
});

test("a command inherits the far side's Coder agent token, but not its session token", async (t) => {
  const box = sandbox(t);
  const env = { CODER_AGENT_TOKEN: "agent", CODER_SESSION_TOKEN: "session", OTHER: "kept" };
  const machine = await machineOver(t, box, overProgram("sh", ["-c"], env));
  const command = shell("/", 'echo "$CODER_AGENT_TOKEN$CODER_SESSION_TOKEN$OTHER"');
  t.is((await machine.exec(command, caller())).stdout, "agentkept\n");
});

test("output survives a relay that adds carriage returns and is no terminal", async (t) => {
  const box = sandbox(t);
  const relay = `process.stdin.on("data", (chunk) =>
    process.stdout.write(chunk.toString("latin1").replaceAll("\\n", "\\r\\n"), "latin1"))`;
  const args = ["-c", 'sh -c "$2" | "$0" -e "$1"', process.execPath, relay];
  const machine = await machineOver(t, box, overProgram("sh", args));
  const { stdout } = await machine.exec(shell("/", "printf 'a\\nb\\r\\n'"), caller());
  t.is(stdout, "a\nb\r\n");
});
