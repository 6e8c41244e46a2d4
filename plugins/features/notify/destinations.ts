import { resolve } from "node:path";
import { unescape } from "node:querystring";
import { outputOf, type PluginHost } from "fleetmeta/plugin";
import { toJson, type Message } from "./message.js";
import { isWebAddress, type Rule } from "./rules.js";

/** An absolute path, or a name to look up on the PATH. */
export function programOf({ run: [program = ""] = [], dir }: Rule, { env }: PluginHost): string {
  if (program.startsWith("~/")) return resolve(env.HOME ?? "", program.slice(2));
  return program.includes("/") ? resolve(dir, program) : program;
}

/** `timeout` is in milliseconds. */
export async function runProgram(
  rule: Rule,
  message: Message,
  host: PluginHost,
  { timeout, signal }: { timeout: number; signal: AbortSignal },
): Promise<void> {
  const { agents, name, reason } = message;
  const json = agents.length === 1 ? JSON.stringify(agents[0]) : toJson(rule, message);
  const result = await host.exec(programOf(rule, host), rule.run?.slice(1), {
    cwd: rule.dir,
    env: { FLEETMETA_NAME: name, FLEETMETA_REASON: reason },
    stdin: `${json}\n`,
    timeout: timeout / 1000,
    signal,
  });
  outputOf(result);
}

/** The webhook answered, and did not accept the message. */
export class RefusedError extends Error {
  /** From `Retry-After`, in milliseconds; 0 when the answer has none. */
  readonly retryAfter: number;

  constructor({ status, headers }: Response) {
    super(`the webhook answered with status ${status}`);
    this.retryAfter = 1000 * (Number(headers.get("retry-after")) || 0);
  }
}

/** Why the rule's `url_env` is of no use, if it is not. */
export function addressProblem({ url_env, address }: Rule): string | undefined {
  if (url_env === undefined || isWebAddress(address ?? "")) return undefined;
  return address ? `${url_env} does not hold an http or https address` : `${url_env} is not set`;
}

/** Slack's markup starts with `<`. Services that copy its format also act on a bare `@channel`. */
function escapeForSlack(text: string): string {
  return text
    .replaceAll("&", "&amp;")
    .replaceAll("<", "&lt;")
    .replaceAll(">", "&gt;")
    .replace(/(?<![a-z0-9])@/gi, "@\u200B");
}

/** Whatever an agent wrote is in the body, and never in a header. */
function payloadOf(rule: Rule, message: Message): { type: string; body: string } {
  switch (rule.format ?? "json") {
    case "json":
      return { type: "application/json", body: toJson(rule, message) };
    case "text":
      return { type: "text/plain; charset=utf-8", body: message.text };
    case "slack": {
      const plain = { mrkdwn: false, parse: "none", unfurl_links: false, unfurl_media: false };
      const body = JSON.stringify({ text: escapeForSlack(message.text), ...plain });
      return { type: "application/json", body };
    }
  }
}

/** Its errors hold nothing from the address or the answer's body, which may repeat the address. */
export async function callWebhook(
  rule: Rule,
  message: Message,
  host: PluginHost,
  signal: AbortSignal,
): Promise<void> {
  const { type, body } = payloadOf(rule, message);
  const url = new URL(rule.address ?? "");
  const headers: Record<string, string> = {
    "Content-Type": type,
    "User-Agent": `fleetmeta/${host.version}`,
  };
  // `fetch` refuses an address with credentials.
  if (url.username || url.password) {
    const credentials = Buffer.from(unescape(`${url.username}:${url.password}`));
    headers.Authorization = `Basic ${credentials.toString("base64")}`;
    url.username = url.password = "";
  }

  // Following a redirect would turn the POST into a GET, and count as a delivery.
  const response = await host
    .fetch(url, { method: "POST", headers, body, redirect: "manual", signal })
    .catch((error: unknown) => {
      signal.throwIfAborted();
      throw new Error(`the webhook could not be reached: ${causeOf(error as Error)}`);
    });
  await response.body?.cancel().catch(() => undefined);
  if (!response.ok) throw new RefusedError(response);
}

/** A network error's message names the host, so only its code is used. */
function causeOf({ cause, message }: Error): string {
  if (!cause) return message;
  const { code } = cause as { code?: unknown };
  return typeof code === "string" ? code : "the request failed";
}
