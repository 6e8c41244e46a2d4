// One definition of a query serves the command line, HTTP and MCP.
import { resolve } from "node:path";
import * as z from "zod";
import { configure } from "../support/configure.js";
import { send, served } from "../support/doors.js";
import { overHttp } from "../support/mcp.js";
import { field, sleep } from "../support/plugins.js";
import { sandbox } from "../support/sandbox.js";
import { test } from "../support/test.js";

const SECRET = "s3cret-of-the-query";

/** A repository `app` on main, with the worktree `login` on fix/login, and the example plugin. */
function fleet(t) {
  const box = sandbox(t);
  box.repository("app");
  box.git("app", "worktree", "add", "-b", "fix/login", "../login");
  const plugins = { [resolve("examples/plugins/branches.js")]: {} };
  configure(box, { plugins, workspaces: [box.path("app")] });
  return box;
}

const withQueries = (queries, more) => ({
  apiVersion: 1,
  name: "asking",
  setup: (_, host) => (host.hideSecret(SECRET), { queries, ...more }),
});

const LOGIN = { branches: [{ agent: "login", branch: "fix/login" }] };

test("a query is a command, with its flags, its argument and its help", async (t) => {
  const box = fleet(t);
  const [text, json, help, typo] = await Promise.all([
    box.cli(["branches", "--prefix", "fix/"]),
    box.cli(["--json", "branches", "."], { cwd: "login" }),
    box.cli(["--help"]),
    box.cli(["branchs"]),
  ]);
  t.like(text, { exitCode: 0, stdout: "login: fix/login\n" });
  t.deepEqual(JSON.parse(json.stdout), LOGIN);
  t.regex(help.stdout, /^ {2}branches \[options\] \[workspace\] +lists the branch of each agent$/m);
  t.like(typo, { exitCode: 2 });
  t.regex(typo.stderr, /did you mean "branches"/);
});

test("a folder of the same name is still listed, and help outlives a broken configuration", async (t) => {
  const box = fleet(t);
  box.write("branches", {});
  t.like(JSON.parse((await box.cli(["branches", "--json"])).stdout).agents, [{ name: "branches" }]);
  configure(box, "workspaces: 7");
  t.like(await box.cli(["--help"]), { exitCode: 0, stderr: "" });
});

test("a query is a route and a tool, which defaults to the client's own workspace", async (t) => {
  const box = fleet(t);
  const url = await served(t, box);
  t.deepEqual((await send(url, "/branches?prefix=fix/")).body, LOGIN);
  t.deepEqual((await send(url, "/branches?workspace=login")).body, LOGIN);
  t.is((await send(url, "/branches?workspace=nobody")).status, 404);
  t.like((await send(url, "/openapi.json")).body.paths["/branches"].get.parameters, [
    { name: "workspace", description: "Only this agent" },
    { name: "prefix", schema: { type: "string" } },
  ]);

  const mcp = await overHttp(t, url, { roots: [box.path("login")] });
  t.deepEqual(await mcp.call("list_branches"), LOGIN);
  for (const key of ["agent_name", "workspace"]) {
    t.like((await mcp.call("list_branches", { [key]: "app" })).branches, [{ branch: "main" }]);
  }
});

test("parameters are typed, the result is described, and a built-in name is not taken", async (t) => {
  const echo = {
    description: "Echoes.",
    parameters: {
      max_age: { type: "number", description: "A number" },
      all: { type: "boolean", description: "A switch" },
    },
    result: z.object({ max_age: z.number(), all: z.boolean() }),
    run: ({ parameters }) => parameters,
  };
  const queries = { echo, agents: { ...echo, tool: "list_agents" } };
  const url = await served(t, sandbox(t), { paths: ["."], plugins: [withQueries(queries)] });
  t.deepEqual((await send(url, "/echo?max_age=1.5&all=true")).body, { max_age: 1.5, all: true });
  t.is((await send(url, "/echo?max_age=soon")).status, 400);
  t.is((await send(url, "/agents")).body.total_count, 1);

  const mcp = await overHttp(t, url);
  t.is((await mcp.call("list_agents")).total_count, 1);
  t.deepEqual(await mcp.call("echo", { max_age: 2, all: false }), { max_age: 2, all: false });
  t.like(mcp.tools.at(-1), { name: "echo", outputSchema: { required: ["max_age", "all"] } });
});

test("a query is contained like any other call into a plugin", async (t) => {
  const runs = {
    hangs: () => new Promise(() => {}),
    list: () => [],
    leaks: () => ({ text: `uses ${SECRET}` }),
    blames: () => Promise.reject(Object.assign(new Error("name a path"), { name: "UsageError" })),
    waits: async ({ fleet }) => (await fleet.listAgents({ fields: ["slow"] })).agents[0].metadata,
  };
  const queries = Object.fromEntries(
    Object.entries(runs).map(([name, run]) => [name, { description: name, run }]),
  );
  const collect = () => ({ slow: field(() => sleep(900).then(() => 1), { timeout: 60 }) });
  const url = await served(t, sandbox(t), {
    paths: ["."],
    plugins: [withQueries(queries, { collect })],
    config: { timeouts: { collection: 0.6 } },
  });
  const answers = await Promise.all(Object.keys(runs).map((name) => send(url, `/${name}`)));
  t.deepEqual(
    answers.map(({ status, body }) => [status, body.error ?? body]),
    [
      [500, "Internal server error: timed out after 600 ms; raise timeouts.collection"],
      [500, "Internal server error: run() must return an object"],
      [200, { text: "uses [secret]" }],
      [400, "name a path"],
      [200, { slow: 1 }],
    ],
  );
});

test("a malformed query stops its plugin", async (t) => {
  const box = sandbox(t);
  const parameters = { json: { type: "boolean", description: "" } };
  const cases = [
    [{ things: { description: "No run" } }, /queries\.things\.run must be a function/],
    [{ "Two words": { description: "", run() {} } }, /must be named with lower-case letters/],
    [{ things: { description: "", parameters, run() {} } }, /parameters\.json must be named/],
  ];
  for (const [queries, message] of cases) {
    const plugin = withQueries(queries);
    await t.throwsAsync(box.host({ plugins: [plugin] }), { name: "ConfigError", message });
  }
});
