import type { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import {
  RootsListChangedNotificationSchema,
  type RequestId,
} from "@modelcontextprotocol/sdk/types.js";
import { messageOf } from "../../../core/base/errors.js";
import type { Connection } from "../connection.js";

const LIST_ROOTS_TIMEOUT_MS = 5000;

/** The folders that one client works in. They are requested on first use, and after they change. */
export class Roots {
  private loading?: Promise<string[]>;

  constructor(
    private readonly connection: Connection,
    private readonly server: McpServer,
  ) {
    server.server.setNotificationHandler(RootsListChangedNotificationSchema, async () => {
      const earlier = this.loading;
      // If the roots are the fleet, reload them now, since running waits depend on them. Queue
      // behind any earlier load, so that an older response cannot overwrite a newer one.
      this.loading = connection.rootsAreFleet
        ? Promise.allSettled([earlier]).then(() => this.load())
        : undefined;
      await this.loading;
    });
  }

  folders(relatedRequestId: RequestId): Promise<string[]> {
    return (this.loading ??= this.load(relatedRequestId));
  }

  private async load(relatedRequestId?: RequestId): Promise<string[]> {
    return this.connection.useRoots(await this.request(relatedRequestId));
  }

  /** Over HTTP this is sent on the stream of the related request, which is known to be open. */
  private async request(relatedRequestId?: RequestId): Promise<{ uri: string }[]> {
    const { server } = this.server;
    if (!server.getClientCapabilities()?.roots) return [];
    try {
      const options = { relatedRequestId, timeout: LIST_ROOTS_TIMEOUT_MS };
      return (await server.listRoots(undefined, options)).roots;
    } catch (error) {
      const { log } = this.connection.app;
      log.warn("the client did not list its roots", { error: messageOf(error) });
      return [];
    }
  }
}
