import { internalsOf } from "../../../support/internals.js";
import { sandbox } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";

const ROOT = `version: "3"
x-shared: &shared
  env: { MODE: quick }
set: [errexit]
shopt: [globstar]
vars: { LEVEL: 1.10, NEXT: "{{.LEVEL}}" }
env: { COLOR: red }
dotenv: [.env]
includes:
  lib: { taskfile: lib.yml, aliases: [l], dir: here, vars: { GIVEN: one } }
  flat: { taskfile: flat.yml, flatten: true }
tasks:
  donor:
    cmds:
      - &lent echo lent
  spare: echo spare

  # The field.
  word:
    <<: *shared
    desc: A word
    meta: {}
    deps: [prepare, l]
    cmds:
      - *lent
      - task: nick
      - task: greet-you
      - task: flattened
      - defer: { task: lib:tidy }
      - |
        echo first
        # not a comment

        echo second
  prepare: echo prepare
  long-name: { aliases: [nick], cmds: [echo nick] }
  greet-*: echo greeting
  from-below: echo below
  deploy:
    <<: *shared
    dotenv: [deploy.env]
    cmds: [task spare, echo deploy]
`;

const FILES = {
  "Taskfile.yml": ROOT,
  "lib.yml": `version: "3"
vars: { INNER: x }
tasks:
  default: echo default
  tidy: { deps: [sweep, ":from-below"] }
  sweep: echo sweep
  prepare: { dotenv: [../other.env], cmds: [echo namesake] }
`,
  "flat.yml": `version: "3"\ntasks:\n  flattened: echo flattened\n  idle: echo idle\n`,
  ".env": "A=1",
  "deploy.env": "B=1",
  "other.env": "C=1",
};

const replace = (from, to) => (text) => text.replace(from, to);
const append = (more) => (text) => text + more;

/** Approves `files`, and returns that review with a function that tries an edit and undoes it. */
async function approved(t, files) {
  const box = sandbox(t);
  const path = box.write("app", files);
  const { trust } = internalsOf(await box.host({ watch: false }));
  const [pending] = (await trust.review({ path })).pending;
  await pending.approve();
  const survives = async (edit, file = "Taskfile.yml") => {
    t.not(edit(files[file]), files[file]);
    box.write("app", { [file]: edit(files[file]) });
    const { granted, obstacles } = await trust.review({ path });
    t.deepEqual(obstacles, []);
    box.write("app", files);
    return granted.length === 1;
  };
  return { pending, survives };
}

