import { readFileSync } from "node:fs";
import { knownHosts } from "../../../../dist/plugins/forges/gitlab/index.js";
import { startGitHub } from "../../../support/github/index.js";
import { startGitLab } from "../../../support/gitlab/index.js";
import { scene } from "../../../support/gitlab/scene.js";
import { test } from "../../../support/test.js";

test("the usual variables belong to one host at most", (t) => {
  const firstVariables = (configured, env = {}) =>
    knownHosts(configured, env).map(({ apiUrl, tokenVariables }) => [apiUrl, tokenVariables[0]]);
  const cloud = (variable) => ["https://gitlab.com/api", variable];
  t.deepEqual(firstVariables({ "Git.example.com": null }), [
    cloud("GITLAB_TOKEN"),
    ["https://git.example.com/api", undefined],
  ]);
  t.deepEqual(firstVariables({}, { GITLAB_HOST: "http://git.example.com:8080/lab/" }), [
    cloud(undefined),
    ["http://git.example.com:8080/lab/api", "GITLAB_TOKEN"],
  ]);
  t.deepEqual(firstVariables({}, { GL_HOST: "https://me@git.example.com" }), [cloud(undefined)]);
  t.deepEqual(firstVariables({ "git.example.com": { token_env: "GITLAB_TOKEN" } }), [
    cloud("GITLAB_ACCESS_TOKEN"),
    ["https://git.example.com/api", "GITLAB_TOKEN"],
  ]);
});

test("tokens are looked for in glab's order, and without one the fields say so", async (t) => {
  const { box, gitlab, read } = await scene(t);
  const attempt = (env) => read(["number"], { env: { GITLAB_TOKEN: undefined, ...env } });
  const sent = async (env) => (await attempt(env), gitlab.requests.pop().headers.authorization);
  box.program("glab", "exit 0");
  t.is(
    (await attempt()).number.error,
    "no token for gitlab.com: set GITLAB_TOKEN or GITLAB_ACCESS_TOKEN or OAUTH_TOKEN, " +
      "or run `glab auth login --hostname gitlab.com`",
  );
  t.deepEqual(gitlab.requests, []);

  box.program("glab", 'echo "$*" | tr " " +');
  t.is(await sent(), "Bearer config+get+token+--host+gitlab.com");
  const login = (token) => ({
    "config.yml": `\uFEFFhosts:\r\n  gitlab.com:\r\n    token: ${token}\r\n`,
  });
  const XDG_CONFIG_HOME = box.path("xdg");
  box.write("xdg/glab-cli", login("xdg"));
  t.is(await sent({ XDG_CONFIG_HOME }), "Bearer xdg");
  box.write("home/.config/glab-cli", login("home"));
  t.is(await sent({ XDG_CONFIG_HOME }), "Bearer home");
  t.is(await sent({ GLAB_CONFIG_DIR: box.write("own", login("own")) }), "Bearer own");
  t.is(await sent({ OAUTH_TOKEN: "third" }), "Bearer third");
  t.is(await sent({ OAUTH_TOKEN: "third", GITLAB_ACCESS_TOKEN: "second" }), "Bearer second");
});

test("a self-managed host under a path gets its own token, never gitlab.com's", async (t) => {
  const { box, gitlab, git, read, expect } = await scene(t);
  const own = await startGitLab(t, { token: "the-own-token", prefix: "/lab" });
  own.mergeRequest({ number: 9 });
  const hosts = (more) => ({
    hosts: { ...gitlab.options.hosts, "git.example.com": { api_url: own.url, ...more } },
  });
  git("remote", "set-url", "origin", "https://git.example.com/lab/acme/team/app.git");

  // The real glab prints this variable for any host.
  box.program("glab", 'echo "$GITLAB_TOKEN"');
  t.regex(
    (await read(["number"], { options: hosts() })).number.error,
    /^no token for git.example.com: give/,
  );
  t.deepEqual(own.requests, []);

  const scenario = { options: hosts({ token_env: "WORK" }), env: { WORK: own.token } };
  await expect({ number: 9 }, scenario);
  git("remote", "set-url", "origin", "ssh://git@git.example.com:2222/acme/team/app.git");
  await expect({ number: 9 }, scenario);
  t.deepEqual(gitlab.requests, []);
});

test("a checkout on two forges has the pull request of origin's, and its aliases are resolved once", async (t) => {
  const { box, gitlab, git } = await scene(t);
  const github = await startGitHub(t);
  gitlab.mergeRequest({ number: 1 });
  github.pullRequest({ number: 2 });
  box.program("ssh", 'echo "$3" >> ~/asked; echo "hostname gitlab.com"');
  const plugins = { ...gitlab.config.plugins, ...github.config.plugins };
  const host = await box.host({
    paths: ["app"],
    config: { plugins },
    env: { ...gitlab.env, ...github.env },
  });
  const number = async () =>
    (await host.listAgents({ fields: ["pull_request_number"] })).agents[0].metadata
      .pull_request_number;

  git("remote", "set-url", "origin", "git@work:acme/team/app.git");
  git("remote", "add", "github", "git@github.com:acme/app.git");
  t.is(await number(), 1);
  git("remote", "rename", "origin", "gitlab");
  git("remote", "rename", "github", "origin");
  t.is(await number(), 2);
  git("config", "remote.gitlab.glab-resolved", "base");
  t.is(await number(), 1);
  t.is(readFileSync(box.path("home/asked"), "utf8"), "work\n");
});

test("doctor names the token's user and quota, and the reserve is left alone", async (t) => {
  const quota = { limit: 100, remaining: 13, reset: Math.ceil(Date.now() / 1000) + 600 };
  const { box, gitlab, read, expect } = await scene(t, { quota });
  box.write(".", { "config.json": JSON.stringify(gitlab.config) });
  const { stdout } = await box.cli(["doctor", "--config", box.path("config.json")], {
    cwd: "app",
    env: gitlab.env,
  });
  t.regex(
    stdout,
    /ok +GitLab \(gitlab.com\): token from GITLAB_TOKEN, for me; 1\d of 100 requests left/,
  );

  quota.remaining = 11;
  await expect({ number: null });
  t.regex((await read(["number"])).number.error, /is near, and the rest is left for agents/);
  t.is(quota.remaining, 10);
});
