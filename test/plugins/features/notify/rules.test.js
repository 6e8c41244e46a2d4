import fc from "fast-check";
import { configure } from "../../../support/configure.js";
import { Matches, messageAbout } from "../../../support/internals.js";
import { sandbox } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";
import { webhook } from "./support.js";

const ADDRESS = "https://hooks.example.com/T0K3N";

test("a mistake in a rule names its line, and never the address", async (t) => {
  const box = sandbox(t);
  const mistakes = {
    [`url: ${ADDRESS}\n    run: [x]`]: /:2: notify\[0\]: needs exactly one of run, url and url_env/,
    "format: text": /:2: notify\[0\]: needs exactly one/,
    "url: hooks.example.com/T0K3N": /:3: notify\[0\]\.url: must be an http or https address/,
    [`url_env: ${ADDRESS}`]: /:3: notify\[0\]\.url_env: must be the name of a variable/,
    [`url: ${ADDRESS}\n    format: slak`]: /:4: notify\[0\]\.format: .*did you mean "slack"/,
    [`ulr: ${ADDRESS}`]: /:3: notify\[0\]\.ulr: unknown key/,
    "run: ./notify.sh": /:3: notify\[0\]\.run: must be a list/,
    "run: []": /:3: notify\[0\]\.run: needs a program/,
  };
  for (const [lines, expected] of Object.entries(mistakes)) {
    configure(box, `notify:\n  - when: attention=failed\n    ${lines}\n`);
    const { message } = await t.throwsAsync(box.host(), { message: expected });
    t.notRegex(message, /T0K3N/);
  }
  configure(
    box,
    `\uFEFFNotify:\r\n  - When: status=idle\r\n    URL: ${ADDRESS}\r\n    Format: Slack\r\n    run:\r\n`,
  );
  await t.notThrowsAsync(box.host());
});

test("doctor checks each rule, and sends nothing", async (t) => {
  const box = sandbox(t);
  const hook = await webhook(t);
  box.repository("app");
  const notify = [
    { when: "git_branch=main", url: hook.url, format: "slack" },
    { when: "attention=failed", run: ["sh"] },
    { when: "attention=need_input", url_env: "UNSET" },
    { when: "nonsense", run: ["./plain.txt"] },
    { when: "status=idle", run: ["notify-send hello"] },
    { when: "status=idle", url_env: "HOOK" },
    { when: "name=ap,status=idle", run: ["sh"] },
  ];
  configure(box, { notify }, { "plain.txt": "" });
  const { stdout, exitCode } = await box.cli(["doctor"], { cwd: "app", env: { HOOK: "T0K3N" } });
  const expected = [
    /^ok .* calls a slack webhook when git_branch=main; matching now: 1$/,
    /^ok .* runs sh when attention=failed; matching now: 0$/,
    /^failure .* when: attention is never 'need_input'.*; UNSET is not set$/,
    /^failure .* when: Cannot read the condition 'nonsense'.*plain\.txt is missing, or not executable$/,
    /^failure .* no shell splits it/,
    /^failure .* HOOK does not hold an http or https address$/,
    /^warning .* No workspace has the name 'ap'/,
  ];
  const lines = stdout.split("\n").filter((line) => line.includes("notify["));
  expected.forEach((pattern, index) => t.regex(lines[index], pattern));
  t.notRegex(stdout, /T0K3N/);
  t.deepEqual([exitCode, hook.requests], [1, []]);
});

test("a webhook's variable need not be set where a command asks the server", async (t) => {
  const box = sandbox(t);
  const hook = await webhook(t);
  box.repository("app");
  configure(box, { notify: [{ when: "attention=failed", url_env: "HOOK" }] });
  await box.serve([], { cwd: "app", env: { HOOK: hook.url } });
  const { stdout } = await box.cli(["explain", "git_branch", "--json"], { cwd: "app" });
  t.like(JSON.parse(stdout).server, { used: true });
});

const agentWith = (attention, status_since, more) => ({
  ...{ id: "1", name: "a", status: "idle", status_since, current_task: null },
  metadata: { attention },
  ...more,
});

/** The verdicts that one agent's lists lead to delivering. */
function deliveries(lists, when = "attention!=null") {
  const matches = new Matches({ when }, new Map());
  return lists.flatMap((list) => {
    matches.update({ agents: [], ruled_out: [], ...list });
    const pending = [...matches.pending.values()];
    for (const match of pending) matches.markDelivered(match);
    return pending.map(({ state }) => state);
  });
}

test("lists that are in doubt never change what is delivered", (t) => {
  const verdict = fc.constantFrom("needs_input", "failed", "unpushed", "merged");
  const matching = fc.tuple(verdict, fc.constantFrom("10:00", "11:00"));
  const certain = fc
    .option(matching)
    .map((it) => (it ? { agents: [agentWith(...it)] } : { ruled_out: ["1"] }));
  const doubts = fc.array(
    fc.constantFrom(
      {},
      { agents: [agentWith("unknown")] },
      { agents: [agentWith("conflict", undefined, { errors: { attention: "stale" } })] },
    ),
    { maxLength: 2 },
  );
  const property = fc.property(fc.array(fc.tuple(certain, doubts)), (steps) => {
    t.deepEqual(
      deliveries(steps.flatMap(([list, later]) => [list, ...later])).filter(
        ({ verdict }) => verdict !== "unknown",
      ),
      deliveries(steps.map(([list]) => list)),
    );
  });
  fc.assert(property, { seed: 16 });
  const unpushed = { agents: [agentWith("unpushed")] };
  t.is(deliveries([unpushed, { agents: [agentWith("unknown")] }, unpushed]).length, 1);
});

test("without a time, a question is told by its words", (t) => {
  const asks = (current_task) => ({
    agents: [agentWith("needs_input", undefined, { current_task })],
  });
  t.is(
    deliveries([asks("A?"), asks("A?"), asks("B?"), { ruled_out: ["1"] }, asks("B?")]).length,
    3,
  );
});

test("one event matches again only under a rule that another field can end", (t) => {
  const idle = { agents: [agentWith("failed", "10:00")] };
  const lists = [idle, { ruled_out: ["1"] }, idle];
  t.is(deliveries(lists, "status=idle,git_dirty=true").length, 2);
  t.is(deliveries(lists, "attention=failed, git_ahead>0").length, 2);
  t.is(deliveries(lists, String.raw`attention=failed,name!=a\,b`).length, 1);
});

test("a match that ends during its delivery is new when it comes back", (t) => {
  const matches = new Matches({ when: "attention=unpushed" }, new Map());
  const list = { agents: [agentWith("unpushed")], ruled_out: [] };
  matches.update(list);
  const [match] = matches.pending.values();
  matches.update({ agents: [], ruled_out: ["1"] });
  t.false(matches.markDelivered(match));
  t.true(matches.update(list).hasNew);
});

test("a message has a line for each agent shown, and fits what ntfy shows", (t) => {
  const text = fc.string({ unit: "binary", maxLength: 1500, size: "max" });
  const agent = fc.record({ name: text, metadata: fc.record({ attention_reason: text }) });
  const property = fc.property(
    fc.array(agent, { minLength: 1, maxLength: 14, size: "max" }),
    (agents) => {
      const message = messageAbout({ when: "attention!=null" }, agents);
      t.is(
        message.text.split("\n").length,
        agents.length === 1 ? 1 : Math.min(agents.length + 1, 12),
      );
      t.true(Buffer.byteLength(message.text) <= 4096);
      t.notRegex(message.reason, /\p{Cc}/u);
    },
  );
  fc.assert(property, { seed: 16, numRuns: 30 });
});
