import fc from "fast-check";
import { fieldsPlugin, namedSource, send, served } from "../../support/doors.js";
import { sandbox, valuesOf } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

function twoWorktrees(t, options) {
  const box = sandbox(t);
  box.git(box.repository("app"), "worktree", "add", "-b", "fix-login", "../fix-login");
  return served(t, box, { paths: ["app"], ...options }).then((url) => ({ box, url }));
}

async function refusal(url, path, options) {
  const { status, body } = await send(url, path, options);
  return [status, body];
}

test("/metadata gives a workspace's fields with their schemas", async (t) => {
  const { url } = await twoWorktrees(t);
  const { status, headers, body } = await send(url, "/metadata?workspace=fix-login");
  t.is(status, 200);
  t.like(headers, {
    "content-type": "application/json; charset=utf-8",
    "cache-control": "no-store",
  });
  t.like(body, {
    data: { git_branch: { value: "fix-login", schema: { type: "string", include_in_list: true } } },
    meta: { version: "1.0" },
  });
});

test("a plain folder has no fields", async (t) => {
  const box = sandbox(t);
  const url = await served(t, box, { paths: [box.write("notes", {})] });
  t.deepEqual((await send(url, "/metadata?workspace=notes")).body.data, {});
});

test("a write that finished before the request is in the answer", async (t) => {
  const { box, url } = await twoWorktrees(t);
  const ask = async () =>
    valuesOf((await send(url, "/metadata?workspace=app&fields=git_dirty,+git_branch,")).body);
  t.deepEqual(await ask(), { git_dirty: false, git_branch: "main" });
  t.deepEqual(await ask(), { git_dirty: false, git_branch: "main" });
  box.write("app", { "new.txt": "" });
  t.deepEqual(await ask(), { git_dirty: true, git_branch: "main" });
});

test("a missing or unknown workspace gets the contract's exact bodies", async (t) => {
  const { url } = await twoWorktrees(t);
  const missing = [400, { error: "Missing required query parameter: workspace" }];
  t.deepEqual(await refusal(url, "/metadata"), missing);
  t.deepEqual(await refusal(url, "/metadata?workspace="), missing);
  const unknown = [404, { error: "Workspace 'nobody' not found" }];
  t.deepEqual(await refusal(url, "/metadata?workspace=nobody"), unknown);
  t.deepEqual(await refusal(url, "/agents/nobody"), unknown);
});

test("a path is never taken for a workspace", async (t) => {
  const { box, url } = await twoWorktrees(t);
  for (const path of ["../../etc", ".", "./app", "~", box.path("app")]) {
    t.is((await send(url, `/metadata?workspace=${encodeURIComponent(path)}`)).status, 404);
    t.is((await send(url, `/agents/${encodeURIComponent(path)}`)).status, 404);
  }
});

test("an unexpected failure is a 500 without secrets", async (t) => {
  const box = sandbox(t);
  const history = () => Promise.reject(new Error("refused the token hunter2hunter2"));
  const url = await served(t, box, {
    plugins: [namedSource(box.dir, { history })],
    config: { workspaces: [{ named: ["a"] }] },
    env: { SOME_TOKEN: "hunter2hunter2" },
  });
  t.deepEqual(await refusal(url, "/history?workspace=a"), [
    500,
    { error: "Internal server error: refused the token [secret]" },
  ]);
});

test("a failed field costs only itself", async (t) => {
  const plugins = [fieldsPlugin({ broken: () => Promise.reject(new Error("no luck")) })];
  const { url } = await twoWorktrees(t, { plugins });
  const { status, body } = await send(url, "/metadata?workspace=app");
  t.is(status, 200);
  t.like(body.data, { broken: { value: null, error: "no luck" }, git_branch: { value: "main" } });
});

test("/agents lists the fleet, and takes fields and where", async (t) => {
  const { url } = await twoWorktrees(t);
  t.like((await send(url, "/agents")).body, {
    agents: [{ name: "app" }, { name: "fix-login", metadata: { git_branch: "fix-login" } }],
    total_count: 2,
  });
  const { body } = await send(url, "/agents?fields=git_dirty&where=git_branch!=main");
  t.deepEqual(
    body.agents.map(({ name, metadata }) => [name, metadata]),
    [["fix-login", { git_dirty: false }]],
  );
});

