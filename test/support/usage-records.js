// Records of requests in each agent program's format, and the ways in which they can be miscounted.
import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { appendFileSync, mkdirSync } from "node:fs";
import { dirname } from "node:path";

export const START = Date.parse("2026-06-01T12:00:00Z");
const time = (second = 0) => new Date(START + second * 1000).toISOString();
const uuid = (number) => `00000000-0000-4000-8000-${String(number).padStart(12, "0")}`;

/** Appends records, or strings as they are, to a file below the sandbox's home. */
export function append(box, file, records) {
  const path = box.path("home", file);
  mkdirSync(dirname(path), { recursive: true });
  const lines = records
    .flat()
    .map((it) => (typeof it === "string" ? it : `${JSON.stringify(it)}\n`));
  appendFileSync(path, lines.join(""));
  return path;
}

export const claudeFile = (session) => `.claude/projects/-app/${session}.jsonl`;

/** By default 10 uncached, 50 output, 1,000 read and 200 written tokens. */
export function claudeReply(
  cwd,
  id,
  { second, model = "claude-opus-4-6", usage, text = "Done.", ...rest } = {},
) {
  const counts = {
    input_tokens: 10,
    cache_creation_input_tokens: 200,
    cache_read_input_tokens: 1000,
    output_tokens: 50,
  };
  const content = [{ type: "text", text }];
  return {
    isSidechain: false,
    message: {
      ...{ id: `msg_${id}`, role: "assistant", model, content, stop_reason: "end_turn" },
      usage: { ...counts, ...usage },
    },
    ...{ requestId: `req_${id}`, type: "assistant", timestamp: time(second), cwd },
    ...{ sessionId: "one", version: "2.1.358", gitBranch: "main", ...rest },
  };
}

/** With the other keys that Claude Code 2.1 writes, in its order. */
export function fullClaudeReply(cwd, id, options) {
  const usage = {
    output_tokens_details: { thinking_tokens: 0 },
    server_tool_use: { web_search_requests: 0, web_fetch_requests: 0 },
    service_tier: "standard",
    cache_creation: { ephemeral_1h_input_tokens: 0, ephemeral_5m_input_tokens: 200 },
    ...{ inference_geo: "", iterations: [], speed: "standard" },
  };
  const reply = claudeReply(cwd, id, { ...options, usage });
  const { isSidechain, message, requestId, type, timestamp, ...place } = reply;
  return {
    ...{ parentUuid: randomUUID(), isSidechain, message, requestId, type, uuid: randomUUID() },
    ...{ timestamp, userType: "external", entrypoint: "cli", ...place, slug: "a-plan-of-work" },
  };
}

export const codexFile = (thread, folder = "sessions/2026/06/01") =>
  `.codex/${folder}/rollout-2026-06-01T12-00-00-${uuid(thread)}.jsonl`;

/** The sum of this many requests, each of 100 uncached, 50 output and 1,000 read tokens. */
const codexTokens = (requests) => ({
  input_tokens: 1100 * requests,
  cached_input_tokens: 1000 * requests,
  output_tokens: 50 * requests,
  reasoning_output_tokens: 20 * requests,
  total_tokens: 1150 * requests,
});

const rollout = (second, type, payload) => ({ timestamp: time(second), type, payload });

export const codex = {
  meta: (second, cwd, thread, rest) =>
    rollout(second, "session_meta", {
      id: uuid(thread),
      timestamp: time(second),
      cwd,
      git: { branch: "main" },
      ...rest,
    }),
  turn: (second, cwd, turn, model = "gpt-5.4") =>
    rollout(second, "turn_context", { turn_id: turn, cwd, model }),
  record: (second, turn, id) =>
    rollout(second, "token_usage_record", {
      turn_id: turn,
      response_id: id,
      usage: codexTokens(1),
    }),
  /** After so many requests. */
  count: (second, requests, limits) =>
    rollout(second, "event_msg", {
      type: "token_count",
      info: requests
        ? {
            total_token_usage: codexTokens(requests),
            last_token_usage: codexTokens(1),
            model_context_window: 11_500,
          }
        : null,
      rate_limits: limits,
    }),
  tier: (second, tier) =>
    rollout(second, "event_msg", {
      type: "thread_settings_applied",
      thread_settings: { service_tier: tier },
    }),
};

/** Writes a Codex session of one request, made now, with these percentages of its two quotas used. */
export function codexQuotas(box, cwd, [short, long]) {
  const now = (Date.now() - START) / 1000;
  const quota = (used_percent, window_minutes) => ({
    ...{ used_percent, window_minutes },
    resets_at: Math.floor(Date.now() / 1000) + window_minutes * 20,
  });
  const limits = { primary: quota(short, 300), secondary: quota(long, 10_080) };
  const records = [codex.meta(now, cwd, 1), codex.turn(now, cwd, "a"), codex.count(now, 1, limits)];
  append(box, codexFile(1), records);
}

