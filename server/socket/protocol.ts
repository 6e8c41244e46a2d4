// A connection carries lines of JSON. The client sends a `Hello`, and the server answers `ready` or
// `declined`. For MCP, the protocol's own messages follow. Otherwise the client sends one `Call`,
// and the server answers with any number of `progress` and `value` messages and then `done`, or
// with `declined` at any point. The server answers whatever arrives with an empty line, which is
// how a client tells a slow answer from a frozen server.
import { openSync, lstatSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { Environment } from "../../core/base/environment.js";
import { hasCode, messageOf } from "../../core/base/errors.js";
import type { Client } from "../app/client.js";
import type { Caller, OperationName, Operations } from "../app/operations.js";

export interface Hello {
  client: Client;
  mcp?: boolean;
}

export interface Call {
  name: OperationName;
  /** Plain JSON, as the result must be. */
  input: unknown;
}

export type Reply =
  | { ready: { pid: number } }
  | { progress: [done: number, total: number] }
  | { value: unknown }
  | { done: true }
  | { declined: string };

export const toLine = (message: Hello | Call | Reply): string => `${JSON.stringify(message)}\n`;

/** Runs a call, in a server or in the command itself, and yields its one value or each of its stream. */
export async function* runCall(
  operations: Operations,
  { name, input }: Call,
  caller: Caller,
): AsyncGenerator<unknown, void> {
  if (!Object.hasOwn(operations, name)) throw new Error("there is no such operation");
  const result = (operations[name] as (input: unknown, caller: Caller) => object)(input, caller);
  if (Symbol.asyncIterator in result) yield* result as AsyncIterable<unknown>;
  else yield result;
}

/** Holds a socket for each running server. Only its user can enter it. */
export const socketFolder = (stateDir: string): string => join(stateDir, "servers");

/** The longest socket path that every system takes. */
const MAX_PATH_BYTES = 103;
const SOCKET_NAME_BYTES = 9;

/** Another name for the folder, where its own is too long for a socket's address. Only Linux has one. */
export function addressableFolder(folder: string): string {
  if (Buffer.byteLength(folder) + SOCKET_NAME_BYTES <= MAX_PATH_BYTES) return folder;
  if (process.platform === "linux") return `/proc/self/fd/${openSync(folder, "r")}`;
  throw new Error(`${folder} is too long a path for a socket`);
}

export const NO_SERVER = "no server is running";

/** The sockets of this user's servers or, when none may be used, the reason. Never throws. */
export function findServers(): { paths: string[]; reason?: string } {
  // A mistyped value counts as false, so that loading the configuration reports it.
  if (!/^(true|yes|on|)$/i.test(process.env.FLEETMETA_USE_SERVER?.trim() ?? "")) {
    return { paths: [], reason: "FLEETMETA_USE_SERVER is false" };
  }
  try {
    const folder = socketFolder(new Environment(process.env).stateDir);
    const stats = lstatSync(folder, { throwIfNoEntry: false });
    if (!stats) return { paths: [] };
    // A client sends its environment and believes the answer, so nobody else may be listening.
    if (stats.uid !== process.getuid?.() || (stats.mode & 0o077) !== 0) {
      return { paths: [], reason: `other users can reach ${folder}` };
    }
    return { paths: readdirSync(folder).map((name) => join(addressableFolder(folder), name)) };
  } catch (error) {
    return { paths: [], reason: hasCode(error, "ENOTDIR") ? undefined : messageOf(error) };
  }
}
