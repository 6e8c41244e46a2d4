import { testWith } from "../../../support/programs.js";
import { sandbox, valuesOf } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";
import { field, metadata, taskfile, values } from "./support.js";

const withTask = testWith("task");

const problem = async (files) => (await metadata(files)).meta.errors[0].message;

test("a folder without a Taskfile has no fields", async (t) => {
  t.deepEqual(await values({ "README.md": "" }), {});
});

test("a Taskfile without meta keys has no fields, and needs no trust", async (t) => {
  const tasks = { build: "make", test: ["a", "b"], lint: { cmds: ["c"] }, empty: null };
  t.deepEqual(await values({ "Taskfile.yml": taskfile(tasks) }, { trust: false }), {});
  t.deepEqual(await values({ "Taskfile.yml": "" }, { trust: false }), {});
});

test("a parent folder's Taskfile is never used", async (t) => {
  const box = sandbox(t);
  box.write("parent", { "Taskfile.yml": taskfile({ wrong: field("echo parent") }) });
  t.deepEqual(await values({}, { sandbox: box, folder: "parent/nested" }), {});
});

withTask("every file name that Task accepts is found, in Task's order", async (t) => {
  const names = ["yml", "yaml", "dist.yml", "dist.yaml"].flatMap((ending) => [
    `Taskfile.${ending}`,
    `taskfile.${ending}`,
  ]);
  for (const [index, name] of names.entries()) {
    const files = names.slice(index).map((each) => [each, taskfile({ f: field(`echo ${each}`) })]);
    const { f } = await values(Object.fromEntries(files.toReversed()));
    t.is(f, name);
  }
});

withTask("included tasks are named as Task names them", async (t) => {
  const includes = {
    docs: "./docs",
    flat: { taskfile: "flat.yml", flatten: true, excludes: ["left_out"] },
    absent: { taskfile: "absent.yml", optional: true },
  };
  const files = {
    "Taskfile.yml": taskfile({}, { includes }),
    "docs/Taskfile.yaml": taskfile({ pages: field("echo 12") }, { includes: { api: "api.yml" } }),
    "docs/api.yml": taskfile({ routes: field("echo 3") }),
    "flat.yml": taskfile({ kept: field("echo yes"), left_out: field("echo no") }),
  };
  t.deepEqual(await values(files), { "docs:pages": 12, "docs:api:routes": 3, kept: "yes" });
});

withTask("under outright trust, includes outside the workspace give fields", async (t) => {
  const box = sandbox(t);
  const says = (word, rest) => taskfile({ f: field(`echo ${word}`) }, rest);
  const includes = { up: "../team", home: "~/own.yml", full: box.path("team/more.yml") };
  box.write(".", {
    "app/Taskfile.yml": taskfile({}, { includes }),
    "team/Taskfile.yml": says("up", { includes: { more: "more.yml" } }),
    "team/more.yml": says("more"),
    "home/own.yml": says("home"),
  });
  const host = await box.host({ paths: ["app"], trust: true });
  const expected = { "up:f": "up", "up:more:f": "more", "home:f": "home", "full:f": "more" };
  t.deepEqual(valuesOf(await host.getMetadata("app")), expected);

  box.write("home", { "own.yml": taskfile({ g: field("echo new") }) });
  t.is(valuesOf(await host.getMetadata("app"))["home:g"], "new");
  t.deepEqual(await values({}, { sandbox: box, folder: "app", trust: false }), {});
});

test("an include past the limit of size is reported, not passed over", async (t) => {
  const root = taskfile({}, { includes: { a: "a.yml" } });
  const files = { "Taskfile.yml": root, "a.yml": "#".repeat(1024 * 1024 + 1) };
  t.regex(await problem(files), /a.yml: is larger than 1 MiB/);
});

withTask("a file with a byte-order mark, CRLF and other letter case reads the same", async (t) => {
  const lines = ["\uFEFFversion: 3", "", "tasks:", "  size:", "    cmd: echo 4", "    Meta:"];
  const text = [...lines, "      Type: String", "      includeInList: yes", ""].join("\r\n");
  const { data } = await metadata({ "Taskfile.yml": text });
  t.deepEqual(data.size, {
    value: "4",
    schema: { type: "string", description: "", include_in_list: true },
  });
});

test("a broken Taskfile is reported with its line", async (t) => {
  const start = "version: 3\ntasks:\n  a:\n    meta: {}\n";
  t.regex(await problem({ "Taskfile.yml": `${start}   cmds: [` }), /^Taskfile.yml:5: /);
  t.regex(
    await problem({ "Taskfile.yml": `${start}    cmds: echo` }),
    /^Taskfile.yml:5: tasks.a.cmds: must be a list/,
  );
  t.regex(await problem({ "Taskfile.yml": "tasks: { a: { meta: {} } }" }), /version: is missing/);
});

test("a missing, broken or circular include is reported with its line", async (t) => {
  const root = { "Taskfile.yml": "version: 3\nincludes:\n  a: a.yml\n" };
  t.regex(await problem(root), /^Taskfile.yml:3: includes.a: there is no Taskfile at a.yml/);
  t.regex(await problem({ ...root, "a.yml": "version: 3\ntasks: 4" }), /^a.yml:2: tasks: /);
  t.regex(
    await problem({ ...root, "a.yml": taskfile({}, { includes: { back: "." } }) }),
    /cycle: Taskfile.yml -> a.yml -> Taskfile.yml/,
  );
});

test("two tasks of one name are reported with a line", async (t) => {
  const tasks = { a: field("echo 1") };
  const includes = { flat: { taskfile: "flat.yml", flatten: true } };
  t.regex(
    await problem({ "Taskfile.yml": taskfile(tasks, { includes }), "flat.yml": taskfile(tasks) }),
    /^flat.yml:3: tasks.a: Taskfile.yml also gives a task "a"/,
  );
});

test("includes that multiply are refused at the limit", async (t) => {
  const twice = (level) => taskfile({}, { includes: { a: `${level}.yml`, b: `${level}.yml` } });
  const files = { "Taskfile.yml": twice(0), "30.yml": taskfile({}) };
  for (let level = 0; level < 30; level++) files[`${level}.yml`] = twice(level + 1);
  t.regex(await problem(files), /limit of 256 includes/);
});

withTask("a wrong meta key fails that field alone", async (t) => {
  const { data } = await metadata({
    "Taskfile.yml": taskfile({
      typo: field("echo 1", { meta: { include_in_lst: true } }),
      bare_enum: field("echo 1", { meta: { type: "enum" } }),
      "--version": field("echo 1"),
      empty_meta: field("echo 1", { meta: null }),
    }),
  });
  t.regex(data.typo.error, /^Taskfile.yml:5: .* did you mean "include_in_list"/);
  t.regex(data.bare_enum.error, /values/);
  t.regex(data["--version"].error, /cannot start with -/);
  t.is(data.empty_meta.value, 1);
});

test("meta: false masks a lower field", async (t) => {
  const config = { data: { hidden: { cmd: "echo 1" }, shown: { cmd: "echo 2" } } };
  const files = { "Taskfile.yml": taskfile({ hidden: { meta: false } }) };
  t.deepEqual(await values(files, { plugins: ["yaml"], config }), { shown: "2" });
});
