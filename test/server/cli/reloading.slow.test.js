// Commands that run on follow a saved configuration, without a server.
import { configure } from "../../support/configure.js";
import { overStdio } from "../../support/mcp.js";
import { eventually, sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

/** Only `app` is configured, and the agent in `second` waits. */
async function fleet(t) {
  const box = sandbox(t);
  const [app, second] = [box.repository("app"), box.repository("second")];
  await box.cli(["report", "waiting", "Which port?"], { cwd: "second" });
  configure(box, { workspaces: [app] });
  return { ...box, addSecond: () => configure(box, { workspaces: [app, second] }) };
}

test("--watch shows a new workspace, and outlives a broken configuration", async (t) => {
  const box = await fleet(t);
  const { child, output, ended } = box.start(["list", "--watch", "--format", "{{ name }}"]);
  await eventually(() => output.stdout === "app\n");
  configure(box, "workspaces: [");
  await eventually(() => output.stderr.includes("the old one stays"));
  box.addSecond();
  await eventually(() => output.stdout.includes("second"));
  child.kill("SIGINT");
  t.like(await ended, { exitCode: 0, stdout: "app\n\napp\nsecond\n" });
});

test("wait ends for an agent in a new workspace", async (t) => {
  const box = await fleet(t);
  const env = { FLEETMETA_LOG_LEVEL: "silent" };
  const { output, ended } = box.start(["wait", "--where", "name=second", "--json"], { env });
  // The note that no workspace has this name shows that the first configuration was read.
  await eventually(() => output.stderr.includes("second"));
  box.addSecond();
  t.like(JSON.parse((await ended).stdout), { agents: [{ name: "second" }] });
});

test("an MCP session over stdio goes on with the new fleet, its running wait included", async (t) => {
  const box = await fleet(t);
  const { call } = await overStdio(t, box);
  t.is((await call("list_agents")).total_count, 1);
  const waiting = call("wait_for_agents", { where: "status=waiting" });
  box.addSecond();
  t.like(await waiting, { agents: [{ name: "second" }] });
  t.is((await call("list_agents")).total_count, 2);
});
