import fc from "fast-check";
import { collectMetadata } from "fleetmeta/testing";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { parseRemoteUrl } from "../../../../dist/plugins/forges/shared/remotes.js";
import anvil from "../../../../examples/plugins/anvil.js";
import { sandbox } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";

const PROJECT = "group/team/app";
const NUMBER = "pull_request_number";

/** The example's forge on loopback, and a repository whose branch has a change there. */
async function scene(t) {
  const box = sandbox(t);
  const git = (...args) => box.git("app", ...args);
  box.repository("app");
  git("remote", "add", "origin", `https://anvil.example.com:8443/${PROJECT}.git`);
  git("switch", "--create", "feat");
  const commit = box.commit("app", { "feat.txt": "" });
  const change = { number: 7, url: "u", title: "t", state: "open", draft: false, into: "main" };
  Object.assign(change, { commit, from_project: PROJECT });

  const forge = { changes: [{ ...change, number: 8, from_project: "stranger/app" }, change] };
  forge.requests = [];
  const server = createServer(({ url, headers }, response) => {
    const { pathname, searchParams } = new URL(url, "http://anvil");
    forge.requests.push(headers.authorization);
    const matches =
      searchParams.get("project") === PROJECT && searchParams.get("branch") === "feat";
    const body = {
      "/changes": { changes: matches ? forge.changes : [], default_branch: "main" },
      "/change": change,
      "/builds": { result: "failing" },
    }[pathname];
    response.writeHead(forge.status ?? 200, forge.headers).end(JSON.stringify(body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.teardown(() => server.close().closeAllConnections());

  const env = { ANVIL_API: `http://127.0.0.1:${server.address().port}`, ANVIL_TOKEN: "a-token" };
  const collect = async (more) =>
    (await collectMetadata(anvil, { sandbox: box, folder: "app", plugins: ["git"], env, ...more }))
      .data;
  return { box, git, forge, change, env, collect };
}

test("the example's forge gets matching, the shared cache, stale values and pauses", async (t) => {
  const { box, forge, env, collect } = await scene(t);
  const expected = {
    [NUMBER]: { value: 7, error: undefined },
    pull_request_base: { value: "main" },
    pull_request_check_status: { value: "failing" },
    pull_request_review: { value: null, error: undefined },
  };
  t.like(await collect(), expected);
  t.like(await collect(), expected);
  t.deepEqual(forge.requests.splice(0), ["Bearer a-token", "Bearer a-token"]);

  const host = await box.host({ paths: ["app"], plugins: [anvil], env });
  const refreshed = async () =>
    (await host.getMetadata("app", { fields: [NUMBER], forceRefresh: true })).data[NUMBER];
  forge.status = 500;
  t.like(await refreshed(), { value: 7, error: "anvil.example.com:8443 answered HTTP 500" });
  const reset = Math.ceil(Date.now() / 1000) + 600;
  forge.status = 403;
  forge.headers = { "RateLimit-Remaining": 0, "RateLimit-Reset": reset };
  t.true((await refreshed()).error.endsWith(new Date(reset * 1000).toISOString()));
  t.regex((await refreshed()).error, /rate limit/);
  t.is(forge.requests.length, 2);
});

test("a server's port must match an HTTP remote's, and its head ref names a number", async (t) => {
  const { git, collect } = await scene(t);
  git("remote", "set-url", "origin", `https://anvil.example.com/${PROJECT}`);
  t.false(NUMBER in (await collect()));
  git("remote", "set-url", "origin", `ssh://git@anvil.example.com:2222/${PROJECT}.git`);
  git("switch", "--create", "review");
  t.is((await collect())[NUMBER].value, null);
  git("config", "branch.review.remote", "origin");
  git("config", "branch.review.merge", "refs/changes/7/head");
  t.is((await collect())[NUMBER].value, 7);
});

test("a commit id from a forge never reaches git unchecked", async (t) => {
  const { change, collect } = await scene(t);
  Object.assign(change, { state: "merged", commit: "--help" });
  t.is((await collect())[NUMBER].error, "pull request #7 has a malformed commit id");
});

test("every spelling of a remote's URL gives the same repository", (t) => {
  const words = fc.array(fc.stringMatching(/^[A-Za-z0-9][\w-]{0,8}$/), { minLength: 2 });
  const prefix = fc.constantFrom(
    ...["https://HOST/", "https://me@HOST:8443/", "git://HOST/", "ssh://git@HOST:22/"],
    ...["git+ssh://HOST/", "git@HOST:", "git@HOST:/", "HOST:"],
  );
  const suffix = fc.constantFrom("", ".git", "/", ".git/");
  const property = fc.property(prefix, words, suffix, (start, segments, end) => {
    const path = `${segments.join("/")}.js`;
    const port = /:(\d+)/.exec(start)?.[1];
    t.deepEqual(parseRemoteUrl(start.replace("HOST", "a.example") + path + end), {
      hostname: "a.example",
      ...(port && { port: Number(port) }),
      path: path.toLowerCase(),
      ssh: !/^(https|git):/.test(start),
    });
  });
  fc.assert(property, { seed: 1 });
  const others = ["/srv/o/r", "./a:o/r", "file:///o/r", "-oBad:o/r", "h:r", "h:o/../r", "h:o/.."];
  for (const url of others) t.is(parseRemoteUrl(url), undefined, url);
});

test("a query that never ends does not hold a list", async (t) => {
  const { box, env } = await scene(t);
  const connect = () => ({ find: () => new Promise(() => {}) });
  const setup = (config, host) =>
    anvil.setup(config, { ...host, forge: (forge) => host.forge({ ...forge, connect }) });
  const config = { timeouts: { collection: 3 } };
  const host = await box.host({ paths: ["app"], plugins: [{ ...anvil, setup }], env, config });
  const [{ errors }] = (await host.listAgents({ fields: [NUMBER] })).agents;
  t.regex(errors[NUMBER], /timed out after .*; raise timeouts\.collection/);
});

test("a forge without servers adds no collector, and so no work to a list", async (t) => {
  const { box, env } = await scene(t);
  let collectors;
  function setup(config, host) {
    const forge = (given) => host.forge({ ...given, servers: [] });
    const contributions = anvil.setup(config, { ...host, forge });
    ({ collectors } = contributions);
    return contributions;
  }
  await box.host({ paths: ["app"], plugins: [{ ...anvil, setup }], env });
  t.deepEqual(collectors, []);
});

test("a client's mistakes fail its fields, and its secrets stay out of the cache", async (t) => {
  const { box, change, env } = await scene(t);
  const secret = "a-secret-of-the-plugin";
  const pull = { ...change, state: "OPEN", headCommit: change.commit, source: PROJECT };
  let find;
  const connect = () => ({ find, describe: () => Promise.reject(new Error(`bad ${secret}`)) });
  function setup(config, host) {
    host.hideSecret(secret);
    return anvil.setup(config, { ...host, forge: (forge) => host.forge({ ...forge, connect }) });
  }
  const scenario = { sandbox: box, folder: "app", plugins: ["git"], env };
  const collect = async () => (await collectMetadata({ ...anvil, setup }, scenario)).data;

  find = () => [pull];
  t.regex((await collect())[NUMBER].error, /find must return \{ pulls \}/);
  find = () => ({ pulls: [{ ...pull, state: "open" }] });
  t.regex((await collect())[NUMBER].error, /must be one of OPEN, CLOSED, MERGED/);
  find = () => ({ pulls: [pull] });
  t.like(await collect(), {
    [NUMBER]: { value: 7 },
    pull_request_review: { error: "bad [secret]" },
  });
  const stored = readdirSync(box.env.HOME, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => readFileSync(`${parentPath}/${name}`, "utf8"));
  t.true(stored.join().includes("bad [secret]"));
  t.false(stored.join().includes(secret));
});

test("a forge without the hooks for causes gives its failing checks, and no comments", async (t) => {
  const { box, change } = await scene(t);
  const pull = {
    ...change,
    state: "OPEN",
    base: "main",
    headCommit: change.commit,
    source: PROJECT,
  };
  const client = {
    find: async () => ({ pulls: [pull] }),
    describe: async () => ({ pull_request_failing_checks: [{ name: "test", url: null }] }),
  };
  const servers = [{ name: "anvil.example.com", apiUrl: "unused" }];
  const forge = { title: "Plain", servers, headRef: "refs/N", connect: () => client };
  const plugin = { apiVersion: 1, name: "plain", setup: (_, host) => host.forge(forge) };
  const { data } = await collectMetadata(plugin, { sandbox: box, folder: "app", plugins: ["git"] });
  t.like(data, {
    pull_request_failures: { value: [{ name: "test", url: null, excerpt: null }] },
    pull_request_comments: { value: null, error: undefined },
  });
});
