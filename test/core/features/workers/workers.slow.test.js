import { readFileSync } from "node:fs";
import { runWorkers } from "fleetmeta/testing";
import waitLog from "../../../../examples/plugins/wait-log.js";
import { configure } from "../../../support/configure.js";
import { eventually, sandbox } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";

const PLUGIN = `import { once } from "node:events";
import { appendFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
let crashes = 0;
export default { apiVersion: 1, name: "busy", requires: ">=0.2", setup(_, host) {
  const note = (line) => appendFileSync(host.env.NOTES, line + "\\n");
  host.hideSecret("s3cret-of-the-worker");
  return { workers: {
    steady: { async run({ fleet, signal }) {
      note("start " + (await fleet.listAgents()).total_count);
      if (!signal.aborted) await once(signal, "abort");
      await sleep(200);
      note("stop");
    } },
    crashing: { run() { if (++crashes < 3) throw new Error("lost s3cret-of-the-worker"); } },
    stubborn: { run: () => new Promise(() => {}) },
  } };
} };`;

test("workers run only under serve, are contained, and stop before a reload and at the end", async (t) => {
  const box = sandbox(t);
  box.repository("app");
  box.write(".", { notes: "" });
  box.env.NOTES = box.path("notes");
  const notes = () => readFileSync(box.env.NOTES, "utf8");
  const settings = { plugins: { "./plugin.mjs": {} }, workspaces: [box.path("app")] };
  configure(box, settings, { "plugin.mjs": PLUGIN });
  t.regex((await box.cli(["plugins"])).stdout, /^busy +worker/m);
  await (await box.host()).listAgents();
  t.is(notes(), "");

  const server = await box.serve();
  await eventually(() => server.output.stderr.includes('"retry_in_ms":2000'));
  t.regex(server.output.stderr, /"plugin":"busy","worker":"crashing","error":"lost \[secret\]"/);
  const metrics = await (await fetch(`${server.url}/metrics`)).text();
  t.regex(metrics, /^fleetmeta_plugin_failures_total\{plugin="busy"\} 2$/m);

  box.write("home/.config/fleetmeta", { "config.yaml": "workspaces: 7" });
  await eventually(() => server.output.stderr.includes("the new configuration is broken"));
  t.is(notes(), "start 1\n");
  const workspaces = [box.path("app"), box.write("other", {})];
  box.write("home/.config/fleetmeta", {
    "config.yaml": JSON.stringify({ ...settings, workspaces }),
  });
  await eventually(() => notes().includes("start 2"));

  server.child.kill("SIGTERM");
  const { exitCode, stderr } = await server.ended;
  t.deepEqual([exitCode, notes()], [0, "start 1\nstop\nstart 2\nstop\n"]);
  t.regex(stderr, /"worker":"stubborn".*did not stop/);
});

test("runWorkers runs the example, and passes a worker's failure on", async (t) => {
  const box = sandbox(t);
  const file = box.path("waits.log");
  box.write(".", { "waits.log": "" });
  await runWorkers(waitLog, { env: { WAIT_LOG: file } }, async ({ report }) => {
    await report("waiting", "Which port?");
    await eventually(() => readFileSync(file, "utf8").endsWith(" 1 waiting\n"));
  });

  const withWorkers = (workers) => ({
    apiVersion: 1,
    name: "mine",
    setup: () => ({ workers }),
  });
  const never = () => new Promise(() => {});
  const failing = withWorkers({ one: { run: ({ fleet }) => fleet.getHistory("nobody") } });
  await t.throwsAsync(runWorkers(failing, {}, never), { message: /'nobody' not found/ });
  await t.throwsAsync(runWorkers(withWorkers(4), {}, never), { message: /workers must be an/ });
  await t.throwsAsync(runWorkers(withWorkers({}), {}, never), { message: /has no workers/ });
  await t.throwsAsync(runWorkers(withWorkers({ one: {} }), {}, never), {
    message: /workers\.one\.run must be a function/,
  });
});
