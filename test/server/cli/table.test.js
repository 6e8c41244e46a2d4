import fc from "fast-check";
import { stripVTControlCharacters } from "node:util";
import stringWidth from "string-width";
import { ATTENTION } from "../../../dist/plugins/collectors/attention/decide.js";
import { formatTable } from "../../../dist/server/cli/output/table.js";
import { test } from "../../support/test.js";

const PIPE = { width: Infinity, color: false, interactive: false };
const screen = (width, color = false) => ({ width, color, interactive: true });
const minutesAgo = (minutes) => new Date(Date.now() - minutes * 60_000).toISOString();

const agent = (name, metadata = {}, more = {}) => ({
  name,
  project: "app",
  role: null,
  status: "unknown",
  current_task: null,
  metadata,
  ...more,
});
const failed = (message, more) => ({ code: "failed", message, ...more });
const untrustedAt = (target) => ({
  code: "untrusted",
  message: "Taskfile.yml is not trusted",
  remedy: `run: fleetmeta trust ${target}`,
});
const table = (agents, terminal = PIPE, fields) =>
  formatTable({ agents }, terminal, { fields, attentionOrder: ATTENTION });

const busy = agent(
  "fix-login",
  {
    git_branch: "agent/fix-login-redirect",
    git_sha: "1a2b3c4",
    git_dirty: true,
    git_ahead: 2,
    git_behind: 1,
    pull_request_number: 819,
    pull_request_url: "https://example.com/pull/819",
    pull_request_check_status: "failing",
    attention: "checks_failing",
    attention_reason: "Checks fail: lint and the integration tests",
  },
  { status: "busy", status_since: minutesAgo(90), current_task: "Mending the tests" },
);

test("a row shows status and age, changes, the pull request and why it needs someone", (t) => {
  t.deepEqual(table([busy]), [
    "NAME       STATUS   BRANCH                    COMMIT   TREE   SYNC   PR    CHECKS   ATTENTION       REASON                                       TASK",
    "fix-login  busy 1h  agent/fix-login-redirect  1a2b3c4  dirty  ↑2 ↓1  #819  failing  checks_failing  Checks fail: lint and the integration tests  Mending the tests",
  ]);
});

test("a narrow terminal keeps the most telling columns, and names the rest", (t) => {
  t.deepEqual(table([busy], screen(72)).map(stripVTControlCharacters), [
    "NAME       STATUS   ATTENTION       REASON              TASK",
    "fix-login  busy 1h  checks_failing  Checks fail: lint…  Mending the tes…",
    "No room for BRANCH, COMMIT, TREE, SYNC, PR, CHECKS",
  ]);
});

test("at 120 columns, a branch that repeats the name gives way to the task, project and checks", (t) => {
  const agents = [busy, { ...busy, project: "api", current_task: "Rewriting the whole redirect" }];
  const titles = (rows, width) => table(rows, screen(width))[0].split(/ +/).join(" ");
  t.is(titles(agents, 120), "NAME PROJECT STATUS TREE PR CHECKS ATTENTION REASON TASK");
  t.notRegex(titles(agents, 150), /BRANCH/);
  const renamed = agents.map((each) => ({ ...each, name: "agent-one" }));
  t.regex(titles(renamed, 150), /BRANCH/);
});

test("columns that say nothing are hidden, unless they were asked for", (t) => {
  const agents = [agent("a", { git_branch: "main", pull_request_number: null })];
  t.deepEqual(table(agents), ["NAME  BRANCH", "a     main"]);
  t.deepEqual(table(agents, PIPE, ["pull_request_number", "project"]), [
    "NAME  PULL_REQUEST_NUMBER  PROJECT",
    "a     -                    app",
  ]);
});

test("rows follow the attention collector's order, with a failed verdict above none", (t) => {
  const agents = [
    agent("calm", { attention: null }),
    ...ATTENTION.toReversed().map((attention) => agent(attention, { attention })),
    agent(
      "broken",
      { attention: null },
      { errors: { attention: "timed out" }, failures: { attention: failed("timed out") } },
    ),
  ];
  const names = table(agents).map((line) => line.split(" ")[0]);
  const expected = ATTENTION.flatMap((name) => (name === "unknown" ? [name, "broken"] : name));
  t.deepEqual(names.slice(1, agents.length + 1), [...expected, "calm"]);
});

test("none, failed, stale and not offered all look different", (t) => {
  const stale = failed("rate limited", { stale_since: minutesAgo(12) });
  const agents = [
    agent("none", { pull_request_number: null }),
    agent(
      "failed",
      { pull_request_number: null },
      { failures: { pull_request_number: failed("no token") } },
    ),
    agent("stale", { pull_request_number: 7 }, { failures: { pull_request_number: stale } }),
    agent("gone", {}, { failures: { local: failed("the folder is missing") } }),
  ];
  t.deepEqual(table(agents), [
    "NAME    PR",
    "none    -",
    "failed  ?",
    "stale   #7~",
    "gone!",
    "",
    "?  no token",
    "   pull_request_number in failed",
    "~  last known 12m ago: rate limited",
    "   pull_request_number in stale",
    "!  the folder is missing",
    "   local in gone",
  ]);
});

test("a stale value keeps its mark when it is cut", (t) => {
  const failures = { git_branch: failed("unreachable", { stale_since: minutesAgo(1) }) };
  t.regex(table([agent("a", { git_branch: "x".repeat(99) }, { failures })], screen(40))[1], /x…~$/);
});

