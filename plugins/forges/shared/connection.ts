import { readFile } from "node:fs/promises";
import {
  tooLargeError,
  type ForgeBatchOptions,
  type ForgeConnection,
  type ForgeResponse,
  type ForgeServer,
  type ForgeToken,
  type ForgeLogin,
  type PluginHost,
} from "fleetmeta/plugin";
import { Batcher } from "./batcher.js";
import { timingOf, type Context } from "./context.js";
import { BadTokenError, timeoutError, toError } from "./errors.js";
import { Quota } from "./quota.js";

type RequestOptions = Parameters<ForgeConnection["request"]>[1];

/** Sends a plugin's requests to one server. */
export class Connection implements ForgeConnection {
  private readonly quota: Quota;
  private readonly logQuota: Quota;
  private readonly inFlight = new Set<{ startedAt: number }>();
  private lastDuration = 0;
  private foundToken?: Promise<ForgeToken>;
  private readonly batchers: { endOutage(): void }[] = [];

  constructor(
    private readonly context: Context,
    private readonly server: ForgeServer,
  ) {
    this.quota = new Quota(context, server);
    this.logQuota = new Quota(context, server, " logs");
  }

  /** Whether the latest request, or one that is under way, took longer than a prompt one does. */
  get isSlow(): boolean {
    const durations = [...this.inFlight].map(({ startedAt }) => performance.now() - startedAt);
    return Math.max(this.lastDuration, ...durations) > timingOf(this.context.host).prompt;
  }

  async request(path: string, options?: RequestOptions): Promise<ForgeResponse> {
    const { name } = this.server;
    const token = await this.token();
    this.quota.enforce(token);
    const response = await this.timed(() => this.send(path, options, token));
    // Check this before the quota, which a server may report as zero for a bad token.
    if (response.status === 401) {
      this.forgetToken();
      throw new BadTokenError(`${name} rejected the token from ${token.source}`);
    }
    await this.quota.obey(response, token);
    if (response.status === 502 || response.status === 504) {
      throw tooLargeError(`${name} answered HTTP ${response.status}`);
    }
    return response;
  }

  async readLog(path: string): Promise<string> {
    const url = this.urlOf(path);
    const token = await this.token();
    this.logQuota.enforce(token);
    const { first, last, text } = await this.withDeadline(async (signal) => {
      const first = await this.fetchWithToken(url, token, signal);
      const target = redirectOf(first, url);
      if (target) await first.body?.cancel();
      // The address is signed, and is as a rule on another host.
      const last = target
        ? await this.context.host.fetch(target, { redirect: "manual", signal })
        : first;
      return { first, last, text: await tailOf(last) };
    });
    await this.logQuota.obey(
      { status: first.status, headers: first.headers, body: undefined },
      token,
    );
    const { name } = this.server;
    if (last.status !== 200) throw new Error(`${name} answered HTTP ${last.status} for the log`);
    if (last.headers.get("content-type")?.startsWith("text/html")) {
      throw new Error(`${name} answered with a web page in place of the log`);
    }
    return text;
  }

  batch<K, V>(
    loadMany: (keys: K[]) => Promise<(V | Error)[]>,
    options: ForgeBatchOptions<K>,
  ): (key: K) => Promise<V> {
    const id = [this.server.apiUrl, this.batchers.length];
    const batcher = new Batcher(this.context, { ...options, id, loadMany });
    this.batchers.push(batcher);
    return (key) => batcher.get(key);
  }

  /** For a forced refresh, which asks even a server that has just timed out. */
  endOutages(): void {
    for (const batcher of this.batchers) batcher.endOutage();
  }

  token(): Promise<ForgeToken> {
    return (this.foundToken ??= this.findToken().catch((thrown: unknown) => {
      // The user may log in at any time.
      this.forgetToken();
      throw thrown;
    }));
  }

  forgetToken(): void {
    this.foundToken = undefined;
  }

  private async findToken(): Promise<ForgeToken> {
    const { forge, host } = this.context;
    const token = await (forge.findToken?.(this.server) ?? findToken(this.server, host));
    host.hideSecret(token.secret);
    // fetch would reject such a header with an error message that contains the token.
    if (/[^!-~]/.test(token.secret)) {
      throw new Error(`the token from ${token.source} holds a space or an unprintable character`);
    }
    return token;
  }

  private async timed<T>(send: () => Promise<T>): Promise<T> {
    const request = { startedAt: performance.now() };
    this.inFlight.add(request);
    try {
      return await send();
    } finally {
      this.inFlight.delete(request);
      this.lastDuration = performance.now() - request.startedAt;
    }
  }

  private async send(path: string, options: RequestOptions, token: ForgeToken) {
    const url = this.urlOf(path);
    return this.withDeadline(async (signal) => {
      const response = await this.fetchWithToken(url, token, signal, options);
      const body = parseJson(withoutSecret(await response.text(), token));
      return { status: response.status, headers: response.headers, body };
    });
  }

  private urlOf(path: string): string {
    // Anything else could lengthen the host name, and so send the token to another server.
    if (!/^($|[/?])/.test(path)) throw new Error("a request's path must start with / or ?");
    return this.server.apiUrl + path;
  }

