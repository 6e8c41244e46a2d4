import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { served } from "../../../support/doors.js";
import { scene } from "../../../support/github/scene.js";
import { overHttp } from "../../../support/mcp.js";
import { test } from "../../../support/test.js";

const FAILURES = "pull_request_failures";
const failed = (more) => ({ name: "test", conclusion: "FAILURE", ...more });
const at = (second, ...lines) =>
  lines.map((line) => `2026-01-05T10:00:0${second}.1234567Z ${line}\n`).join("");
const step = (second, command, ...output) =>
  at(second, `##[group]Run ${command}`, "shell: /usr/bin/bash", "##[endgroup]", ...output);
const EXIT = "##[error]Process completed with exit code 1.";

test("an excerpt is the failing step's, and the token stays off the log's host", async (t) => {
  const { github, commit, value } = await scene(t);
  const log = [
    step(1, "npm run lint", "may fail", EXIT),
    step(2, "npm test", "10%\r100%", "\x1b[31m  expected 2\x1b[0m", "", EXIT),
    step(3, "report", "##[error]Tests failed"),
    at(4, "Post job cleanup.", "Cleaning up orphan processes"),
  ].join("");
  const steps = [{ conclusion: "FAILURE", startedAt: "2026-01-05T10:00:02Z" }];
  github.pullRequest({ commit, checks: [failed({ log: "superseded" }), failed({ log, steps })] });
  t.deepEqual(await value(FAILURES), [
    {
      name: "test",
      url: "https://ci.example.com/runs/2",
      excerpt: "Run npm test\n100%\n  expected 2\nError: Process completed with exit code 1.",
    },
  ]);
  t.is(github.storageRequests.length, 1);
  t.false(JSON.stringify(github.storageRequests).includes(github.token));
});

test("annotations on files spare the log, and another app's check gives its summary", async (t) => {
  const { github, commit, value } = await scene(t);
  const annotations = [
    { message: "Process completed with exit code 1." },
    { path: "a.ts", line: 3, message: "unused", level: "WARNING" },
    { path: "b.ts", line: 7, message: "not a number" },
  ];
  const scan = { name: "scan", app: "scanner", workflow: null, title: "2 leaks", summary: "In c" };
  const checks = [
    failed({ annotations, log: "x" }),
    failed({ ...scan, detailsUrl: "javascript:1" }),
  ];
  github.pullRequest({ commit, checks });
  t.like(await value(FAILURES), [
    { excerpt: "b.ts:7: not a number" },
    { excerpt: "2 leaks\nIn c", url: null },
  ]);
  t.deepEqual(github.storageRequests, []);
});

test("a huge log is cut after it is redacted, and no secret is cached", async (t) => {
  const { box, github, commit, value } = await scene(t);
  const key = ["-----BEGIN RSA PRIVATE KEY-----", ...Array(50).fill("MIIEowIBAAKCAQEA")];
  const end = [...key, "-----END RSA PRIVATE KEY-----", `${"x".repeat(290)} ${github.token}`];
  const log = at(1, "noise").repeat(100_000) + at(2, ...end, "😀".repeat(400));
  github.pullRequest({ commit, checks: [failed({ log })] });
  const env = { XDG_CACHE_HOME: box.path("cache") };
  const lines = (await value(FAILURES, { env }))[0].excerpt.split("\n");
  t.is(lines.length, 30);
  const cut = `${"😀".repeat(149)}…`;
  t.deepEqual(lines.slice(-4), ["noise", "[secret]", `${"x".repeat(290)} [secret]`, cut]);

  const cached = readdirSync(box.path("cache"), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => readFileSync(join(parentPath, name), "utf8"));
  t.regex(cached.join(), /noise/);
  t.notRegex(cached.join(), /ghp_|MIIE/);
});

test("a log that cannot be read costs only its excerpt, and its rate limit only logs", async (t) => {
  const { github, commit, value } = await scene(t);
  const annotations = [{ message: "The runner was lost." }];
  github.pullRequest({ commit, checks: [failed({ annotations })] });
  const excerpt = "The runner was lost.";
  t.like(await value(FAILURES), [{ excerpt, error: "github.com answered HTTP 410 for the log" }]);

  const replies = {
    "HTTP 302": { status: 302, headers: { location: "data:,text" } },
    "a web page": { headers: { "content-type": "text/html" }, body: "Sign in" },
    "rate limit": { status: 429, headers: { "retry-after": 600 } },
  };
  for (const [cause, reply] of Object.entries(replies)) {
    github.intercept = ({ query }) => (query ? undefined : reply);
    const [failure] = await value(FAILURES);
    t.is(failure.excerpt, excerpt);
    t.true(failure.error.includes(cause), failure.error);
  }
  t.is(await value("pull_request_check_status"), "failing");
});

test("every failing check is listed, and ten logs are read", async (t) => {
  const { github, commit, value } = await scene(t);
  const checks = Array.from({ length: 102 }, (_, index) => failed({ name: `${index}`, log: "no" }));
  github.pullRequest({ commit, checks });
  const failures = await value(FAILURES);
  t.is(failures.length, 102);
  t.like(failures.slice(9), [{ excerpt: "no" }, { error: "only the first 10 logs are read" }]);
  t.is(github.storageRequests.length, 10);
});

test("comments start with an objection's words, and leave out drafts and old pages' resolved", async (t) => {
  const { github, commit, value } = await scene(t);
  const comments = [
    { body: "x".repeat(3000), author: null },
    { body: "Draft", state: "PENDING" },
    ...Array(60).fill({ body: "Reply" }),
  ];
  const outdated = { isResolved: false, path: "a.ts", line: null, originalLine: 4, comments };
  const reviews = [
    { state: "APPROVED", body: "Fine" },
    { state: "CHANGES_REQUESTED", body: "Needs tests", author: "ann" },
  ];
  github.pullRequest({ commit, reviews, threads: [...Array(100).fill(true), outdated] });
  const found = await value("pull_request_comments");
  t.like(found, [
    { path: null, line: null, author: "ann", text: "Needs tests" },
    { path: "a.ts", line: 4, author: null, text: `${"x".repeat(1999)}…` },
    { text: "Reply" },
  ]);
  t.is(found.length, 50);
});

test("a plain list asks for no cause", async (t) => {
  const { github, commit, host } = await scene(t);
  github.pullRequest({ commit, checks: [failed({ log: "no" })], threads: [false] });
  const { agents } = await (await host()).host.listAgents();
  t.is(agents[0].metadata.pull_request_check_status, "failing");
  t.notRegex(JSON.stringify(github.requests), /annotations|comments\(|\/logs/);
});

test("a manager agent gets both causes in one call", async (t) => {
  const { box, github, commit } = await scene(t);
  const threads = [{ isResolved: false, path: "a.ts", comments: [{ body: "Why?" }] }];
  github.pullRequest({ commit, checks: [failed({ log: "Broken" })], threads });
  const { config, env } = github;
  const { call } = await overHttp(t, await served(t, box, { paths: ["app"], config, env }));
  const fields = `${FAILURES},pull_request_comments`;
  t.like((await call("show_agent", { agent_name: "app", fields })).agent.metadata.data, {
    [FAILURES]: { value: [{ excerpt: "Broken" }] },
    pull_request_comments: { value: [{ text: "Why?" }] },
  });
});
