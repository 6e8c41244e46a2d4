import type { Check, Listing, MachineSpec, OpenSource, PluginHost } from "fleetmeta/plugin";
import {
  DockerClient,
  isLabel,
  ALL_DEV_CONTAINERS,
  configurationOf,
  remoteUserOf,
  workspaceFolderOf,
  mountsOf,
  type Container,
} from "./containers.js";
import type { Entry } from "./index.js";

/** How long a server stays connected to a container after its last request. */
const LINGER_MS = 60_000;

/** Docker's other states, such as `paused`, say it themselves. */
const STATE_NAMES: Record<string, string> = { created: "not started", exited: "stopped" };

export function openSource(entry: Entry, host: PluginHost): OpenSource {
  const client = new DockerClient(host);
  const selector = entry.docker;
  return {
    label: `docker:${selector}`,
    remote: true,
    usesMounts: true,
    async list(listing) {
      const [containers, daemon] = await Promise.all([
        client.find(selector),
        client.remoteAddress(),
      ]);
      if (containers.length === 0 && !isLabel(selector)) {
        throw new Error(`no container is named ${selector}`);
      }
      const current = await currentDevContainers(client, selector, containers);
      const machines = containers.map((container) =>
        describe(container, { entry, daemon, listing, configuration: current.get(container.Id) }),
      );
      const found = await listing.listMachines(await Promise.all(machines));
      const kept = await listing.exclude(found, entry.exclude);
      return kept.map((spec) => ({ ...spec, trusted: entry.trust }));
    },
    check: async () => [await check(client, selector)],
  };
}

/**
 * The configuration of each dev container, by its id. Where an older container has the same
 * configuration, only the newest stands for it, whichever of the two the entry selects.
 */
async function currentDevContainers(
  client: DockerClient,
  selector: string,
  selected: readonly Container[],
): Promise<Map<string, string | undefined>> {
  const mayHaveOthers = selector !== ALL_DEV_CONTAINERS && selected.some(configurationOf);
  const all = mayHaveOthers ? await client.find(ALL_DEV_CONTAINERS) : selected;
  const newest = new Map(all.toReversed().map((each) => [configurationOf(each), each.Id]));
  return new Map([...newest].map(([configuration, id]) => [id, configuration]));
}

interface Context {
  entry: Entry;
  /** The daemon's address, if it is on another machine. */
  daemon: string | undefined;
  /** Set for a dev container, which is known by this and not by its name. */
  configuration: string | undefined;
  listing: Listing;
}

async function describe(container: Container, context: Context): Promise<MachineSpec> {
  const { entry, daemon, configuration, listing } = context;
  const { Id: id, Name: name, State, Config } = container;
  const user = entry.user ?? remoteUserOf(container);
  const exec = ["exec", "--interactive", ...(user === undefined ? [] : [`--user=${user}`]), id];
  const state = STATE_NAMES[State.Status] ?? State.Status;
  return {
    id: `docker:${daemon ?? ""}:${configuration ?? name}`,
    instance: id,
    name,
    // A dev container gets a random name with each rebuild.
    names: configuration && isLabel(entry.docker) ? ["devcontainer", name] : [name],
    path: entry.path ?? workspaceFolderOf(container) ?? (Config.WorkingDir || "~"),
    offline: state === "running" ? undefined : `the container is ${state}`,
    mounts: await mountsOf(container, daemon, listing),
    transport: {
      connect: (command) => ({ program: "docker", args: [...exec, "sh", "-c", command] }),
      linger: LINGER_MS,
    },
  };
}

async function check(client: DockerClient, selector: string): Promise<Check> {
  const name = `docker ${selector}`;
  try {
    const found = await client.find(selector);
    if (found.length === 0) return { name, result: "warning", message: "no container matches" };
    const running = found.filter(({ State }) => State.Status === "running").length;
    return { name, result: "ok", message: `${running} of ${found.length} running` };
  } catch (error) {
    return { name, result: "failure", message: (error as Error).message };
  }
}
