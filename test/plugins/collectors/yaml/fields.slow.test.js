import { collectMetadata, runCollector } from "fleetmeta/testing";
import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { stringify } from "yaml";
import { testWith } from "../../../support/programs.js";
import { sandbox, valuesOf } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";

const values = (config, scenario) => runCollector("yaml", { config, ...scenario });
const metadata = (config, scenario) => collectMetadata("yaml", { config, ...scenario });
const own = (file) => ({ ".fleetmeta.yaml": stringify(file) });

/** A command that prints how often it has run. */
const counter = (file) => `echo >> ../${file}; wc -l < ../${file}`;

test("without any definitions there are no fields", async (t) => {
  t.deepEqual(await values({}), {});
});

test("output is trimmed and read as its type, and empty output is null", async (t) => {
  const data = {
    text: { cmd: "echo ' 007 '" },
    count: { cmd: "echo -1.5", type: "number" },
    flag: { cmd: "echo false", type: "boolean" },
    state: { cmd: "echo on", type: "enum", values: ["on", "off"] },
    tree: { cmd: `echo '{"a": [1]}'`, type: "json" },
    none: { cmd: "echo", type: "number" },
  };
  const expected = { text: "007", count: -1.5, flag: false, state: "on", tree: { a: [1] } };
  t.deepEqual(await values({ data }), { ...expected, none: null });
});

test("a variable without a type is tested and looped over by what it says", async (t) => {
  const outputs = { no: "false", zero: "0", word: "no", list: '["a", "b"]' };
  const variables = Object.fromEntries(
    Object.entries(outputs).map(([name, text]) => [name, { cmd: `echo '${text}'` }]),
  );
  const data = {
    tested: { cmd: "echo {% if no or zero %}wrong{% elif word %}right{% endif %} {{ no }}" },
    compared: { cmd: `echo {{ "text" if no == "false" }}` },
    looped: { cmd: "echo {% for item in list %}{{ item }}.{% endfor %}" },
  };
  const expected = { tested: "right false", compared: "text", looped: "a.b." };
  t.deepEqual(await values({ variables, data }), expected);
});

test("an integer in JSON is never rounded", async (t) => {
  const json =
    '{"id": 12345678901234567890, "n": [7, 0.12345678901234567890], "s": "1 \\" 12345678901234567890"}';
  t.deepEqual(await values({ data: { a: { cmd: `echo '${json}'`, type: "json" } } }), {
    a: { ...JSON.parse(json), id: "12345678901234567890" },
  });
});

test("either spelling of include_in_list reaches the schema", async (t) => {
  const { data } = await metadata({
    data: {
      a: { cmd: "echo", includeInList: true, description: "First" },
      b: { cmd: "echo", include_in_list: true },
    },
  });
  t.deepEqual(data.a.schema, { type: "string", description: "First", include_in_list: true });
  t.true(data.b.schema.include_in_list);
});

test("a command that goes wrong gives null and a cause, and the rest answer", async (t) => {
  const { data } = await metadata({
    variables: { broken: { cmd: "echo no luck >&2; exit 4" }, nul: { cmd: "printf 'a\\000b'" } },
    data: {
      fails: { cmd: "echo why >&2; exit 3" },
      hangs: { cmd: "sleep 120 & wait", timeout: "300ms" },
      missing: { cmd: "no-such-program" },
      endless: { cmd: "yes" },
      mistyped: { cmd: "echo many", type: "number" },
      uses_broken: { cmd: "echo {{ broken }}" },
      uses_failed: { cmd: "echo {{ fails }}" },
      uses_nul: { cmd: "echo {{ nul }}" },
      reads: { cmd: "cat; echo done" },
      reads_after_value: { cmd: "cat; echo {{ reads }}" },
    },
  });
  const causes = {
    fails: /^exit 3: why$/,
    hangs: /^timed out after 300 ms; raise the field's timeout$/,
    missing: /^exit 127: sh: .*no-such-program/,
    endless: /more than 1 MiB/,
    mistyped: /expected a number, got "many"/,
    uses_broken: /^variable broken failed: exit 4: no luck$/,
    uses_failed: /^fails failed: exit 3/,
    uses_nul: /NUL/,
  };
  for (const [name, cause] of Object.entries(causes)) {
    t.is(data[name].value, null);
    t.regex(data[name].error, cause);
  }
  t.deepEqual([data.reads.value, data.reads_after_value.value], ["done", "done"]);
});

