import { fileURLToPath } from "node:url";
import type { JSONRPCMessage, RequestId } from "@modelcontextprotocol/sdk/types.js";
import type { Awaitable } from "../../core/api/index.js";
import { realFolder } from "../../core/base/files.js";
import { explainFailure, type App } from "../app/app.js";
import type { Operations } from "../app/operations.js";

/** How long `wait_for_agents` waits by default. Many clients give up on a call after 60 seconds. */
export const WAIT_SECONDS = 50;

export interface ConnectionOptions {
  /** Whether tools that create, stop and delete agents may be offered. */
  mayManage: boolean;
  /** Whether this is the only client, as over stdio. Its roots may then become the fleet. */
  onlyClient?: boolean;
}

/** The context of one tool call or resource request. */
export interface Call {
  operations: Operations;
  client: { name: string; version: string } | undefined;
  /** Aborts when the client cancels the request or the connection ends. */
  signal: AbortSignal;
  /** Sends a progress notification, if the client asked for them. `progress` must increase. */
  progress: (progress: number, total?: number, message?: string) => void;
  /**
   * The id of the workspace at the client's root, or else of the only one. With `strict`, a client
   * that is known to work elsewhere gets none. Call it before changing anything: asking a client for
   * its roots may start the request over.
   */
  defaultWorkspace: (options?: { strict?: boolean }) => Promise<string | undefined>;
}

interface ProgressNotification {
  method: "notifications/progress";
  params: { progressToken: string | number; progress: number; total?: number; message?: string };
}

/** A request, in terms that every revision of the protocol can supply. */
export interface ClientRequest extends Pick<Call, "client" | "signal"> {
  progressToken: string | number | undefined;
  notify: (notification: ProgressNotification) => Promise<void>;
  /** The client's roots, as {@link Connection.useRoots} gave them. */
  folders: () => Promise<string[]>;
}

/** Thrown by `folders` when the request must end, and come again with the client's roots. */
export class RootsNeeded extends Error {}

/** Answers one MCP client, whichever revision it speaks. */
export class Connection {
  readonly rootsAreFleet: boolean;
  private readonly onlyClient: boolean;

  constructor(
    readonly app: App,
    { onlyClient = false }: ConnectionOptions,
  ) {
    this.onlyClient = onlyClient;
    this.rootsAreFleet = onlyClient && !app.operations.fleetSettings().configured;
  }

  /** Gives the roots that are folders of this machine, and makes them the fleet if they may be. */
  async useRoots(roots: readonly { uri: string }[]): Promise<string[]> {
    const folders = roots.flatMap(({ uri }) => folderAt(uri) ?? []);
    if (this.rootsAreFleet) await this.app.operations.useRoots(folders);
    return folders;
  }

  /** Runs a request handler once the fleet is known, and removes secrets from its errors. */
  async answer<T>(request: ClientRequest, run: (call: Call) => Awaitable<T>): Promise<T> {
    const { app } = this;
    const { client, signal, progressToken, notify, folders } = request;
    try {
      app.disposed.throwIfAborted();
      if (this.rootsAreFleet) await folders();
      return await run({
        operations: app.operations,
        signal,
        client: client && { name: client.name, version: client.version },
        defaultWorkspace: async ({ strict = false } = {}) =>
          this.workspaceAt(await folders(), strict),
        progress(progress, total, message) {
          if (progressToken === undefined) return;
          const params = { progressToken, progress, total, message };
          // Sending fails only if the client has disconnected, which needs no handling.
          notify({ method: "notifications/progress", params }).catch(() => undefined);
        },
      });
    } catch (cause) {
      if (signal.aborted || cause instanceof RootsNeeded) throw cause;
      throw new Error(explainFailure(app, cause).message, { cause });
    }
  }

  /** For an only client without roots, the directory that it started fleetmeta in stands for them. */
  private workspaceAt(folders: string[], strict: boolean): Promise<string | undefined> {
    const { operations } = this.app;
    const roots =
      folders.length === 0 && this.onlyClient ? [operations.fleetSettings().cwd] : folders;
    return operations.defaultWorkspace({ roots, orOnly: !strict || roots.length === 0 });
  }
}

/** The id of the request that a message cancels, or undefined for any other message. */
export function cancelledBy(message: JSONRPCMessage): RequestId | undefined {
  if (!("method" in message) || message.method !== "notifications/cancelled") return undefined;
  const id = message.params?.requestId;
  return typeof id === "string" || typeof id === "number" ? id : undefined;
}

/** Undefined for a root that is not a folder on this machine. */
function folderAt(uri: string): string | undefined {
  try {
    return realFolder(fileURLToPath(uri));
  } catch {
    return undefined;
  }
}
