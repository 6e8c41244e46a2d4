import { symlinkSync } from "node:fs";
import { startCoder } from "../../../support/coder/index.js";
import { configure } from "../../../support/configure.js";
import { library } from "../../../support/content.js";
import { testWith } from "../../../support/programs.js";
import { sandbox } from "../../../support/sandbox.js";
import { startSshd } from "../../../support/sshd.js";
import { test } from "../../../support/test.js";

const OWN = {
  ".fleetmeta.yaml": `
content:
  root: docs
  categories:
    notes: { patterns: "**/*.md" }
  collections:
    all: { categories: [notes] }
`,
  "docs/notes/deep/a.md.mustache": "{{metadata.git_branch}} {{file.size}} {{>part}}",
  "docs/notes/_part.md": "{{collection.name}}",
  "docs/notes/.hidden/b.md": "hidden",
};

test("a trusted workspace adds to the operator's content, and replaces it by name", async (t) => {
  const content = { categories: { rules: {}, team: {} } };
  const files = { "rules/a.md": "operator", "team/b.md": "team" };
  const { box, text } = await library(t, files, { content, trust: true });
  box.write("app", {
    ".fleetmeta.yaml":
      "Content:\r\n  categories:\r\n    rules:\r\n  collections:\r\n    all: { categories: [rules, team] }",
    "rules/c.md": "own",
  });
  t.is(await text("all"), "--- rules/c.md ---\nown\n\n--- team/b.md ---\nteam\n");
  t.is(await text("rules", { workspace: undefined }), "operator");
});

test("replacing the operator's content needs an approval of its own; adding needs none", async (t) => {
  const content = { categories: { rules: {} }, collections: { start: { categories: "rules" } } };
  const { box, get, text } = await library(t, { "rules/a.md": "operator" }, { content });
  configure(box, { content });
  const define = (own) =>
    box.write("app", {
      ".fleetmeta.yaml": JSON.stringify({ data: { a: { cmd: "echo" } }, content: own }),
      "own/b.md": "own",
    });
  const approve = async () => (await box.cli(["trust", "--yes"], { cwd: "app" })).stdout;
  define({ categories: { own: {} } });
  t.deepEqual(await get("own"), { content: "own", files: [{ name: "own/b.md", category: "own" }] });
  t.notRegex(await approve(), /#content/);

  const replacing = { categories: { own: {}, rules: { dir: "own" } } };
  const others = [{ rules: { categories: "own" } }, { start: { categories: "own" } }];
  const hiding = others.map((collections) => ({ categories: { own: {} }, collections }));
  for (const own of [...hiding, replacing]) {
    define(own);
    t.like(await get("rules,start"), {
      content: "operator",
      errors: {
        ".fleetmeta.yaml": ".fleetmeta.yaml#content is not trusted; run: fleetmeta trust .",
      },
    });
    t.is(await text("own"), "own");
  }

  t.regex(await approve(), /It replaces your guidance: rules by own\/\{\*\}/);
  t.like(await get("start"), { content: "own", errors: undefined });
  define({ categories: { rules: { dir: "." } } });
  t.is(await text("start"), "operator");
});

test("a workspace's broken file is reported, and the operator's content still answers", async (t) => {
  const { box, get } = await library(t, { "rules/a.md": "operator" });
  box.write("app", { ".fleetmeta.yaml": "content:\n  categories:\n    own: { dirr: x }\n" });
  const message = /^\.fleetmeta\.yaml:3: .*did you mean "dir"/;
  const { content, errors } = await get();
  t.is(content, "operator");
  t.regex(errors[".fleetmeta.yaml"], message);
  await t.throwsAsync(get("own"), { message });
});

test("a workspace's content root cannot leave the workspace", async (t) => {
  const { box, get } = await library(t, { "rules/a.md": "not its own" });
  symlinkSync(box.path("guides"), box.path("app/link"));
  for (const root of ["../guides", box.path("guides"), "link"]) {
    const content = { root, categories: { own: { dir: "rules" } } };
    box.write("app", { ".fleetmeta.yaml": JSON.stringify({ content }) });
    await t.throwsAsync(get("own"), { message: "content.root leads outside the workspace" });
  }
});

testWith("sshd", "ssh")("a remote workspace's content is read over one connection", async (t) => {
  const box = sandbox(t);
  const sshd = await startSshd(t, box);
  box.repository("app", { ...OWN, "private.md": "private" });
  const config = { workspaces: [sshd.entry("app")], timeouts: { field: 30, collection: 60 } };
  const host = await box.host({ config });
  const get = (expression) => host.getContent(expression, { workspace: "box:app" });

  const size = OWN["docs/notes/deep/a.md.mustache"].length;
  t.deepEqual(await get("all"), {
    content: `main ${size} all`,
    files: [{ name: "notes/deep/a.md", category: "notes" }],
  });
  t.is(sshd.connections.made, 1);

  symlinkSync("../../private.md", box.path("app/docs/notes/link.md"));
  await t.throwsAsync(get("notes"), { message: /notes\/link.md: leads outside the content root/ });
});

for (const transport of ["ssh", "mcp"]) {
  test(`a Coder workspace's content is read over ${transport}`, async (t) => {
    const box = sandbox(t);
    const coder = await startCoder(t);
    coder.model.addWorkspace({ name: "a", home: box.repository("far", OWN) });
    const timeouts = { field: 60, collection: 120 };
    const config = { workspaces: [{ ...coder.entry, transport }], timeouts };
    const host = await box.host({ config, env: coder.env });

    const size = OWN["docs/notes/deep/a.md.mustache"].length;
    t.deepEqual(await host.getContent("all", { workspace: "a" }), {
      content: `main ${size} all`,
      files: [{ name: "notes/deep/a.md", category: "notes" }],
    });
  });
}
