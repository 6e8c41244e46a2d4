import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { chmodSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { connect, createServer, type Socket } from "node:net";
import { join } from "node:path";
import { Environment } from "../../core/base/environment.js";
import { hasCode } from "../../core/base/errors.js";
import type { Reloader } from "../app/reloader.js";
import { addressableFolder, socketFolder } from "./protocol.js";
import { ClientApps, serveClient } from "./serve-client.js";

/** Starts serving this user's other fleetmeta processes, until `close` is called. */
export async function serveSocket(apps: Reloader): Promise<{ close(): void }> {
  const folder = socketFolder(new Environment(process.env).stateDir);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  chmodSync(folder, 0o700);
  const address = addressableFolder(folder);
  for (const name of readdirSync(folder)) removeIfDead(join(address, name));

  let clients: ClientApps;
  apps.attach((app) => () => (clients = new ClientApps(app)));
  const sockets = new Set<Socket>();
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    sockets.add(socket.on("close", () => sockets.delete(socket)));
    void serveClient(socket, clients);
  });
  const path = join(address, randomBytes(4).toString("hex"));
  await once(server.listen(path), "listening");
  chmodSync(path, 0o600);
  return {
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}

/** A server that was killed leaves its socket behind, which refuses connections. */
function removeIfDead(path: string): void {
  const socket = connect(path, () => socket.destroy()).on("error", (error) => {
    if (hasCode(error, "ECONNREFUSED")) rmSync(path, { recursive: true, force: true });
  });
}