test("a variable runs once for all its users, and not at all without one", async (t) => {
  const box = sandbox(t);
  const config = {
    variables: { runs: { cmd: counter("runs") }, idle: { cmd: "touch ../idle" } },
    data: {
      a: { cmd: "echo {{ runs }}" },
      b: { cmd: "echo {{ runs }}" },
      unasked: { cmd: "echo {{ idle }}" },
    },
  };
  const files = own({ data: { c: { cmd: "echo {{ runs }}" } } });
  const scenario = { sandbox: box, files, trust: true, fields: ["a", "b", "c"] };
  t.deepEqual(await values(config, scenario), { a: "1", b: "1", c: "1" });
  t.false(existsSync(box.path("idle")));
});

test("commands use variables, parts of JSON, fields, filters and conditions", async (t) => {
  const variables = {
    pr: { cmd: `echo '{"id": 12345678901234567890, "labels": ["a b", "c"]}'` },
    labels: { cmd: "echo {{ pr.labels }}", type: "json" },
    draft: { cmd: "echo false", type: "boolean" },
  };
  const data = {
    pr: { cmd: "echo {{ pr }}" },
    first: { cmd: "echo {{ pr.labels[0] | upper }} {{ pr.absent | default('-') }}" },
    each: { cmd: "printf '<%s>' {% for label in labels %}{{ label }} {% endfor %}" },
    state: { cmd: "echo {% if draft %}draft{% else %}ready{% endif %}" },
    chained: { cmd: "echo {{ state }}" },
    shell: { cmd: "v=abc; echo ${#v} {% raw %}'{{.Names}}'{% endraw %}" },
  };
  t.deepEqual(await values({ variables, data }), {
    pr: '{"id": 12345678901234567890, "labels": ["a b", "c"]}',
    first: "A B -",
    each: "<a b><c>",
    state: "ready",
    chained: "ready",
    shell: "3 {{.Names}}",
  });
});

testWith("jq")("JSON with escapes survives echo, with or without shell_escape", async (t) => {
  const title = `It's a "line"\n\\ $(exit 1) {{ pr }}`;
  const config = {
    variables: { pr: { cmd: "cat pr.json" } },
    data: {
      plain: { cmd: "echo {{ pr }} | jq -r '.title'" },
      escaped: { cmd: "echo {{ pr | shell_escape }} | jq -r '.title'" },
    },
  };
  const files = { "pr.json": JSON.stringify({ title }) };
  t.deepEqual(await values(config, { files }), { plain: title, escaped: title });
});

test("fields.NAME is empty where a field is not offered, and a bare name is an error", async (t) => {
  const collectors = [{ names: ["rare"], collect: () => undefined }];
  const rare = { apiVersion: 1, name: "rare", setup: () => ({ collectors }) };
  const config = {
    data: {
      optional: { cmd: `echo {{ fields["app:size"] | default("none") }}` },
      required: { cmd: "echo {{ rare }}" },
    },
  };
  const { data } = await metadata(config, { plugins: [rare] });
  t.is(data.optional.value, "none");
  t.regex(data.required.error, /rare is not a field of this workspace; write fields.rare/);

  const files = own({ data: { "app:size": { cmd: "echo 9" } } });
  t.is((await metadata(config, { plugins: [rare], files, trust: true })).data.optional.value, "9");
});

test("a field with a dot in its name is told from a part of another field", async (t) => {
  const data = {
    "a.b": { cmd: "echo whole" },
    a: { cmd: `echo '{"b": "part", "c": "{{ fields["a.b"] }}"}'`, type: "json" },
    both: { cmd: `echo {{ fields["a.b"] }} {{ fields.a.b }} {{ a.c }}` },
  };
  t.is((await values({ data })).both, "whole part whole");
});

