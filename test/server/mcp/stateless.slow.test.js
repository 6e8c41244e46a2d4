// Revision 2026-07-28, with SDK 2's client.
import { koaMiddleware } from "fleetmeta";
import { json } from "node:stream/consumers";
import { startCoder } from "../../support/coder/index.js";
import { fieldsPlugin, listen, send, served } from "../../support/doors.js";
import { internalsOf } from "../../support/internals.js";
import { INITIALIZE, statelessRequest, overHttp, overStdio, PINNED } from "../../support/mcp.js";
import { eventually, sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

const fleetSeenBy = async ({ call }) => (await call("list_agents")).agents.map(({ name }) => name);
const ownName = async ({ call }) => (await call("show_agent", { fields: "attention" })).agent.name;

/** The folders `a` and `b`, and a document that names its reader. */
function fleet(t) {
  const box = sandbox(t);
  const content = { root: "guides", categories: { who: { dir: "who", patterns: ["*.md"] } } };
  box.write("guides/who", { "a.md.mustache": "{{agent.name}} {{agent.version}}" });
  const workspaces = [box.write("a", {}), box.write("b", {})];
  box.write(".", { "config.yaml": JSON.stringify({ workspaces, content }) });
  return box;
}

const transports = {
  stdio: (t, box) => (options) =>
    overStdio(t, box, { args: ["--config", "config.yaml"], ...options }),
  async HTTP(t, box) {
    const url = await served(t, box, { configFile: "config.yaml" });
    return (options) => overHttp(t, url, options);
  },
};

for (const [transport, start] of Object.entries(transports)) {
  test(`over ${transport}, a stateless client gets what an older one beside it does`, async (t) => {
    const box = fleet(t);
    const connect = await start(t, box);
    const [stateless, older] = await Promise.all([
      connect({ negotiation: PINNED, name: "new", version: "2", roots: [box.path("a")] }),
      connect({ roots: [box.path("b")] }),
    ]);
    t.is(stateless.client.getNegotiatedProtocolVersion(), "2026-07-28");
    t.is(stateless.client.getInstructions(), older.client.getInstructions());
    // Only SDK 1 says how a tool may be run as a task.
    const summary = (tool) => ({ ...tool, execution: undefined });
    t.deepEqual(stateless.tools.map(summary), older.tools.map(summary));

    t.deepEqual(await Promise.all([stateless, older].map(ownName)), ["a", "b"]);
    t.like(await stateless.call("get_content", { expression: "who" }), { content: "new 2" });
    const [{ uri }] = (await stateless.client.listResources()).resources;
    t.like(await stateless.client.readResource({ uri }), { contents: [{ text: "new 2" }] });
    await t.throwsAsync(stateless.client.readResource({ uri: `${uri}x` }), { code: -32_602 });
    await t.throwsAsync(stateless.call("list_agents", { status: "busy" }), {
      message: /Unrecognized key/,
    });
    await t.throwsAsync(stateless.call("show_agent", { workspace: "c" }), {
      message: "Workspace 'c' not found",
    });

    const progress = [];
    const waiting = stateless.call(
      "wait_for_agents",
      {},
      { onprogress: (step) => progress.push(step) },
    );
    await eventually(() => progress.some(({ total }) => total === 50));
    await older.call("report_status", { status: "waiting", message: "Which one?" });
    const { agents, cursor } = await waiting;
    t.like(agents, [{ name: "b", current_task: "Which one?" }]);
    t.true((await older.call("wait_for_agents", { since: cursor, timeout_seconds: 0 })).timed_out);

    await stateless.call("report_status", { status: "busy" });
    t.is((await stateless.call("show_agent_task_history")).total_count, 1);
  });

  test(`over ${transport}, SDK 2's client keeps its roots in its other modes`, async (t) => {
    const box = fleet(t);
    const connect = await start(t, box);
    for (const [negotiation, revision] of [
      ["auto", "2026-07-28"],
      ["legacy", "2025-11-25"],
    ]) {
      const connection = await connect({ negotiation, roots: [box.path("b")] });
      t.is(connection.client.getNegotiatedProtocolVersion(), revision);
      t.is(await ownName(connection), "b");
    }
  });
}

test("over HTTP there is no session, roots are asked for only when needed, and a body may be parsed", async (t) => {
  const box = fleet(t);
  const parseBody = async (ctx, next) => {
    if (ctx.method === "POST") ctx.request.body = await json(ctx.req);
    await next();
  };
  const url = await listen(t, parseBody, koaMiddleware(await box.host({ paths: ["a", "b"] })));
  const stateless = await overHttp(t, url, { negotiation: PINNED, roots: [box.path("a")] });
  t.deepEqual(await fleetSeenBy(stateless), ["a", "b"]);
  t.deepEqual([stateless.transport.sessionId, stateless.rootRequests()], [undefined, 0]);
  t.deepEqual([await ownName(stateless), stateless.rootRequests()], ["a", 1]);
  const rootless = await overHttp(t, url, { negotiation: PINNED });
  await t.throwsAsync(ownName(rootless), { message: /^Missing parameter/ });
});

test("over stdio with nothing configured, each request's roots are the fleet", async (t) => {
  const box = fleet(t);
  const stateless = await overStdio(t, box, {
    negotiation: PINNED,
    cwd: "home",
    roots: [box.path("a")],
  });
  t.deepEqual(await fleetSeenBy(stateless), ["a"]);
  await stateless.setRoots([box.path("b")]);
  t.deepEqual(await fleetSeenBy(stateless), ["b"]);
  box.repository("home/own");
  await stateless.setRoots([]);
  t.deepEqual(await fleetSeenBy(stateless), ["own"]);
});

test("over stdio, a client can fall back after an unknown revision, and a cancelled call gets no answer", async (t) => {
  const wait = { name: "wait_for_agents", arguments: { timeout_seconds: 1 } };
  const messages = [
    statelessRequest("future", "server/discover", {}, "2099-01-01"),
    statelessRequest("known", "server/discover"),
    statelessRequest("cancelled", "tools/call", wait),
    { jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId: "cancelled" } },
    INITIALIZE,
    statelessRequest("later", "tools/call", { ...wait, arguments: { timeout_seconds: 0 } }),
  ];
  const { child, output, ended } = fleet(t).start(["mcp"], { cwd: "a" });
  child.stdin.write(messages.map((message) => `${JSON.stringify(message)}\n`).join(""));
  await eventually(() => output.stdout.includes('"later"'));
  child.stdin.write(`${JSON.stringify(statelessRequest("last", "tools/call", wait))}\n`);
  await eventually(() => output.stdout.includes('"last"'));
  child.stdin.end();
  const { stdout, exitCode } = await ended;
  const answers = stdout.trim().split("\n").map(JSON.parse);
  t.like(Object.fromEntries(answers.map((answer) => [answer.id, answer])), {
    future: { error: { code: -32_022, data: { supported: ["2026-07-28"] } } },
    known: { result: { supportedVersions: ["2026-07-28"], resultType: "complete" } },
    cancelled: undefined,
    [INITIALIZE.id]: { result: { protocolVersion: "2025-06-18" } },
  });
  t.is(exitCode, 0);
});

