import { symlinkSync } from "node:fs";
import { library } from "../../../support/content.js";
import { sandbox } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";

const empty = (...paths) => Object.fromEntries(paths.map((path) => [path, ""]));

const SHELVES = empty("rules/a.md", "lang/go.md", "lang/python.md.j2", "lang/rust.txt");
const content = {
  categories: { rules: {}, lang: { patterns: ["*.md"], description: "By language" } },
  collections: {
    start: { categories: ["lang/go", "rules", "more"], description: "Read first" },
    more: { categories: ["start", "lang"] },
  },
};

for (const [expression, pattern, expected] of [
  ["lang", undefined, "lang/go.md lang/python.md"],
  [" rules , lang/go ", undefined, "rules/a.md lang/go.md"],
  ["lang/rust+python", undefined, "lang/python.md lang/rust.txt"],
  ["lang/{go,rust},rules", undefined, "lang/go.md lang/rust.txt rules/a.md"],
  ["lang/go,lang", undefined, "lang/go.md lang/python.md"],
  ["start", undefined, "lang/go.md rules/a.md lang/python.md"],
  ["start", "*.txt", "lang/rust.txt"],
  ["lang/cobol", undefined, ""],
]) {
  test(`"${expression}" with the pattern ${pattern} gives [${expected}]`, async (t) => {
    const { names } = await library(t, SHELVES, { content });
    t.is((await names(expression, { pattern })).join(" "), expected);
  });
}