test("the user file, the --config file and the workspace replace one another by name", async (t) => {
  const box = sandbox(t);
  const says = (word, ...names) =>
    Object.fromEntries(names.map((name) => [name, { cmd: `echo ${word}` }]));
  box.write("home/.config/fleetmeta", {
    "config.yaml": stringify({
      variables: says("user", "x", "y", "z"),
      data: { ...says("user", "a", "b", "c", "d", "e"), ...says("{{ x }} {{ y }} {{ z }}", "all") },
    }),
  });
  const named = {
    variables: says("named", "y", "z"),
    data: { ...says("named", "b", "c"), d: false },
  };
  box.write(".", { "named.yaml": stringify(named) });
  box.write("app", own({ variables: says("own", "z"), data: { ...says("own", "c"), e: false } }));
  const host = await box.host({ configFile: "named.yaml", paths: ["app"], trust: true });
  t.deepEqual(valuesOf(await host.getMetadata("app")), {
    a: "user",
    b: "named",
    c: "own",
    all: "user named own",
  });
});

test("a value is kept until a refresh, or an edit of the file that decides it", async (t) => {
  const box = sandbox(t);
  const config = {
    variables: { word: { cmd: "echo operator" } },
    data: { fresh: { cmd: counter("fresh"), ttl: 0 }, word: { cmd: "echo {{ word }}" } },
  };
  const data = { kept: { cmd: counter("kept") } };
  const host = await box.host({
    config,
    paths: [box.write("app", own({ data }))],
    trust: true,
  });
  const read = async (query) => valuesOf(await host.getMetadata("app", query));

  t.deepEqual(await read(), { fresh: "1", kept: "1", word: "operator" });
  t.deepEqual(await read(), { fresh: "2", kept: "1", word: "operator" });
  t.like(await read({ forceRefresh: true }), { kept: "2" });
  for (const [index, word] of ["first", "second"].entries()) {
    box.write("app", own({ data, variables: { word: { cmd: `echo ${word}` } } }));
    t.like(await read(), { kept: String(3 + index), word });
  }
});

test("a new commit or branch drops a kept value", async (t) => {
  const box = sandbox(t);
  const config = { data: { runs: { cmd: counter("runs"), type: "number" } } };
  const host = await box.host({ config, paths: [box.repository("app")] });
  const runs = async () => (await host.getMetadata("app", { fields: ["runs"] })).data.runs.value;
  t.deepEqual([await runs(), await runs()], [1, 1]);
  box.commit("app", {});
  t.is(await runs(), 2);
  box.git("app", "switch", "--create", "other");
  t.is(await runs(), 3);
});

test("a branch's name stays data, and git's fields can be redefined", async (t) => {
  const box = sandbox(t);
  const branch = "a';touch${IFS}ran;'$(touch${IFS}ran)";
  box.git(box.repository("workspace"), "switch", "--create", branch);
  const data = {
    quoted: { cmd: `echo {{ git_branch }} "{{ git_branch }}" '{{ git_branch }}'` },
    git_dirty: { cmd: "echo maybe" },
  };
  t.like(await values({ data }, { sandbox: box, plugins: ["git"] }), {
    quoted: `${branch} ${branch} ${branch}`,
    git_dirty: "maybe",
  });
  t.false(existsSync(box.path("workspace/ran")));
});

test("a command does not inherit fleetmeta's token", async (t) => {
  const data = { token: { cmd: "echo ${FLEETMETA_TOKEN-unset}" } };
  t.deepEqual(await values({ data }, { env: { FLEETMETA_TOKEN: "short" } }), { token: "unset" });
});

test("the example configuration works in a repository", async (t) => {
  const box = sandbox(t);
  box.repository("app", { "README.md": "" });
  const example = fileURLToPath(new URL("../../../../examples/yaml/config.yaml", import.meta.url));
  const { stdout } = await box.cli(["show", "--json", "--config", example], { cwd: "app" });
  const answer = valuesOf(JSON.parse(stdout));
  t.like(answer, { last_author: "test", author_count: 1, team_size: "solo", has_readme: true });
  t.deepEqual([answer.git_branch, answer.git_subject], ["main", undefined]);
});
