import fc from "fast-check";
import { chmodSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { guessValue } from "../../../../dist/plugins/collectors/taskfile/fields.js";
import { configure } from "../../../support/configure.js";
import { testWith } from "../../../support/programs.js";
import { sandbox, valuesOf } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";
import { field, metadata, taskfile, values } from "./support.js";

const withTask = testWith("task");

const only = (tasks, rest) => ({ "Taskfile.yml": taskfile(tasks, rest) });

withTask("a task gives a value, its description and whether lists show it", async (t) => {
  const { data } = await metadata(
    only({
      pr: field("echo 819", { desc: "The number", meta: { include_in_list: true } }),
      state: field("echo OPEN"),
    }),
  );
  t.deepEqual(data, {
    pr: { value: 819, schema: { type: "json", description: "The number", include_in_list: true } },
    state: { value: "OPEN", schema: { type: "json", description: "", include_in_list: false } },
  });
});

test("untyped output is JSON only where that loses nothing", (t) => {
  for (const text of ["1.10", "007", "1e3", "12345678901234567890", "005-meta", "[1.0]", "{"]) {
    t.is(guessValue(text), text);
  }
  for (const text of ["-0", "1e999", '{"a":1,"a":2}', '[{"a":1, "\\u0061":1}]', '{"b":1,"2":1}']) {
    t.is(guessValue(text), text);
  }
  t.deepEqual(['"quoted"', '{ "t": "a \\u003c b" }'].map(guessValue), ["quoted", { t: "a < b" }]);
  t.deepEqual(["819", "true", "null", ""].map(guessValue), [819, true, null, null]);
  fc.assert(
    fc.property(fc.json(), fc.constantFrom(0, 2), (json, indent) => {
      const text = JSON.stringify(JSON.parse(json), undefined, indent);
      t.deepEqual(guessValue(text), JSON.parse(text));
    }),
    { seed: 1 },
  );
});

withTask("a failure that Task's shell would hide is the field's error", async (t) => {
  const broken = "git --git-dir=nowhere ls-files";
  const { data } = await metadata(
    only({
      piped: field(`${broken} | wc -l`),
      tested: field(`test -z "$(${broken})" && echo clean || echo dirty`),
      other_words: field("sort --no-such-flag | wc -l"),
      missing: field("no-such-program >&2 && echo true || echo false"),
      cut_off: field("yes | head -1"),
      no_match: field("echo a | grep x | wc -l"),
      noisy: field("sh -c 'echo error: no; exit 1' >&2 && echo true || echo false"),
      silenced: field("ls *.md 2>/dev/null | wc -l"),
      bash: field("#!/bin/bash\n[[ -f Taskfile.yml ]] && echo true || echo false"),
    }),
  );
  t.regex(data.piped.error, /^a command of the task failed: fatal: not a git repository/);
  t.is(data.tested.error, data.piped.error);
  t.regex(data.other_words.error, /no-such-flag/);
  t.regex(data.missing.error, /no-such-program/);
  t.like(valuesOf({ data }), { cut_off: "y", no_match: 0, noisy: false, silenced: 0, bash: true });
});

withTask("a declared type is enforced", async (t) => {
  const state = { type: "enum", values: ["on", "off"] };
  const { data } = await metadata(
    only({
      text: field("echo 819", { meta: { type: "string" } }),
      state: field("echo on", { meta: state }),
      stray: field("echo dim", { meta: state }),
      count: field("echo many", { meta: { type: "number" } }),
    }),
  );
  t.deepEqual(valuesOf({ data }), { text: "819", state: "on", stray: null, count: null });
  t.regex(data.stray.error, /expected one of on, off/);
  t.regex(data.count.error, /expected a number/);
});

withTask("a failing, hanging or reading task costs no other field its answer", async (t) => {
  const { data } = await metadata(
    only({
      fails: field("echo oops >&2; exit 7"),
      missing: field("no-such-program"),
      hangs: field("sleep 120", { meta: { timeout: "500ms" } }),
      reads: field("cat"),
      fine: field("echo 1"),
    }),
  );
  t.is(data.fails.error, "exit 7: oops");
  t.regex(data.missing.error, /^exit 127: "no-such-program"/);
  t.is(data.hangs.error, "timed out after 500 ms; raise the field's timeout");
  t.deepEqual([data.reads.value, data.reads.error, data.fine.value], [null, undefined, 1]);
});

withTask("tasks run side by side", async (t) => {
  const meet = (own, other) => field(`touch ${own}; until [ -f ${other} ]; do sleep 0.05; done`);
  t.deepEqual(await values(only({ a: meet("a", "b"), b: meet("b", "a") })), { a: null, b: null });
});

withTask("only the tasks that are asked for run, and not even their status", async (t) => {
  const box = sandbox(t);
  const files = only({
    wanted: field("echo 1"),
    unwanted: field("touch ran", { status: ["touch ran"] }),
    plain: { cmds: ["touch ran"], status: ["touch ran"] },
  });
  t.deepEqual(await values(files, { sandbox: box, fields: ["wanted"] }), { wanted: 1 });
  t.false(existsSync(box.path("workspace/ran")));
});

withTask("an up-to-date task answers every time, and leaves nothing behind", async (t) => {
  const box = sandbox(t);
  const sources = ["Taskfile.yml"];
  const files = {
    ...only({
      summed: field("echo 1", { sources }),
      done: field("echo 2", { status: ["true"] }),
      caller: field({ task: "callee" }),
      callee: { cmds: ["echo 3"], sources },
      guarded: field("echo 4", { sources, preconditions: ["true"] }),
    }),
    ".taskrc.yml": "experiments: { GENTLE_FORCE: 1 }",
  };
  const expected = { summed: 1, done: 2, caller: 3, guarded: 4 };
  t.deepEqual(await values(files, { sandbox: box }), expected);
  t.deepEqual(await values({}, { sandbox: box }), expected);
  t.deepEqual(readdirSync(box.path("workspace")).sort(), [".taskrc.yml", "Taskfile.yml"]);
  t.deepEqual(readdirSync(box.path("home")), []);
});

withTask("an unmet precondition stops the task, even one that must be forced", async (t) => {
  const box = sandbox(t);
  const preconditions = [{ sh: "false", msg: "log in first" }];
  const files = only({
    plain: field("touch ran", { preconditions }),
    forced: field("touch ran", { preconditions, status: ["true"] }),
    caller: field({ task: "short" }, { sources: ["*"] }),
    callee: { aliases: ["short"], cmds: ["touch ran"], preconditions },
  });
  const { data } = await metadata(files, { sandbox: box });
  for (const name of ["plain", "forced", "caller"]) t.regex(data[name].error, /log in first/);
  t.false(existsSync(box.path("workspace/ran")));
});

withTask("a prompt is never answered, and a watching task never started", async (t) => {
  const box = sandbox(t);
  const files = only({
    asks: field("touch ran", { prompt: "Sure?", deps: ["first"] }),
    first: "touch ran",
    caller: field({ task: "deploy" }),
    deploy: { prompt: "Sure?", cmds: ["touch ran"] },
    watches: field("touch ran", { watch: true }),
  });
  const { data } = await metadata(files, { sandbox: box, env: { TASK_ASSUME_YES: "true" } });
  t.regex(data.asks.error, /nobody is there to answer/);
  t.regex(data.caller.error, /has a prompt/);
  t.regex(data.watches.error, /must end/);
  t.false(existsSync(box.path("workspace/ran")));
});

withTask("output styles, colours and CI variables change no value", async (t) => {
  const env = { CI: "true", GITHUB_ACTIONS: "true", FORCE_COLOR: "1", TASK_DRY: "true" };
  for (const output of ["prefixed", { group: { begin: "::group::", end: "::end::" } }]) {
    const files = {
      ...only({ count: field("echo 5$CI"), fails: field("exit 3") }, { output }),
      ".taskrc.yml": "verbose: true\ncolor: true",
    };
    const { data } = await metadata(files, { env });
    t.deepEqual([data.count.value, data.fails.error], [5, "exit 3"]);
  }
});

withTask("what only Task finds wrong is in meta.errors, once and with its line", async (t) => {
  const tasks = { a: field("echo 1"), b: field("echo 2") };
  const including = (text) => ({ ...only(tasks, { includes: { i: "i.yml" } }), "i.yml": text });
  const faults = [
    [including("version: 3\ntasks:\n  c:\n    - echo a: b"), /^i.yml:4: invalid keys in command$/],
    [
      only({ ...tasks, c: { silent: [], run: [] } }),
      /^Taskfile.yml:12: cannot unmarshal !!seq into bool; cannot unmarshal !!seq into string$/,
    ],
    [only(tasks, { version: "2" }), /^Taskfile.yml:1: version: .*no longer supported/],
    [including("version: 3\ndotenv: [x]"), /^Taskfile.yml:2: includes: .*can't have dotenv/],
  ];
  for (const [files, message] of faults) {
    const { data, meta } = await metadata(files);
    t.regex(data.a.error, message);
    t.deepEqual(meta.errors, [{ source: "taskfile", message: data.b.error }]);
  }
});

withTask("a fault in a Taskfile that a task itself calls is that field's alone", async (t) => {
  const files = { ...only({ a: field("task -t old.yml") }), "old.yml": "version: abc" };
  const { data, meta } = await metadata(files);
  t.regex(data.a.error, /^exit \d+: /);
  t.is(meta.errors, undefined);
});

withTask("a task runs on every request, unless it has a ttl", async (t) => {
  const box = sandbox(t);
  const count = (file) => `echo >> ../${file}; wc -l < ../${file}`;
  const tasks = { fresh: field(count("a")), kept: field(count("b"), { meta: { ttl: "1h" } }) };
  const host = await box.host({ paths: [box.write("app", only(tasks))], trust: true });
  t.deepEqual(valuesOf(await host.getMetadata("app")), { fresh: 1, kept: 1 });
  t.deepEqual(valuesOf(await host.getMetadata("app")), { fresh: 2, kept: 1 });
  t.deepEqual(valuesOf(await host.getMetadata("app", { forceRefresh: true })), {
    fresh: 3,
    kept: 2,
  });
});

test("without Task, the fields and doctor say how to install it", async (t) => {
  const options = { program: "task-is-not-here" };
  const { data } = await metadata(only({ a: field("echo 1") }), { options });
  t.is(data.a.value, null);
  t.regex(data.a.error, /install it from https:\/\/taskfile.dev/);
  t.like(await check(t, options), { result: "warning", message: data.a.error });
});

withTask("doctor gives Task's version", async (t) => {
  const { result, message } = await check(t, {});
  t.is(result, "ok");
  t.regex(message, /3\.\d+/);
});

async function check(t, options) {
  const box = sandbox(t);
  configure(box, { plugins: { taskfile: options } });
  const { checks } = JSON.parse((await box.cli(["doctor", "--json"])).stdout);
  return checks.find(({ name }) => /^task/i.test(name));
}

testWith("task", "jq")("the example takes any pull request title as text", async (t) => {
  const box = sandbox(t);
  const title = `Don't '; touch ran; ' $(touch ran) {{.HOME}} \\n`;
  const bin = box.write("bin", {
    gh: `#!/bin/sh\ncat "$0.json"`,
    "gh.json": JSON.stringify({ title, author: { login: "dev" } }),
  });
  chmodSync(box.path("bin/gh"), 0o755);
  const example = new URL("../../../../examples/taskfile/Taskfile.yml", import.meta.url);
  const files = { "Taskfile.yml": readFileSync(example, "utf8"), "build/kept": "" };
  const env = { PATH: `${bin}:${box.env.PATH}` };
  t.deepEqual(await values(files, { sandbox: box, git: true, env }), {
    file_count: 2,
    pr_summary: `${title} by dev`,
  });
  t.is(box.git("workspace", "status", "--porcelain"), "");
});
