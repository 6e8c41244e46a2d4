import { send, served } from "../../support/doors.js";
import { sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

const TOKEN = "correct-horse-battery";
const env = { FLEETMETA_TOKEN: TOKEN };
const authorization = `Bearer ${TOKEN}`;

/** Gives a function from headers to the status that they get. Every request goes to loopback. */
async function statusOf(t, options) {
  const url = await served(t, sandbox(t), options);
  return async (headers, path = "/agents") => (await send(url, path, { headers })).status;
}

test("with a token, every described route but /health needs it", async (t) => {
  const url = await served(t, sandbox(t), { env });
  const { paths } = (await send(url, "/openapi.json", { headers: { authorization } })).body;
  for (const path of Object.keys(paths).filter((each) => each !== "/health")) {
    t.like(await send(url, path.replace(/[{}]/g, "")), {
      status: 401,
      headers: { "www-authenticate": 'Bearer realm="fleetmeta"' },
    });
  }
  t.like(await send(url, "/health"), { status: 200, body: { status: "ok" } });
});

test("only the whole token, as a bearer token, is accepted", async (t) => {
  const status = await statusOf(t, { env });
  t.is(await status({ authorization }), 200);
  t.is(await status({ authorization: `bearer  ${TOKEN}` }), 200);
  for (const wrong of [TOKEN, "Bearer", `Basic ${TOKEN}`, `${authorization}x`, "Bearer correct"]) {
    t.is(await status({ authorization: wrong }), 401);
  }
  t.is(await status({}, `/agents?access_token=${TOKEN}`), 401);
});

test("a token that was saved with its line ending works", async (t) => {
  const status = await statusOf(t, { env: { FLEETMETA_TOKEN: `${TOKEN}\r\n` } });
  t.deepEqual([await status({ authorization }), await status({})], [200, 401]);
});

test("without a token, only loopback names are accepted as Host", async (t) => {
  const status = await statusOf(t);
  for (const host of ["localhost", "LOCALHOST:8000", "127.0.0.1:1", "[::1]:8000"]) {
    t.is(await status({ host }), 200, host);
  }
  const others = ["example.com", "127.0.0.1.example.com", "localhost@example.com", "a b"];
  for (const host of others) {
    for (const path of ["/agents", "/health", "/mcp"])
      t.is(await status({ host }, path), 403, host);
  }
});

test("allowed_hosts adds names, however they were typed", async (t) => {
  const config = { allowed_hosts: ["Fleet.Example.com", "https://other.example.com:8443/"] };
  const status = await statusOf(t, { config });
  t.is(await status({ host: "fleet.example.com:8000" }), 200);
  t.is(await status({ host: "other.example.com" }), 200);
  t.is(await status({ origin: "https://fleet.example.com" }), 200);
  t.is(await status({ host: "sub.fleet.example.com" }), 403);
});

test("a pattern in allowed_hosts is refused with its line", async (t) => {
  const box = sandbox(t);
  box.write(".", { "fleet.yaml": "allowed_hosts:\n  - a.example.com\n  - '*.example.com'\n" });
  await t.throwsAsync(served(t, box, { configFile: "fleet.yaml" }), {
    name: "ConfigError",
    message: /fleet\.yaml:3.*must be one host name/,
  });
});

test("with a token any Host is accepted, until there is a list", async (t) => {
  const headers = { authorization, host: "box.example.com" };
  const unlisted = await statusOf(t, { env });
  t.is(await unlisted(headers), 200);
  const listed = await statusOf(t, { env, config: { allowed_hosts: ["fleet.example.com"] } });
  t.is(await listed(headers), 403);
});

test("a page from elsewhere is refused by its Origin, even with the token", async (t) => {
  const status = await statusOf(t, { env });
  const from = (origin) => status({ authorization, host: "box.example.com", origin });
  t.is(await from("https://box.example.com"), 200);
  t.is(await from("http://localhost:5173"), 200);
  for (const origin of ["https://example.com", "http://localhost.example.com", "null", ""]) {
    t.is(await from(origin), 403, origin);
  }
});

test("a browser's cross-site request gets no data, and a link to the dashboard opens", async (t) => {
  const config = { allowed_hosts: ["portal.example.com"] };
  const url = await served(t, sandbox(t), { config }, { dashboard: true });
  const status = async (path, site, more) =>
    (await send(url, path, { headers: { "sec-fetch-site": site, ...more } })).status;
  const link = { "sec-fetch-mode": "navigate", "sec-fetch-dest": "document" };

  for (const path of ["/agents?force_refresh=true", "/metrics", "/log", "/dashboard/changes"]) {
    t.is(await status(path, "cross-site", { "sec-fetch-dest": "image" }), 403, path);
    t.is(await status(path, "cross-site", link), 403, path);
  }
  t.is(await status("/", "cross-site", link), 200);
  t.is(await status("/agents", "same-origin"), 200);
  t.is(await status("/agents", "none", link), 200);
  t.is(await status("/agents", "cross-site", { origin: "https://portal.example.com" }), 200);
});