for (const [expression, name, message] of [
  ["rulse", "NotFoundError", /did you mean "rules"/],
  ["constructor", "NotFoundError", /use one of rules, lang, start, more/],
  [" , ", "UsageError", /names categories or collections/],
  ["rules/../lang/go", "UsageError", /outside the content root/],
  ["rules//etc/hosts", "UsageError", /must be relative/],
  ["lang/python.md.j2", "UsageError", /template's suffix/],
  [`lang/${"a".repeat(201)}`, "UsageError", /longer than 200/],
]) {
  test(`the expression "${expression.slice(0, 20)}" is refused`, async (t) => {
    const { get } = await library(t, SHELVES, { content });
    await t.throwsAsync(get(expression), { name, message });
  });
}

test("on a clash a request means the collection, and a member the category", async (t) => {
  const { text } = await library(
    t,
    { "rules/a.hbs": "{{collection.description}}" },
    { content: { collections: { rules: { categories: ["rules"], description: "listed" } } } },
  );
  t.is(await text(), "listed");
});

test("a plain file is untouched, and hides its template twin", async (t) => {
  const plain = "---\r\na: 1\r\n---\r\n{{now}} /usr/bin/env {% x";
  const { text } = await library(t, { "rules/a.md": plain, "rules/a.md.mustache": "twin" });
  t.is(await text(), plain);
});

test("hidden files, partials, merge leftovers and very deep files are passed over", async (t) => {
  const deep = (levels) => `rules/${"d/".repeat(levels)}a`;
  const skipped = ["rules/.env", "rules/_part", "rules/_parts/a", "rules/a.orig", "rules/.git/a"];
  const { names } = await library(t, empty(...skipped, deep(0), deep(8), deep(9)));
  t.deepEqual(await names("rules/**"), [deep(0), deep(8)]);
  t.deepEqual(await names("rules/.env+_part"), []);
});

test("more than 100 files are refused", async (t) => {
  const paths = Array.from({ length: 101 }, (_, index) => `rules/${index}.md`);
  const { get, names } = await library(t, empty(...paths));
  await t.throwsAsync(get(), { message: /101 files match, and the limit is 100/ });
  t.is((await names("rules/?+??")).length, 100);
});

test("an edit shows in the next answer", async (t) => {
  const { box, text } = await library(t, { "rules/a.hbs": "a{{>p}}", "rules/_p": "1" });
  t.is(await text(), "a1");
  box.write("guides/rules", { "a.hbs": "b{{>p}}", _p: "2" });
  t.is(await text(), "b2");
});

test("front matter is stripped, rendered and reported, however the file was saved", async (t) => {
  const template =
    "---\nDescription: About {{file.basename}}\ninstruction: Obey\ntype: agent\nTeam: x\n---\n{{team}}\n{{description}}\n";
  for (const text of [template, `\n \n${template}`, `\uFEFF${template.replaceAll("\n", "\r\n")}`]) {
    const { get } = await library(t, { "rules/a.md.mustache": text });
    const about = { description: "About a.md", instruction: "Obey", type: "agent" };
    t.deepEqual(await get(), {
      content: "x\nAbout a.md\n",
      files: [{ name: "rules/a.md", category: "rules", ...about }],
    });
  }
});

test("bad front matter only warns, and prose between two rules is kept", async (t) => {
  const prose = "---\nJust prose.\n---\nbody";
  const { get, text } = await library(t, {
    "rules/bad.hbs": "---\na: 1\ndescription: {{x}}\n---\nbody",
    "rules/prose.hbs": prose,
  });
  const { content, errors } = await get("rules/bad");
  t.is(content, "body");
  t.regex(errors["rules/bad"], /^front matter ignored: rules\/bad.hbs:3: description/);
  t.is(await text("rules/prose"), prose);
});

test("a document whose conditions cannot be read is not shown", async (t) => {
  const text = "---\ndescription: {{ x }}\nrequires-merged: true\n---\nIt is merged.";
  const { get } = await library(t, { "rules/a.hbs": text });
  await t.throwsAsync(get(), { message: /^rules\/a.hbs:2: description/ });
});

test("the list holds what applies, and a broken file or folder hides nothing else", async (t) => {
  const files = {
    "rules/a.hbs": "---\ndescription: For {{workspace.name}}\n---\n",
    "rules/broken.hbs": "{{#a}}",
    "rules/unmet.hbs": "---\nrequires-agent: true\n---\n",
  };
  const { list, get } = await library(t, files, { content });
  t.like(await list(), {
    categories: [
      { name: "rules", dir: "rules", patterns: ["*"] },
      { name: "lang", description: "By language" },
    ],
    collections: [{ name: "start", description: "Read first" }, { name: "more" }],
    files: [{ name: "rules/a", description: "For app" }],
    errors: {
      "rules/broken": 'rules/broken.hbs:1: unclosed section "a"',
      lang: "lang: there is no such folder in the content root",
    },
  });
  await t.throwsAsync(get(), { message: /^rules\/broken.hbs:1/ });
});

test("links and partials that lead outside the content root are refused", async (t) => {
  const box = sandbox(t);
  box.write("private", { "key.md": "private", "_key.md": "private" });
  box.write("guides", {
    "rules/up.hbs": "{{>../../private/key}}",
    "rules/absolute.hbs": `{{>${box.path("private/key")}}}`,
    "rules/via.hbs": "{{>linked}}",
    "shared/fine.md": "fine",
  });
  for (const [link, target] of Object.entries({
    "rules/file.md": "private/key.md",
    "rules/_linked.md": "private/key.md",
    "rules/folder": "private",
    "rules/inner.md": "guides/shared/fine.md",
    "rules/dangling.md": "nowhere",
    moved: "private",
  })) {
    symlinkSync(box.path(target), box.path("guides", link));
  }
  const categories = { rules: {}, moved: {} };
  const { get, text, list } = await library(t, {}, { box, content: { categories } });
  for (const expression of ["rules/file", "rules/folder/*", "rules/up", "rules/via", "moved"]) {
    await t.throwsAsync(get(expression), { message: /^[^/].*leads outside the content root$/ });
  }
  await t.throwsAsync(get("rules/absolute"), { message: /named from the category's folder/ });
  t.is(await text("rules/inner+dangling"), "fine");
  t.false(JSON.stringify(await list()).includes(box.dir));
});