test("over HTTP, a request that breaks the revision's rules gets its error", async (t) => {
  const url = await served(t, sandbox(t));
  const post = async (message, more) => {
    const headers = {
      "content-type": "application/json",
      accept: "application/json, text/event-stream",
      ...more,
    };
    const { status, body } = await send(url, "/mcp", {
      method: "POST",
      headers,
      body: JSON.stringify(message),
    });
    return [status, body.error?.code];
  };
  const method = { "mcp-method": "tools/list" };
  const revision = { "mcp-protocol-version": "2026-07-28" };
  const list = statelessRequest(1, "tools/list");
  t.deepEqual(await post(list, { ...method, ...revision }), [200, undefined]);
  t.deepEqual(await post(list, method), [400, -32_020]);
  t.deepEqual(await post(list, revision), [400, -32_020]);
  t.deepEqual(await post(list, { ...method, ...revision, origin: "https://example.com" }), [
    403,
    undefined,
  ]);
  for (const unknown of ["1900-01-01", "2099-01-01"]) {
    const headers = { ...method, "mcp-protocol-version": unknown };
    t.deepEqual(
      await post(statelessRequest(1, "tools/list", {}, unknown), headers),
      [400, -32_022],
    );
  }
  const tooLarge = { ...method, ...revision, "content-length": 5 * 1024 * 1024 };
  t.deepEqual(await post(list, tooLarge), [413, -32_000]);
});

test("over HTTP, a wait ends when its client hangs up or its host is disposed of", async (t) => {
  const box = fleet(t);
  let reads = 0;
  const plugins = [fieldsPlugin({ never: () => void reads++ })];
  const host = await box.host({ paths: ["a"], plugins });
  const { call } = await overHttp(t, await listen(t, koaMiddleware(host)), { negotiation: PINNED });
  const wait = (options) =>
    call("wait_for_agents", { where: "never=true", timeout_seconds: 600 }, options);
  const cancel = new AbortController();
  const cancelled = t.throwsAsync(wait({ signal: cancel.signal }), { any: true });
  await eventually(() => reads > 0);
  cancel.abort();
  await cancelled;
  await eventually(() => internalsOf(host).changes.feeds.size === 0);

  reads = 0;
  const ended = t.throwsAsync(wait());
  await eventually(() => reads > 0);
  await host.dispose();
  t.notRegex((await ended).message, /timed out/i);
});

test("over HTTP, the tools that manage agents need the token", async (t) => {
  const coder = await startCoder(t);
  const box = sandbox(t);
  const config = { workspaces: [{ ...coder.entry, manage: true }] };
  const offersDelete = async (token) => {
    const url = await served(t, box, { config, env: { ...coder.env, FLEETMETA_TOKEN: token } });
    const { tools } = await overHttp(t, url, { negotiation: PINNED, token });
    return tools.some(({ name }) => name === "delete_agent");
  };
  t.deepEqual([await offersDelete(), await offersDelete("a-token-for-the-test")], [false, true]);
});
