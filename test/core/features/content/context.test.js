import { extractor, library } from "../../../support/content.js";
import { internalsOf } from "../../../support/internals.js";
import { collector, field } from "../../../support/plugins.js";
import { sandbox } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";

const LAYERS = "system agent project metadata category collection file transient".split(" ");

const open = (t, template, plugins, options) =>
  library(t, { "rules/a.mustache": template }, { plugins, ...options });

test("each layer outranks those below it, whatever the order of the plugins", async (t) => {
  const plugins = LAYERS.map((layer, index) =>
    extractor(`at-${layer}`, layer, () =>
      Object.fromEntries(LAYERS.slice(index).map((above) => [`up_to_${above}`, layer])),
    ),
  );
  const template = LAYERS.map((layer) => `{{up_to_${layer}}}`).join(" ");
  const { text, host } = await open(t, template, plugins.toReversed());
  t.is(await text(), LAYERS.join(" "));
  const [{ variables }] = (await internalsOf(host).content.contexts("rules")).files;
  t.deepEqual(
    variables.up_to_transient.map(({ layer }) => layer),
    LAYERS.toReversed(),
  );
});

test("front matter outranks every layer, and any variable outranks a lambda", async (t) => {
  const template = "---\nNow: never\ntruncate: true\n---\n{{#truncate}}1{{now}}{{/truncate}}";
  t.is(await (await open(t, template)).text(), "1never");
});

test("a layer replaces a key whole", async (t) => {
  const { text } = await open(t, "{{p.a}}[{{p.b}}]", [
    extractor("low", "system", () => ({ p: { a: 1, b: 2 } })),
    extractor("high", "file", () => ({ p: { a: 9 } })),
  ]);
  t.is(await text(), "9[]");
});

test("soft delete hides lower layers, and hard delete uncovers them", async (t) => {
  const { text } = await open(t, "[{{hidden}}][{{unmasked}}][{{unset}}][{{kept}}]", [
    extractor("low", "system", () => ({ hidden: 1, unmasked: 2, unset: 3, kept: 4 })),
    extractor("first", "file", (_, { softDelete }) => {
      ["hidden", "unmasked", "unknown"].forEach(softDelete);
      return { unset: "high" };
    }),
    extractor("second", "file", (_, { hardDelete }) => {
      ["unmasked", "unset", "kept"].forEach(hardDelete);
    }),
  ]);
  t.is(await text(), "[][2][3][4]");
});

test("one document's deletion leaves the next document's context alone", async (t) => {
  const hider = extractor("hider", "file", ({ file }, { softDelete }) => {
    if (file.name === "a") softDelete("category");
  });
  const files = { "rules/a.hbs": "[{{category.name}}]", "rules/b.hbs": "[{{category.name}}]" };
  const { text } = await library(t, files, { plugins: [hider] });
  t.is(await text(), "--- rules/a ---\n[]\n\n--- rules/b ---\n[rules]\n");
});

test("an extractor runs once per request, category or file, as its layer says", async (t) => {
  const seen = [];
  const spy = (layer) =>
    extractor(`spy-${layer}`, layer, ({ category, file }) => {
      seen.push([layer, category?.name, file?.name].join());
    });
  const files = { "rules/a.hbs": "", "rules/b.hbs": "", "rules/plain.md": "" };
  const { get } = await library(t, files, { plugins: ["project", "category", "file"].map(spy) });
  await get();
  t.deepEqual(seen.sort(), ["category,rules,", "file,rules,a", "file,rules,b", "project,,"]);
});

test("an extractor reads files and runs programs through the workspace", async (t) => {
  const team = extractor("team", "project", async ({ workspace }) => ({
    team: await workspace.readFile("TEAM"),
    word: (await workspace.exec("printf", ["hi"])).stdout,
  }));
  const { box, text } = await open(t, "{{team}} {{word}}", [team]);
  box.write("app", { TEAM: "payments" });
  t.is(await text(), "payments hi");
});

test("extractors that throw, hang or give unsafe values are reported, and stop no other", async (t) => {
  const plugins = [
    extractor("throws", "project", () => Promise.reject(new Error("no team"))),
    extractor("hangs", "file", () => new Promise(() => {})),
    extractor("unsafe", "project", () => ({ also: 1, tools: { run() {} } })),
    extractor("fine", "project", () => ({ team: "payments" })),
  ];
  const config = { timeouts: { field: "500ms" } };
  const { content, errors } = await (await open(t, "{{team}}{{also}}", plugins, { config })).get();
  t.is(content, "payments");
  t.deepEqual(errors, {
    throws: "no team",
    hangs: "timed out after 500 ms; raise timeouts.field",
    unsafe: "tools.run: must be text, a number, a boolean, a date, a list or a map",
  });
});

