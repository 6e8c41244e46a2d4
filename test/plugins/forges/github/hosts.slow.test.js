import { chmodSync, readdirSync, readFileSync } from "node:fs";
import { knownHosts } from "../../../../dist/plugins/forges/github/index.js";
import { startGitHub } from "../../../support/github/index.js";
import { NUMBER, scene } from "../../../support/github/scene.js";
import { findProgram, testWith } from "../../../support/programs.js";
import { test } from "../../../support/test.js";

/** An environment in which this script stands first on the PATH. */
function withScript(box, name, script) {
  box.write("bin", { [name]: `#!/bin/sh\n${script}\n` });
  chmodSync(box.path("bin", name), 0o755);
  return { PATH: `${box.path("bin")}:${box.env.PATH}` };
}

test("each kind of host has its own endpoint and token variables", (t) => {
  const hosts = knownHosts({ "Team.GHE.com": null }, { GH_HOST: "ghe.example.com" });
  t.deepEqual(
    hosts.map(({ apiUrl, tokenVariables }) => [apiUrl, ...tokenVariables]),
    [
      ["https://api.github.com/graphql", "GH_TOKEN", "GITHUB_TOKEN"],
      ["https://ghe.example.com/api/graphql", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"],
      ["https://api.team.ghe.com/graphql", "GH_TOKEN", "GITHUB_TOKEN"],
    ],
  );
});

testWith("ssh")("ssh resolves an alias, named or matched by a wildcard, once", async (t) => {
  const { box, git, value, host, growFleet } = await scene(t);
  growFleet(3);
  box.write("home", { ssh_config: "Host work *.work\n  HostName github.com\n" });
  // OpenSSH ignores HOME, so the real program is pointed at the sandbox's file.
  const script = `echo "$*" >> ~/calls; exec ${findProgram("ssh")} -F ~/ssh_config "$@"`;
  const env = withScript(box, "ssh", script);

  git("remote", "set-url", "origin", "git@work:acme/app");
  const { list } = await host({ env });
  t.is((await list()).agents.filter(({ metadata }) => metadata[NUMBER]).length, 3);
  await list();
  t.is(readFileSync(box.path("home/calls"), "utf8"), "-G -- work\n");

  git("remote", "set-url", "origin", "ssh://git@team.work/acme/app.git");
  t.is(await value(NUMBER, { env }), 3);
  git("remote", "set-url", "origin", "ssh://git@ssh.github.com:443/acme/app.git");
  t.is(await value(NUMBER, { env }), 3);
});

test("a URL that insteadOf rewrites is judged as rewritten", async (t) => {
  const { github, git, value } = await scene(t);
  github.pullRequest({});
  git("remote", "set-url", "origin", "gh:acme/app");
  git("config", "--global", "url.https://github.com/.insteadOf", "gh:");
  t.is(await value(NUMBER), 1);
});

test("an Enterprise host gets its own token, and an unknown host nothing", async (t) => {
  const { github, git, value, collect } = await scene(t);
  const enterprise = await startGitHub(t, { token: "enterprise-token" });
  enterprise.pullRequest({ number: 9 });
  const api_url = new URL("/api/graphql", enterprise.url).href;
  const scenario = {
    options: { hosts: { ...github.options.hosts, "ghe.example.com": { api_url } } },
    env: {
      GITHUB_TOKEN: "second-token",
      GH_ENTERPRISE_TOKEN: enterprise.token,
      GITHUB_ENTERPRISE_TOKEN: "second-enterprise-token",
    },
  };

  git("remote", "set-url", "origin", new URL("/acme/app", enterprise.url).href);
  t.false(NUMBER in (await collect(scenario)).data);
  t.deepEqual(enterprise.requests, []);

  git("remote", "set-url", "origin", "git@ghe.example.com:acme/app.git");
  t.is(await value(NUMBER, scenario), 9);
  t.is(enterprise.requests[0].path, "/api/graphql");
  t.deepEqual(github.requests, []);
});

test("tokens are looked for in gh's order, and without one the fields say so", async (t) => {
  const { box, github, field } = await scene(t);
  const sent = async (env, options) => {
    await field(NUMBER, { env: { GH_TOKEN: undefined, ...env }, options });
    return github.requests.pop().headers.authorization;
  };
  const loggedOut = { GH_TOKEN: "", ...withScript(box, "gh", "exit 1") };
  t.regex((await field(NUMBER, { env: loggedOut })).error, /no token for github.com: set GH_TOKEN/);
  t.deepEqual(github.requests, []);

  const env = withScript(box, "gh", 'echo "$1-$2$3=$4"');
  t.is(await sent(env), "Bearer auth-token--hostname=github.com");
  box.write("home/.config/gh", { "hosts.yml": "\uFEFFgithub.com:\r\n  oauth_token: saved\r\n" });
  t.is(await sent(env), "Bearer saved");
  t.is(await sent({ ...env, GITHUB_TOKEN: "second\n" }), "Bearer second");
  t.is(await sent({ ...env, GITHUB_TOKEN: "second", GH_TOKEN: "first" }), "Bearer first");
  const hosts = { "github.com": { api_url: github.url, token_env: "OWN" } };
  t.is(await sent({ GH_TOKEN: "first", OWN: "own" }, { hosts }), "Bearer own");
});

test("a malformed hosts.yml is named with its line, unless gh has a token", async (t) => {
  const { box, github, field } = await scene(t);
  github.pullRequest({});
  const gh = (script) => ({ env: { GH_TOKEN: "", ...withScript(box, "gh", script) } });
  box.write("home/.config/gh", { "hosts.yml": "github.com:\n  user: me\n\toauth_token: saved\n" });
  t.is(
    (await field(NUMBER, gh("exit 1"))).error,
    `no token for github.com: ${box.path("home/.config/gh/hosts.yml")}:3 is not valid YAML`,
  );
  t.deepEqual(await field(NUMBER, gh(`echo ${github.token}`)), { value: 1 });
});

test("a rejected token is named by its source, and looked for again", async (t) => {
  const { box, github, host } = await scene(t);
  github.pullRequest({});
  const login = (token) => withScript(box, "gh", `echo ${token}`);
  const { field } = await host({ env: { GH_TOKEN: undefined, ...login("expired") } });
  t.is((await field(NUMBER)).error, "github.com rejected the token from `gh auth token`");
  login(github.token);
  t.deepEqual(await field(NUMBER), { value: 1 });
});

test("a redirect is not followed", async (t) => {
  const { github, field } = await scene(t);
  const elsewhere = await startGitHub(t);
  github.intercept = () => ({ status: 307, headers: { location: elsewhere.url } });
  t.regex((await field(NUMBER)).error, /redirect/);
  t.deepEqual(elsewhere.requests, []);
});

test("a token that the server echoes reaches no answer, log or cache file", async (t) => {
  const { box, github, cli } = await scene(t);
  github.pullRequest({ title: `Remove ${github.token}` });
  const outputs = [await cli(["show", "--json"])];
  github.intercept = ({ headers }) => ({ status: 429, body: { message: headers.authorization } });
  outputs.push(await cli(["show", "--json", "--refresh"]));

  const cache = box.path("home/.cache/fleetmeta/plugins/github-pr");
  const files = readdirSync(cache, { recursive: true })
    .filter((name) => name.endsWith(".json"))
    .map((name) => name + readFileSync(`${cache}/${name}`, "utf8"));
  t.is(files.length, 2);
  t.true(outputs[0].stdout.includes("Remove [secret]"));
  t.false(JSON.stringify([outputs, files]).includes(github.token));
});

test("doctor says where the token came from, and asks nothing without one", async (t) => {
  const { box, github, cli } = await scene(t);
  const line = async (env) => /^.*GitHub.*$/m.exec((await cli(["doctor"], env)).stdout)[0];
  t.regex(await line({ GH_TOKEN: "", ...withScript(box, "gh", "exit 1") }), /no token/);
  t.deepEqual(github.requests, []);
  t.regex(await line(), /token from GH_TOKEN; 4999 of 5000 points left$/);
  t.regex(await line({ GH_TOKEN: "revoked-token" }), /rejected the token from GH_TOKEN$/);
});

test("a URL that insteadOf rewrites to a mirror is also judged as written", async (t) => {
  const { github, git, value } = await scene(t);
  github.pullRequest({});
  git("config", "--global", "url.https://mirror.example.com/gh/.insteadOf", "https://github.com/");
  t.is(await value(NUMBER), 1);
});

test("a broken SSH configuration does not hide an HTTPS remote", async (t) => {
  const { box, github, git, value } = await scene(t);
  github.pullRequest({});
  git("remote", "add", "deploy", "git@deploy.example.com:acme/app");
  const env = withScript(box, "ssh", "echo 'Bad configuration option' >&2; exit 255");
  t.is(await value(NUMBER, { env }), 1);
});

test("a repository that is not found names the token's source, which is read again", async (t) => {
  const { box, github, git, host } = await scene(t);
  git("remote", "set-url", "origin", "https://github.com/work/app");
  const login = (token) => withScript(box, "gh", `echo ${(github.token = token)}`);
  const { field } = await host({ env: { GH_TOKEN: undefined, ...login("personal-token") } });
  t.regex((await field(NUMBER)).error, /Could not resolve.* The token is from `gh auth token`\.$/);
  login("token-for-work");
  github.pullRequest({ repository: "work/app" });
  t.deepEqual(await field(NUMBER), { value: 1 });
});

test("without a token every row has the same message, which says when gh is missing", async (t) => {
  const { box, host, growFleet } = await scene(t);
  growFleet(3);
  const { list } = await host({ env: { GH_TOKEN: "", ...withScript(box, "gh", "exit 127") } });
  const messages = (await list()).agents.flatMap(({ errors }) => Object.values(errors));
  const remedy =
    "set GH_TOKEN or GITHUB_TOKEN (gh was not found on the PATH, so its login cannot be used)";
  t.deepEqual(messages, Array(6).fill(`no token for github.com: ${remedy}`));
});

test("doctor warns about a fine-grained token, and about no host that is not in use", async (t) => {
  const { box, git, cli } = await scene(t, { token: "github_pat_standIn0123456789" });
  const env = { GH_HOST: "ghe.example.com", ...withScript(box, "gh", "exit 1") };
  const { stdout } = await cli(["doctor"], env);
  t.regex(stdout, /GitHub \(github\.com\).*fine-grained/);
  t.notRegex(stdout, /ghe\.example\.com/);
  git("remote", "remove", "origin");
  t.notRegex((await cli(["doctor"], { ...env, GH_TOKEN: "" })).stdout, /GitHub/);
});