const UNRELATED = {
  "a new task": [
    append("\n  # Why.\n  lint:\n    desc: Lint\n    cmds:\n      - |\n        x\n\n"),
  ],
  "a new first task": [replace("tasks:\n", "tasks:\n  lint:\n  - eslint\n  empty:\n")],
  "a new task that calls a reached one": [append("  all: { deps: [word, '{{.X}}'] }")],
  "a new wildcard that matches no call": [append("  start-*: echo\n  lint.go: echo\n")],
  "a new namesake with a prefix": [append("  docker:prepare: echo\n")],
  "a new anchor that no reached task uses": [append("  a: &new echo\n  b: *new\n")],
  "an edited task": [replace("echo deploy", "echo shipped")],
  "a removed task": [replace("  spare: echo spare\n", "")],
  "a field's description": [replace("desc: A word", "desc: Other\n    summary: |\n      Long")],
  "a comment": [replace("# The field.", "# Ours.")],
  "a comment after a value": [replace("echo prepare\n", "echo prepare # Why.\n")],
  "spaces after a value or a key": [
    replace("  word:\n    <<: *shared", "  word: \n    <<: *shared  "),
  ],
  "a document marker": [(text) => `---\n${text}`],
  "line endings": [(text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`],
  "a namesake in an include": [replace("namesake", "other"), "lib.yml"],
  "a flattened task": [replace("echo idle", "echo busy"), "flat.yml"],
  "the dotenv file of another task": [append("2"), "deploy.env"],
  "the dotenv file of a namesake": [append("2"), "other.env"],
};

const RELATED = {
  "the field's command": [replace("echo first", "echo other")],
  "a # line in a command": [replace("# not a comment", "# {{.X}}")],
  "a # after a line of a command": [replace("echo second", "echo second # {{.X}}")],
  "a space after a line of a command": [replace("echo first", "echo first ")],
  "a # that is part of a value": [replace("echo prepare\n", "echo prepare#x\n")],
  "a blank line in a command": [replace("comment\n\n", "comment\n")],
  "the field's meta": [replace("meta: {}", "meta: { background: true }")],
  "a template in a description": [replace("desc: A word", 'desc: "{{.X}}"')],
  "a new field": [replace("{ aliases: [nick]", "{ meta: {}, aliases: [nick]")],
  "a new mask": [append("  git_branch: { meta: false }\n")],
  "a dependency": [replace("echo prepare", "echo other")],
  "a task called by its alias": [replace("echo nick", "echo other")],
  "a task called by a wildcard": [replace("echo greeting", "echo other")],
  "a task called from an include": [replace("echo below", "echo other")],
  "a default task": [replace("echo default", "echo other"), "lib.yml"],
  "a deferred task's dependency": [replace("echo sweep", "echo other"), "lib.yml"],
  "a flattened task": [replace("echo flattened", "echo other"), "flat.yml"],
  "an anchor in another task": [replace("echo lent", "echo other")],
  "an anchor defined again": [replace("spare: echo", "spare: &lent echo")],
  "a merged map": [replace("MODE: quick", "MODE: slow")],
  "a variable's spelling": [replace("1.10", "1.1")],
  "the order of variables": [replace(/(LEVEL: 1.10), (.*) \}/, "$2, $1 }")],
  env: [replace("red", "blue")],
  set: [replace("errexit", "xtrace")],
  shopt: [replace("globstar", "nullglob")],
  "the list of dotenv files": [replace("[.env]", "[.env, absent.env]")],
  "a dotenv file": [append("2"), ".env"],
  "an include's variables": [replace("GIVEN: one", "GIVEN: two")],
  "an include's folder": [replace("dir: here", "dir: there")],
  "an included file's variables": [replace("INNER: x", "INNER: y"), "lib.yml"],
  "an unknown key": [append("hooks: { before: spare }\n")],
  "an unknown key in another task": [append("  lint: { before: word }\n")],
  "a task that takes an alias's name": [append("  nick: echo\n")],
  "a task that takes a wildcard's call": [append("  greet-you: echo\n")],
  "a task that takes a namespace's name": [append("  lib: echo\n")],
  "a task that takes a namespace's alias": [append("  l: echo\n")],
  "an alias that takes a wildcard's call": [append("  a: { aliases: [greet-you] }\n")],
  "an alias from a merged map": [append("  a: { <<: { aliases: [greet-you] } }\n")],
  "a wildcard that matches a call": [append("  '*-you': echo\n")],
  "a wildcard that matches a field": [append("  wo*: echo\n")],
  "a name whose dot matches a call": [append("  greet.you: echo\n")],
  "a name that is a regular expression": [append("  a|greet-you|b: echo\n")],
  "a name that leaves its namespace": [append("  ':nick': echo\n"), "lib.yml"],
  "a flattened task that takes an alias's name": [append("  nick: echo\n"), "flat.yml"],
  // Task reads each of these differently from fleetmeta's YAML parser.
  "a task hidden in a comment": [append("  # a\u0085  prepare: echo\n")],
  "a task after a lone carriage return": [append("  # a\r  nick: echo\n")],
  "a quote that only Task sees": [append('  a: { cmds: [?"x] }\n')],
  "an anchor whose name Task cuts short": [replace("spare: echo", "spare: &lent:x echo")],
  "a name that looks like a number": [append("  1.10: echo\n")],
  "a tag": [append("  a: !!str echo\n")],
};

test("an approval survives edits to what no field reaches", async (t) => {
  const { pending, survives } = await approved(t, FILES);
  t.like(pending, { note: undefined, dependsOn: [".env", "flat.yml", "lib.yml"] });
  for (const [title, edit] of Object.entries(UNRELATED)) t.true(await survives(...edit), title);
});

test("an approval is withdrawn by any edit that may change what a field runs", async (t) => {
  const { survives } = await approved(t, FILES);
  for (const [title, edit] of Object.entries(RELATED)) t.false(await survives(...edit), title);
});

const withField = (body, top = "") =>
  `version: "3"\n${top}tasks:\n  word: { meta: {}, ${body} }\n  1st: echo\n  other: echo other\n`;

const UNTOLD = [
  [withField("deps: ['{{.X}}']"), /word calls a task whose name is not plain text/],
  [withField("deps: [1.10]"), /not plain text/],
  [withField("deps: [gone]"), /word calls "gone", which was not found/],
  [withField("cmd: cd . && task other"), /word names Task or a Taskfile/],
  [withField("cmd: '{{.TASK_EXE}} other'"), /word names Task or a Taskfile/],
  [withField("cmd: '${RUN:-task} other'"), /word names Task or a Taskfile/],
  [withField("cmd: .task/bin/task.exe other"), /word names Task or a Taskfile/],
  [withField("status: [go-task other]"), /word names Task or a Taskfile/],
  [withField("cmd: yq .tasks.other Taskfile.yml | sh"), /word names Task or a Taskfile/],
  [withField("cmd: echo", "vars: { V: { sh: task other } }\n"), /a variable of Taskfile.yml/],
  [withField("cmd: $RUN other", "dotenv: [.env]\n"), /because .env names Task/],
  [withField("extends: other"), /word has the unknown key "extends"/],
  [withField("cmd: echo").replace("tasks:", "tasks: &all"), /cannot be divided into tasks/],
  ['{ "version": "3", "tasks": { "word": { "meta": {} }, "a": "echo other" } }', /be divided/],
];

test("the whole file counts where it cannot be told what a field reaches", async (t) => {
  for (const [text, reason] of UNTOLD) {
    const { pending, survives } = await approved(t, { "Taskfile.yml": text, ".env": "RUN=task" });
    t.regex(pending.note, reason);
    t.false(await survives(replace("echo other", "echo edited")), text);
    t.true(await survives((all) => `\uFEFF${all.replaceAll("\n", "\r\n")}`), text);
  }
});

test("a document or a key that is named task is not taken for the program", async (t) => {
  const text = withField("cmds: [head -1 .agent/task.md, jq -r .task task.json]");
  const { pending, survives } = await approved(t, { "Taskfile.yml": text });
  t.is(pending.note, undefined);
  t.true(await survives(replace("echo other", "echo edited")));
});

test("a Taskfile that is also a dotenv file counts whole", async (t) => {
  const text = withField("cmd: echo", "dotenv: [Taskfile.yml]\n");
  const { survives } = await approved(t, { "Taskfile.yml": text });
  t.false(await survives(replace("echo other", "echo edited")));
});
