import { spawn } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { internalsOf } from "../../support/internals.js";
import { identify } from "../../../dist/core/agents/processes.js";
import { Reports } from "../../../dist/core/status/reports.js";
import { eventually, sandbox, valuesOf } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

async function setUp(t, attention = {}) {
  const box = sandbox(t);
  box.write("app", {});
  const host = await box.host({ paths: ["app"], config: { plugins: { attention } } });
  const { statuses } = internalsOf(host);
  const own = { program: "acme", session: "one", process: identify(process.pid) };

  async function verdict() {
    const values = valuesOf(await host.getMetadata("app"));
    return values.attention && `${values.attention}: ${values.attention_reason}`;
  }
  /** Records a hook's report, and gives the verdict after it. */
  async function after(status, message, hook) {
    await statuses.report("app", status, message, { ...own, ...hook });
    return verdict();
  }
  return { host, after, verdict, markSeen: () => statuses.markSeen("app") };
}

test("the end of a turn counts until it is seen, however often it is reported", async (t) => {
  const { after, verdict, markSeen } = await setUp(t);
  t.is(await after("idle"), null);
  await after("busy", "Fix it", { prompt: true });
  t.is(
    await after("idle", `${"A long story. ".repeat(99)}\nWhich one?`),
    "needs_input: Which one?",
  );
  await after("busy", "The first", { prompt: true });
  t.is(await after("idle", "Done."), "finished: Done.");
  await markSeen();
  t.is(await verdict(), null);
  await after("idle", "", { session: "two" });
  t.is(await after("idle"), null);
  await after("idle", "", { ended: true });
  t.is(await after("idle"), null, "resumed");
});

test("a session's opening does not end the turn whose hook overtook it", async (t) => {
  const { host } = await setUp(t);
  const agent = async () => (await host.listAgents()).agents[0];
  const { id } = await agent();
  const record = (report) => internalsOf(host).get(Reports).record(id, report);
  const prompt = (session) =>
    record({ status: "busy", message: "Fix it", hook: { session, prompt: true } });
  const idle = (session, startedAt) => record({ status: "idle", hook: { session, startedAt } });
  const ways = {
    "after it": (session, before) => prompt(session).then(() => idle(session, before)),
    "beside it": (session, before) => Promise.all([prompt(session), idle(session, before)]),
  };
  for (const [session, overtake] of Object.entries(ways)) {
    await overtake(session, Date.now() - 100);
    t.like(await agent(), { status: "busy", current_task: "Fix it" }, session);
    await sleep(2);
    await idle(session, Date.now());
    t.like(await agent(), { status: "idle" }, "a hook that begins later does end it");
  }
});

test("a run that exits at its failure has failed", async (t) => {
  const { after } = await setUp(t);
  await after("failed", "No credit");
  t.regex(await after("idle", "", { ended: true }), /^failed: The agent failed \(No credit\)/);
});

test("a second terminal does not close the first one's question", async (t) => {
  const { after } = await setUp(t);
  const second = spawn("sleep", ["300"]);
  t.teardown(() => second.kill());
  await after("waiting", "Which one?");
  t.is(await after("idle", "", { process: identify(second.pid) }), "needs_input: Which one?");
  t.is(await after("idle"), null);
});

test("retries are no activity, and a tool's silence is no trouble", async (t) => {
  const { after } = await setUp(t, { stuck_after: "200ms" });
  t.truthy(
    await eventually(async () =>
      /^stuck: .*retrying/.test(await after("busy", "", { phase: "retry" })),
    ),
  );
  t.is(await after("busy", "", { phase: "tool" }), null);
});
