import { collectMetadata, runCollector } from "fleetmeta/testing";
import { sandbox, valuesOf } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";

const data = (...lines) => ["data:", "  a:", ...lines.map((line) => `    ${line}`)].join("\n");

/** Files that are wrong wherever they stand, and the message after the file's name. */
const MISTAKES = {
  "bad syntax": [data("cmd: echo a: b"), /:3: .*quotes/],
  "an unknown key": [data("cmd: x", "descripton: y"), /:4: data.a.descripton: .*"description"/],
  "a missing command": [data("type: string"), /:2: data.a.cmd: is missing/],
  "an unquoted placeholder": [data("cmd: {{ x }}"), /:3: data.a.cmd: .*put it in quotes/],
  "an unknown type": [data("cmd: x", "type: strng"), /:4: data.a.type: .*did you mean "string"/],
  "an enum without values": [data("cmd: x", "type: enum"), /:2: data.a.values: is missing/],
  "values without an enum": [data("cmd: x", "values: [a]"), /:4: data.a.values: .*add type: enum/],
  "a bad duration": [data("cmd: x", "ttl: soon"), /:4: data.a.ttl: must be seconds/],
  "a reserved name": ["data:\n  status: { cmd: x }", /:2: data.status: is reserved/],
  "a hyphen in a variable": ["variables:\n  a-b: { cmd: x }", /:2: variables.a-b: .*letters/],
  "a misspelt variable": [
    `variables: { pr_info: { cmd: x } }\n${data("cmd: echo {{ pr_inf.id }}")}`,
    /:4: data.a.cmd: unknown variable "pr_inf"; did you mean "pr_info"\?/,
  ],
  "an unknown variable": [data("cmd: echo {{ zebra_count }}"), /:3: .*write fields.zebra_count/],
  "a masked field in use": [`${data("cmd: echo {{ b }}")}\n  b: false`, /:3: .*variable "b"/],
  "a cycle": [
    `variables: { v: { cmd: "echo {{ fields.a }}" } }\n${data("cmd: echo {{ v }}")}`,
    /:1: variables.v.cmd: cycle: v -> a -> v/,
  ],
  "a call in a template": [
    data("cmd: |", "  echo", "  echo {{ range(3) }}"),
    /:3: data.a.cmd: on its line 2, a template cannot call/,
  ],
  "braces meant for the command": [
    data("cmd: docker ps --format {{.Names}}"),
    /:3: data.a.cmd: .*in \{% raw %\}/,
  ],
  "a search among all fields": [
    data(`cmd: echo {{ "b" in fields }}`),
    /:3: data.a.cmd: fields cannot be used whole/,
  ],
  "a value in arithmetic": [data("cmd: echo $(({{ a }}))"), /:3: data.a.cmd: .*use expr/],
  "another version": ["version: 2\nnovel: true", /:1: version: is not supported/],
  "too many fields": [
    `data:\n${Array.from({ length: 1001 }, (_, n) => `  f${n}: { cmd: x }`).join("\n")}`,
    /:1: data: holds more than 1000 fields/,
  ],
};

for (const [mistake, [text, message]] of Object.entries(MISTAKES)) {
  test(`${mistake} stops start-up, or fails only the workspace that holds it`, async (t) => {
    const box = sandbox(t);
    box.write(".", { "config.yaml": text, "bad/.fleetmeta.yaml": text, "good/file": "" });
    await t.throwsAsync(box.host({ configFile: "config.yaml" }), { name: "ConfigError", message });

    const config = { data: { fine: { cmd: "echo yes" } } };
    const host = await box.host({ config, paths: ["bad", "good"], trust: true });
    const bad = await host.getMetadata("bad");
    t.deepEqual(valuesOf(bad), { fine: "yes" });
    t.like(bad.meta.errors, [{ source: "yaml" }]);
    t.regex(bad.meta.errors[0].message, new RegExp(`^\\.fleetmeta\\.yaml${message.source}`));
    t.is((await host.getMetadata("good")).meta.errors, undefined);
  });
}

test("a mistake in the operator's file is exit 2", async (t) => {
  const box = sandbox(t);
  box.write(".", { "config.yaml": data("cmd: echo {{ git_brunch }}") });
  const { exitCode, stderr } = await box.cli(["list", "--config", "config.yaml"]);
  t.is(exitCode, 2);
  t.regex(stderr, /config.yaml:3: data.a.cmd: unknown variable .* did you mean "git_branch"/);
});

async function problemIn(text, config) {
  const files = { ".fleetmeta.yaml": text };
  return (await collectMetadata("yaml", { files, config, trust: true })).meta.errors?.[0].message;
}

test("a workspace's file cannot hold the operator's keys", async (t) => {
  for (const key of ["plugins", "workspaces", "allowed_commands", "trust"]) {
    t.regex(await problemIn(`${key}: [x]`), new RegExp(`:1: ${key}: unknown key`));
  }
});

test("a workspace's file past a limit is refused", async (t) => {
  t.regex(await problemIn("#".repeat(1024 * 1024 + 1)), /larger than 1 MiB/);
  t.regex(await problemIn("[".repeat(100)), /deeper than 64 levels/);
  const cmd = `echo {{ 1 }} ${'"$('.repeat(10_000)}`;
  t.regex(await problemIn(JSON.stringify({ data: { a: { cmd } } })), /cmd: .*deeper than 64/);
});

test("a cycle through the operator's commands is the workspace's mistake", async (t) => {
  const config = { variables: { v: { cmd: "echo" } }, data: { a: { cmd: "echo {{ v }}" } } };
  t.regex(await problemIn("variables: { v: { cmd: 'echo {{ a }}' } }", config), /v -> a -> v/);
});

test("allowed_commands checks the first word of every file's commands", async (t) => {
  const config = { allowed_commands: ["echo"] };
  const check = (cmd) => problemIn(JSON.stringify({ variables: { v: { cmd } } }), config);
  for (const cmd of ["echo|cat", "# why\n 'echo' a", "(echo)", "{% if true %}echo{% endif %}"]) {
    t.is(await check(cmd), undefined, cmd);
  }
  for (const cmd of ["curl x", "echoes", "/bin/echo", "{{ 'echo' }}"]) {
    t.regex(await check(cmd), /variables.v.cmd: ".*" is not in allowed_commands/, cmd);
  }
  await t.throwsAsync(runCollector("yaml", { config: { ...config, data: { a: { cmd: "ls" } } } }), {
    message: /data.a.cmd: "ls" is not in allowed_commands/,
  });
});

test("a plugin that does not declare its fields leaves the check to each run", async (t) => {
  const collect = () => ({ late: { type: "number", read: () => 4 } });
  const plugins = [{ apiVersion: 1, name: "quiet", setup: () => ({ collect }) }];
  const config = { data: { twice: { cmd: "expr {{ late }} \\* 2" } } };
  t.deepEqual(await runCollector("yaml", { config, plugins }), { late: 4, twice: "8" });
});

test("a file as people save and type it reads like a clean one", async (t) => {
  const lines = [
    "\uFEFFVariables:",
    "",
    "Data:",
    "  a:",
    "    Cmd: |",
    "      v=1",
    "      echo $v",
  ];
  const text = [...lines, "    Type: Number", "    ttl: '5'", "    description:", ""].join("\r\n");
  const files = { ".fleetmeta.yaml": text };
  t.deepEqual(await runCollector("yaml", { files, trust: true }), { a: 1 });
});
