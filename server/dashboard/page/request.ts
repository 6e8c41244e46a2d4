import { savedToken } from "./token.js";

const UNAUTHORIZED = 401;
const HEADERS_TOO_LARGE = 431;
const TIMEOUT_MS = 25_000;

/** An error that the server gave, unlike a failure to reach it. */
export class ServerError extends Error {}
export class TokenRefused extends ServerError {}

export const explain = (error: unknown) =>
  error instanceof ServerError ? error.message : "The server does not answer";

/** Sends the token in a header, and gives the JSON answer. Throws the server's message on an error. */
export async function request<Answer>(
  path: string,
  query: Record<string, string>,
  method: "GET" | "POST" = "GET",
): Promise<Answer> {
  const token = savedToken();
  const response = await fetch(`${path}?${new URLSearchParams(query).toString()}`, {
    method,
    headers: token === undefined ? {} : { Authorization: `Bearer ${token}` },
    // Otherwise the browser's cache makes a request wait for an earlier one to the same address.
    cache: "no-store",
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  if (response.ok) return (await response.json()) as Answer;
  const { status } = response;
  if (status === UNAUTHORIZED || (status === HEADERS_TOO_LARGE && token)) {
    throw new TokenRefused("The server needs its token");
  }
  const body = (await response.json().catch(() => null)) as { error?: string } | null;
  throw new ServerError(body?.error ?? `The server answers with HTTP ${status}`);
}
