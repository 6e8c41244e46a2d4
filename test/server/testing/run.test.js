import { existsSync } from "node:fs";
import { runCollector } from "fleetmeta/testing";
import { test } from "../../support/test.js";

/** A plugin with one field, `seen`. */
const reading = (read) => ({
  apiVersion: 1,
  name: "own",
  setup: () => ({
    collect: (workspace) => ({ seen: { type: "json", read: () => read(workspace) } }),
  }),
});
const running = async (commands, program, ...args) =>
  (
    await runCollector(
      reading((workspace) => workspace.exec(program, args)),
      { commands },
    )
  ).seen;

test("a collector sees temporary files, which are gone afterwards", async (t) => {
  const plugin = reading(async (workspace) => [
    workspace.path,
    await workspace.readFile("a/b.txt"),
  ]);
  const [path, text] = (await runCollector(plugin, { files: { "a/b.txt": "hello" } })).seen;
  t.is(text, "hello");
  t.false(existsSync(path));
});

test("a collector reads a built-in plugin's field in a temporary repository", async (t) => {
  const plugin = reading((workspace) => workspace.field("git_branch"));
  t.deepEqual(await runCollector(plugin, { git: true, plugins: ["git"], fields: ["seen"] }), {
    seen: "main",
  });
});

test("a failed field makes runCollector reject with its cause", async (t) => {
  const plugin = reading(() => Promise.reject(new Error("no luck")));
  await t.throwsAsync(runCollector(plugin), { message: "seen: no luck" });
});

test("a scripted command answers with its exact output and exit code", async (t) => {
  const stdout = "it's %s \\n $(true) *\n";
  const commands = { docker: { stderr: "down", exitCode: 3 }, "docker ps it's *": stdout };
  t.deepEqual(await running(commands, "docker", "ps", "it's *"), {
    stdout,
    stderr: "",
    exitCode: 0,
  });
  t.deepEqual(await running(commands, "docker", "ps", "it's x"), {
    stdout: "",
    stderr: "down",
    exitCode: 3,
  });
});

test("a scripted program hides the real one, in pipelines too, and names what it lacks", async (t) => {
  const commands = { "git --version": "scripted" };
  t.like(await running(commands, "sh", "-c", "git --version | tr a-z A-Z"), { stdout: "SCRIPTED" });
  t.like(await running(commands, "git", "status"), {
    stderr: "not scripted: git status\n",
    exitCode: 127,
  });
});