function facts(reads = []) {
  const logged = (name, value) => [name, field(() => (reads.push(name), value))];
  return collector("facts", () => ({
    ...Object.fromEntries([logged("a", 1), logged("b", { c: 2 }), logged("unused", 3)]),
    dirty: field(() => Promise.reject(new Error("git broke"))),
  }));
}

for (const [suffix, template, expected] of [
  ["mustache", "{{metadata.a}}{{>part}}", "12"],
  ["mustache", "{{#metadata}}{{a}}{{#b}}{{c}}{{/b}}{{/metadata}}", "12"],
  ["mustache", "{{#metadata.a}}{{.}}{{/metadata.a}}{{^metadata.b}}no{{/metadata.b}}", "1"],
  ["j2", '{% if metadata["a"] %}{% include "part" %}{% endif %}', "2"],
]) {
  test(`only the fields that ${template} names are collected`, async (t) => {
    const reads = [];
    const files = {
      [`rules/a.${suffix}`]: template,
      "rules/_part": "{{metadata.b.c}}",
      "rules/other.mustache": "{{metadata.unused}}",
    };
    const { get } = await library(t, files, { plugins: [facts(reads)] });
    t.like(await get("rules/a"), { content: expected, metadata_errors: undefined });
    t.deepEqual(reads.sort(), ["a", "b"]);
  });
}

test("a template that reads metadata whole gets every field", async (t) => {
  const { get } = await open(t, "{{metadata}}", [facts()]);
  const { content, metadata_errors } = await get();
  t.deepEqual(JSON.parse(content), { a: 1, b: { c: 2 }, unused: 3 });
  t.deepEqual(metadata_errors, { dirty: "git broke" });
});

test("a failed field is listed in the context and in the result", async (t) => {
  const { get } = await open(t, "[{{metadata.dirty}}] {{metadata_errors.dirty}}", [facts()]);
  t.like(await get(), { content: "[] git broke", metadata_errors: { dirty: "git broke" } });
});

const UNKNOWN = "[dirty is unknown]";
const TESTS_OF_A_FAILED_FIELD = [
  [
    "mustache",
    "{{#metadata.dirty}}dirty{{/metadata.dirty}}{{^metadata.dirty}}clean{{/metadata.dirty}}",
    UNKNOWN,
  ],
  ["mustache", "a\n{{^metadata.dirty}}\nclean\n{{/metadata.dirty}}\nb", `a\n${UNKNOWN}\nb`],
  ["mustache", "{{#metadata}}{{a}} {{^dirty}}clean{{/dirty}}{{/metadata}}", `1 ${UNKNOWN}`],
  ["mustache", "{{^metadata.dirty.files}}clean{{/metadata.dirty.files}}", UNKNOWN],
  ["mustache", "{{^metadata.other}}none{{/metadata.other}}", "none"],
  [
    "mustache",
    "{{^metadata_errors.dirty}}{{^metadata.dirty}}clean{{/metadata.dirty}}{{/metadata_errors.dirty}}",
    "",
  ],
  ["j2", "{% if metadata.dirty %}dirty{% else %}clean{% endif %}", UNKNOWN],
  ["j2", "a\n{% if not metadata.dirty %}\nclean\n{% endif %}\nb", `a\n${UNKNOWN}\nb`],
  ["j2", "{{ metadata.a }} {{ metadata.dirty | default('clean') }}", `1 ${UNKNOWN}`],
  ["j2", "{% for file in metadata.dirty %}x{% else %}clean{% endfor %}", UNKNOWN],
  ["j2", "{{ 'one' if metadata.a or metadata.dirty }} {{ metadata.other or 'none' }}", "one none"],
  ["j2", "{{ 'failed' if not metadata.dirty and metadata_errors.dirty }}", "failed"],
];

test("a test of a failed field takes no branch, unless the document handles the error", async (t) => {
  const files = TESTS_OF_A_FAILED_FIELD.map(([suffix, text], at) => [
    `rules/${at}.${suffix}`,
    text,
  ]);
  const { text } = await library(t, Object.fromEntries(files), { plugins: [facts()] });
  for (const [at, [, template, expected]] of TESTS_OF_A_FAILED_FIELD.entries()) {
    t.is(await text(`rules/${at}`), expected, template);
  }
});

