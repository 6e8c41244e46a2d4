import { runExtractor } from "fleetmeta/testing";
import { extractor } from "../../support/content.js";
import { test } from "../../support/test.js";

const now = new Date("2024-03-05T14:07:09.900Z");

test("system describes the machine and the versions", async (t) => {
  const { system } = await runExtractor("system");
  t.like(system, { platform: process.platform, node_version: process.versions.node });
  t.regex(system.os, /^(Linux|Darwin)$/);
  t.regex(system.version, /^\d+\.\d+/);
});

for (const [name, prefix] of [
  ["codex-for-claude", ""],
  ["Q DEV CLI", "@"],
  ["Kiro", "@"],
  ["claude-code", "/"],
  ["cursor-gemini", ""],
  ["pi", ""],
  ["GitHub Copilot", "/"],
  ["gemini-cli", "/"],
  ["opencode", "/"],
  ["Cascade", "/"],
  ["windsurf", "/"],
  ["unheard-of", ""],
]) {
  test(`the client ${name} starts its prompts with "${prefix}"`, async (t) => {
    t.deepEqual(await runExtractor("agent", { client: { name, version: "2" } }), {
      "@": prefix,
      agent: { name, version: "2", prompt_prefix: prefix },
    });
  });
}

test("without a client there is no agent, and the prefix is @", async (t) => {
  t.deepEqual(await runExtractor("agent"), { "@": "@" });
});

test("project names the repository, its workspace and its content", async (t) => {
  const content = { categories: { rules: {} }, collections: { start: { categories: ["rules"] } } };
  const { project, workspace } = await runExtractor("project", {
    git: true,
    folder: "shop",
    config: { content },
  });
  t.like(project, { name: "shop", categories: ["rules"], collections: ["start"] });
  t.regex(project.created_at, /^\d{4}-.*Z$/);
  t.is(workspace.name, "shop");
});

test("metadata holds the named fields that have a value", async (t) => {
  const names = ["metadata.git_branch", "metadata.git_upstream", "metadata.gone", "git_sha"];
  t.deepEqual(await runExtractor("metadata", { git: true, plugins: ["git"], names }), {
    metadata: { git_branch: "main" },
  });
});

test("category and collection are absent unless the document has one", async (t) => {
  const category = { name: "rules", dir: "docs/rules", patterns: ["*"], description: undefined };
  const collection = { name: "start", description: "Read first", categories: ["rules"] };
  t.deepEqual(await runExtractor("category", { category }), {
    category: { name: "rules", dir: "docs/rules", patterns: ["*"] },
  });
  t.deepEqual(await runExtractor("collection", { collection }), { collection });
  t.deepEqual(await runExtractor("collection", { category }), {});
});

test("file gives the name without its template suffix, and times as text", async (t) => {
  const file = { path: "go/style.md.mustache", name: "go/style.md", size: 9, mtime: now };
  t.deepEqual(await runExtractor("file", { file }), {
    file: { path: file.path, basename: "style.md", size: 9, mtime: "2024-03-05T14:07:09.900Z" },
  });
});

test("transient gives one reading of the clock in two forms", async (t) => {
  t.deepEqual(await runExtractor("transient", { now }), {
    now: "2024-03-05T14:07:09.900Z",
    timestamp: 1709647629,
  });
});

const giving = (variables) => runExtractor(extractor("mine", "project", () => variables));

test("absent values are dropped, except from a list", async (t) => {
  t.deepEqual(await giving({ a: null, b: { c: undefined, d: 0 }, e: [undefined, now] }), {
    b: { d: 0 },
    e: [null, now.toISOString()],
  });
});

test("what a template must not hold is refused with its key", async (t) => {
  for (const value of [() => 1, Symbol(), 1n, NaN, new Date(NaN), new Map(), process.env]) {
    await t.throwsAsync(giving({ a: [{ b: value }] }), { message: /^mine: a\.0\.b: must be text/ });
  }
  const loop = {};
  loop.self = loop;
  await t.throwsAsync(giving({ loop }), { message: /^mine: loop: holds itself/ });
  await t.throwsAsync(giving("text"), { message: /must be a plain object/ });
});
