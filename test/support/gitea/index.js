import { eventually } from "../sandbox.js";
import { launchServer } from "./server.js";

const PASSWORD = "a-test-password";

/**
 * Starts a real Gitea on loopback, which ends with the test. Guard it with `testWith("gitea")`.
 *
 *     const gitea = await startGitea(t);
 *     const repository = await gitea.repository("app");
 *     box.git("app", "remote", "add", "origin", repository.url);
 *     await repository.push(box, "app", "main", "feat");
 *     const pull = await repository.open({ head: "feat" });
 *     await pull.status("test", "failure");
 *     const host = await box.host({ paths: ["app"], config: gitea.config, env: gitea.env });
 */
export async function startGitea(t) {
  const gitea = await launchGitea();
  t.teardown(gitea.stop);
  return gitea;
}

/** One server for all the tests of a file, since it takes seconds to start. Gives its getter. */
export function shareGitea(ava, settings) {
  let started;
  ava.after.always(async () => (await started)?.stop());
  return () => (started ??= launchGitea(settings));
}

async function launchGitea(settings) {
  const { url, adminToken, stop } = await launchServer(settings);

  /** Calls the REST API as a user. It rejects with the HTTP `status` unless the call succeeds. */
  const clientOf = (authorization) => async (method, path, body) => {
    const headers = { authorization, "content-type": "application/json" };
    const response = await fetch(`${url}/api/v1${path}`, {
      method,
      headers,
      body: JSON.stringify(body),
    });
    const { ok, status } = response;
    const text = await response.text();
    if (!ok) throw Object.assign(new Error(`${method} ${path}: ${status} ${text}`), { status });
    return text ? JSON.parse(text) : undefined;
  };

  /** A user, whose `readToken` has the least scope that the collector needs. */
  async function addUser(name) {
    const account = { username: name, email: `${name}@example.com`, password: PASSWORD };
    await clientOf(`token ${adminToken}`)("POST", "/admin/users", {
      ...account,
      must_change_password: false,
    });
    const byPassword = clientOf(`Basic ${btoa(`${name}:${PASSWORD}`)}`);
    const tokenFor = async (scope) =>
      (await byPassword("POST", `/users/${name}/tokens`, { name: scope, scopes: [scope] })).sha1;
    const token = await tokenFor("all");
    return {
      name,
      token,
      tokenFor,
      readToken: await tokenFor("read:repository"),
      api: clientOf(`token ${token}`),
    };
  }

  const users = {};
  try {
    for (const name of ["owner", "reviewer", "guest"]) users[name] = await addUser(name);
  } catch (error) {
    await stop();
    throw error;
  }
  const { host } = new URL(url);
  const options = { hosts: { [host]: { api_url: `${url}/api/v1` } } };
  return {
    url,
    host,
    /** `owner` administers each repository, `reviewer` may write to it, and `guest` may only read it. */
    users,
    token: users.owner.readToken,
    env: { GITEA_TOKEN: users.owner.readToken },
    /** The plugin's options, and a whole configuration that holds them. */
    options,
    config: { plugins: { "gitea-pr": options } },
    /** Makes an empty repository. */
    async repository(name) {
      await users.owner.api("POST", "/user/repos", { name, default_branch: "main" });
      const made = repositoryAt(url, users, users.owner, name);
      await made.api("PUT", "/collaborators/reviewer", { permission: "write" });
      return made;
    },
    stop,
  };
}

function repositoryAt(serverUrl, users, owner, name) {
  const path = `${owner.name}/${name}`;
  const url = `${serverUrl}/${path}.git`;
  const api = (method, rest, body, user = owner) => user.api(method, `/repos/${path}${rest}`, body);
  const login = ["-c", `http.extraHeader=Authorization: token ${owner.token}`];

  /** Pushes from a folder of the sandbox, without moving its remote-tracking branches. */
  async function push(box, folder, ...refspecs) {
    box.git(folder, ...login, "push", "--force", url, ...refspecs);
    // Gitea notes the first push in the background.
    await eventually(async () => !(await api("GET", "")).empty);
  }

  /** `head` is a branch, or `USER:BRANCH` in that user's fork. */
  async function open({ head, base = "main", title = `Work on ${head}`, user }) {
    const { number } = await api("POST", "/pulls", { head, base, title }, user);
    return pullAt(api, users, number, `${serverUrl}/${path}`);
  }

  async function fork(user) {
    await api("POST", "/forks", {}, user);
    return repositoryAt(serverUrl, users, user, name);
  }

  return { path, url, api, push, open, fork };
}

/** Does as `owner` what only the web pages offer. */
async function submitForm(url, fields) {
  const cookies = new Map();
  async function send(address, form) {
    const body = form && new URLSearchParams({ ...form, _csrf: cookies.get("_csrf") ?? "" });
    const cookie = [...cookies].map((pair) => pair.join("=")).join("; ");
    const options = {
      method: form ? "POST" : "GET",
      body,
      headers: { cookie },
      redirect: "manual",
    };
    const { status, headers } = await fetch(new URL(address, url), options);
    if (status >= 400) throw new Error(`${address}: ${status}`);
    for (const line of headers.getSetCookie()) cookies.set(...line.split(/[=;]/, 2));
  }
  await send("/user/login", { user_name: "owner", password: PASSWORD });
  await send("/");
  await send(url, fields);
}

function pullAt(api, users, number, page) {
  const own = (method, rest, body, user) => api(method, `/pulls/${number}${rest}`, body, user);
  const read = () => own("GET", "");

  /** Gives the commit that merged it. Gitea says to try again while it works out whether it can. */
  async function merge(options) {
    const attempt = () => own("POST", "/merge", { Do: "merge", ...options }).then(() => true);
    const unlessBusy = (error) =>
      /try again/i.test(error.message) ? false : Promise.reject(error);
    await eventually(() => attempt().catch(unlessBusy));
    return (await read()).merge_commit_sha;
  }

  /** Starts a conversation on a line. */
  async function comment(path, line, body) {
    const comments = [{ path, new_position: line, body }];
    const { id } = await own("POST", "/reviews", { event: "COMMENT", comments }, users.reviewer);
    const [first] = await own("GET", `/reviews/${id}/comments`);
    const form = { origin: "diff", action: "Resolve", comment_id: first.id };
    return { resolve: () => submitForm(`${page}/issues/resolve_conversation`, form) };
  }

  return {
    number,
    comment,
    api: own,
    read,
    merge,
    edit: (changes) => own("PATCH", "", changes),
    /** Posts a commit status on its head. */
    status: async (context, state, more) =>
      api("POST", `/statuses/${(await read()).head.sha}`, { context, state, ...more }),
    /** `event` is `APPROVED`, `REQUEST_CHANGES` or `COMMENT`. */
    review: (event, user = users.reviewer) => own("POST", "/reviews", { event, body: event }, user),
    askForReview: () => own("POST", "/requested_reviewers", { reviewers: ["reviewer"] }),
  };
}
