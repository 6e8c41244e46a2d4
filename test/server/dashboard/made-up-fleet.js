import { renameSync, writeFileSync } from "node:fs";
import { stale } from "fleetmeta/plugin";
import { fieldsPlugin, served } from "../../support/doors.js";
import { sandbox } from "../../support/sandbox.js";

const ANY_ENTRY = { "~standard": { version: 1, vendor: "test", validate: (value) => ({ value }) } };

/**
 * Serves a fleet that a source plugin makes up, so that hundreds of agents cost no process.
 * `agents` maps each name to its state (`status`, `task`…) and its `fields`. A field's value may be
 * `{ error }`, with `stale` for a last known value. `reads` are further fields, as functions.
 */
export async function madeUpFleet(
  t,
  agents,
  { reads = {}, listed = false, watch, env, onList } = {},
) {
  const box = sandbox(t);
  const folder = box.write("fleet", {});
  const current = new Map();

  /** Replaces a file in one step. The host watches these files, and so notices a change at once. */
  function save(name, content) {
    writeFileSync(box.path("draft"), JSON.stringify(content));
    renameSync(box.path("draft"), `${folder}/${name}`);
  }

  /** Adds or replaces agents, and removes those that are null. */
  function set(changes) {
    for (const [name, agent] of Object.entries(changes)) {
      const { fields = {}, project, ...state } = agent ?? {};
      if (agent) current.set(name, { project, agent: { status: "idle", ...state } });
      else current.delete(name);
      save(`${name}.json`, fields);
    }
    save("list", [...current.keys()]);
  }

  async function list(listing) {
    await listing.watch(`${folder}/list`);
    await onList?.();
    const { machine } = listing;
    return [...current].map(([key, spec]) => ({
      key,
      names: [key],
      machine,
      path: folder,
      ...spec,
    }));
  }

  async function collect(workspace) {
    const values = JSON.parse(await workspace.readFile(`${workspace.name}.json`));
    return Object.fromEntries(
      Object.entries(values).map(([name, value]) => [name, fieldOf(value)]),
    );
  }

  const open = () => ({ label: "made-up", watch: true, list });
  const setup = () => ({
    sources: { made_up: { config: ANY_ENTRY, open } },
    collectors: [{ watch: true, collect }],
  });
  const plugins = [
    { apiVersion: 1, name: "made-up", setup },
    fieldsPlugin(reads, { includeInList: listed, watch, timeout: 300 }),
  ];
  set(agents);
  const config = { workspaces: [{ made_up: true }], timeouts: { collection: 300 } };
  return { set, url: await served(t, box, { config, plugins, env }, { dashboard: true }) };
}

function fieldOf(value) {
  function read() {
    if (value?.stale) return stale(value.stale, new Date(), value.error);
    if (value?.error) throw new Error(value.error);
    return value;
  }
  return { type: "json", description: "Made up", watch: true, read };
}

/** `agent-1` to `agent-N`, each made by `agentOf(number)`. */
export const numbered = (size, agentOf = () => ({})) =>
  Object.fromEntries(
    Array.from({ length: size }, (_, index) => [`agent-${index + 1}`, agentOf(index + 1)]),
  );

export const waiting = (task, more) => ({
  status: "waiting",
  task,
  reportedAt: new Date().toISOString(),
  ...more,
});

/** A field that answers only when it is released, and counts its runs. */
export function gate() {
  const held = [];
  const self = {
    runs: 0,
    isOpen: false,
    read() {
      const run = ++self.runs;
      return self.isOpen ? run : new Promise((resolve) => held.push(() => resolve(run)));
    },
    open() {
      self.isOpen = true;
      for (const release of held.splice(0)) release();
    },
  };
  return self;
}
