import {
  outputOf,
  type PluginHost,
  type RemoteOptions,
  type RemoteMachine,
} from "fleetmeta/plugin";
import type { Api } from "./api.js";
import type { Deployment } from "./deployment.js";
import type { Entry } from "./index.js";
import type { Agent, Workspace } from "./shapes.js";
import { accessTo, fullName, keyOf } from "./state.js";

const NO_AUTOSTART = "--disable-autostart";
/** How the usage line ends in the programs that can run a command. Older ones only open a shell. */
const COMMAND_ARGUMENT = "<workspace> [command]";
const NOT_FOUND = 127;
/** The lifecycle states of a Coder agent whose start-up scripts have not ended. */
const STARTING = ["created", "starting"];

/** A way to run commands in a deployment's workspaces. */
export interface Transports {
  /** `latest` gives the workspace as it was last listed. */
  to(latest: () => Workspace): RemoteOptions["transport"];
  /**
   * For `fleetmeta doctor`: describes the transport, or rejects with what is missing. It connects
   * to no workspace.
   */
  probe(signal: AbortSignal): Promise<string>;
  dispose?(): Promise<void>;
}

/**
 * Runs commands with `coder ssh`. It sets no `linger`, so a connection ends with its collection.
 */
export function overSsh(entry: Entry, deployment: Deployment, host: PluginHost): Transports {
  return {
    to: (latest) => ({
      connect: (command) => ({
        program: "coder",
        args: ["ssh", NO_AUTOSTART, "--wait=no", targetOf(latest(), entry), "--", command],
        env: {
          CODER_URL: deployment.url,
          CODER_SESSION_TOKEN: deployment.token,
          // Stops the program's own report of use. The Coder agent may still count the connection.
          CODER_SSH_USAGE_APP: "disable",
        },
      }),
    }),
    async probe() {
      const help = await host.exec("coder", ["ssh", "--help"]);
      if (help.exitCode === NOT_FOUND) {
        throw new Error("the coder program is not on the PATH; install it, or use transport: mcp");
      }
      const usage = outputOf(help);
      const lacks = (what: string) =>
        new Error(`coder ssh does not take ${what}; install a newer coder program`);
      if (!usage.includes(NO_AUTOSTART)) throw lacks(NO_AUTOSTART);
      if (!usage.includes(COMMAND_ARGUMENT)) throw lacks("a command");
      return `coder ssh takes a command and ${NO_AUTOSTART}`;
    },
  };
}

/** Runs commands through Coder's MCP endpoint. */
export async function overMcp(
  entry: Entry,
  deployment: Deployment,
  host: PluginHost,
  api: Api,
): Promise<Transports> {
  const { BashTool } = await import("./bash-tool.js");
  const tool = new BashTool(deployment, host.version);
  return {
    to: (latest) => ({
      async call(command, options) {
        // Check the state first: the tool would start a workspace that stopped since it was listed.
        const workspace = await api.workspace(latest().id, options.signal);
        // The tool would also wait for start-up scripts, however short its timeout.
        if (STARTING.includes(agentIn(workspace, entry).lifecycle_state)) {
          throw new Error("the workspace's start-up scripts are still running");
        }
        return tool.run(targetOf(workspace, entry), command, options);
      },
    }),
    probe: (signal) => tool.probe(signal),
    dispose: () => tool.dispose(),
  };
}

/** Always names the agent, since some versions of Coder otherwise pick one at random. */
function targetOf(workspace: Workspace, entry: Entry): string {
  return `${fullName(workspace)}.${agentIn(workspace, entry).name}`;
}

function agentIn(workspace: Workspace, entry: Entry): Agent {
  const access = accessTo(workspace, entry.agent);
  if ("unavailable" in access) throw new Error(access.unavailable);
  return access.agent;
}

/**
 * Keeps one machine object for each listed workspace, since a new object would invalidate
 * everything that the host cached for it.
 */
export class Machines {
  private readonly known = new Map<
    string,
    { latest: Workspace; machine: Promise<RemoteMachine> }
  >();

  constructor(
    private readonly host: PluginHost,
    private readonly transports: Transports,
  ) {}

  of(workspace: Workspace): Promise<RemoteMachine> {
    const slot = this.known.get(workspace.id) ?? {
      latest: workspace,
      machine: this.host.remoteMachine({
        id: keyOf(workspace),
        name: fullName(workspace),
        transport: this.transports.to((): Workspace => slot.latest),
      }),
    };
    slot.latest = workspace;
    this.known.set(workspace.id, slot);
    return slot.machine;
  }

  /** Closes the machines of all other workspaces. */
  async keepOnly(workspaces: readonly Workspace[]): Promise<void> {
    const listed = new Set(workspaces.map(({ id }) => id));
    const gone = [...this.known].filter(([id]) => !listed.has(id));
    for (const [id] of gone) this.known.delete(id);
    await Promise.all(gone.map(async ([, { machine }]) => (await machine).close()));
  }
}
