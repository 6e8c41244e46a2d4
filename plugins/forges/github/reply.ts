import { tooLargeError, type ForgeResponse } from "fleetmeta/plugin";
import * as z from "zod";

export interface GraphqlError {
  message: string;
  type?: string;
  path?: (string | number)[];
}

/** The body of GitHub's response. */
export interface Reply {
  data?: Record<string, unknown> | null;
  errors: GraphqlError[];
  message?: string;
}

/** Built when first used, since the plugin imports this file at start-up. */
const replyBody = z.lazy(() =>
  z.object({
    data: z.record(z.string(), z.unknown()).nullish(),
    errors: z
      .array(
        z.object({
          message: z.string(),
          type: z.string().optional(),
          path: z.array(z.union([z.string(), z.number()])).optional(),
        }),
      )
      .default([]),
    message: z.string().optional(),
  }),
);

const TOO_LARGE = /RESOURCE_LIMITS_EXCEEDED|MAX_NODE_LIMIT_EXCEEDED|result of a timeout/;

/** A body that is not GitHub's JSON, such as a proxy's page, counts as empty. */
export function replyOf({ body }: ForgeResponse): Reply {
  return replyBody.safeParse(body).data ?? { errors: [] };
}

/** GitHub may refuse a request with HTTP 200. */
export function isRateLimited(response: ForgeResponse): boolean {
  const { data, errors, message = "" } = replyOf(response);
  const words = [message, ...errors.map(({ type = "", message }) => `${type} ${message}`)];
  if (words.some((text) => /RATE_LIMIT|rate limit/.test(text))) return true;
  const { headers } = response;
  return !data && (headers.has("retry-after") || headers.get("x-ratelimit-remaining") === "0");
}

/** Throws unless the reply answers at least a part of the query. */
export function requireData(status: number, reply: Reply, hostName: string): void {
  const { data, errors } = reply;
  if (status >= 300 && status < 400) {
    throw new Error(`${hostName} answered with a redirect, which is not followed: check api_url`);
  }
  const tooLarge = errors.find(({ type = "", message }) => TOO_LARGE.test(`${type} ${message}`));
  const general = errors.find(({ path }) => !path);
  const said = (tooLarge ?? general ?? errors[0] ?? reply).message;
  const message = `${hostName} answered HTTP ${status}${said ? `: ${said}` : " without data"}`;
  if (tooLarge) throw tooLargeError(message);
  if (status !== 200 || !data || general) throw new Error(message);
}
