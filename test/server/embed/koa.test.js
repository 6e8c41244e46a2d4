import { json } from "node:stream/consumers";
import Router from "@koa/router";
import { koaMiddleware } from "fleetmeta";
import { listen, send, served } from "../../support/doors.js";
import { overHttp } from "../../support/mcp.js";
import { sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

const token = "a-long-token";
const env = { FLEETMETA_TOKEN: token };

test("the application's own routes are neither checked nor touched", async (t) => {
  const host = await sandbox(t).host({ env });
  const theirs = new Router().post("/{*rest}", async (ctx) => (ctx.body = await json(ctx.req)));
  const url = await listen(t, koaMiddleware(host), theirs.routes());
  for (const path of ["/", "/orders", "/metadata/more"]) {
    const options = { method: "POST", headers: { host: "shop.example.com" }, body: "[1]" };
    const { status, headers, body } = await send(url, path, options);
    t.deepEqual([status, headers["cache-control"], body], [200, undefined, [1]]);
  }
  t.is((await send(url, "/agents")).status, 401);
});

test("MCP works behind a body parser", async (t) => {
  const parser = async (ctx, next) => {
    ctx.request.body = ctx.method === "POST" ? await json(ctx.req) : {};
    await next();
  };
  const url = await listen(t, parser, koaMiddleware(await sandbox(t).host({ paths: ["."] })));
  const { call } = await overHttp(t, url);
  t.is((await call("list_agents")).total_count, 1);
});

test("two hosts under two prefixes keep their fleets, tokens and sessions apart", async (t) => {
  const box = sandbox(t);
  const open = await box.host({ paths: [box.write("a", {})] });
  const closed = await box.host({ paths: [box.write("b", {})], env });
  const url = await listen(
    t,
    koaMiddleware(open, { prefix: "/teams/one" }),
    koaMiddleware(closed, { prefix: "/two/" }),
  );
  const statusOf = async (path, headers) => (await send(url, path, { headers })).status;
  t.is(await statusOf("/teams/one/agents/a"), 200);
  t.is(await statusOf("/two/agents/b"), 401);
  t.is(await statusOf("/agents"), 404);

  const one = await overHttp(t, `${url}/teams/one`);
  const two = await overHttp(t, `${url}/two`, { token });
  t.like(await one.call("list_agents"), { agents: [{ name: "a" }] });
  t.like(await two.call("list_agents"), { agents: [{ name: "b" }] });
  t.is(await statusOf("/teams/one/mcp", { "mcp-session-id": two.transport.sessionId }), 404);
});

test("the dashboard is served below the prefix when asked for", async (t) => {
  const url = await served(t, sandbox(t), {}, { prefix: "/teams/fleet", dashboard: true });
  const response = await fetch(`${url}/teams/fleet`);
  t.is(response.url, `${url}/teams/fleet/`);
  t.regex(await response.text(), /<html/);
});

test("wrong options are refused at once", async (t) => {
  const host = await sandbox(t).host();
  t.throws(() => koaMiddleware(host, { prefix: "fleet" }), { message: /such as \/fleet/ });
  t.throws(() => koaMiddleware(host, { maxSessions: 0 }), { message: /maxSessions/ });
  t.throws(() => koaMiddleware(Promise.resolve(host)), { message: /createHost/ });
});
