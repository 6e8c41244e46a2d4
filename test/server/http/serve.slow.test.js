import { gone, listen, send, stuckField } from "../../support/doors.js";
import { overHttp } from "../../support/mcp.js";
import { eventually, sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

const linesOf = (log) => log.trim().split("\n").map(JSON.parse);

test("the server answers, logs only its start and end, and keeps stdout empty", async (t) => {
  const box = sandbox(t);
  const { url, child, ended } = await box.serve([box.repository("app")]);
  t.like((await send(url, "/agents")).body, { agents: [{ name: "app" }] });
  t.like(await send(url, "/nowhere"), {
    status: 404,
    body: { error: "No route /nowhere; see /openapi.json" },
  });
  t.like(await send(url, "http://[/agents"), { status: 400, body: { error: "Malformed URL" } });
  child.kill("SIGINT");
  const { exitCode, stdout, stderr } = await ended;
  t.deepEqual([exitCode, stdout], [0, ""]);
  t.like(linesOf(stderr), [{ level: "info", msg: "listening", url }, { msg: "stopping" }]);
  t.is(linesOf(stderr).length, 2);
});

test("with a token, the dashboard is open, unknown routes are not, and no log holds it", async (t) => {
  const env = { FLEETMETA_TOKEN: "a-long-token", FLEETMETA_LOG_LEVEL: "debug" };
  const { url, output } = await sandbox(t).serve([], { env });
  t.is((await send(url, "/")).status, 200);
  t.is((await send(url, "/nowhere")).status, 401);
  await send(url, "/agents/a-long-token", { headers: { authorization: "Bearer a-long-token" } });
  await eventually(() => output.stderr.includes("/agents/"));
  t.like(linesOf(output.stderr).at(-1), { method: "GET", path: "/agents/[secret]", status: 404 });
});

test("SIGTERM ends open streams and running commands, and exits 0", async (t) => {
  const box = sandbox(t);
  const stuck = stuckField(box);
  const { url, child, ended } = await box.serve([...stuck.args, box.write("a", {})]);
  await overHttp(t, url);
  const pending = send(url, "/metadata?workspace=a").catch(() => {});
  const pid = await stuck.started();
  child.kill("SIGTERM");
  const { exitCode, stderr } = await ended;
  t.is(exitCode, 0);
  t.notRegex(stderr, /"level":"error"/);
  await Promise.all([gone(pid), pending]);
});

test("listening beyond loopback is refused without a token", async (t) => {
  const box = sandbox(t);
  for (const [host, env] of [["0.0.0.0"], ["", { FLEETMETA_TOKEN: " " }]]) {
    const { exitCode, stderr } = await box.cli(["serve", "--port", "0", "--host", host], { env });
    t.is(exitCode, 2);
    t.regex(stderr, /set FLEETMETA_TOKEN/);
  }
});

test("a port that is taken, or no port at all, is explained", async (t) => {
  const box = sandbox(t);
  const { port } = new URL(await listen(t));
  t.like(await box.cli(["serve", "--port", port]), {
    exitCode: 1,
    stderr: `fleetmeta: Cannot listen on port ${port} of 127.0.0.1: it is already in use; choose another with --port\n`,
  });
  const { exitCode, stderr } = await box.cli(["serve", "--port", "80a"]);
  t.is(exitCode, 2);
  t.regex(stderr, /0 to 65535/);
});
