import { writeFileSync } from "node:fs";
import { collectMetadata } from "fleetmeta/testing";
import { TIMEOUTS } from "../forges/scene.js";
import { sandbox } from "../sandbox.js";
import { REMOTE, startGitHub } from "./index.js";

export const NUMBER = "pull_request_number";
export const CHECK_STATUS = "pull_request_check_status";

/** The stand-in, and a repository `app` whose origin is there, one commit into the branch `feat`. */
export async function scene(t, settings) {
  const box = sandbox(t);
  const github = await startGitHub(t, settings);
  const git = (...args) => box.git("app", ...args);
  box.repository("app");
  git("remote", "add", "origin", REMOTE);
  git("update-ref", "refs/remotes/origin/main", "main");
  git("switch", "--create", "feat");
  const commit = box.commit("app", { "feat.txt": "work" });

  /** One collection in a new host. It reuses nothing unless `options` sets a `ttl`. */
  async function collect({ options, env, ...scenario } = {}) {
    return collectMetadata("github-pr", {
      sandbox: box,
      folder: "app",
      plugins: ["git"],
      options: { ttl: 0, ...github.options, ...options },
      env: { ...github.env, ...env },
      ...scenario,
    });
  }

  /** One field as `{ value, error, stale_since }`, without the keys that are absent. */
  async function field(name, scenario) {
    return withoutSchema((await collect({ ...scenario, fields: [name] })).data[name]);
  }

  /** A field's value, which must not have failed. */
  async function value(name, scenario) {
    const { value, error } = await field(name, scenario);
    if (error) throw new Error(`${name}: ${error}`);
    return value;
  }

  /** A running host over `app` and its worktrees. */
  async function startHost({ options, config, env, ...more } = {}) {
    const host = await box.host({
      paths: ["app"],
      config: { ...config, plugins: { "github-pr": { ...github.options, ...options } } },
      env: { ...github.env, ...env },
      ...more,
    });
    return {
      host,
      list: (query) => host.listAgents({ fields: [NUMBER, CHECK_STATUS], ...query }),
      field: async (name, query) =>
        withoutSchema((await host.getMetadata("app", { fields: [name], ...query })).data[name]),
    };
  }

  /** Runs the program in `app`. */
  function cli(args, env) {
    writeFileSync(
      box.path("config.json"),
      JSON.stringify({ ...github.config, timeouts: TIMEOUTS }),
    );
    return box.cli([...args, "--config", box.path("config.json")], {
      cwd: "app",
      env: { ...github.env, ...env },
    });
  }

  /** Makes `app` one of `size` worktrees, `agent-N`, each with a green pull request numbered N. */
  function growFleet(size) {
    const pull = (branch, number) =>
      github.pullRequest({ branch, number, commit, checks: [{ name: "test" }] });
    pull("feat", size);
    for (let number = 1; number < size; number++) {
      git("worktree", "add", "--quiet", "-b", `agent-${number}`, `../agent-${number}`);
      pull(`agent-${number}`, number);
    }
  }

  return { box, github, git, commit, collect, field, value, host: startHost, cli, growFleet };
}

const withoutSchema = (field) =>
  Object.fromEntries(Object.entries(field).filter(([key]) => key !== "schema"));
