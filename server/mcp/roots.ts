import { fileURLToPath } from "node:url";
import type { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import {
  RootsListChangedNotificationSchema,
  type RequestId,
} from "@modelcontextprotocol/sdk/types.js";
import { Questions } from "../../core/engine/questions.js";
import { messageOf } from "../../core/errors.js";
import { realFolder } from "../../core/exec/files.js";
import { Directory } from "../../core/fleet/directory.js";
import { Log } from "../../core/log.js";
import type { Runtime } from "../../core/runtime.js";

const ANSWER_LIMIT_MS = 5000;

/** The folders that one client works in: asked for when first needed, and again when they change. */
export class Roots {
  private folders?: Promise<string[]>;
  private readonly directory: Directory;
  private readonly makeFleet: boolean;

  constructor(
    private readonly runtime: Runtime,
    private readonly server: McpServer,
    sole: boolean,
  ) {
    this.directory = runtime.get(Directory);
    this.makeFleet = sole && !this.directory.configured;
    server.server.setNotificationHandler(RootsListChangedNotificationSchema, async () => {
      const earlier = this.folders;
      // A fleet is replaced at once, for those who wait on it, and never by an older answer.
      this.folders = this.makeFleet
        ? Promise.allSettled([earlier]).then(() => this.read())
        : undefined;
      await this.folders;
    });
  }

  /** Where the roots are the fleet, waits until they are known. */
  async settleFleet(during: RequestId): Promise<void> {
    if (this.makeFleet) await (this.folders ??= this.read(during));
  }

  /** The id of the workspace at the first root that has one, or else of the only workspace. */
  async defaultWorkspace(during: RequestId): Promise<string | undefined> {
    const folders = await (this.folders ??= this.read(during));
    return this.runtime.get(Questions).ask({}, async (job) => {
      for (const folder of folders) {
        const site = await this.directory.holding(job, folder);
        if (site) return site.id;
      }
      const sites = await this.directory.list(job);
      return sites.length === 1 ? sites[0]?.id : undefined;
    });
  }

  private async read(during?: RequestId): Promise<string[]> {
    const folders = (await this.ask(during)).flatMap(({ uri }) => folderAt(uri) ?? []);
    if (this.makeFleet) await this.directory.useRoots(folders);
    return folders;
  }

  /** Over HTTP the question travels on the stream of the request `during`, which is surely open. */
  private async ask(during?: RequestId): Promise<{ uri: string }[]> {
    const { server } = this.server;
    if (!server.getClientCapabilities()?.roots) return [];
    try {
      const options = { relatedRequestId: during, timeout: ANSWER_LIMIT_MS };
      return (await server.listRoots(undefined, options)).roots;
    } catch (error) {
      this.runtime.get(Log).warn("the client did not list its roots", { error: messageOf(error) });
      return [];
    }
  }
}

/** Undefined for a root that is no folder of this machine. */
function folderAt(uri: string): string | undefined {
  try {
    return realFolder(fileURLToPath(uri));
  } catch {
    return undefined;
  }
}
