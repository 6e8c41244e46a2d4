import fc from "fast-check";
import { existsSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { execFileSync } from "node:child_process";
import { collectMetadata, runCollector } from "fleetmeta/testing";
import { collector, field } from "../../../support/plugins.js";
import { isRunning } from "../../../support/processes.js";
import { eventually, sandbox } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";

/** One field's whole answer. */
async function answer(read, scenario, more) {
  const plugin = collector("probe", (workspace) => ({ probe: field(() => read(workspace), more) }));
  return (await collectMetadata(plugin, scenario)).data.probe;
}

const pidIn = (box) =>
  eventually(() => existsSync(box.path("pid")) && Number(readFileSync(box.path("pid"))));

for (const brief of [false, true]) {
  const way = brief ? "in a reused shell" : "in a group of its own";
  const sh = (script, options) => (workspace) =>
    workspace.exec("sh", ["-c", script], { brief, ...options });

  test(`a command ${way} gives its output and exit code, and reads no input`, async (t) => {
    const { value } = await answer(sh("cat; printf out; printf err >&2; exit 7"));
    t.deepEqual(value, { stdout: "out", stderr: "err", exitCode: 7 });
  });

  test(`a missing program ${way} exits 127`, async (t) => {
    t.like(await answer((workspace) => workspace.exec("no-such", [], { brief })), {
      value: { exitCode: 127 },
    });
  });

  test(`endless output ${way} is refused`, async (t) => {
    t.like(await answer(sh("yes")), { value: null, error: "printed more than 1 MiB" });
  });

  test(`a command ${way} in a deleted folder says so`, async (t) => {
    const read = (workspace) => (
      rmSync(workspace.path, { recursive: true }),
      sh("true")(workspace)
    );
    t.is((await answer(read)).error, "the workspace's folder is missing");
  });

  test(`a time-out ${way} ends the whole group, even what ignores SIGTERM`, async (t) => {
    const box = sandbox(t);
    const script = `trap '' TERM; sleep 120 & echo $! > ../pid; wait`;
    t.is(
      (await answer(sh(script), { sandbox: box }, { timeout: 1 })).error,
      "timed out after 1 s; raise the field's timeout",
    );
    const pid = await pidIn(box);
    t.true(await eventually(() => !isRunning(pid)));
  });

  test(`any argument reaches a command ${way} unchanged`, async (t) => {
    const texts = fc.sample(fc.string({ unit: fc.constantFrom(..."'\"`$\\\n ;*é😀a") }), {
      seed: 1,
      numRuns: 40,
    });
    const echo = (workspace) =>
      Promise.all(
        texts.map(async (text) => (await workspace.exec("printf", ["%s", text], { brief })).stdout),
      );
    t.deepEqual((await answer(echo)).value, texts);
  });

  test(`a command ${way} inherits Coder's agent token, but neither its session token nor fleetmeta's`, async (t) => {
    const env = {
      FLEETMETA_TOKEN: "first-secret",
      CODER_SESSION_TOKEN: "second-secret",
      CODER_AGENT_TOKEN: "yes",
    };
    const script =
      'echo "${FLEETMETA_TOKEN-unset} ${CODER_SESSION_TOKEN-unset} $CODER_AGENT_TOKEN $ADDED"';
    const { value } = await answer(sh(script, { env: { ADDED: "too" } }), { env });
    t.is(value.stdout, "unset unset yes too\n");
  });
}

test("a process that a command leaves behind neither delays it nor outlives it", async (t) => {
  const box = sandbox(t);
  const read = (workspace) =>
    workspace.exec("sh", ["-c", "sleep 120 & echo $! > ../pid; echo done"]);
  t.is((await answer(read, { sandbox: box })).value.stdout, "done\n");
  t.false(isRunning(await pidIn(box)));
});

test("disposing of the host ends what still runs", async (t) => {
  const box = sandbox(t);
  const plugin = collector("slow", (workspace) => ({
    slow: field(() => workspace.exec("sh", ["-c", "sleep 120 & echo $! > pid; wait"]), {
      timeout: 60,
    }),
  }));
  const host = await box.host({ paths: ["."], plugins: [plugin] });
  const refused = t.throwsAsync(host.listAgents({ fields: ["slow"] }), {
    message: /shutting down/,
  });
  const pid = await pidIn(box);
  await host.dispose();
  await refused;
  t.true(await eventually(() => !isRunning(pid)));
});

test("a NUL in an argument is that field's error", async (t) => {
  t.regex((await answer((workspace) => workspace.exec("echo", ["a\0b"]))).error, /NUL/);
});

test("a token that a command prints reaches no value or error", async (t) => {
  const env = { GH_TOKEN: "ghp_0123456789" };
  const print = (workspace) =>
    workspace.exec("sh", ["-c", 'echo "$GH_TOKEN https://me:pw@example.com"']);
  t.is((await answer(print, { env })).value.stdout, "[secret] https://example.com\n");
  const fail = async (workspace) =>
    Promise.reject(new Error((await print(workspace)).stdout.trim()));
  t.is((await answer(fail, { env })).error, "[secret] https://example.com");
});

test("readFile gives regular files inside the workspace, and nothing else", async (t) => {
  const box = sandbox(t);
  box.write(".", {
    outside: "secret",
    "workspace/a": "\uFEFFtext",
    "workspace/big": "x".repeat((1 << 20) + 1),
  });
  symlinkSync("a", box.path("workspace/inner"));
  symlinkSync("../outside", box.path("workspace/outer"));
  execFileSync("mkfifo", [box.path("workspace/pipe")]);
  const paths = ["a", "inner", "absent", "a/below", ".", "pipe", "outer", "../outside", "big"];
  const plugin = collector("files", (workspace) =>
    Object.fromEntries(
      paths.map((path) => [path, field(() => workspace.readFile(path).catch((e) => e.message))]),
    ),
  );
  t.deepEqual(Object.values(await runCollector(plugin, { sandbox: box })), [
    ...["text", "text", null, null, null, null],
    "outer: leads outside the workspace",
    "../outside: leads outside the workspace",
    "big: is larger than 1 MiB",
  ]);
});
