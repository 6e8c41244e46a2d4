import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { test } from "../../../support/test.js";
import {
  append,
  claudeFile,
  claudeReply,
  codex,
  codexFile,
  START,
} from "../../../support/usage-records.js";
import { scene } from "./support.js";

const CONTEXT = ["agent_model", "context_tokens", "context_percent"];
const QUOTA = ["quota_percent", "quota_resets_at"];
const SOON = Math.floor(Date.now() / 1000) + 3600;
const iso = (seconds) => new Date(seconds * 1000).toISOString();
const window = (used_percent, window_minutes, resets_at = SOON) => ({
  used_percent,
  window_minutes,
  resets_at,
});

test("the context is that of the last request of a main session", async (t) => {
  const { box, app, values } = scene(t);
  append(box, claudeFile("one"), [
    claudeReply(app, 1),
    claudeReply(app, 2, { second: 2, model: "<synthetic>" }),
  ]);
  append(box, claudeFile("one/subagents/agent-a"), [
    claudeReply(app, 3, { second: 3, isSidechain: true, model: "small" }),
  ]);
  const claude = { agent_model: "claude-opus-4-6", context_tokens: 1210, context_percent: null };
  t.deepEqual(await values(CONTEXT), claude);

  const timestamp = new Date(START + 4000).toISOString();
  append(box, claudeFile("one"), [{ type: "system", subtype: "compact_boundary", timestamp }]);
  t.deepEqual(await values(CONTEXT), { ...claude, context_tokens: null });

  append(box, codexFile(1), [codex.meta(5, app, 1), codex.turn(5, app, "a"), codex.count(6, 3)]);
  const subagent = codex.meta(7, app, 2, { source: { subagent: "review" } });
  append(box, codexFile(2), [subagent, codex.turn(7, app, "b", "small"), codex.count(8, 1)]);
  t.deepEqual(await values(CONTEXT), {
    agent_model: "gpt-5.4",
    context_tokens: 1150,
    context_percent: 10,
  });
});

test("a quota is the newest reading of any session, until it resets", async (t) => {
  const { box, app, values, usage } = scene(t);
  const early = codex.count(1, 1, { primary: window(90, 10_080), secondary: window(5, 300) });
  append(box, codexFile(1), [codex.meta(0, app, 1), codex.turn(0, app, "a"), early]);
  t.deepEqual(await values(QUOTA), { quota_percent: 90, quota_resets_at: iso(SOON) });

  append(box, codexFile(2), [
    codex.meta(0, "/elsewhere", 2),
    codex.count(10, 0, {
      primary: window(40, 300, SOON + 1),
      secondary: window(95, 10_080, SOON - 7200),
    }),
    codex.count(11, 0, { limit_id: "mini", primary: window(7, 300), secondary: null }),
  ]);
  const replayed = { ...early, timestamp: iso(START / 1000 + 20) };
  append(box, codexFile(3), [codex.meta(20, app, 3, { forked_from_id: "one" }), replayed]);
  t.deepEqual(await values(QUOTA), { quota_percent: 40, quota_resets_at: iso(SOON + 1) });
  t.deepEqual((await usage()).quotas, [
    {
      program: "codex",
      name: "5h",
      percent: 40,
      resets_at: iso(SOON + 1),
      read_at: iso(START / 1000 + 10),
    },
    {
      program: "codex",
      name: "mini 5h",
      percent: 7,
      resets_at: iso(SOON),
      read_at: iso(START / 1000 + 11),
    },
  ]);
});

test("a limit that Claude Code has hit needs no set-up", async (t) => {
  const { box, app, values } = scene(t);
  append(box, claudeFile("one"), [claudeReply(app, 1)]);
  t.deepEqual(await values(QUOTA), { quota_percent: null, quota_resets_at: null });
  const quotaLimits = { status: "rejected", rateLimitType: "five_hour", resetsAt: SOON };
  append(box, claudeFile("one"), [
    claudeReply(app, 2, { second: 1, model: "<synthetic>", quotaLimits }),
  ]);
  t.deepEqual(await values(QUOTA), { quota_percent: 100, quota_resets_at: iso(SOON) });
});

test("the status line gives the quota and the context's size, and the user's own stays", async (t) => {
  const { box, app, values, usage } = scene(t);
  const own = { type: "command", command: `printf 'it'"'"'s '; grep -o 'Opus' # mine`, padding: 2 };
  box.write("home/.claude", { "settings.json": JSON.stringify({ statusLine: own }) });
  const installed = () =>
    JSON.parse(readFileSync(box.path("home/.claude/settings.json"), "utf8")).statusLine;
  const install = (...flags) => box.cli(["init", "hooks", "claude", "--install", ...flags]);

  t.regex((await install()).stderr, /again with --status-line/);
  t.deepEqual(installed(), own);
  t.is((await install("--status-line")).stderr, "");
  t.regex((await install("--status-line")).stdout, /^Kept /);
  t.is(installed().padding, 2);

  function update(session_id, used_percentage) {
    const input = JSON.stringify({
      session_id,
      model: { display_name: "Opus" },
      context_window: { context_window_size: 2420 },
      rate_limits: { five_hour: { used_percentage, resets_at: SOON } },
    });
    return execFileSync("sh", ["-c", installed().command], {
      input,
      env: box.env,
      encoding: "utf8",
    });
  }
  append(box, claudeFile("idle"), [claudeReply(app, 1)]);
  append(box, claudeFile("active"), [claudeReply(app, 2, { second: 60 })]);
  t.is(update("active", 62), "it's Opus\n");
  update("idle", 10);
  update("cleared", 10);
  t.deepEqual(await values(["context_percent", "quota_percent"]), {
    context_percent: 50,
    quota_percent: 62,
  });
  t.like((await usage()).quotas, [
    { program: "claude", name: "5h", read_at: iso(START / 1000 + 60) },
  ]);
});
