import type { Check, ForgeClient, ForgeServer } from "fleetmeta/plugin";
import { Connection } from "./connection.js";
import { timingOf, type Context } from "./context.js";
import { BadTokenError, timeoutError, toError } from "./errors.js";

/** The connection to each of a forge's servers, and the plugin's client over it. */
export class Servers {
  private readonly connections = new Map<ForgeServer, Connection>();
  private readonly clients = new Map<ForgeServer, Promise<ForgeClient>>();

  constructor(private readonly context: Context) {}

  connectionTo(server: ForgeServer): Connection {
    const connection = this.connections.get(server) ?? new Connection(this.context, server);
    this.connections.set(server, connection);
    return connection;
  }

  clientOf(server: ForgeServer): Promise<ForgeClient> {
    const client = this.clients.get(server) ?? this.connect(server);
    this.clients.set(server, client);
    client.catch(() => this.clients.delete(server));
    return client;
  }

  /** For `fleetmeta doctor`: where the token comes from, and what the plugin finds with it. */
  async check(server: ForgeServer): Promise<Check[]> {
    const name = `${this.context.forge.title} (${server.name})`;
    let found = "";
    try {
      found = `token from ${(await this.connectionTo(server).token()).source}`;
      const { host } = this.context;
      const { wait } = timingOf(host);
      const checking = host.detach(async () => (await this.clientOf(server)).check?.());
      const deadline = performance.now() + wait;
      const checks = await checking.wait(() =>
        performance.now() < deadline ? undefined : timeoutError("timed out after", wait),
      );
      return checks ?? [{ name, result: "ok", message: found }];
    } catch (thrown) {
      const message = toError(thrown).message;
      if (thrown instanceof BadTokenError) return [{ name, result: "failure", message }];
      return [{ name, result: "warning", message: found ? `${found}, but ${message}` : message }];
    }
  }

  private async connect(server: ForgeServer): Promise<ForgeClient> {
    return this.context.forge.connect(server, this.connectionTo(server));
  }
}
