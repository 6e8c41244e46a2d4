import fc from "fast-check";
import { extractor, library } from "../../../support/content.js";
import { test } from "../../../support/test.js";

const DATA = {
  d: new Date("2024-03-05T14:07:09Z"),
  s: "The quick brown fox",
  short: "abc",
  emoji: "😀😀😀",
  code: "a < b && c",
  nil: null,
  tpl: "x {{short}} y",
  tags: ["a", "b"],
  items: [{ t: "first item" }, { t: "second item" }],
  no: false,
  zero: 0,
  offset: "2024-03-05T23:30:00-05:00",
  fenced: "```\nout",
  many: Array.from({ length: 1000 }, (_, index) => index),
};
const ERROR = /^before \[Template Error \(\w+\): [^\]]+\] after$/;

async function render(t, suffix, template, more = {}, data = DATA) {
  const files = { [`rules/a.md.${suffix}`]: template, ...more };
  const { text } = await library(t, files, { plugins: [extractor("data", "project", () => data)] });
  return text("rules", { client: { name: "Claude", version: "1" } });
}

const CASES = {
  mustache: [
    ["{{#format_date}}%B %d, %Y %H:%M{{d}}{{/format_date}}", "March 05, 2024 14:07"],
    ["{{#format_date}}%a {{ d }} tail{{/format_date}}", "Tue "],
    ["{{#format_date}}{{d}}{{/format_date}}", ""],
    ["{{#format_date}}%F %R{{offset}}{{/format_date}}", "2024-03-06 04:30"],
    ["{{#format_date}}%Y{{s}}{{/format_date}}", ERROR],
    ["{{#format_date}}%Y{{gone}}{{/format_date}}", ERROR],
    ["{{#truncate}}9{{s}}{{/truncate}}", "The quick..."],
    ["{{#truncate}}3{{short}}{{/truncate}}", "abc"],
    ["{{#truncate}}0{{short}}{{/truncate}}", "..."],
    ["{{#truncate}} 2 {{emoji}}{{/truncate}}", "😀😀..."],
    ["{{#truncate}}-1{{s}}{{/truncate}}", ERROR],
    ["{{#truncate}}x{{s}}{{/truncate}}", ERROR],
    ["{{#truncate}}9{{/truncate}}", ERROR],
    ["{{#truncate}}9{{{s}}}{{/truncate}}", ERROR],
    ["{{#truncate}}9{{nil}}{{/truncate}}", ERROR],
    ["{{#truncate}}50{{tpl}}{{/truncate}}", "x {{short}} y"],
    ["{{#items}}{{#truncate}}5{{t}}{{/truncate}};{{/items}}", "first...;secon...;"],
    ["{{#highlight_code}}c++{{code}}{{/highlight_code}}", "```c++\na < b && c\n```"],
    ["{{#highlight_code}}c#{{code}}{{/highlight_code}}", "```c#\na < b && c\n```"],
    ["{{#highlight_code}}{{code}}{{/highlight_code}}", ERROR],
    ["{{#highlight_code}}md{{fenced}}{{/highlight_code}}", "````md\n```\nout\n````"],
    ["{{@}}guide", "/guide"],
    ["{{code}}", "a < b && c"],
    ["[{{gone}}][{{nil}}][{{zero}}][{{no}}]", "[][][0][false]"],
    ["{{#tags}}{{.}} {{/tags}}", "a b "],
    ["[{{constructor}}][{{>nope}}]", "[][]"],
    ["[{{tags.pop}}{{s.constructor}}{{#__proto__}}x{{/__proto__}}{{process.env.PATH}}]", "[]"],
    ["{{tags}} {{tags.length}} {{items.0.t}}", '["a","b"] 2 first item'],
  ],
  njk: [
    ['{{ d | format_date("%B %d, %Y %H:%M") }}', "March 05, 2024 14:07"],
    ['{{ s | format_date("%Y") }}', ERROR],
    ["{{ s | truncate(9) }} {{ emoji | truncate(2) }}", "The quick... 😀😀..."],
    ["{{ s | truncate(-1) }}", ERROR],
    ["{{ nil | truncate(9) }}", ERROR],
    ["{% for item in items %}{{ item.t | truncate(5) }};{% endfor %}", "first...;secon...;"],
    ['{{ code | highlight_code("c#") }}', "```c#\na < b && c\n```"],
    ["{{ @ }}guide {{ code }} {{ tpl }}", "/guide a < b && c x {{short}} y"],
    ["[{{ gone }}][{{ nil }}][{{ zero }}][{{ no }}][{{ constructor }}]", "[][][0][false][]"],
  ],
};

