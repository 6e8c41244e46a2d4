import { savedToken } from "./token.js";

const UNAUTHORIZED = 401;
const HEADERS_TOO_LARGE = 431;
/** The server sends its headers at once, and then a heartbeat every 10 seconds. */
const HEADERS_TIMEOUT_MS = 10_000;
const READ_TIMEOUT_MS = 25_000;

/** An error that the server gave, unlike a failure to reach it. */
class ServerError extends Error {}
export class TokenRefused extends ServerError {}

export const explain = (error: unknown) =>
  error instanceof ServerError ? error.message : "The server does not answer";

/** Sends a GET with the token in a header. Throws the server's message on an error status. */
export async function request(
  path: string,
  query: Record<string, string>,
  signal: AbortSignal,
): Promise<Response> {
  const token = savedToken();
  const response = await fetch(`${path}?${new URLSearchParams(query).toString()}`, {
    headers: token === undefined ? {} : { Authorization: `Bearer ${token}` },
    // Otherwise the browser's cache makes a request wait for an earlier one to the same address.
    cache: "no-store",
    signal,
  });
  if (response.ok) return response;
  const { status } = response;
  if (status === UNAUTHORIZED || (status === HEADERS_TOO_LARGE && token)) {
    throw new TokenRefused("The server needs its token");
  }
  const body = (await response.json().catch(() => null)) as { error?: string } | null;
  throw new ServerError(body?.error ?? `The server answers with HTTP ${status}`);
}

/**
 * The server-sent events at a path. Throws if the connection drops or falls silent before the
 * server's `end` event. EventSource cannot be used, because it sends no token in a header.
 */
export async function* events<Event extends { name: string; data: object }>(
  path: string,
  query: Record<string, string>,
  signal: AbortSignal,
): AsyncGenerator<Event, void> {
  for await (const block of blocks(path, query, signal)) {
    signal.throwIfAborted();
    const [, name, json] = /^event: (\w+)\ndata: (.*)$/s.exec(block) ?? [];
    if (!json) continue;
    if (name === "end") return;
    const data: unknown = JSON.parse(json);
    if (name === "failure") throw new ServerError((data as { error: string }).error);
    yield { name, data } as Event;
  }
  throw new Error("The connection was closed");
}

/** The response's text, split at blank lines. */
async function* blocks(path: string, query: Record<string, string>, signal: AbortSignal) {
  const connection = new AbortController();
  function within<T>(timeout: number, step: Promise<T>): Promise<T> {
    const timer = setTimeout(() => connection.abort(), timeout);
    return step.finally(() => clearTimeout(timer));
  }

  try {
    const sent = request(path, query, AbortSignal.any([signal, connection.signal]));
    const { body } = await within(HEADERS_TIMEOUT_MS, sent);
    const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
    let rest = "";
    while (reader) {
      const { done, value } = await within(READ_TIMEOUT_MS, reader.read());
      if (done) return;
      const complete = (rest + value).split("\n\n");
      rest = complete.pop() ?? "";
      yield* complete;
    }
  } finally {
    connection.abort();
  }
}
