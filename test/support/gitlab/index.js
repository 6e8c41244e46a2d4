import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { createModel, PROJECT } from "./model.js";
import { execute } from "./schema.js";

/** The remote URL of the stand-in's first project. Nothing ever fetches from it. */
export const REMOTE = `https://gitlab.com/${PROJECT}.git`;

/**
 * Starts a stand-in for GitLab's API on loopback, which ends with the test.
 *
 *     const gitlab = await startGitLab(t);
 *     box.git("app", "remote", "add", "origin", REMOTE);
 *     const made = gitlab.mergeRequest({ branch: "feat", commit, jobs: [{ name: "test" }] });
 *     const host = await box.host({ paths: ["app"], config: gitlab.config, env: gitlab.env });
 *     made.jobs = [{ name: "test", status: "FAILED" }];
 *
 * Never pass `env` without `config` or `options`: only they keep requests from the real GitLab.
 * `prefix` serves it under a path, such as `/gitlab`.
 */
export async function startGitLab(
  t,
  { token = "glpat-standInToken012345", prefix = "", ...settings } = {},
) {
  const { root, project, mergeRequest, restProject, logOf } = createModel();
  const server = createServer((request, response) => void respond(request, response));
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.teardown(() => server.close().closeAllConnections());

  const url = `http://127.0.0.1:${server.address().port}${prefix}/api/graphql`;
  const options = { hosts: { "gitlab.com": { api_url: url } } };
  const gitlab = {
    url,
    token,
    env: { GITLAB_TOKEN: token },
    /** The plugin's options, and a whole configuration that holds them. */
    options,
    config: { plugins: { "gitlab-mr": options } },
    project,
    mergeRequest,
    /** `{ path, headers, query, variables }` of each request so far. */
    requests: [],
    /** False for the Community Edition, which has no approval rules. */
    enterprise: true,
    /** Fields that an older server lacks, such as `forkedFrom`. */
    missingFields: [],
    /** `{ limit, remaining, reset }`. A self-managed server has no rate limit unless it is given one. */
    quota: undefined,
    /** Given a request, may give `{ status, headers, body }` to send instead. */
    intercept: () => undefined,
    ...settings,
  };

  async function answer(request) {
    if (request.headers.authorization !== `Bearer ${gitlab.token}`) {
      return { status: 401, body: { errors: [{ message: "Invalid token" }] } };
    }
    const { quota } = gitlab;
    const spent = quota?.remaining === 0;
    if (quota && !spent) quota.remaining--;
    const headers = Object.fromEntries(
      Object.entries(quota ?? {}).map(([name, value]) => [`ratelimit-${name}`, value]),
    );
    if (spent)
      return { status: 429, headers: { ...headers, "retry-after": 60 }, body: "Retry later" };
    const body = await route(request);
    return body ? { headers, body } : { status: 404, headers, body: { message: "404 Not Found" } };
  }

  function route(request) {
    const { enterprise, missingFields } = gitlab;
    if (request.path === `${prefix}/api/graphql`) {
      const missing = enterprise ? missingFields : [...missingFields, "approvalsLeft"];
      return execute(request, { ...root, metadata: { enterprise } }, missing);
    }
    const [, owner, job] = /\/v4\/projects\/([^/]+)\/jobs\/(\d+)\/trace$/.exec(request.path) ?? [];
    if (job) return logOf(decodeURIComponent(owner), job);
    const [, path = "", list, regex = ""] =
      /\/api\/v4\/projects\/([^/]+)(?:(\/merge_requests\?.*)|\/repository\/branches\?.*regex=(.+))?$/.exec(
        request.path,
      ) ?? [];
    const found = restProject(decodeURIComponent(path), decodeURIComponent(regex));
    return found && list ? [] : found;
  }

  async function respond(incoming, response) {
    const sent = await json(incoming).catch(() => ({}));
    const request = { path: incoming.url, headers: incoming.headers, ...sent };
    gitlab.requests.push(request);
    const {
      status = 200,
      headers,
      body = {},
    } = gitlab.intercept(request) ?? (await answer(request));
    response.writeHead(status, headers).end(typeof body === "string" ? body : JSON.stringify(body));
  }

  return gitlab;
}
