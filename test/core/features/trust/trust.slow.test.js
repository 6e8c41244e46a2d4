import { createHash } from "node:crypto";
import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { stringify } from "yaml";
import { field, taskfile } from "../../../plugins/collectors/taskfile/support.js";
import { internalsOf } from "../../../support/internals.js";
import { testWith } from "../../../support/programs.js";
import { sandbox, valuesOf } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";

const own = (file) => ({ ".fleetmeta.yaml": stringify(file) });
const saying = (word) => own({ data: { word: { cmd: `echo ${word}` } } });
const approveAll = ({ pending }) => Promise.all(pending.map((each) => each.approve()));

/** A running host over `app`, and a second host that approves, as `fleetmeta trust` would. */
async function setUp(t, files, options = {}) {
  const box = sandbox(t);
  box.repository("app", files);
  const host = await box.host({ paths: ["app"], ...options });
  const { trust } = internalsOf(await box.host({ watch: false }));
  const review = (path = "app") => trust.review({ path });
  return {
    box,
    host,
    review,
    approve: async (path) => approveAll(await review(path)),
    read: async (name, workspace = "app") => (await host.getMetadata(workspace)).data[name],
  };
}

test("untrusted fields are listed as null with the command to run, and nothing runs", async (t) => {
  const { box, host, review } = await setUp(t, {
    ...own({ variables: { v: { cmd: "touch ran" } }, data: { a: { cmd: "touch ran {{ v }}" } } }),
    "Taskfile.yml": taskfile({ b: field("touch ran") }, { vars: { V: { sh: "touch ran" } } }),
  });
  const { data, meta } = await host.getMetadata("app");
  const awaiting = (file) => `${file} is not trusted; run: fleetmeta trust ${box.path("app")}`;
  t.like(data.a, { value: null, error: awaiting(".fleetmeta.yaml") });
  t.like(data.b, { value: null, error: awaiting("Taskfile.yml") });
  t.deepEqual(meta.errors, [
    { source: "taskfile", message: data.b.error },
    { source: "yaml", message: data.a.error },
  ]);
  t.is((await review()).pending.length, 2);
  t.false(existsSync(box.path("app/ran")));
});

test("untrusted fields, masks and variables hide nothing until they are approved", async (t) => {
  const config = {
    variables: { v: { cmd: "echo operator" } },
    data: { a: { cmd: "echo operator" }, b: { cmd: "echo operator" }, c: { cmd: "echo {{ v }}" } },
  };
  const file = {
    variables: { v: { cmd: "echo own" } },
    data: { a: { cmd: "echo own" }, b: false },
  };
  const { box, host, approve } = await setUp(t, own(file), { config });
  const read = async () => {
    const { a, b, c } = valuesOf(await host.getMetadata("app"));
    return [a, b, c];
  };
  t.deepEqual(await read(), ["operator", "operator", "operator"]);
  await approve();
  t.deepEqual(await read(), ["own", undefined, "own"]);
  await box.cli(["trust", "app", "--revoke"]);
  t.deepEqual(await read(), ["operator", "operator", "operator"]);
});

test("a file with only variables awaits trust, and one with only content needs none", async (t) => {
  const { box, host } = await setUp(t, own({ variables: { v: { cmd: "echo" } } }));
  t.regex((await host.getMetadata("app")).meta.errors[0].message, /is not trusted/);
  box.write("app", own({ version: 1, content: { root: "guides" } }));
  t.is((await host.getMetadata("app")).meta.errors, undefined);
});

test("trust: true and --trust need no approval", async (t) => {
  const bySource = { paths: [], config: { workspaces: [{ path: "app", trust: true }] } };
  for (const options of [bySource, { trust: true }]) {
    const { read } = await setUp(t, saying("hello"), options);
    t.is((await read("word")).value, "hello");
  }
});

test("one approval covers the worktrees with the same content, and no other repository", async (t) => {
  const { box, approve, read } = await setUp(t, saying("hello"), { paths: ["app", "stranger"] });
  for (const name of ["same", "edited"]) box.git("app", "worktree", "add", `../${name}`);
  box.write("edited", saying("changed"));
  box.repository("stranger", saying("hello"));
  await approve("same");
  const answers = ["app", "same", "edited", "stranger"].map((name) => read("word", name));
  t.deepEqual(
    (await Promise.all(answers)).map(({ value }) => value),
    ["hello", "hello", null, null],
  );
});

test("a running host sees an approval, an edit and the edit undone at once", async (t) => {
  const { box, approve, read } = await setUp(t, saying("hello"));
  t.regex((await read("word")).error, /not trusted/);
  await approve();
  t.is((await read("word")).value, "hello");
  box.write("app", saying("changed"));
  t.regex((await read("word")).error, /not trusted/);
  box.write("app", saying("hello"));
  t.is((await read("word")).value, "hello");
});

test("a running host sees an edit of the file that an approved link leads to", async (t) => {
  const text = (word) => saying(word)[".fleetmeta.yaml"];
  const { box, approve, read } = await setUp(t, { "etc/real.yaml": text("hello") });
  symlinkSync("etc/real.yaml", box.path("app/.fleetmeta.yaml"));
  await approve();
  t.is((await read("word")).value, "hello");
  box.write("app", { "etc/real.yaml": text("changed") });
  t.regex((await read("word")).error, /not trusted/);
});

test("what is approved is what was shown, not an edit made meanwhile", async (t) => {
  const { box, review, read } = await setUp(t, saying("hello"));
  const shown = await review();
  box.write("app", saying("changed"));
  await approveAll(shown);
  t.regex((await read("word")).error, /not trusted/);
});

