// The real worktrees, with pull requests in the GitHub stand-in, that the manual's pictures show.
import { randomUUID } from "node:crypto";
import { REMOTE, startGitHub } from "./github/index.js";
import { sandbox } from "./sandbox.js";
import { codexQuotas } from "./usage-records.js";

const HOUR = 3_600_000;

const green = { checks: [{ name: "test" }], reviewDecision: "APPROVED" };
const red = { checks: ["lint", "test (node 20)"].map((name) => ({ name, conclusion: "FAILURE" })) };
const running = { checks: [{ name: "test", status: "IN_PROGRESS" }] };

/** Branch, task, last report, and pull request. Without one, the work is left uncommitted. */
export const WORK = [
  [
    "fix-login",
    "Keep the cart across a login",
    ["waiting", "May I change the session table?"],
    running,
  ],
  ["search-index", "Build the search index in a worker", ["busy"], red],
  ["pricing-page", "Add the yearly plans to the pricing page", ["idle"], green],
  ["dark-mode", "Follow the system's colour scheme", ["busy"]],
  ["bump-deps", "Update the payment SDK", ["idle"], { ...green, mergeable: "CONFLICTING" }],
  [
    "csv-export",
    "Export orders as CSV",
    ["idle"],
    { ...green, reviewDecision: "CHANGES_REQUESTED" },
  ],
  ["flaky-upload", "Stop the upload test from racing", ["idle"], { ...green, state: "MERGED" }],
  ["api-docs", "Document the refund endpoints", ["idle"]],
  ["rate-limits", "Limit requests by account", ["busy"], { ...running, draft: true }],
];

/** Lines of code that differ for each branch. The first two branches also change one file. */
function editsOf(branch, index) {
  const lines = (count) => `${branch}\n`.repeat(count);
  const files = Array.from({ length: 1 + ((index * 5 + 2) % 7) }, (_, number) => [
    `src/${branch}/${number}.ts`,
    lines(7 + ((index * 13 + number * 29) % 40)),
  ]);
  return { ...Object.fromEntries(files), ...(index < 2 && { "src/session.ts": lines(3) }) };
}

/** Writes the files of a Claude Code session that runs in this process. */
function recordSession(box, cwd, { task, message }) {
  const [{ pid }, startedAt, sessionId] = [process, Date.now(), randomUUID()];
  const records = [
    { type: "user", origin: { kind: "human" }, message: { content: task } },
    { type: "assistant", message: { content: [{ type: "text", text: message }] } },
  ];
  box.write(`home/.claude/projects/${cwd.replace(/[/.]/g, "-")}`, {
    [`${sessionId}.jsonl`]: records.map((record) => `${JSON.stringify(record)}\n`).join(""),
  });
  const state = { pid, sessionId, cwd, kind: "interactive", status: "idle", startedAt };
  box.write("home/.claude/sessions", {
    [`${pid}.json`]: JSON.stringify({ ...state, statusUpdatedAt: startedAt }),
  });
}

/** Writes the transcript of an earlier Claude Code session, with what its requests used. */
function recordUsage(box, cwd, index) {
  const length = 12 + ((index * 17) % 50);
  const replies = Array.from({ length }, (_, number) => {
    const context = 30_000 + number * 2500;
    const usage = { input_tokens: 40, output_tokens: 900, cache_read_input_tokens: context };
    const message = { id: randomUUID(), model: "claude-sonnet-4-5", content: [], usage };
    const timestamp = new Date(Date.now() - (index * 33 + length - number) * HOUR).toISOString();
    return `${JSON.stringify({ type: "assistant", timestamp, cwd, message })}\n`;
  });
  box.write(`home/.claude/projects/${cwd.replace(/[/.]/g, "-")}`, {
    [`${randomUUID()}.jsonl`]: replies.join(""),
  });
}

/** Returns the sandbox, and the arguments and variables with which fleetmeta lists the worktrees. */
export async function sampleFleet(t, size) {
  const box = sandbox(t);
  const github = await startGitHub(t);
  box.repository("shop", { "src/session.ts": "export {};\n" });
  box.git("shop", "remote", "add", "origin", REMOTE);
  box.git("shop", "update-ref", "refs/remotes/origin/main", "HEAD");
  const host = await box.host({ paths: ["agents/*"], watch: false, config: github.config });
  for (const [index, [branch, task, report, pull]] of WORK.slice(0, size).entries()) {
    box.git("shop", "worktree", "add", `../agents/${branch}`);
    const folder = box.write(`agents/${branch}`, editsOf(branch, index));
    if (pull) {
      const commit = box.commit(`agents/${branch}`, {}, task);
      box.git("shop", "update-ref", `refs/remotes/origin/${branch}`, commit);
      github.pullRequest({ branch, commit, number: 811 + index, title: task, ...pull });
    }
    recordUsage(box, folder, index);
    await host.reportStatus(branch, "busy", task);
    await host.reportStatus(branch, ...report);
    if (index === 3) codexQuotas(box, folder, [62, 41]);
    if (index === 2) recordSession(box, folder, { task, message: "Both plans show; tests pass." });
  }
  box.write(".", { "config.yaml": JSON.stringify(github.config) });
  return { box, args: ["agents/*", "--config", "config.yaml"], env: github.env };
}