test("force_refresh bypasses the cache on every route, and false does not", async (t) => {
  const box = sandbox(t);
  let reads = 0;
  const plugins = [fieldsPlugin({ count: () => ++reads }, { ttl: 600 })];
  const url = await served(t, box, { paths: [box.write("a", {})], plugins });
  await send(url, "/agents");
  for (const route of ["/metadata?workspace=a&", "/agents?", "/agents/a?"]) {
    const before = reads;
    await send(url, `${route}force_refresh=false`);
    t.is(reads, before);
    await send(url, `${route}force_refresh=true`);
    t.is(reads, before + 1);
  }
});

test("names with slashes, colons and spaces work encoded or not, and so do ids", async (t) => {
  const box = sandbox(t);
  const named = ["box:srv/app", "café 100%"];
  const url = await served(t, box, {
    plugins: [namedSource(box.dir)],
    config: { workspaces: [{ named }] },
  });
  const nameAt = async (segment) => (await send(url, `/agents/${segment}`)).body.agent.name;
  t.is(await nameAt("box:srv/app"), "box:srv/app");
  for (const { id, name } of (await send(url, "/agents")).body.agents) {
    t.is(await nameAt(encodeURIComponent(name)), name);
    t.is(await nameAt(id), name);
  }
});

test("an ambiguous name is refused with its candidates", async (t) => {
  const box = sandbox(t);
  const url = await served(t, box, { paths: [box.write("a/app", {}), box.write("b/app", {})] });
  const { status, body } = await send(url, "/metadata?workspace=app");
  t.is(status, 400);
  t.regex(body.error, /ambiguous.*a\/app.*b\/app/);
});

test("repeated, malformed and oversized parameters are refused with their cause", async (t) => {
  const { url } = await twoWorktrees(t);
  const causes = {
    "/metadata?workspace=app&workspace=app": /^Repeated query parameter: workspace$/,
    "/agents?force_refresh=true&force_refresh=true": /^Repeated query parameter: force_refresh$/,
    "/agents?force_refresh=perhaps": /force_refresh: must be true or false/,
    "/agents?force_refresh": /force_refresh: must be true or false/,
    "/agents?where=git_dirty": /Cannot read the condition/,
    "/agents?fields=git_brnch": /No workspace offers the field 'git_brnch'/,
    [`/agents?where=name=${"a".repeat(5000)}`]: /where: must be at most 4096 characters/,
  };
  for (const [path, cause] of Object.entries(causes)) {
    const { status, body } = await send(url, path);
    t.is(status, 400);
    t.regex(body.error, cause);
  }
  t.is((await send(url, `/agents?where=${"a".repeat(20_000)}`)).status, 431);
});

test("another method is refused in JSON, and HEAD works", async (t) => {
  const { url } = await twoWorktrees(t);
  t.like(await send(url, "/agents", { method: "POST" }), {
    status: 405,
    headers: { allow: "GET, HEAD" },
    body: { error: "Method POST is not allowed; use GET, HEAD" },
  });
  t.like(await send(url, "/agents", { method: "HEAD" }), { status: 200, body: "" });
});

test("no query string or name makes a server error", async (t) => {
  const { url } = await twoWorktrees(t);
  const odd = fc.constantFrom(
    "%",
    "%00",
    "%ff",
    "__proto__",
    "constructor",
    "app",
    "a=\\",
    ",",
    "",
  );
  const value = fc.oneof(odd, fc.string({ unit: "grapheme" }).map(encodeURIComponent));
  const key = fc.constantFrom("workspace", "fields", "where", "force_refresh", "name", "__proto__");
  const route = fc.oneof(
    fc.constantFrom("/metadata", "/agents"),
    value.map((name) => `/agents/${name}`),
  );
  const property = fc.asyncProperty(
    route,
    fc.array(fc.tuple(key, value), { maxLength: 3 }),
    async (path, pairs) => {
      const { status, body } = await send(
        url,
        `${path}?${pairs.map((pair) => pair.join("=")).join("&")}`,
      );
      return status === 200 || ([400, 404].includes(status) && typeof body.error === "string");
    },
  );
  await t.notThrowsAsync(fc.assert(property, { seed: 1, numRuns: 200 }));
});
