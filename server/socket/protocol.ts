// A connection carries lines of JSON. The client sends a `Hello`, and the server answers `ready` or
// `declined`. For MCP, the protocol's own messages follow. Otherwise the client sends one `Call`,
// and the server answers with any number of `progress` and `value` messages and then `done`, or
// with `declined` at any point. The server answers whatever arrives with an empty line, which is
// how a client tells a slow answer from a frozen server.
import { openSync } from "node:fs";
import { join } from "node:path";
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
