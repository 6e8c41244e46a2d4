import type { PluginHost } from "fleetmeta/plugin";
import type * as z from "zod";
import type { Entry } from "./index.js";
import { errorShape } from "./shapes.js";

const REQUEST_LIMIT_MS = 30_000;

interface Release {
  major: number;
  minor: number;
}

/** A Coder server, and the only code that sends it the token. It never retries a request. */
export class Deployment {
  /** Without a trailing slash. */
  readonly url: string;
  /** The address without its scheme. */
  readonly label: string;
  /** Coder's version, from the latest response's headers. */
  version?: string;

  constructor(
    private readonly entry: Entry,
    private readonly host: PluginHost,
  ) {
    this.url = new URL(entry.coder).href.replace(/\/+$/, "");
    this.label = this.url.replace(/^https?:\/\//, "");
  }

  get token(): string {
    const { token_env: variable } = this.entry;
    const token = this.host.env[variable]?.trim() ?? "";
    if (/^[!-~]+$/.test(token)) return token;
    const problem = token ? "does not hold a token" : "is not set";
    throw new CoderError(`${variable} ${problem}; make one with "coder tokens create"`, 401);
  }

  /** Whether Coder is known to be older than this release. A development build says v0.0.0. */
  isOlderThan({ major, minor }: Release): boolean {
    const [ownMajor = 0, ownMinor = 0] = this.version?.match(/\d+/g)?.map(Number) ?? [];
    return ownMajor > 0 && (ownMajor - major || ownMinor - minor) < 0;
  }

  /** Gives a successful response, and throws a {@link CoderError} for anything else. */
  async send(path: string, init: RequestInit): Promise<Response> {
    const headers = new Headers(init.headers);
    headers.set("Coder-Session-Token", this.token);
    headers.set("User-Agent", `fleetmeta/${this.host.version}`);
    // Never follow a redirect: fetch would send the token header to the new address.
    const response = await this.host
      .fetch(this.url + path, { ...init, headers, redirect: "manual" })
      .catch((error: unknown) => {
        const cause = (error as Error).cause as NodeJS.ErrnoException | undefined;
        throw new CoderError(
          `cannot reach ${this.url}: ${cause?.code ?? messageOf(cause ?? error)}`,
        );
      });
    this.version = response.headers.get("x-coder-build-version") ?? undefined;
    if (response.ok) return response;
    throw new CoderError(await explain(response, this.entry.token_env), response.status);
  }

  /** Calls the REST API, with POST when there is a body, and keeps only the fields of `shape`. */
  async request<T>(
    path: string,
    shape: z.ZodType<T>,
    signal: AbortSignal,
    body?: object,
  ): Promise<T> {
    const limit = AbortSignal.timeout(REQUEST_LIMIT_MS);
    const response = await this.send(path, {
      signal: AbortSignal.any([signal, limit]),
      ...(body && {
        method: "POST",
        headers: { "Content-Type": "application/json" },
        body: JSON.stringify(body),
      }),
    });
    // Discard a JSON syntax error, whose message quotes part of the body and so may hold a secret.
    const answer = shape.safeParse(await response.json().catch(() => NaN));
    if (answer.success) return answer.data;
    if (signal.aborted || limit.aborted)
      throw new CoderError(`${this.url} did not finish its answer`);
    const place = answer.error.issues[0]?.path.join(".");
    throw new CoderError(
      `${this.url} did not answer as Coder does${place ? ` (at ${place})` : ""}`,
    );
  }
}

const LONGEST_QUOTE = 300;

/** A request that failed. Without a `status`, Coder gave no usable answer. */
class CoderError extends Error {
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
async function explain(response: Response, tokenVariable: string): Promise<string> {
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
