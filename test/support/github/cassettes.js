import nock from "nock";
import { gunzipSync } from "node:zlib";
import { PULL_REQUEST_FIELDS } from "fleetmeta/plugin";
import { collectMetadata, createSandbox } from "fleetmeta/testing";

export const CASSETTES = new URL("../../../cassettes/github/", import.meta.url);

/** The lookup's fields. Logs and comments are not recorded. */
const fields = Object.keys(PULL_REQUEST_FIELDS).filter(
  (name) => !PULL_REQUEST_FIELDS[name].internal && !/_(failures|comments)$/.test(name),
);

/** Collects in a new repository whose branch has this name, and tracks `merge` if that is given. */
export async function collectFor({ repository, branch, merge }, { options, env }) {
  const sandbox = createSandbox();
  const git = (...args) => sandbox.git("workspace", ...args);
  try {
    sandbox.repository("workspace");
    git("branch", "--move", branch);
    git("remote", "add", "origin", `https://github.com/${repository}`);
    if (merge) {
      git("config", `branch.${branch}.remote`, "origin");
      git("config", `branch.${branch}.merge`, merge);
    }
    return await collectMetadata("github-pr", { sandbox, plugins: ["git"], fields, options, env });
  } finally {
    sandbox.dispose();
  }
}

/** Every cassette by name. `branch` must have an open pull request in `repository`. */
export async function recordAll(github, { repository, branch }) {
  const cassettes = {};
  async function record(name, scenario) {
    nock.restore();
    nock.recorder.rec({ dont_print: true, output_objects: true });
    try {
      const { data } = await collectFor(scenario, github);
      const calls = nock.recorder.play().map((call) => scrub(call, github.env.GH_TOKEN));
      cassettes[name] = { version: 1, scenario, calls };
      return data.pull_request_number;
    } finally {
      nock.recorder.clear();
      nock.restore();
    }
  }

  const { value: number, error } = await record("open-pull-request", { repository, branch });
  if (!number) throw new Error(error ?? `${repository} has no open pull request from ${branch}`);
  const merge = `refs/pull/${number}/head`;
  await record("pull-request-by-number", { repository, branch: "review", merge });
  await record("no-pull-request", { repository, branch: "fleetmeta-no-such-branch" });
  await record("missing-repository", { repository: `${repository}-fleetmeta-missing`, branch });
  return cassettes;
}

/** Keeps the query and the body alone: headers hold cookies, request ids and the token's scopes. */
function scrub({ method, path, body, status, response }, token) {
  // nock records a compressed body as chunks of hex.
  const text = Array.isArray(response)
    ? gunzipSync(Buffer.from(response.join(""), "hex")).toString()
    : JSON.stringify(response);
  return { method, path, body, status, response: JSON.parse(text.replaceAll(token, "[secret]")) };
}