  private fetchWithToken(
    url: string,
    token: ForgeToken,
    signal: AbortSignal,
    options?: RequestOptions,
  ) {
    const { host } = this.context;
    return host.fetch(url, {
      method: options?.body ? "POST" : "GET",
      // Following a redirect would let a response decide where the token goes.
      redirect: "manual",
      headers: {
        authorization: `Bearer ${token.secret}`,
        "content-type": "application/json",
        "user-agent": `fleetmeta/${host.version}`,
        ...options?.headers,
      },
      body: options?.body && JSON.stringify(options.body),
      signal,
    });
  }

  /** Gives `exchange` the time of one request, and words its failure. */
  private async withDeadline<T>(exchange: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const limit = timingOf(this.context.host).request;
    const deadline = AbortSignal.timeout(limit);
    try {
      return await exchange(AbortSignal.any([this.context.signal, deadline]));
    } catch (thrown) {
      if (deadline.aborted) throw tooSlow(this.server, limit);
      throw new Error(`cannot reach ${this.server.name}: ${rootCauseOf(thrown)}`, {
        cause: thrown,
      });
    }
  }
}

/** Where a response redirects to, unless that would leave HTTPS or the web. */
function redirectOf({ status, headers }: Response, from: string): URL | undefined {
  const location = status >= 300 && status < 400 && headers.get("location");
  const target = location ? URL.parse(location, from) : null;
  if (!target || target.username || target.password) return undefined;
  return ["https:", new URL(from).protocol].includes(target.protocol) ? target : undefined;
}

const LOG_BYTES = 1024 * 1024;

/** The whole lines in the last {@link LOG_BYTES} of a body, which is never held whole. */
async function tailOf({ body }: Response): Promise<string> {
  const chunks: Uint8Array[] = [];
  let held = 0;
  for await (const chunk of (body ?? []) as AsyncIterable<Uint8Array>) {
    chunks.push(chunk);
    held += chunk.length;
    while (held - (chunks[0]?.length ?? 0) > LOG_BYTES) held -= chunks.shift()?.length ?? 0;
  }
  const text = Buffer.concat(chunks).subarray(-LOG_BYTES).toString();
  return held > LOG_BYTES ? text.slice(text.indexOf("\n") + 1) : text;
}

/** The error for a server that has not answered within `milliseconds`. */
export function tooSlow({ name }: ForgeServer, milliseconds: number): Error {
  return timeoutError(`${name} did not answer in`, milliseconds);
}

/** What OpenSSL makes of an answer in plain HTTP. */
const NOT_TLS = ["ERR_SSL_WRONG_VERSION_NUMBER", "ERR_SSL_PACKET_LENGTH_TOO_LONG"];

/** fetch itself says only "fetch failed". */
function rootCauseOf(thrown: unknown): string {
  const error: NodeJS.ErrnoException = toError(thrown);
  if (NOT_TLS.includes(error.code ?? ""))
    return "it does not speak HTTPS on this port; check api_url";
  return error.cause ? rootCauseOf(error.cause) : error.message || String(error.code);
}

/** Keeps an echoed token out of the cache. A very short one is left, as it could match other text. */
function withoutSecret(text: string, { secret }: ForgeToken): string {
  return secret.length < 16 ? text : text.replaceAll(secret, "[secret]");
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Looks in the server's variables, and then in its login. Throws a remedy when there is no token. */
async function findToken(server: ForgeServer, host: PluginHost): Promise<ForgeToken> {
  const { tokenVariables = [], login } = server;
  const token = tokenVariables.map((name) => toToken(host.env[name], name)).find(Boolean);
  if (token) return token;
  if (login) return fromLogin(server, login, host);
  throw noToken(server);
}

function noToken({ name, tokenVariables = [] }: ForgeServer, otherRemedy = ""): Error {
  const remedy =
    tokenVariables.length > 0 ? `set ${tokenVariables.join(" or ")}` : "give the host a token_env";
  return new Error(`no token for ${name}: ${remedy}${otherRemedy}`);
}

function toToken(text: unknown, source: string): ForgeToken | undefined {
  return typeof text === "string" && text.trim() ? { secret: text.trim(), source } : undefined;
}

async function fromLogin(server: ForgeServer, login: ForgeLogin, host: PluginHost) {
  const { program, args, env, remedy } = login;
  const saved = await fromFile(server, login, host).catch(toError);
  if (saved && !(saved instanceof Error)) return saved;

  const command = `\`${[program, ...args].join(" ").replace(/ -.*/, "")}\``;
  const { stdout, exitCode } = await host.exec(program, args, { env }).catch((cause: unknown) => {
    throw new Error(`no token for ${server.name}: ${command} did not finish`, { cause });
  });
  const token = exitCode === 0 && toToken(stdout, command);
  if (token) return token;
  // A broken file matters only when the program has no token either.
  if (saved) throw saved;
  if (exitCode !== 127) throw noToken(server, `, or run \`${remedy}\``);
  throw noToken(server, ` (${program} was not found on the PATH, so its login cannot be used)`);
}

async function fromFile({ name }: ForgeServer, { files, keys }: ForgeLogin, host: PluginHost) {
  for (const file of files) {
    const text = await readFile(file, "utf8").catch(() => undefined);
    if (text === undefined) continue;
    const document = await host.parseYaml(text, file).catch((thrown: unknown) => {
      // The parser's message may quote a token, so pass on only the line number.
      const line = /^:\d+/.exec(toError(thrown).message.slice(file.length))?.[0] ?? "";
      throw new Error(`no token for ${name}: ${file}${line} is not valid YAML`);
    });
    return toToken(document.at(...keys).value, file);
  }
  return undefined;
}
