import { sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

function scene(t, files, config = "content: { root: guides, categories: { rules: {} } }") {
  const box = sandbox(t);
  box.repository("app");
  box.write(".", { "config.yaml": `workspaces: [app]\n${config}` });
  box.write("guides/rules", files);
  const run = (args, cwd = "app") =>
    box.cli([...args, "--config", box.path("config.yaml")], { cwd });
  return { box, run };
}

test("render prints for the workspace around it, or for one by name or path", async (t) => {
  const { run } = scene(t, { "a.md.mustache": "{{@}}go on {{metadata.git_branch}}\n" });
  t.deepEqual(await run(["render", "rules"]), { stdout: "@go on main\n", stderr: "", exitCode: 0 });
  const named = await run(["render", "rules", "--workspace", "APP", "--client", "claude"], ".");
  t.is(named.stdout, "/go on main\n");
  const json = await run(["render", "rules", "--workspace", "../app", "--json"], "guides");
  t.like(JSON.parse(json.stdout), { content: "@go on main\n", files: [{ name: "rules/a.md" }] });
});

test("--context prints each variable with its layer and what that hides", async (t) => {
  const { box, run } = scene(t, { "a.j2": "---\nnow: never\n---\n{{ metadata.git_branch }}" });
  const { stdout } = await run(["render", "rules", "--context"]);
  t.regex(stdout, /^metadata\.git_branch +metadata +"main"$/m);
  t.regex(stdout, /^file\.path +file +"a\.j2"$/m);
  t.regex(stdout, /^now +front matter \(hides transient\) +"never"$/m);
  t.false(stdout.includes(box.dir));
});

test("failures go to stderr, and a value cannot steer the terminal", async (t) => {
  const { box, run } = scene(t, { "a.hbs": "{{metadata.git_subject}}\t{{metadata.lint}}\n" });
  box.commit("app", { ".fleetmeta.yaml": "data: [" }, "red \u001B[31m");
  const { stdout, stderr, exitCode } = await run(["render", "rules"]);
  t.is(stdout, "red \uFFFD[31m\t[lint is unknown]\n");
  t.regex(stderr, /^fleetmeta: \.fleetmeta\.yaml: .*:1: /m);
  t.is(exitCode, 0);
});

test("what is missing or broken exits 1, and a bad expression exits 2", async (t) => {
  const { run } = scene(t, { "a.hbs": "\n{{#a}}" });
  t.deepEqual(await run(["render", "rules"]), {
    stdout: "",
    stderr: 'fleetmeta: rules/a.hbs:2: unclosed section "a"\n',
    exitCode: 1,
  });
  t.is((await run(["render", "gone"])).exitCode, 1);
  t.is((await run(["render", "rules/../x"])).exitCode, 2);
});

for (const [content, message] of [
  ["categories: { a: { dir: ../up } }", /categories\.a\.dir: .*outside the content root/],
  ["categories: { a: { patterns: [a.mustache] } }", /template's suffix/],
  ["categories: { a/b: {} }", /letters, digits/],
  ["categorys: {}", /did you mean "categories"/],
  ["collections: { all: { categories: [gone] } }", /No category or collection is named 'gone'/],
]) {
  test(`the operator's ${content} stops start-up with its line`, async (t) => {
    const { stderr, exitCode } = await scene(t, {}, `content:\n  ${content}`).run(["list"]);
    t.regex(stderr, /config\.yaml:3: /);
    t.regex(stderr, message);
    t.is(exitCode, 2);
  });
}