const copilotEvent = (second, type, data) => ({
  type,
  data,
  id: uuid(second),
  timestamp: time(second),
});
const copilotTokens = (requests) => ({
  inputTokens: 1300 * requests,
  outputTokens: 50 * requests,
  cacheReadTokens: 1000 * requests,
  cacheWriteTokens: 200 * requests,
});
const copilotStart = (cwd) => copilotEvent(0, "session.start", { version: 1, context: { cwd } });
const copilotExit = (second, count) =>
  copilotEvent(second, "session.shutdown", {
    modelMetrics: { "gpt-5.4": { requests: { count }, usage: copilotTokens(count) } },
  });

export const geminiReply = (
  second,
  id,
  tokens = { input: 1100, output: 30, cached: 1000, thoughts: 20, tool: 5, total: 1155 },
) => ({
  ...{
    id,
    timestamp: time(second),
    type: "gemini",
    content: "",
    tokens,
    model: "gemini-2.5-flash",
  },
});

const codexParent = (cwd, second = 0) => [
  codex.meta(second, cwd, 1),
  codex.turn(second, cwd, "a"),
  codex.count(second || 10, 1),
  codex.count(second || 20, 2),
];

/** Each gives its files for a folder, and the right totals: uncached, output, read and written. */
export const TRAPS = {
  claude: {
    "one reply in several lines": {
      files: (cwd) => ({
        [claudeFile("one")]: [claudeReply(cwd, 1), claudeReply(cwd, 1), claudeReply(cwd, 2)],
      }),
      tokens: [20, 100, 2000, 400],
    },
    "a subagent, whose last line alone has the output": {
      files: (cwd) => ({
        [claudeFile("one")]: [
          claudeReply(cwd, 1),
          { type: "user", toolUseResult: { usage: { input_tokens: 999 } } },
        ],
        [claudeFile("one/subagents/workflows/run/agent-a")]: [1, 70].map((output_tokens) =>
          claudeReply(cwd, 2, { isSidechain: true, usage: { output_tokens } }),
        ),
      }),
      tokens: [20, 120, 2000, 400],
    },
    "history that a fork copied": {
      files: (cwd) => ({
        [claudeFile("one")]: [claudeReply(cwd, 1)],
        [claudeFile("two")]: [1, 2].map((id) => claudeReply(cwd, id, { sessionId: "two" })),
      }),
      tokens: [20, 100, 2000, 400],
    },
    "copied history without request ids": {
      files: (cwd) => ({
        [claudeFile("one")]: [claudeReply(cwd, 1, { requestId: undefined })],
        [claudeFile("two")]: [1, 2].map((id) =>
          claudeReply(cwd, id, { sessionId: "two", requestId: undefined }),
        ),
      }),
      tokens: [20, 100, 2000, 400],
    },
    "a gateway's one message id for two replies": {
      files: (cwd) => ({
        [claudeFile("one")]: [10, 30].map((input_tokens) =>
          claudeReply(cwd, 1, {
            second: input_tokens,
            requestId: undefined,
            usage: { input_tokens },
          }),
        ),
      }),
      tokens: [40, 100, 2000, 400],
    },
    "a side question that repeats the session": {
      files: (cwd) => ({
        [claudeFile("one")]: [claudeReply(cwd, 1)],
        [claudeFile("one/subagents/agent-aside")]: [1, 2].map((id) =>
          claudeReply(cwd, id, { isSidechain: true, requestId: `req_aside_${id}` }),
        ),
      }),
      tokens: [20, 100, 2000, 400],
    },
    "an advisor, a local notice and a running cost": {
      files(cwd) {
        const counts = { input_tokens: 7, output_tokens: 3 };
        const iterations = ["message", "advisor_message"].map((type) => ({
          type,
          model: "claude-haiku-4-5",
          ...counts,
        }));
        const none = {
          input_tokens: 0,
          output_tokens: 0,
          cache_creation_input_tokens: 0,
          cache_read_input_tokens: 0,
        };
        return {
          [claudeFile("one")]: [
            claudeReply(cwd, 1, { usage: { iterations } }),
            claudeReply(cwd, 2, { model: "<synthetic>", usage: none }),
            { type: "cost-state", totalCostUSD: 9 },
          ],
        };
      },
      tokens: [17, 53, 1000, 200],
    },
    "a damaged line": {
      files: (cwd) => ({
        [claudeFile("one")]: [
          claudeReply(cwd, 1),
          '{"message":{"usage":{"inp\n',
          claudeReply(cwd, 2),
        ],
      }),
      tokens: [20, 100, 2000, 400],
    },
  },
  codex: {
    "counts that news of the quota repeats": {
      files: (cwd) => ({
        [codexFile(1)]: [
          codexParent(cwd),
          codex.count(21, 0),
          codex.turn(30, cwd, "b"),
          codex.count(31, 2),
          codex.count(40, 3),
        ],
      }),
      tokens: [300, 150, 3000, 0],
    },
    "both kinds of record for a request": {
      files: (cwd) => ({
        [codexFile(1)]: [
          codexParent(cwd),
          codex.turn(30, cwd, "b"),
          codex.record(31, "b", "r1"),
          codex.count(32, 3),
        ],
      }),
      tokens: [300, 150, 3000, 0],
    },
    "a compaction that has only the newer record": {
      files: (cwd) => ({
        [codexFile(1)]: [
          codex.meta(0, cwd, 1),
          codex.turn(0, cwd, "a"),
          codex.record(10, "a", "r1"),
          codex.count(11, 1),
          codex.record(20, "a", "r2"),
        ],
      }),
      tokens: [200, 100, 2000, 0],
    },
    "a fork that replays its parent with new times": {
      files: (cwd) => ({
        [codexFile(1)]: codexParent(cwd),
        [codexFile(2)]: [
          codex.meta(100, cwd, 2, { forked_from_id: uuid(1) }),
          codexParent(cwd, 100),
          codex.turn(200, cwd, "b"),
          codex.count(210, 3),
        ],
      }),
      tokens: [300, 150, 3000, 0],
    },
    "a total that an overflow resets": {
      files: (cwd) => ({
        [codexFile(1)]: [codexParent(cwd), codex.turn(30, cwd, "b"), codex.count(40, 1)],
      }),
      tokens: [300, 150, 3000, 0],
    },
    "an archived thread with the same counts as another": {
      files: (cwd) => ({
        [codexFile(1)]: codexParent(cwd),
        [codexFile(2, "archived_sessions")]: [
          codex.meta(50, cwd, 2),
          codex.turn(50, cwd, "b"),
          codex.count(60, 1),
        ],
      }),
      tokens: [300, 150, 3000, 0],
    },
  },
  copilot: {
    "an older version's running totals": {
      files: (cwd) => ({
        ".copilot/session-state/one/events.jsonl": [
          copilotStart(cwd),
          copilotExit(10, 2),
          copilotExit(20, 3),
        ],
      }),
      tokens: [300, 150, 3000, 600],
    },
    "a request in two sessions, and in the total at exit": {
      files(cwd) {
        const usage = {
          model: "gpt-5.4",
          ...copilotTokens(1),
          accounting: { sourceSessionId: "one", sequence: 1 },
        };
        const events = [copilotStart(cwd), copilotEvent(5, "session.usage_record", { usage })];
        return {
          ".copilot/session-state/one/events.jsonl": [events, copilotExit(10, 1)],
          ".copilot/session-state/two/events.jsonl": events,
        };
      },
      tokens: [100, 50, 1000, 200],
    },
  },
  gemini: {
    "a rewritten reply, a rewind and a subagent": {
      files: (cwd) => ({
        ".gemini/tmp/app/.project_root": [cwd],
        ".gemini/tmp/app/chats/session-2026-06-01T12-00-one.jsonl": [
          { sessionId: "one", kind: "main" },
          ...[
            geminiReply(1, "a", null),
            geminiReply(1, "a"),
            geminiReply(1, "a"),
            { $rewindTo: "a" },
          ],
        ],
        ".gemini/tmp/app/chats/one/two.jsonl": [
          { sessionId: "two", kind: "subagent" },
          geminiReply(2, "b"),
        ],
      }),
      tokens: [210, 100, 2000, 0],
    },
    "a chat in the older format": {
      files: (cwd) => ({
        ".gemini/tmp/app/.project_root": [cwd],
        ".gemini/tmp/app/chats/session-2026-06-01T12-00-old.json": [
          JSON.stringify(
            { sessionId: "old", messages: [geminiReply(1, "a"), geminiReply(2, "b")] },
            null,
            2,
          ),
        ],
      }),
      tokens: [210, 100, 2000, 0],
    },
  },
};

export function writeTrap(box, { files }, folder) {
  for (const [file, records] of Object.entries(files(folder))) append(box, file, records);
}

/** What ccusage counts in the sandbox's home, in the same order. */
export function ccusageTotals(path, box, program) {
  const args = [program, "daily", "--json", "--offline"];
  const { totals } = JSON.parse(
    execFileSync(path, args, { env: { HOME: box.env.HOME }, maxBuffer: 2 ** 28 }),
  );
  // For some programs it leaves reasoning out of the output, but never out of the total.
  const { totalTokens, inputTokens, cacheReadTokens, cacheCreationTokens = 0 } = totals;
  const output = totalTokens - inputTokens - cacheReadTokens - cacheCreationTokens;
  return [inputTokens, output, cacheReadTokens, cacheCreationTokens];
}
