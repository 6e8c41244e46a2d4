import { overHttp, overStdio } from "../../support/mcp.js";
import { sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

const CONFIG = `
workspaces: [one, two]
content: { root: guides, categories: { rules: { description: House rules } } }
`;

function scene(t, files) {
  const box = sandbox(t);
  box.repository("one");
  box.git(box.repository("two"), "switch", "--create", "fix");
  box.write(".", { "config.yaml": CONFIG });
  box.write("guides/rules", files);
  return { box, args: ["--config", box.path("config.yaml")] };
}

test("two clients at once each get their own prefix, name and workspace", async (t) => {
  const { box, args } = scene(t, { "a.hbs": "{{@}}go {{agent.name}} {{metadata.git_branch}}" });
  const { url } = await box.serve(args);
  const claude = await overHttp(t, url, { name: "claude-code", roots: [box.path("one")] });
  const kiro = await overHttp(t, url, { name: "Kiro", roots: [box.path("two")] });
  const ask = async (client, more) =>
    (await client.call("get_content", { expression: "rules", ...more })).content;

  t.deepEqual(await Promise.all([ask(claude), ask(kiro), ask(claude, { workspace: "two" })]), [
    "/go claude-code main",
    "@go Kiro fix",
    "/go claude-code fix",
  ]);
  await claude.setRoots([box.path("two")]);
  t.is(await ask(claude), "/go claude-code fix");
  await t.throwsAsync(ask(kiro, { workspace: box.path("one") }), { message: /not found/ });
});

test("the listed documents are resources too, and failures show in both", async (t) => {
  const { box, args } = scene(t, {
    "c++, [é] 100%.md.j2": "---\ndescription: For {{ agent.name }}\n---\nOn {{ metadata.git_sha }}",
    "plain.txt": "plain",
  });
  const { client, call } = await overStdio(t, box, { args });
  const name = "rules/c++, [é] 100%.md";
  t.like(await call("list_content"), {
    categories: [{ name: "rules", description: "House rules" }],
    files: [{ name, description: "For test" }, { name: "rules/plain.txt" }],
  });
  t.like(await call("get_content", { expression: "rules", pattern: "*.md" }), {
    content: "On [git_sha is unknown]",
    metadata_errors: { git_sha: "unknown, because no workspace was named" },
  });

  const { resources } = await client.listResources();
  t.like(resources, [{ name, mimeType: "text/markdown" }, { mimeType: "text/plain" }]);
  const read = async (uri) => (await client.readResource({ uri })).contents[0].text;
  t.regex(
    await read(resources[0].uri),
    /^On \[git_sha is unknown]\n\[fleetmeta warning: metadata\.git_sha: unknown/,
  );
  t.is(await read("fleetmeta://content/rules/plain.txt"), "plain");
  await t.throwsAsync(read("fleetmeta://content/rules/gone"), { message: /not found/ });
});

test("with no content configured, the lists are empty and a request says so", async (t) => {
  const { client, call } = await overStdio(t, sandbox(t));
  t.deepEqual((await client.listResources()).resources, []);
  t.deepEqual(await call("list_content"), { categories: [], collections: [], files: [] });
  await t.throwsAsync(call("get_content", { expression: "rules" }), {
    message: /no content is configured/,
  });
});
