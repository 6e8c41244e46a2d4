import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { createModel, REPOSITORY } from "./model.js";
import { execute } from "./schema.js";

/** The remote URL of the stand-in's first repository. Nothing ever fetches from it. */
export const REMOTE = `https://github.com/${REPOSITORY}.git`;

const JOB_LOG = /^\/repos\/(.+)\/actions\/jobs\/(\d+)\/logs$/;

const USUAL_HEADERS = {
  "content-type": "application/json",
  "content-encoding": "gzip",
  "set-cookie": "session=stand-in",
};

/**
 * Starts a stand-in for GitHub's GraphQL API on loopback, which ends with the test.
 *
 *     const github = await startGitHub(t);
 *     box.git("app", "remote", "add", "origin", REMOTE);
 *     const pull = github.pullRequest({ branch: "feat", commit, checks: [{ name: "test" }] });
 *     const host = await box.host({ paths: ["app"], config: github.config, env: github.env });
 *     pull.checks = [{ name: "test", conclusion: "FAILURE" }];
 *     github.intercept = () => ({ status: 500 });
 *
 * Never pass `env` without `config` or `options`: only they keep requests from the real GitHub.
 */
export async function startGitHub(t, { token = "ghp_standInToken0123456789", ...settings } = {}) {
  const { root, repository, pullRequest, logOf } = createModel();
  const server = createServer((request, response) => void respond(request, response));
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.teardown(() => server.close().closeAllConnections());

  const url = `http://127.0.0.1:${server.address().port}/graphql`;
  const options = { hosts: { "github.com": { api_url: url } } };
  const github = {
    url,
    token,
    env: { GH_TOKEN: token },
    /** The plugin's options, and a whole configuration that holds them. JSON is valid YAML. */
    options,
    config: { plugins: { "github-pr": options } },
    repository,
    pullRequest,
    /** `{ path, headers, query, variables }` of each request so far. */
    requests: [],
    /** `{ headers }` of each request for a log that followed the redirect. */
    storageRequests: [],
    /** Milliseconds before each answer. */
    latency: 0,
    /** Further milliseconds for each pull request whose checks are asked for. */
    latencyOfChecks: 0,
    /** A request that would take longer gets HTTP 502 after this many milliseconds. */
    timeLimit: 10_000,
    /** Fields that an older Enterprise Server lacks, such as `WorkflowRun.event`. */
    missingFields: [],
    /** Each answered request costs a point. `reset` is in seconds since the epoch. */
    quota: { limit: 5000, remaining: 5000, reset: Math.ceil(Date.now() / 1000) + 3600 },
    /** Given a request, may give `{ status, headers, body }` to send instead, `"hang"` or `"drop"`. */
    intercept: () => undefined,
    /** Given a request, may give a promise that holds back the answer. */
    before: () => undefined,
    ...settings,
  };

  async function answer(request) {
    if (request.headers.authorization?.split(" ")[1] !== github.token) {
      return {
        status: 401,
        headers: { "x-ratelimit-remaining": 0 },
        body: { message: "Bad credentials" },
      };
    }
    const [, name, job] = JOB_LOG.exec(request.path) ?? [];
    if (job) return redirectToLog(logOf(name, job));
    const { quota } = github;
    const spent = quota.remaining === 0;
    if (!spent) quota.remaining--;
    return {
      headers: Object.fromEntries(
        Object.entries(quota).map(([name, value]) => [`x-ratelimit-${name}`, value]),
      ),
      body: spent
        ? { errors: [{ type: "RATE_LIMITED", message: "API rate limit exceeded" }] }
        : await execute(request, root, github.missingFields),
    };
  }

  /** As on GitHub, another server has the log. */
  async function redirectToLog(log) {
    if (log === undefined) return { status: 410 };
    const storage = createServer(({ headers }, response) => {
      github.storageRequests.push({ headers });
      response.end(log);
    });
    await once(storage.listen(0, "127.0.0.1"), "listening");
    t.teardown(() => storage.close().closeAllConnections());
    const location = `http://127.0.0.1:${storage.address().port}/log?sig=signed`;
    return { status: 302, headers: { location } };
  }

  async function respond(incoming, response) {
    const sent = await json(incoming).catch(() => ({}));
    const request = { path: incoming.url, headers: incoming.headers, ...sent };
    github.requests.push(request);
    await github.before(request);
    const checks = request.query?.match(/contexts\(/g)?.length ?? 0;
    const duration = github.latency + checks * github.latencyOfChecks;
    const [reply] = await Promise.all([
      github.intercept(request) ??
        (duration > github.timeLimit ? { status: 502 } : answer(request)),
      sleep(Math.min(duration, github.timeLimit), undefined, { ref: false }),
    ]);
    if (reply === "hang") return;
    if (reply === "drop") return response.destroy();
    const { status = 200, headers, body = {} } = reply;
    response.writeHead(status, { ...USUAL_HEADERS, ...headers });
    response.end(gzipSync(typeof body === "string" ? body : JSON.stringify(body)));
  }

  return github;
}
