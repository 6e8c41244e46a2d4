import * as z from "zod";
import { internalsOf } from "../../support/internals.js";
import { eventually, sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

/**
 * A plugin whose field cannot be cached, like a task's. It counts its reads, and can be held up.
 * The field `polls` is its own count of reads, for a test to learn that a poll has happened.
 */
function costlyPlugin() {
  const costly = { reads: 0, value: "first", gate: undefined, afterRead: undefined };
  let polls = 0;
  async function read() {
    costly.reads++;
    await costly.gate;
    costly.afterRead?.();
    return costly.value;
  }
  const fields = {
    costly: { type: "string", includeInList: true, read },
    polls: { type: "number", read: () => ++polls },
  };
  const collect = ({ name }) => (name === "slow" ? fields : undefined);
  return { costly, plugin: { apiVersion: 1, name: "costly", setup: () => ({ collect }) } };
}

async function setUp(t, config) {
  const box = sandbox(t);
  box.repository("app");
  box.write("slow", {});
  const { costly, plugin } = costlyPlugin();
  const timeouts = { field: "5m", collection: "5m" };
  const host = await box.host({
    paths: ["app", "slow"],
    plugins: [plugin],
    config: { timeouts, ...config },
  });

  function listen(query = {}) {
    const controller = new AbortController();
    const lists = [];
    const ended = (async () => {
      for await (const list of internalsOf(host).changes.follow(query, controller.signal))
        lists.push(list);
    })();
    const sees = (check) => eventually(() => lists.at(-1)?.agents.some(check));
    return { lists, ended, sees, stop: () => (controller.abort(), ended) };
  }
  return { box, host, costly, listen };
}

test("a listener gets the list at once, and again only when it differs", async (t) => {
  const { box, costly, listen } = await setUp(t);
  const { lists, sees } = listen();
  await eventually(() => costly.reads >= 2);
  t.is(lists.length, 1);
  box.git("app", "switch", "--create", "feat");
  await sees(({ metadata }) => metadata.git_branch === "feat");
  costly.value = "second";
  await sees(({ metadata }) => metadata.costly === "second");
  t.is(lists.length, 3);
});

for (const watch of [true, false]) {
  test(`a report shows while another workspace hangs, with watching ${watch ? "on" : "off"}`, async (t) => {
    const { box, costly, listen } = await setUp(t, { watch });
    const { sees } = listen();
    await sees(({ name }) => name === "app");
    costly.gate = new Promise(() => {});
    await eventually(() => costly.reads === 2);
    await box.cli(["report", "waiting", "Which provider?"], { cwd: "app" });
    await sees(({ metadata }) => metadata.attention === "needs_input");
    t.is(costly.reads, 2);
  });
}

test("listeners with different queries share each read", async (t) => {
  const { costly, listen } = await setUp(t);
  const listeners = Array.from({ length: 20 }, (_, index) =>
    listen({ where: `name!=other-${index % 5}` }),
  );
  await Promise.all(listeners.map(({ sees }) => sees(Boolean)));
  // One read gives the new value, and any later one hangs.
  let answered = 0;
  costly.value = "second";
  costly.afterRead = () => {
    answered++;
    costly.gate = new Promise(() => {});
  };
  await Promise.all(
    listeners.map(({ sees }) => sees(({ metadata }) => metadata.costly === "second")),
  );
  t.is(answered, 1);
  await Promise.all(listeners.map(({ stop }) => stop()));
});

test("the fields of a listener that has left are not polled", async (t) => {
  const { costly, listen } = await setUp(t);
  const gone = listen();
  await gone.sees(Boolean);
  await gone.stop();
  const before = costly.reads;
  await listen({ fields: ["polls"] }).sees(({ metadata }) => metadata.polls >= 2);
  t.is(costly.reads, before);
});

test("a listener ends with its signal or its host, even in the middle of a look", async (t) => {
  const { host, costly, listen } = await setUp(t);
  costly.gate = new Promise(() => {});
  const [first, second] = [listen(), listen()];
  await eventually(() => costly.reads > 0);
  await first.stop();
  await host.dispose();
  await t.notThrowsAsync(second.ended.catch((error) => t.regex(error.message, /shutting down/)));
  t.deepEqual(first.lists, []);
});

test("a wait never matches on what another listener saw before it began", async (t) => {
  const { host, costly, listen } = await setUp(t);
  await listen({ where: "costly=first" }).sees(Boolean);
  costly.value = "second";
  const result = await host.waitForAgents("costly=first", { timeoutMs: 0 });
  t.like(result, { total_count: 0, timed_out: true });
});

test("a source that keeps the history answers for it, refuses reports, and is not entered again by listeners", async (t) => {
  const task = {
    state: "working",
    message: "Remote work",
    uri: null,
    created_at: "2026-01-05T10:30:00.000Z",
  };
  let [listings, visits] = [0, 0];
  const machine = {
    id: "elsewhere",
    readFile: async () => void visits++,
    exec: async () => (visits++, { stdout: "", stderr: "", exitCode: 127 }),
  };
  const spec = {
    key: "far",
    names: ["far"],
    machine,
    path: "/",
    revision: "1",
    agent: { status: "busy" },
    history: async () => [task],
  };
  const source = {
    config: z.object({ cloud: z.string() }),
    open: () => ({ label: "cloud", list: async () => (listings++, [{ ...spec }]) }),
  };
  const plugin = { apiVersion: 1, name: "cloud", setup: () => ({ sources: { cloud: source } }) };
  const host = await sandbox(t).host({
    plugins: [plugin],
    config: { workspaces: [{ cloud: "x" }] },
  });

  await host.waitForAgents("status=busy");
  const entered = visits;
  const idle = host.waitForAgents("status=idle");
  await eventually(() => listings >= 2);
  spec.agent = { status: "idle" };
  t.like(await idle, { total_count: 1, timed_out: false });
  t.is(visits, entered);

  t.like(await host.showTaskHistory("far"), { tasks: [task], total_count: 1 });
  await t.throwsAsync(host.reportStatus("far", "idle"), {
    name: "UsageError",
    message: /comes from cloud, so its agent must report there/,
  });
});
