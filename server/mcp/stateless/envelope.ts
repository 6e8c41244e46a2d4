import {
  CLIENT_CAPABILITIES_META_KEY,
  CLIENT_INFO_META_KEY,
  type Implementation,
  type ServerContext,
} from "@modelcontextprotocol/server";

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
