// Many worktrees that change one file: what an answer costs, counted and not timed.
import { readdirSync } from "node:fs";
import { fieldPlugin, rivalsPlugin, text, withRepository } from "../../../support/changes.js";
import { eventually } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";

const NAMES = Array.from({ length: 12 }, (_, index) => `w${10 + index}`);
const PAIRS = (NAMES.length * (NAMES.length - 1)) / 2;

/** All but the first conflict with each other. */
function crowd(t) {
  const box = withRepository(t);
  for (const [index, name] of NAMES.entries()) {
    box.worktree(name, { "a.txt": text("a", { [index === 0 ? 9 : 1]: name }) });
  }
  return box;
}

test("a summary names the two worst overlaps, and counts the rest", async (t) => {
  const box = crowd(t);
  box.write("w20", { "b.txt": "20" });
  box.write("w21", { "b.txt": "21" });
  const { read } = await box.fleet();
  const summaryOf = async (name) => {
    const { worst, ...rest } = (await read(name, "overlap_summary")).overlap_summary;
    return { ...rest, worst: worst.map(({ agent, conflicts }) => `${agent} ${conflicts}`) };
  };
  t.deepEqual(await summaryOf("w21"), {
    count: 11,
    conflicting: 10,
    paths: ["a.txt", "b.txt"],
    worst: ["w20 a.txt,b.txt", "w11 a.txt"],
  });
  t.like(await summaryOf("w10"), { count: 11, conflicting: 0, worst: ["w11 ", "w12 "] });
  t.deepEqual(await summaryOf("app"), { count: 0, conflicting: 0, paths: [], worst: [] });
});

test("a dashboard is sent no pairs, and an edit compares and sends only what it changed", async (t) => {
  const box = crowd(t);
  const server = await box.serve(["app"], { env: { FLEETMETA_LOG_LEVEL: "debug" } });
  const get = async (path) => (await fetch(server.url + path)).json();
  let cursor = "";
  /** The rows that are sent until the last one satisfies `until`, and the pairs that were merged. */
  async function follow(name, until) {
    const rows = {};
    await eventually(async () => {
      const { change } = await get(`/dashboard/changes?change=${cursor}`);
      cursor = change?.cursor ?? cursor;
      for (const row of Object.values(change?.changed ?? {})) rows[row.name] = row.metadata;
      return rows[name] && until(rows[name]);
    });
    await get("/agents?fields=change_overlap_summary");
    // The log arrives through a pipe, which another round trip outlasts.
    await get("/health");
    const pairs = server.output.stderr.split("comparing changes").length - 1;
    server.output.stderr = "";
    return { rows, pairs };
  }

  const first = await follow("w21", () => true);
  t.is(first.pairs, PAIRS);
  t.is(JSON.stringify(first.rows).match(/"agent"/g).length, 2 * NAMES.length);

  box.write("w15", { "own.txt": "new\n" });
  const unshared = await follow("w15", (row) => row.change_files === 2);
  t.deepEqual([unshared.pairs, Object.keys(unshared.rows)], [0, ["w15"]]);

  box.write("w15", { "a.txt": text("a", { 15: "apart" }) });
  const shared = await follow("w15", (row) => row.change_overlap_summary.conflicting === 0);
  t.is(shared.pairs, NAMES.length - 1);
});

test("an edit makes a list read again only the workspaces whose overlaps it changes", async (t) => {
  const box = crowd(t);
  const reads = [];
  const plugin = fieldPlugin("count", (workspace) => {
    reads.push(workspace.name);
    return workspace.field("change_conflict_count");
  });
  const { host } = await box.fleet({ plugins: [plugin] });
  async function after(files) {
    box.write("w15", files);
    const { agents } = await host.listAgents({ fields: ["count"] });
    return [agents.at(-1).metadata.count, reads.splice(0).sort()];
  }
  await after({});
  t.deepEqual(await after({ "own.txt": "new\n" }), [10, ["w15"]]);
  t.deepEqual(await after({ "a.txt": text("a", { 1: "still in conflict" }) }), [10, ["w15"]]);
  t.deepEqual(await after({ "a.txt": text("a", { 15: "apart" }) }), [9, NAMES.slice(1)]);
});

test("conflicts between commits take one stored document for each workspace", async (t) => {
  const box = crowd(t);
  for (const name of NAMES) box.commit(name, {});
  const { host } = await box.fleet({
    plugins: [rivalsPlugin],
    env: { XDG_CACHE_HOME: box.path("cache") },
  });
  const { agents } = await host.listAgents({ fields: ["rivals"] });
  t.deepEqual(agents.at(-1).metadata.rivals, NAMES.slice(1, -1));
  const stored = readdirSync(box.path("cache"), { recursive: true });
  t.is(stored.filter((file) => /(conflicts|rivals)\//.test(file)).length, 2 * NAMES.length);
});