test("a field is unknown in a partial, in front matter, and when no field could be read", async (t) => {
  const clean = "{{^metadata.dirty}}clean{{/metadata.dirty}}";
  const files = {
    "rules/a.mustache": `---\ndescription: It is ${clean}\n---\n{{>state}}`,
    "rules/_state.mustache": clean,
    "rules/b.mustache": "---\nrequires-dirty: false\n---\nclean",
  };
  for (const options of [{ plugins: [facts()] }, { config: { plugins: { metadata: false } } }]) {
    const { get } = await library(t, files, options);
    t.like(await get(), { content: UNKNOWN, files: [{ description: `It is ${UNKNOWN}` }] });
  }
});

test("Mustache lists the failed fields, and collects no others to do so", async (t) => {
  const reads = [];
  const list = "{{#metadata_errors.*}}{{key}}: {{value}};{{/metadata_errors.*}}";
  const template = `{{metadata.dirty}}{{#metadata_errors}}Unknown: ${list}{{/metadata_errors}}`;
  const { text } = await open(t, template, [facts(reads)]);
  t.is(await text(), "[dirty is unknown]Unknown: dirty: git broke;");
  t.deepEqual(reads, []);
});

test("a misspelt field cannot pass for false, and one that does not apply is absent", async (t) => {
  const fixed = {
    apiVersion: 1,
    name: "fixed",
    setup: () => ({ collectors: [{ names: ["dirty_x"], collect: () => ({}) }] }),
  };
  const template = "{{metadata.drity}}{{metadata.dirty_x}}{{metadata.coverage}}";
  const { get } = await open(t, template, [facts(), fixed]);
  t.deepEqual((await get()).metadata_errors, {
    drity: 'there is no such field; did you mean "dirty"?',
  });
});

test("a field that a broken collector might have offered is unknown, not absent", async (t) => {
  const broken = collector("broken", () => Promise.reject(new Error("bad file")));
  const { get } = await open(t, "{{metadata.a}}{{metadata.lint}}", [facts(), broken]);
  t.deepEqual((await get()).metadata_errors, { lint: "bad file" });
});

test("without a workspace, the operator's content renders and every field is unknown", async (t) => {
  const { get } = await open(t, "{{category.name}}{{metadata.a}}", [facts()]);
  t.like(await get("rules", { workspace: undefined }), {
    content: "rules[a is unknown]",
    metadata_errors: { a: "unknown, because no workspace was named" },
  });
});

test("a requirement drops a document unless it is known to hold", async (t) => {
  const requiring = (line) => `---\n${line}\n---\n`;
  const files = {
    "rules/field.hbs": requiring("requires-a: true"),
    "rules/choice.hbs": requiring("Requires-metadata.b.c: [1, 2]"),
    "rules/variable.hbs": requiring("requires-category.name: rules"),
    "rules/absent.hbs": requiring("requires-agent: false"),
    "rules/unmet.hbs": requiring("requires-a: 2"),
    "rules/failed.hbs": requiring("requires-dirty: false"),
  };
  const { get } = await library(t, files, { plugins: [facts()] });
  const { files: kept, metadata_errors } = await get();
  t.is(kept.map(({ name }) => name).join(), "rules/absent,rules/choice,rules/field,rules/variable");
  t.deepEqual(metadata_errors, { dirty: "git broke" });
});

test("no absolute path or secret reaches a value or an error", async (t) => {
  const box = sandbox(t);
  const paths = collector("paths", ({ path }) => ({
    inside: field(() => `${path}/src/a.js in ${path}, not ${path}-2/b or /api/users`),
    remote: field(() => `file://${box.path("origin.git")} https://example.com/tmp/x`),
    failed: field(() => Promise.reject(new Error(`cannot open '${box.path("home", "key")}'`))),
  }));
  const guarded = collector("guarded", async (workspace) => {
    await workspace.requireTrust({ file: "checks", contents: {}, commands: [] });
    return { lint: field(() => "ran") };
  });
  const leaky = extractor("leaky", "file", () => ({ token: "a-long-secret" }));
  const names = ["inside", "remote", "failed", "lint"].map((name) => `{{metadata.${name}}}`);
  const { get, host } = await open(t, `${names.join("\n")}{{token}}`, [paths, guarded, leaky], {
    box,
    env: { MY_TOKEN: "a-long-secret" },
  });
  t.like(await get(), {
    content:
      "src/a.js in ., not …/b or /api/users\n…/origin.git https://example.com/tmp/x\n[failed is unknown]\n[lint is unknown][secret]",
    metadata_errors: {
      failed: "cannot open '…/key'",
      lint: "checks is not trusted; run: fleetmeta trust .",
    },
  });
  t.false(
    JSON.stringify(
      await internalsOf(host).content.contexts("rules", { workspace: "app" }),
    ).includes(box.dir),
  );
});
