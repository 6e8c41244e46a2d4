import { errorShape } from "./shapes.js";

const LONGEST_QUOTE = 300;

/** A request that failed. Without a `status`, Coder gave no usable answer. */
export class CoderError extends Error {
  constructor(
    message: string,
    readonly status?: number,
  ) {
    super(message);
  }
}

/** Whether Coder answered with one of these HTTP statuses. */
export function hasStatus(error: unknown, ...statuses: number[]): boolean {
  return error instanceof CoderError && statuses.includes(error.status ?? 0);
}

/**
 * Whether Coder lacks the route, or keeps it behind an experiment that is off. Only Coder's own
 * words show that: the same statuses also come from proxies, and for what a token may not see.
 */
export function isMissingRoute(error: unknown): boolean {
  const message = messageOf(error);
  if (hasStatus(error, 404)) return message.includes("Route not found");
  return hasStatus(error, 403) && /requires enabling .*experiment/.test(message);
}

/** Whether Coder rejected the request. After any other failure it may still have acted on it. */
export function isRefusal(error: unknown): boolean {
  return error instanceof CoderError && error.status !== undefined && error.status < 500;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Shortens a message from Coder to one line. */
export function quote(message: string): string {
  const line = message.trim().replace(/\s+/g, " ");
  // Half a secret would not be redacted, so a word that is cut goes whole.
  return line.length > LONGEST_QUOTE ? line.slice(0, LONGEST_QUOTE).replace(/\S*$/, "…") : line;
}

/** Says what an unsuccessful response means, and what to do about it. */
export async function explain(response: Response, tokenVariable: string): Promise<string> {
  const { status, headers } = response;
  const message = await errorMessageOf(response);
  if (status < 400) {
    const target = URL.parse(headers.get("location") ?? "", response.url)?.origin ?? "elsewhere";
    return `Coder's address redirects (to ${target}), and the token is never sent on; configure the final address`;
  }
  if (status === 401) {
    return `Coder refused the token in ${tokenVariable}, which may have expired; make a new one with "coder tokens create" and restart fleetmeta with it`;
  }
  if (status === 429)
    return `Coder's rate limit is used up; try again in ${retryAfterSeconds(headers)} s`;
  return `Coder answered ${status}${message && `: ${message}`}`;
}

/** Only Coder's error shape is quoted: any other body is a proxy's page, and may hold anything. */
async function errorMessageOf(response: Response): Promise<string> {
  const { data } = errorShape.safeParse(await response.json().catch(() => undefined));
  if (!data) return "";
  const validations = data.validations.map(({ field, detail }) => `${field}: ${detail}`);
  return quote([data.message, data.detail, ...validations].join(" "));
}

/** Seconds until the rate limit resets. The default is 60, since Coder counts by the minute. */
function retryAfterSeconds(headers: Headers): number {
  const untilReset = Number(headers.get("x-ratelimit-reset")) - Date.now() / 1000;
  const waits = [Number(headers.get("retry-after")), untilReset];
  return Math.ceil(waits.find((seconds) => seconds > 0) ?? 60);
}