testWith("task")("a Taskfile's approval covers includes, dotenv files and .taskrc", async (t) => {
  const includes = {
    lib: { taskfile: "lib", dir: "lib" },
    later: { taskfile: "later.yml", optional: true },
  };
  const { box, approve, read } = await setUp(t, {
    "Taskfile.yml": taskfile({}, { includes, dotenv: [".env", ".env.local"] }),
    "lib/Taskfile.yml": taskfile({ word: field("echo $A $B", { dir: "in", dotenv: ["own.env"] }) }),
    ".env": "A=root",
    "lib/in/own.env": "B=own",
  });
  await approve();
  t.is((await read("lib:word")).value, "root own");

  const edits = {
    ".env": "A=edited",
    ".env.local": "C=new",
    "lib/in/own.env": "B=edited",
    ".taskrc.yml": "verbose: false",
    "later.yml": taskfile({}),
    "lib/Taskfile.yml": taskfile({ word: field("echo edited") }),
  };
  for (const [path, text] of Object.entries(edits)) {
    box.write("app", { [path]: text });
    t.regex((await read("lib:word")).error, /not trusted/, path);
    await approve();
  }
  t.is((await read("lib:word")).value, "edited");
});

test("a Taskfile that reaches past what can be read cannot be approved", async (t) => {
  const { box, review, read } = await setUp(t, {});
  box.write(".", { "outside.yml": taskfile({}) });
  symlinkSync("../outside.yml", box.path("app/link.yml"));
  const reasons = [
    [{ includes: { a: "https://example.invalid/a.yml" } }, /remote file/],
    [{ includes: { a: "Taskfile_{{OS}}.yml" } }, /computed path/],
    [{ includes: { a: "~/a.yml" } }, /computed path/],
    [{ includes: { a: { taskfile: "../outside.yml", optional: true } } }, /outside the workspace/],
    [{ includes: { a: "link.yml" } }, /outside the workspace/],
    [{ dotenv: ["{{.ENV}}/.env"] }, /computed path/],
  ];
  for (const [rest, reason] of reasons) {
    box.write("app", { "Taskfile.yml": taskfile({ a: field("echo 1") }, rest) });
    const { pending, obstacles } = await review();
    t.deepEqual(pending, []);
    t.regex(obstacles[0].message, reason);
    t.regex((await read("a")).error, /cannot be approved because .*; set trust: true/);
  }
});

test("a review shows all that a Taskfile's fields may run, and nothing else", async (t) => {
  const tasks = {
    size: field({ task: "measure" }, { deps: ["prepare"], preconditions: [{ sh: "test -d ." }] }),
    prepare: "make",
    measure: { cmds: ["{{.TOOL}}", { defer: "rm tmp" }], status: ["false"] },
    deploy: "never",
  };
  const vars = { TOOL: "du", NOW: { sh: "date" } };
  const { review } = await setUp(t, { "Taskfile.yml": taskfile(tasks, { vars }) });
  t.deepEqual((await review()).pending[0].commands, [
    { name: "variables of Taskfile.yml", command: "TOOL=du\nNOW=$(date)" },
    { name: "size", command: "task prepare\ntest -d .\ntask measure" },
    { name: "prepare", command: "make" },
    { name: "measure", command: "false\n{{.TOOL}}\nrm tmp" },
  ]);
});

test("an approval of .fleetmeta.yaml covers all but descriptions, content and layout", async (t) => {
  const text = "variables: { v: { cmd: echo } }\ndata: { a: { cmd: echo, ttl: 5 }, b: false }\n";
  const { box, approve, review } = await setUp(t, { ".fleetmeta.yaml": text });
  await approve();
  const isApproved = async (edited) => {
    box.write("app", { ".fleetmeta.yaml": edited });
    const { granted, obstacles } = await review();
    t.deepEqual(obstacles, []);
    return granted.length === 1;
  };
  const kept = [
    text.replace("ttl", "description: New, ttl"),
    `# A comment\nversion: 1\n${text}content: { root: guides }\n`,
    "data:\r\n  b: false\r\n  a:\r\n    TTL: 5\r\n    cmd: 'echo'\r\nvariables: { v: { cmd: echo } }",
  ];
  const withdrawn = [
    text.replace("cmd: echo,", "cmd: echo 2,"),
    text.replace("cmd: echo }", "cmd: echo 2 }"),
    text.replace("cmd: echo }", "cmd: echo, type: json }"),
    text.replace("cmd: echo, ttl: 5", 'cmd: "echo\\n  ttl: 5"'),
    text.replace("ttl: 5", "ttl: 0"),
    text.replace("ttl", "background: true, ttl"),
    text.replace("{ a:", "{ c:"),
    text.replace("b: false", "b: false, git_branch: false"),
    text.replace("b: false", "b: { cmd: echo }"),
  ];
  for (const edited of kept) t.true(await isApproved(edited), edited);
  for (const edited of withdrawn) t.false(await isApproved(edited), edited);
});

test("an approval stored in version 1 keeps opening", async (t) => {
  const { box, read } = await setUp(t, { ".fleetmeta.yaml": "data: { word: { cmd: echo hi } }\n" });
  const repository = `local:${box.path("app/.git")}`;
  const folder = createHash("sha256").update(JSON.stringify(repository)).digest("hex");
  const name = "ba0fbbe3b24db424e31f213828bebe74a2e390350b43f268a2db4fe9698b2a28.json";
  box.write(`home/.local/state/fleetmeta/approvals/${folder}`, {
    [name]: readFileSync(new URL("fixtures/approval-v1.json", import.meta.url), "utf8"),
  });
  t.is((await read("word")).value, "hi");
});