test("a megabyte of text in one cell is cut like any other", (t) => {
  const agents = [agent("a", { git_branch: "é".repeat(1e6) })];
  t.is(table(agents, screen(30))[1], `a     ${"é".repeat(23)}…`);
});

test("one cause in fifty workspaces is given once, although each names its own folder", (t) => {
  const agents = Array.from({ length: 50 }, (_, index) => {
    const cause = untrustedAt(`/agents/w${index}`);
    const failures = { size: cause, double: cause };
    return agent(`w${index}`, { size: null, double: null }, { failures });
  });
  t.deepEqual(table(agents).slice(52), [
    "?  Taskfile.yml is not trusted; run: fleetmeta trust /agents/w0 (or --all)",
    "   size, double in w0, w1 and 48 more",
  ]);
});

test("an untrusted file is one note, on any machine and in a folder of any name", (t) => {
  const untrusted = (name, target) => {
    const failures = { size: untrustedAt(target) };
    return agent(name, { size: null }, { failures });
  };
  const agents = [untrusted("a", "box:a"), untrusted("b", "box:b"), untrusted("c", "'/my work/c'")];
  t.deepEqual(table(agents).slice(5), [
    "?  Taskfile.yml is not trusted; run: fleetmeta trust box:a (or --all)",
    "   size in a, b, c",
  ]);
  t.is(table(agents.slice(0, 1))[3], "?  Taskfile.yml is not trusted; run: fleetmeta trust box:a");
});

test("a command that mends one workspace is not offered as mending them all", (t) => {
  const agents = ["a", "b"].map((name) =>
    agent(
      name,
      {},
      {
        failures: {
          local: failed("it is locked", { remedy: `run: git worktree unlock '/w/${name}'` }),
        },
      },
    ),
  );
  t.regex(table(agents).join("\n"), /unlock '\/w\/a' \(and likewise for the others\)/);
});

test("the cause behind many unknown verdicts is one note, shared with the fields that it failed", (t) => {
  const cause = "no token; set one";
  const summary = "Pushed, but its pull request cannot be read";
  const metadata = {
    pull_request_number: null,
    attention: "unknown",
    attention_reason: `${summary}: ${cause}`,
    attention_doubt: { summary, ...failed(cause) },
  };
  const failures = { pull_request_number: failed(cause) };
  const agents = [
    agent("a", metadata, { failures }),
    agent("b", metadata),
    agent("c", { pull_request_number: null, attention: null }, { failures }),
  ];
  t.deepEqual(table(agents), [
    "NAME  PR  ATTENTION  REASON",
    "a     ?   unknown    Pushed, but its pull request cannot be read; see below",
    "b     -   unknown    Pushed, but its pull request cannot be read; see below",
    "c     ?   -",
    "",
    "?  no token; set one",
    "   pull_request_number, attention in a, b, c",
  ]);
});

test("an open draft is marked as one", (t) => {
  const draft = (state) =>
    agent(state, { pull_request_number: 7, pull_request_state: state, pull_request_draft: true });
  t.deepEqual(table([draft("OPEN"), draft("CLOSED")]), [
    "NAME    PR",
    "OPEN    #7 draft",
    "CLOSED  #7 closed",
  ]);
});

test("an empty answer says how many agents could not be judged", (t) => {
  const text = formatTable({ agents: [], undetermined_count: 2 }, PIPE, {
    attentionOrder: ATTENTION,
  }).join("\n");
  t.regex(text, /^No agent matches\.\n\n2 left out/);
});

test("a pull request is linked only on a terminal, and only to the web", (t) => {
  const row = (url, terminal) =>
    table([agent("a", { pull_request_number: 1, pull_request_url: url })], terminal)[1];
  const linked = "a     \x1b]8;;https://example.com/1\x1b\\#1\x1b]8;;\x1b\\";
  t.is(row("https://example.com/1", screen(80)), linked);
  t.is(row("https://example.com/1", PIPE), "a     #1");
  t.is(row("file:///notes.txt", screen(80)), "a     #1");
  t.false(row("https://example.com/\x07\x1b[2J", screen(80)).includes("\x1b[2J"));
});

test("any text stays inert, and within any terminal's width", (t) => {
  const pieces = [
    "a",
    "word ",
    "日本",
    "👩‍👩‍👧",
    "e\u0301",
    "\x1b[2J",
    "\n",
    "\r",
    "\t",
    "\x9b",
    "\u202E",
  ];
  const text = fc.string({ unit: fc.constantFrom(...pieces), maxLength: 30 });
  const agents = fc.array(
    fc.tuple(text, text, text).map(([name, value, cause]) => {
      const metadata = { git_branch: value, attention: value, attention_reason: cause, own: null };
      return agent(name, metadata, { current_task: value, failures: { own: failed(cause) } });
    }),
    { minLength: 1, maxLength: 8 },
  );
  const holds = (rows, width) =>
    table(rows, screen(width)).every(
      (line) => stringWidth(line) <= width && !/[\p{Cc}\u202E]/u.test(line),
    );
  const property = fc.property(agents, fc.integer({ min: 20, max: 200 }), holds);
  t.notThrows(() => fc.assert(property, { seed: 1, numRuns: 100 }));
});
