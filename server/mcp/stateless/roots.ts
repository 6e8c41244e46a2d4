// In this revision a server cannot send requests. It answers that it needs the client's roots, and
// the client repeats its request with them.
import {
  inputRequired,
  CLIENT_CAPABILITIES_META_KEY,
  CLIENT_INFO_META_KEY,
  type InputRequiredResult,
  type ServerContext,
  type Implementation,
} from "@modelcontextprotocol/server";
import * as z from "zod";
import { RootsNeeded, type Connection } from "../connection.js";

const responses = z.object({ roots: z.object({ roots: z.array(z.object({ uri: z.string() })) }) });

/** The answer or, if it turned out to need the client's roots, the request for them. */
export function askingForRoots<T>(answer: Promise<T>): Promise<T | InputRequiredResult> {
  return answer.catch((error: unknown) => {
    if (!(error instanceof RootsNeeded)) throw error;
    return inputRequired({ inputRequests: { roots: inputRequired.listRoots() } });
  });
}

/** The folders that a client works in. Nothing announces a change, so each request asks anew. */
export class Roots {
  private latest = { key: "[]", folders: Promise.resolve<string[]>([]) };

  constructor(private readonly connection: Connection) {}

  /** A client whose response holds no list counts as having no roots. */
  async folders(context: ServerContext): Promise<string[]> {
    const { inputResponses } = context.mcpReq;
    if (senderOf(context).offersRoots && !inputResponses) throw new RootsNeeded();
    const roots = responses.safeParse(inputResponses).data?.roots.roots ?? [];
    const key = JSON.stringify(roots);
    // Replacing the fleet empties its caches. Queue, so that older roots cannot overwrite newer ones.
    if (key !== this.latest.key) {
      const earlier = Promise.allSettled([this.latest.folders]);
      this.latest = { key, folders: earlier.then(() => this.connection.useRoots(roots)) };
    }
    return this.latest.folders;
  }

  lastKnown(): Promise<string[]> {
    return this.latest.folders;
  }
}

/** The SDK has checked these keys of a request's `_meta`, but publishes no type for them. */
interface Envelope {
  [CLIENT_INFO_META_KEY]?: Implementation;
  [CLIENT_CAPABILITIES_META_KEY]?: { roots?: object };
}

/** What a client says about itself with every request. */
export function senderOf({ mcpReq }: ServerContext) {
  const envelope: Envelope = mcpReq.envelope ?? {};
  return {
    client: envelope[CLIENT_INFO_META_KEY],
    offersRoots: envelope[CLIENT_CAPABILITIES_META_KEY]?.roots !== undefined,
  };
}
