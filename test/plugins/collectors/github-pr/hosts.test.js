import test from "ava";
import fc from "fast-check";
import { chmodSync, readdirSync, readFileSync } from "node:fs";
import { knownHosts } from "../../../../dist/plugins/collectors/github-pr/hosts.js";
import { parseRemoteUrl } from "../../../../dist/plugins/collectors/github-pr/remotes.js";
import { startGitHub } from "../../../support/github/index.js";
import { NUMBER, scene } from "../../../support/github/scene.js";
import { findProgram, testWith } from "../../../support/programs.js";

/** An environment in which this script stands first on the PATH. */
function withScript(box, name, script) {
  box.write("bin", { [name]: `#!/bin/sh\n${script}\n` });
  chmodSync(box.path("bin", name), 0o755);
  return { PATH: `${box.path("bin")}:${box.env.PATH}` };
}

test("every spelling of a remote's URL gives the same repository", (t) => {
  const word = fc.stringMatching(/^[A-Za-z0-9][\w-]{0,8}$/);
  const prefix = fc.constantFrom(
    ...["https://HOST/", "https://me@HOST:8443/", "git://HOST/", "ssh://git@HOST:22/"],
    ...["git+ssh://HOST/", "git@HOST:", "git@HOST:/", "HOST:"],
  );
  const suffix = fc.constantFrom("", ".git", "/", ".git/");
  const property = fc.property(prefix, word, word, suffix, (start, owner, name, end) => {
    t.deepEqual(parseRemoteUrl(`${start.replace("HOST", "a.example")}${owner}/${name}.js${end}`), {
      hostname: "a.example",
      name: `${owner}/${name}.js`.toLowerCase(),
      ssh: !/^(https|git):/.test(start),
    });
  });
  fc.assert(property, { seed: 1 });
  for (const url of ["/srv/o/r", "./a:o/r", "file:///o/r", "-oBad:o/r", "https://h/group/o/r"]) {
    t.is(parseRemoteUrl(url), undefined, url);
  }
});

test("each kind of host has its own endpoint and token variables", (t) => {
  const hosts = knownHosts({ "Team.GHE.com": null }, { GH_HOST: "ghe.example.com" });
  t.deepEqual(
    [...hosts.values()].map(({ apiUrl, tokenVariables }) => [apiUrl, ...tokenVariables]),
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
  t.is(await sent(env), "bearer auth-token--hostname=github.com");
  box.write("home/.config/gh", { "hosts.yml": "\uFEFFgithub.com:\r\n  oauth_token: saved\r\n" });
  t.is(await sent(env), "bearer saved");
  t.is(await sent({ ...env, GITHUB_TOKEN: "second\n" }), "bearer second");
  t.is(await sent({ ...env, GITHUB_TOKEN: "second", GH_TOKEN: "first" }), "bearer first");
  const hosts = { "github.com": { api_url: github.url, token_env: "OWN" } };
  t.is(await sent({ GH_TOKEN: "first", OWN: "own" }, { hosts }), "bearer own");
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
  const files = readdirSync(cache).map((name) => name + readFileSync(`${cache}/${name}`, "utf8"));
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
