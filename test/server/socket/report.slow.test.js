// A report that a server stores is the one that the command would have stored alone.
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { startApp } from "../../support/internals.js";
import { PROGRAM } from "../../support/sandbox.js";
import { test } from "../../support/test.js";
import { fleet } from "./support.js";

const REPORTS = "home/.local/state/fleetmeta/reports";
/** A command that worked alone leaves its host's compiled code here. */
const HOST_CODE = "home/.cache/fleetmeta/code/report.host.bin";

/** Oldest first, of all workspaces. */
const stored = (box) =>
  readdirSync(box.path(REPORTS), { recursive: true })
    .filter((file) => file.endsWith(".json"))
    .sort()
    .map((file) => JSON.parse(readFileSync(box.path(REPORTS, file), "utf8")));

test("a server stores a report with the reporter's process, and without its secrets", async (t) => {
  const box = fleet(t);
  await box.serve(["app"]);
  const secret = "known-only-to-the-agent";
  const env = { AGENT_TOKEN: secret };
  await box.cli(["report", "waiting", `Use ${secret}?`], { cwd: "app/src", env });

  symlinkSync("/bin/sh", box.path("claude"));
  const script = ["-c", 'echo $$; "$0" "$1" report "$2" --program claude; true'];
  const pid = execFileSync(box.path("claude"), [...script, process.execPath, PROGRAM, "busy"], {
    cwd: box.path("app"),
    env: { ...box.env, ...env },
    input: JSON.stringify({
      hook_event_name: "UserPromptSubmit",
      session_id: "one",
      prompt: `Rotate ${secret}`,
    }),
  });

  t.like(stored(box), [
    { status: "waiting", message: "Use [secret]?" },
    { message: "Rotate [secret]", hook: { session: "one", process: { pid: Number(pid) } } },
  ]);
  t.false(existsSync(box.path(HOST_CODE)));
});

test("a report is stored once and in order, whether the server declines, is frozen or is dead", async (t) => {
  const box = fleet(t);
  const { child, ended } = await box.serve(["app"]);
  const workedAlone = async (message, cwd = "app") => {
    rmSync(box.path(HOST_CODE), { force: true });
    t.like(await box.cli(["report", "busy", message], { cwd }), { exitCode: 0, stderr: "" });
    return existsSync(box.path(HOST_CODE));
  };
  t.true(await workedAlone("not served", "other"));
  rmSync(box.path(REPORTS), { recursive: true });

  child.kill("SIGSTOP");
  t.true(await workedAlone("frozen").finally(() => child.kill("SIGCONT")));
  t.false(await workedAlone("running"));
  child.kill("SIGKILL");
  await ended;
  t.true(await workedAlone("dead"));
  t.deepEqual(
    stored(box).map(({ message }) => message),
    ["frozen", "running", "dead"],
  );
});

test("a server that resumes after its client gave up does not store the report", async (t) => {
  const box = fleet(t);
  const app = await startApp({ env: box.env, cwd: box.path("app"), watch: false });
  t.teardown(() => app.dispose());
  const report = (message, deadline) =>
    app.operations.report(
      { workspace: { path: "." }, status: "busy", message, deadline },
      { oneShot: true },
    );

  await t.throwsAsync(report("late", Date.now() - 1), { message: "the server was too slow" });
  await report("in time", Infinity);
  t.deepEqual(
    stored(box).map(({ message }) => message),
    ["in time"],
  );
});

test("the code that a command loads beside a server stays small", (t) => {
  const { size } = statSync(join(PROGRAM, "../command.js"));
  // One import of zod, or of a core service, would double it.
  t.true(size < 160_000, `command.js has ${size} bytes`);
});
