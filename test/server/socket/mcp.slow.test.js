import { startCoder } from "../../support/coder/index.js";
import { configure } from "../../support/configure.js";
import { INITIALIZE, overStdio, PINNED } from "../../support/mcp.js";
import { eventually } from "../../support/sandbox.js";
import { test } from "../../support/test.js";
import { fleet } from "./support.js";

const namesIn = async (mcp) => (await mcp.call("list_agents")).agents.map(({ name }) => name);

test("beside a server, each client has its own fleet and default workspace, and no watches", async (t) => {
  const box = fleet(t);
  await box.serve(["app", "other"]);
  const [inFeat, inOther] = await Promise.all([
    overStdio(t, box, { cwd: "feat", roots: [box.path("feat")] }),
    overStdio(t, box, { cwd: "other" }),
  ]);
  t.deepEqual(await namesIn(inFeat), ["app", "feat"]);
  t.deepEqual(await namesIn(inOther), ["other"]);
  t.is((await inFeat.call("get_metadata", { fields: "git_branch" })).data.git_branch.value, "feat");
  await t.throwsAsync(inOther.call("show_agent", { agent_name: "feat" }), { message: /not found/ });
  t.deepEqual(
    [inFeat, inOther].map(({ transport }) => box.watchesOf(transport.pid)),
    [0, 0],
  );

  // Roots that the server does not serve make the client go on alone.
  await inFeat.setRoots([box.repository("third")]);
  t.deepEqual(await namesIn(inFeat), ["third"]);
  t.true(box.watchesOf(inFeat.transport.pid) > 0);
});

for (const signal of ["SIGKILL", "SIGSTOP"]) {
  test(`a call in progress is answered all the same when the server gets ${signal}`, async (t) => {
    const box = fleet(t);
    const { child } = await box.serve(["app"]);
    t.teardown(() => child.kill("SIGKILL"));
    const mcp = await overStdio(t, box, { cwd: "app" });
    const limits = [];
    const options = { onprogress: ({ total }) => limits.push(total) };
    const waiting = mcp.call("wait_for_agents", { where: "status=waiting" }, options);
    await eventually(() => limits.length > 0);
    t.is(box.watchesOf(mcp.transport.pid), 0);
    child.kill(signal);
    // It starts over with the time that is left.
    await eventually(() => limits.at(-1) < limits[0]);
    await mcp.call("report_status", { agent_name: "feat", status: "waiting" });
    t.like(await waiting, { agents: [{ name: "feat" }], timed_out: false });
  });
}

test("a session stays with a server that reloads its configuration", async (t) => {
  const box = fleet(t);
  configure(box, { workspaces: [box.path("app")] });
  await box.serve();
  const mcp = await overStdio(t, box);
  configure(box, { workspaces: [box.path("other")] });
  await eventually(async () => (await namesIn(mcp)).join() === "other");
  t.is(box.watchesOf(mcp.transport.pid), 0);
});

test("piped messages are all answered, malformed ones too, before the relay exits", async (t) => {
  const box = fleet(t);
  await box.serve(["app"]);
  const call = {
    jsonrpc: "2.0",
    id: 2,
    method: "tools/call",
    params: { name: "list_agents", arguments: {} },
  };
  const stdin = [JSON.stringify(INITIALIZE), "{ not json", "", JSON.stringify(call)].join("\r\n");
  const { stdout, exitCode } = await box.cli(["mcp"], { cwd: "app", stdin });
  const answers = stdout.trim().split("\n").map(JSON.parse);
  t.deepEqual(answers.map(({ id }) => id).sort(), [1, 2, null]);
  t.is(answers.find(({ id }) => id === 2).result.structuredContent.total_count, 2);
  t.is(exitCode, 0);
});

test("a token that only the client has never reaches a stored report", async (t) => {
  const box = fleet(t);
  await box.serve(["app"]);
  box.env.OWN_TOKEN = "only-the-client-knows";
  const mcp = await overStdio(t, box, { cwd: "app" });
  await mcp.call("report_status", {
    agent_name: "app",
    status: "busy",
    message: `using ${box.env.OWN_TOKEN}`,
  });
  delete box.env.OWN_TOKEN;
  const { stdout } = await box.cli(["list", "--json"], { cwd: "app" });
  t.is(JSON.parse(stdout).agents[0].current_task, "using [secret]");
});

test("a stateless client is served by the server too, and goes on alone when that dies", async (t) => {
  const box = fleet(t);
  const { child } = await box.serve(["app"]);
  const mcp = await overStdio(t, box, { negotiation: PINNED, roots: [box.path("feat")] });
  t.deepEqual(await namesIn(mcp), ["app", "feat"]);
  await mcp.call("report_status", { status: "waiting" });
  const where = "status=waiting";
  const { cursor } = await mcp.call("wait_for_agents", { where });

  let started = false;
  const options = { onprogress: ({ total }) => (started ||= total === 50) };
  const waiting = mcp.call("wait_for_agents", { where, since: cursor }, options);
  await eventually(() => started);
  t.is(box.watchesOf(mcp.transport.pid), 0);
  child.kill("SIGKILL");
  await mcp.call("report_status", { agent_name: "app", status: "waiting" });
  t.like(await waiting, { agents: [{ name: "app" }], total_count: 1 });
});

test("a call that creates an agent is not repeated when the server dies, in either revision", async (t) => {
  const box = fleet(t);
  const coder = await startCoder(t);
  Object.assign(box.env, coder.env);
  configure(box, { workspaces: [{ ...coder.entry, manage: true }] });
  let held = 0;
  coder.intercept = (ctx, next) => (ctx.method === "POST" ? new Promise(() => held++) : next());
  const { child } = await box.serve();
  const clients = [await overStdio(t, box), await overStdio(t, box, { negotiation: PINNED })];
  const failures = clients.map(({ call }, index) =>
    t.throwsAsync(call("create_agent", { name: `new-${index}`, project: "App", spec: "Fix it" }), {
      message: /stopped or reloaded during this call/,
    }),
  );
  await eventually(() => held === 2);
  child.kill("SIGKILL");
  await Promise.all(failures);
  t.is(held, 2);
});
