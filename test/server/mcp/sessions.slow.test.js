import { setTimeout as sleep } from "node:timers/promises";
import { koaMiddleware } from "fleetmeta";
import { fieldsPlugin, listen, send, served } from "../../support/doors.js";
import { INITIALIZE, overHttp } from "../../support/mcp.js";
import { eventually, sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

const HEADERS = {
  "content-type": "application/json",
  accept: "application/json, text/event-stream",
};
const PING = JSON.stringify({ jsonrpc: "2.0", id: 2, method: "ping" });

function post(url, body, session) {
  const headers = { ...HEADERS, ...(session && { "mcp-session-id": session }) };
  return send(url, "/mcp", { method: "POST", headers, body });
}

const initialize = (url) => post(url, JSON.stringify(INITIALIZE));
const begin = async (url) => (await initialize(url)).headers["mcp-session-id"];
const ping = async (url, session) => (await post(url, PING, session)).status;

/** Opens a session's stream, as a connected client does. */
async function openStream(t, url, session) {
  const response = await fetch(`${url}/mcp`, {
    headers: { ...HEADERS, "mcp-session-id": session },
  });
  t.is(response.status, 200);
  return response;
}

test("a malformed message gets a protocol error, and the session goes on", async (t) => {
  const url = await served(t, sandbox(t));
  const session = await begin(url);
  for (const body of ["{not json", "", '{"hello":1}', "null"]) {
    t.like(await post(url, body, session), { status: 400, body: { error: { code: -32700 } } });
  }
  t.is(await ping(url, session), 200);
});

test("an oversized message is refused", async (t) => {
  const url = await served(t, sandbox(t));
  const headers = { ...HEADERS, "content-length": 5 * 1024 * 1024 };
  t.is((await send(url, "/mcp", { method: "POST", headers, body: "{" })).status, 413);
});

test("a request needs a session that is known and not yet deleted", async (t) => {
  const url = await served(t, sandbox(t));
  t.deepEqual([await ping(url), await ping(url, "made-up")], [400, 404]);
  const session = await begin(url);
  await send(url, "/mcp", { method: "DELETE", headers: { "mcp-session-id": session } });
  t.is(await ping(url, session), 404);
});

test("an idle session expires, and one with an open stream does not", async (t) => {
  const sessionIdleMs = 1000;
  const url = await served(t, sandbox(t), {}, { sessionIdleMs });
  const listening = await begin(url);
  const stream = await openStream(t, url, listening);
  const idle = await begin(url);
  // Each ping starts the idle time anew.
  await eventually(async () => {
    await sleep(sessionIdleMs * 1.2);
    return (await ping(url, idle)) === 404;
  });
  t.is(await ping(url, listening), 200);
  await stream.body.cancel();
});

test("at the cap, the session that was idle longest gives way", async (t) => {
  const url = await served(t, sandbox(t), {}, { maxSessions: 2 });
  const [first, second] = [await begin(url), await begin(url)];
  await ping(url, first);
  await post(url, "{not an initialize");
  const third = await begin(url);
  t.deepEqual(
    [await ping(url, first), await ping(url, second), await ping(url, third)],
    [200, 404, 200],
  );
});

test("when every session is in use, a newcomer is turned away until one leaves", async (t) => {
  const url = await served(t, sandbox(t), {}, { maxSessions: 1 });
  const stream = await openStream(t, url, await begin(url));
  t.like(await initialize(url), { status: 503, body: { error: { code: -32000 } } });
  await stream.body.cancel();
  t.truthy(await eventually(() => begin(url)));
});

test("cancelling a call ends its stream", async (t) => {
  const box = sandbox(t);
  let asked = false;
  const plugins = [
    fieldsPlugin({ slow: () => new Promise(() => (asked = true)) }, { timeout: 100 }),
  ];
  const url = await served(t, box, {
    paths: ["."],
    plugins,
    config: { timeouts: { collection: 100 } },
  });
  const session = await begin(url);
  const message = (rest) => post(url, JSON.stringify({ jsonrpc: "2.0", ...rest }), session);
  const call = message({ id: 7, method: "tools/call", params: { name: "list_agents" } });
  await eventually(() => asked);
  await message({ method: "notifications/cancelled", params: { requestId: 7 } });
  t.notRegex((await call).body, /"result"/);
});

test("disposing of the host ends its sessions, though the server lives on", async (t) => {
  const host = await sandbox(t).host();
  const url = await listen(t, koaMiddleware(host));
  const session = await begin(url);
  const stream = await openStream(t, url, session);
  await host.dispose();
  await stream.text();
  t.is(await ping(url, session), 503);
});

test("with a token, a client needs it", async (t) => {
  const token = "a-long-token";
  const url = await served(t, sandbox(t), { paths: ["."], env: { FLEETMETA_TOKEN: token } });
  await t.throwsAsync(overHttp(t, url), { code: 401 });
  const { call } = await overHttp(t, url, { token });
  t.is((await call("list_agents")).total_count, 1);
});
