import { fileURLToPath } from "node:url";
import { scene } from "../support/github/scene.js";
import { test } from "../support/test.js";

const configFile = fileURLToPath(new URL("../../examples/guides/config.yaml", import.meta.url));

async function guides(t) {
  const parts = await scene(t);
  const { box, github } = parts;
  const config = { ...github.config, timeouts: { field: 30, collection: 60 } };
  const host = await box.host({ paths: ["app"], configFile, config, env: github.env });
  const query = { workspace: "app", forceRefresh: true };
  const read = async (expression) => (await host.getContent(expression, query)).content;
  return { ...parts, read };
}

test("the guides follow the branch", async (t) => {
  const { box, git, read } = await guides(t);
  t.regex(
    await read("start"),
    /You are on `feat`, at "Change files"\.\n\n- The working tree is clean/,
  );

  git("switch", "main");
  git("update-ref", "refs/remotes/origin/main", box.commit("app", { "other.txt": "" }));
  t.regex(await read("next"), /Do not commit here/);

  git("switch", "feat");
  box.write("app", { "new.txt": "" });
  const text = await read("finish");
  t.regex(text, /`feat`, 1 behind `origin\/main`/);
  t.regex(text, /There are uncommitted changes/);
  t.regex(text, /untracked files \(1\)/);
});

test("the guides follow the pull request", async (t) => {
  const { github, commit, read } = await guides(t);
  t.notRegex(await read("next"), /Pull request/);

  const checks = [{ name: "lint", conclusion: "FAILURE" }];
  const pull = github.pullRequest({ number: 7, commit, checks });
  t.regex(await read("next"), /# Pull request 7\n[^]*`lint` is failing/);

  pull.state = "MERGED";
  const text = await read("next");
  t.regex(text, /Pull request 7 is merged/);
  t.notRegex(text, /is failing/);
});

test("the guides say when GitHub could not be asked", async (t) => {
  const { github, read } = await guides(t);
  github.intercept = () => ({ status: 401, body: { message: "Bad credentials" } });
  t.regex(await read("next"), /could not be read[^]*`pull_request_state`/);
});

test("the guides tell an agent whom it collides with", async (t) => {
  const { box, git, read } = await guides(t);
  git("worktree", "add", "-b", "rival", box.path("rival"), "main");
  for (const name of ["app", "rival"]) box.write(name, { "twin.txt": "same\n" });
  t.regex(await read("next"), /rival has also changed twin\.txt\. So far the edits merge/);
  box.write("rival", { "twin.txt": "different\n" });
  t.regex(await read("next"), /conflict with those of rival in twin\.txt/);
});
