import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { collectMetadata } from "fleetmeta/testing";
import { sandbox } from "../sandbox.js";
import { startRelay } from "./relay.js";

const PREFIX = "pull_request_";
const SETTLE_WITHIN = 120_000;
/** A real server on a busy machine is slow, and no test here is about that. */
export const TIMEOUTS = { field: 60, collection: 120 };

export const MINUTE = 60_000;

/** Sets this process's `Date.now` forward, until the test ends or the result is called. */
export function passTime(t, milliseconds) {
  const { now } = Date;
  const restore = () => (Date.now = now);
  Date.now = () => now() + milliseconds;
  t.teardown(restore);
  return restore;
}

/** Collects fields by their names without `pull_request_`. One that failed is `{ value, error }`. */
export async function valuesByShortName(names, collect) {
  const fullName = (name) => (/^(attention|safe_)/.test(name) ? name : PREFIX + name);
  const { data } = await collect(names.map(fullName));
  const show = ({ value, error } = {}) => (error ? { value, error } : value);
  return Object.fromEntries(names.map((name) => [name, show(data[fullName(name)])]));
}

/** A repository `app` whose origin is on the driver's forge, one pushed commit into the branch `feat`. */
export async function forgeScene(t, driver) {
  const box = sandbox(t);
  const forge = await driver(t, box);
  const relay = await startRelay(t, forge.apiUrl);
  const git = (...args) => box.git("app", ...args);
  const options = { ttl: 0, hosts: { [forge.host]: { api_url: relay.url } } };
  const env = { [forge.variable]: forge.token };

  /** Pushes branches, given as `NAME` or `COMMIT:NAME`. */
  async function push(branches, repository = "main") {
    const pairs = branches.map((each) => [
      git("rev-parse", each.split(":")[0]),
      each.split(":").at(-1),
    ]);
    await forge.push(
      repository,
      pairs.map(([commit, name]) => `${commit}:refs/heads/${name}`),
    );
    if (repository !== "main") return;
    for (const [commit, name] of pairs) git("update-ref", `refs/remotes/origin/${name}`, commit);
  }

  const open = ({ from = "main", branch = "feat", base = "main", ...rest } = {}) =>
    forge.open({ from, branch, base, commit: rest.commit ?? git("rev-parse", branch), ...rest });

  /** One collection in a new host, which reuses nothing. */
  const read = (names, scenario) =>
    valuesByShortName(names, (fields) =>
      collectMetadata(forge.plugin, {
        sandbox: box,
        folder: "app",
        plugins: ["git", "attention"],
        fields,
        config: { timeouts: TIMEOUTS },
        options,
        ...scenario,
        env: { ...env, ...scenario?.env },
      }),
    );

  /** Asserts fields' values at once. */
  async function expect(expected, scenario) {
    t.deepEqual(await read(Object.keys(expected), scenario), expected);
  }

  /** Asserts fields' values once the forge has caught up, which a real one does in the background. */
  async function settle(expected, scenario) {
    const deadline = Date.now() + SETTLE_WITHIN;
    for (;;) {
      const values = await read(Object.keys(expected), scenario);
      if (isDeepStrictEqual(values, expected) || Date.now() > deadline)
        return t.deepEqual(values, expected);
      await sleep(500);
    }
  }

  box.repository("app", { "shared.txt": "one\n" });
  git("remote", "add", "origin", forge.urlOf("main"));
  git("switch", "--create", "feat");
  const commit = box.commit("app", { "shared.txt": "two\n" });
  await push(["main", "feat"]);
  return { box, forge, relay, git, commit, options, env, push, open, read, expect, settle };
}