for (const [suffix, cases] of Object.entries(CASES)) {
  for (const [template, expected] of cases) {
    const outcome = expected === ERROR ? "an error in place" : JSON.stringify(expected);
    test(`${template} in a .${suffix} file gives ${outcome}`, async (t) => {
      if (expected === ERROR) t.regex(await render(t, suffix, `before ${template} after`), ERROR);
      else t.is(await render(t, suffix, template), expected);
    });
  }
}

const loops = (depth, body) => "{{#many}}".repeat(depth) + body + "{{/many}}".repeat(depth);

for (const [situation, suffix, template, problem] of [
  ["an unclosed section", "mustache", "{{#s}}x\n\n{{#s}}y{{/s}}\n", 'unclosed section "s"'],
  ["a section closed by another name", "mustache", "{{#a}}\n\n{{/b}}", 'unclosed section "a"'],
  ["a stray closing tag", "mustache", "{{/s}}\n\n", 'unopened section "s"'],
  ["an unclosed tag", "mustache", "{{s}} {{s\n\n", "unclosed tag"],
  ["sections nested too deep", "mustache", loops(70, ""), "limit of 64"],
  ["a runaway loop", "mustache", loops(3, ""), "limit of 100000 times"],
  ["oversized output", "mustache", loops(1, "x".repeat(5000)), "limit of 4 MiB"],
  ["a long run of blanks", "mustache", `{{a${" ".repeat(500_000)}b`, "1000 blank characters"],
  ["a function call", "j2", "{{ range(9) }}", "cannot call functions"],
  ["a comparison of unlike things", "j2", "{{ s > 1 }}", "cannot compare"],
  ["a missing partial", "j2", '{% include "gone" %}', "_gone does not exist"],
]) {
  test(`${situation} fails the .${suffix} file, at its line below the front matter`, async (t) => {
    const { message } = await t.throwsAsync(render(t, suffix, `---\na: 1\n---\none\n${template}`));
    t.true(message.startsWith(`rules/a.md.${suffix}:5: `), message);
    t.true(message.includes(problem), message);
  });
}

test("a partial is declared in front matter, or named by its path", async (t) => {
  const files = {
    "rules/parts/_intro.md": "---\nhidden: yes\n---\nHello {{short}}\n{{>end}}",
    "rules/_end.mustache": "bye\n",
    "shared/_note.txt": "note",
  };
  const template = "---\nincludes: [parts/intro]\n---\n  {{>intro}}\n{{>../shared/note}}";
  t.is(await render(t, "mustache", template, files), "  Hello abc\n  bye\nnote");
});

test("a Jinja partial sees loop variables, and may be optional", async (t) => {
  const template =
    '{% for tag in tags %}{% include "row" %}{% endfor %}{% include "gone" ignore missing %}';
  const files = { "rules/_row.j2": "<{{ tag }}>", "rules/_row.mustache": "wrong language" };
  t.is(await render(t, "j2", template, files), "<a><b>");
});

test("a declared partial that is missing names the line that declares it", async (t) => {
  await t.throwsAsync(render(t, "mustache", "---\nincludes:\n  - parts/gone\n---\n"), {
    message: "rules/a.md.mustache:3: the partial parts/_gone does not exist",
  });
});

for (const [suffix, tag] of [
  ["mustache", "{{>self}}"],
  ["j2", '{% include "self" %}'],
]) {
  test(`a .${suffix} partial that includes itself stops at the limit, and is named`, async (t) => {
    await t.throwsAsync(render(t, suffix, tag, { "rules/_self.md": `one\n${tag}${tag}` }), {
      message: "rules/_self.md:2: partials nest deeper than the limit of 16",
    });
  });
}

test("a document cannot name partials without end", async (t) => {
  const template = DATA.many.map((index) => `{{>p${index}}}`).join("");
  await t.throwsAsync(render(t, "mustache", template), { message: /at most 100 partials/ });
});

test("a value is never rendered again, wherever it is printed", async (t) => {
  const data = {};
  const files = {
    "rules/a.mustache": "---\ndescription: '{{v}}'\n---\n{{v}}|{{description}}|{{>part}}",
    "rules/b.j2": "---\ndescription: '{{v}}'\n---\n{{v}}|{{description}}|{% include 'part' %}",
    "rules/_part": "{{v}}",
  };
  const { text } = await library(t, files, { plugins: [extractor("v", "project", () => data)] });
  const syntax = fc.constantFrom("{{", "}}", "{%", "%}", "{{v}}", "{{>part}}", "#", "$&", "<", " ");
  await fc.assert(
    fc.asyncProperty(fc.array(syntax), fc.constantFrom("a", "b"), async (pieces, name) => {
      data.v = pieces.join("");
      t.is(await text(`rules/${name}`), [data.v, data.v, data.v].join("|"));
    }),
    { seed: 1, numRuns: 50 },
  );
});
