import { symlinkSync } from "node:fs";
import { ListRootsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { fieldsPlugin, served } from "../../support/doors.js";
import { overHttp, overStdio } from "../../support/mcp.js";
import { sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

const NO_DEFAULT = { message: /^Missing parameter: workspace/ };

/** Serves these folders, each with a field that gives its name. */
function fleetOf(t, box, names) {
  const plugins = [fieldsPlugin({ own_name: ({ name }) => name })];
  return served(t, box, { paths: names.map((name) => box.write(name, {})), plugins });
}

const defaultOf = async ({ call }) => (await call("get_metadata")).data.own_name.value;
const fleetSeenBy = async ({ call }) => (await call("list_agents")).agents.map(({ name }) => name);

test("simultaneous clients each default to their own root, asked for once", async (t) => {
  const box = sandbox(t);
  const url = await fleetOf(t, box, ["a", "b c"]);
  const first = await overHttp(t, url, { roots: [box.path("a")] });
  const second = await overHttp(t, url, { roots: [box.write("b c/src", {})] });
  const defaults = await Promise.all([first, second, first, second].map(defaultOf));
  t.deepEqual(defaults, ["a", "b c", "a", "b c"]);
  t.is(await defaultOf(first), "a");
  t.deepEqual([first.rootRequests(), second.rootRequests()], [1, 1]);
});

test("simultaneous clients are each known by their own name and version", async (t) => {
  const box = sandbox(t);
  box.write("guides/who", { "a.md.mustache": "{{agent.name}} {{agent.version}}" });
  const content = { root: "guides", categories: { who: { dir: "who", patterns: ["*.md"] } } };
  const url = await served(t, box, { config: { content } });
  const first = await overHttp(t, url, { name: "first", version: "1" });
  const second = await overHttp(t, url, { name: "second", version: "2" });
  const calls = [first, second].map(({ call }) => call("get_content", { expression: "who" }));
  t.like(await Promise.all(calls), [{ content: "first 1" }, { content: "second 2" }]);
});

test("roots are read again when the client says that they changed", async (t) => {
  const box = sandbox(t);
  const client = await overHttp(t, await fleetOf(t, box, ["a", "b"]), { roots: [box.path("a")] });
  t.is(await defaultOf(client), "a");
  await client.setRoots([box.path("b")]);
  t.is(await defaultOf(client), "b");
  await client.setRoots([]);
  await t.throwsAsync(defaultOf(client), NO_DEFAULT);
});

test("the first root that lies in a workspace counts, through a link too", async (t) => {
  const box = sandbox(t);
  const url = await fleetOf(t, box, ["a", "b"]);
  symlinkSync(box.path("b"), box.path("link"));
  const roots = ["missing", "home", "link", "a"].map((name) => box.path(name));
  t.is(await defaultOf(await overHttp(t, url, { roots })), "b");
});

test("without roots, only a fleet of one has a default", async (t) => {
  const box = sandbox(t);
  t.is(await defaultOf(await overHttp(t, await fleetOf(t, box, ["a"]))), "a");
  await t.throwsAsync(defaultOf(await overHttp(t, await fleetOf(t, box, ["a", "b"]))), NO_DEFAULT);
});

test("a client whose roots fail or are on another machine is served as one without", async (t) => {
  const box = sandbox(t);
  const url = await fleetOf(t, box, ["a"]);
  const elsewhere = () => ({ roots: [{ uri: "file://elsewhere/app" }] });
  for (const handler of [() => Promise.reject(new Error("no")), elsewhere]) {
    const connection = await overHttp(t, url, { roots: [] });
    connection.client.setRequestHandler(ListRootsRequestSchema, handler);
    t.is(await defaultOf(connection), "a");
  }
});

test("over stdio with nothing configured, the roots are the fleet", async (t) => {
  const box = sandbox(t);
  box.git(box.repository("app"), "worktree", "add", "../fix");
  const client = await overStdio(t, box, { cwd: "home", roots: [box.write("app/src", {})] });
  t.deepEqual(await fleetSeenBy(client), ["app", "fix"]);
  await client.setRoots([box.write("notes", {})]);
  t.deepEqual(await fleetSeenBy(client), ["notes"]);
  await client.setRoots([]);
  t.deepEqual(await fleetSeenBy(client), []);
  t.is(client.rootRequests(), 3);
});

test("roots never replace a fleet that the operator named", async (t) => {
  const box = sandbox(t);
  const options = { args: [box.write("a", {})], roots: [box.write("b", {})] };
  t.deepEqual(await fleetSeenBy(await overStdio(t, box, options)), ["a"]);
});

test("over HTTP, roots never become the fleet", async (t) => {
  const box = sandbox(t);
  const url = await served(t, box, { cwd: box.repository("a") });
  const client = await overHttp(t, url, { roots: [box.write("b", {})] });
  await client.call("get_metadata");
  await client.setRoots([box.path("b")]);
  t.deepEqual(await fleetSeenBy(client), ["a"]);
});
