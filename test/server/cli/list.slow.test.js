import { agentListShape, metadataShape } from "../../../dist/core/shapes/fleet.js";
import { pluginSource, usePlugin } from "../../support/configure.js";
import { eventually, sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

function withWorktree(t) {
  const box = sandbox(t);
  box.repository("app", { "README.md": "" });
  box.git("app", "worktree", "add", "-b", "fix", "../fix");
  box.write("fix", { "new.txt": "" });
  return box;
}

test("without arguments, the repository's worktrees are listed in plain text", async (t) => {
  const { stdout, stderr, exitCode } = await withWorktree(t).cli([], { cwd: "fix" });
  t.regex(stdout, /^app +main +[0-9a-f]{7} +clean/m);
  t.regex(stdout, /^fix +fix +[0-9a-f]{7} +dirty/m);
  t.false(stdout.includes("\x1b"));
  t.deepEqual([stderr, exitCode], ["", 0]);
});

test("--json prints the agent list, without the table's extra fields", async (t) => {
  const args = ["list", "app", "--json", "--where", "git_dirty=true", "--where", "project=app"];
  const list = JSON.parse((await withWorktree(t).cli(args)).stdout);
  t.deepEqual(agentListShape.parse(list), list);
  t.like(list, { total_count: 1, agents: [{ name: "fix", metadata: { git_dirty: undefined } }] });
});

test("a mistyped command, a missing folder and bad flags never pass for an answer", async (t) => {
  const box = withWorktree(t);
  const refusals = [
    [["lsit"], 2, /neither a command nor a folder; did you mean "list"/],
    [["list", "gone"], 1, /Folder 'gone' not found/],
    [["app", "./nowhere"], 1, /Folder '.\/nowhere' not found/],
    [["list", "app/README.md"], 2, /is not a folder/],
    [["list", "app", "--fields", "git_brnch"], 2, /did you mean "git_branch"/],
    [["list", "app", "--fields", ","], 2, /at least one field/],
    [["list", "app", "--where", "dirty"], 2, /Cannot read the condition/],
    [["--jsno"], 2, /unknown option/],
    [["show", "nobody"], 1, /'nobody' not found/],
  ];
  await Promise.all(
    refusals.map(async ([args, exitCode, message]) => {
      const result = await box.cli(args);
      t.like(result, { stdout: "", exitCode }, args.join(" "));
      t.regex(result.stderr, message);
    }),
  );
});

test("flags may stand before the command", async (t) => {
  const { stdout } = await withWorktree(t).cli([
    "--fields",
    "git_branch",
    "--trust",
    "show",
    "fix",
  ]);
  t.is(stdout, "git_branch  fix\n");
});

test("files among a shell's matches are passed over, and a glob may match nothing", async (t) => {
  const box = withWorktree(t);
  const { stdout } = await box.cli(["list", "fix", "app/README.md", "--fields", "git_branch"]);
  t.is(stdout, "NAME  GIT_BRANCH\nfix   fix\n");
  t.like(await box.cli(["list", "agents/*"]), {
    stdout: "No workspaces were found.\n",
    exitCode: 0,
  });
});

test("show gives values and causes as inert text, and exactly as JSON", async (t) => {
  const box = sandbox(t);
  const title = "a\x1b[2Jb\x9bc\u202E";
  const fields = `{
    title: { type: "string", read: () => ${JSON.stringify(title)} },
    none: { type: "string", read: () => null },
    broken: { type: "string", read() { throw new Error("no luck"); } },
    twin: { type: "string", read() { throw new Error("no luck"); } },
  }`;
  usePlugin(box, pluginSource("own", fields));
  const [text, json] = await Promise.all([
    box.cli(["show", "--all-fields"]),
    box.cli(["show", "--json"]),
  ]);
  const stdout = "title a�[2Jb�c�\nnone -\nbroken ? no luck\ntwin ? see broken\n";
  t.is(text.exitCode, 0);
  t.is(text.stdout.replace(/^[^]*\npath .*\n/, "").replace(/ +/g, " "), stdout);
  t.regex(json.stdout, /^[ -~]+\n$/);
  t.is(metadataShape.parse(JSON.parse(json.stdout)).data.title.value, title);
});

test("a long answer is flushed whole, and a reader that leaves early causes no noise", async (t) => {
  const box = sandbox(t);
  usePlugin(box, pluginSource("own", `{ long: { type: "string", read: () => "x".repeat(3e6) } }`));
  t.is(JSON.parse((await box.cli(["show", "--json"])).stdout).data.long.value.length, 3e6);

  const { child, ended } = box.start(["show", "--json"]);
  child.stdout.once("data", () => child.stdout.destroy());
  t.like(await ended, { stderr: "", exitCode: 0 });
});

test("--watch --json prints a line for each change, until its reader leaves", async (t) => {
  const box = withWorktree(t);
  const { child, output, ended } = box.start([
    "app",
    "--watch",
    "--json",
    "--fields",
    "git_untracked",
  ]);
  const lists = () =>
    output.stdout
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  await eventually(() => lists().length === 1);
  box.write("app", { "one.txt": "" });
  await eventually(() => lists().length === 2);
  t.deepEqual(
    lists().map(({ agents }) => agents[0].metadata.git_untracked),
    [0, 1],
  );

  child.stdout.destroy();
  box.write("app", { "two.txt": "" });
  t.like(await ended, { stderr: "", exitCode: 0 });
});
