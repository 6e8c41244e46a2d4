import { existsSync } from "node:fs";
import { pluginSource, usePlugin } from "../../support/configure.js";
import { eventually, sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

function setUp(t) {
  const box = sandbox(t);
  box.repository("app");
  box.git("app", "worktree", "add", "../feat");
  return box;
}

test("wait blocks until one of the named agents matches, and prints it", async (t) => {
  const box = setUp(t);
  // Leaves a file when `feat` is read a second time, by when the first answer has been judged.
  const read = `async () => {
    if (workspace.name === "feat" && ++reads === 2) await workspace.exec("touch", ["../polled"]);
    return (await workspace.agent()).task === "Done";
  }`;
  const fields = `{ done: { type: "boolean", read: ${read} } }`;
  usePlugin(box, pluginSource("counter", fields, "let reads = 0"));
  await box.cli(["report", "idle", "Done"], { cwd: "app" });
  await box.cli(["report", "idle"], { cwd: "feat" });
  const args = ["wait", "FEAT", "--where", "done=true,status=idle", "--json"];
  const { child, ended } = box.start(args, { cwd: "app" });
  await eventually(() => existsSync(box.path("polled")) || child.exitCode !== null);
  t.is(child.exitCode, null);
  await box.cli(["report", "idle", "Done"], { cwd: "feat" });
  const { stdout, exitCode } = await ended;
  t.is(exitCode, 0);
  t.like(JSON.parse(stdout), {
    agents: [{ name: "feat", current_task: "Done" }],
    total_count: 1,
    timed_out: false,
  });
});

test("without a condition it waits for an agent that needs someone, and a timeout of 0 still looks once", async (t) => {
  const box = setUp(t);
  const wait = () => box.cli(["wait", "--timeout", "0"], { cwd: "app" });
  t.deepEqual(await wait(), {
    stdout: "",
    stderr: "fleetmeta: Timed out: no agent matched attention!=null\n",
    exitCode: 1,
  });
  await box.cli(["report", "waiting", "Which provider?"], { cwd: "feat" });
  const { stdout, exitCode } = await wait();
  t.is(exitCode, 0);
  t.regex(stdout, /feat .*needs_input +Which provider\?/);
});

test("a wait that could never end is refused", async (t) => {
  const box = setUp(t);
  const cases = [
    [["--where", "atention=merged"], 2, /No workspace offers the field 'atention'/],
    [["nobody"], 1, /Workspace 'nobody' not found/],
    [["--timeout", "soon"], 2, /Give seconds/],
    [["--timeout", "99d"], 2, /24 days at most/],
  ];
  for (const [args, code, message] of cases) {
    const { stderr, exitCode } = await box.cli(["wait", ...args], { cwd: "app" });
    t.is(exitCode, code);
    t.regex(stderr, message);
  }
});

test("an interrupted wait passes for neither a match nor a timeout", async (t) => {
  const box = setUp(t);
  box.program("git", `touch '${box.path("looking")}'; exec sleep 60`);
  const { child, ended } = box.start(["wait"], { cwd: "app" });
  await eventually(() => existsSync(box.path("looking")));
  child.kill("SIGINT");
  t.deepEqual(await ended, { stdout: "", stderr: "", exitCode: 130 });
});

test("a cursor passes between commands, alone or through a server, and only news ends the next wait", async (t) => {
  const box = setUp(t);
  await box.serve(["app"]);
  const wait = (env, ...args) => box.cli(["wait", "--timeout", "0", ...args], { cwd: "app", env });
  const ask = () => box.cli(["report", "waiting", "Which provider?"], { cwd: "feat" });
  const alone = { FLEETMETA_USE_SERVER: "false" };
  await ask();
  const { stderr } = await wait(alone);
  const [, cursor] = /^To wait for the next: --since (\w+)\n$/.exec(stderr);
  t.deepEqual(await wait({}, "--since", cursor), {
    stdout: "",
    stderr: "fleetmeta: Timed out: no agent newly matched attention!=null\n",
    exitCode: 1,
  });

  await ask();
  const again = JSON.parse((await wait({}, "--json", "--since", cursor)).stdout);
  t.like(again, { agents: [{ name: "feat" }], total_count: 1 });
  const quiet = JSON.parse((await wait(alone, "--json", "--since", again.cursor)).stdout);
  t.like(quiet, { timed_out: true, cursor: again.cursor });
});
