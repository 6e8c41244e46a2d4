// HTTP, MCP and embedding take an operation's parameters from one place.
import { koaMiddleware } from "fleetmeta";
import { listen, send } from "../support/doors.js";
import { overHttp } from "../support/mcp.js";
import { sandbox } from "../support/sandbox.js";
import { test } from "../support/test.js";

async function doors(t) {
  const box = sandbox(t);
  const host = await box.host({ paths: [box.repository("app")] });
  return { host, url: await listen(t, koaMiddleware(host)) };
}

test("every door refuses a misspelt parameter, and names the right one", async (t) => {
  const { host, url } = await doors(t);
  const message = /wehre.*did you mean "where"/;
  t.regex((await send(url, "/agents?wehre=status=busy")).body.error, message);
  await t.throwsAsync(host.listAgents({ wehre: "status=busy" }), { message });
  const { call } = await overHttp(t, url);
  await t.throwsAsync(call("list_agents", { wehre: "status=busy" }), {
    message: /wehre.*did you mean \\?"where/,
  });
});

test("HTTP refuses whatever was meant as one of a route's parameters", async (t) => {
  const { url } = await doors(t);
  const meant = {
    "/agents?Where=a": "where",
    "/agents?where[]=a": "where",
    "/agents?status=waiting": "where",
    "/agents?status_filter=waiting": "where",
    "/agents?attention!=null": "where",
    "/agents?git_dirty=true": "where",
    "/agents?workspace=app": "where",
    "/events?were=a": "where",
    "/agents?field=git_branch": "fields",
    "/agents?forceRefresh=true": "force_refresh",
    "/agents/app?refresh=true": "force_refresh",
    "/history?workspace=app&pagesize=1": "page_size",
    "/log?workspaces=app": "workspace",
    "/log?agent_name=app": "workspace",
    "/log?sicne=1h": "since",
  };
  for (const [path, name] of Object.entries(meant)) {
    const { status, body } = await send(url, path);
    t.deepEqual([status, /did you mean "(\w+)"/.exec(body.error)?.[1]], [400, name], path);
  }
});

test("HTTP ignores the parameters that clients and proxies add", async (t) => {
  const { url } = await doors(t);
  const added = "_=1&t=1&v=2&nonce=a&date=1&cache=0&utm_source=chat";
  for (const path of ["/agents?", "/log?", "/history?workspace=app&"]) {
    t.is((await send(url, path + added)).status, 200, path);
  }
});

test("every door gives one agent with only the fields asked for", async (t) => {
  const { host, url } = await doors(t);
  const { call } = await overHttp(t, url);
  const agents = [
    (await send(url, "/agents/app?fields=git_branch")).body.agent,
    (await call("show_agent", { agent_name: "app", fields: "git_branch" })).agent,
    await host.showAgent("app", { fields: ["git_branch"] }),
  ];
  for (const { metadata } of agents) t.deepEqual(Object.keys(metadata.data), ["git_branch"]);
});
