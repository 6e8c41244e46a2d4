import type { Logger, PluginHost, RemoteMachine, RemoteOptions } from "../api/index.js";
import type { Processes } from "../exec/processes.js";

export function createRemoteMachine(
  _options: RemoteOptions,
  _host: { processes: Processes; timeouts: PluginHost["timeouts"]; log: Logger },
): RemoteMachine {
  throw new Error("remote machines are not available yet");
}
