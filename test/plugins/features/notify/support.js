import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { eventually } from "../../../support/sandbox.js";

export const SECRET_PATH = "/hooks/T0K3N-of-the-webhook";

/** A webhook on loopback. It answers with each of `answers` in turn, which may be promises, then with 200. */
export async function webhook(t, answers = []) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const { url, headers, method } = request;
    const body = await text(request);
    const [status, answerHeaders] = [answers.shift() ?? 200].flat();
    requests.push({ url, headers, method, body, status, at: performance.now() });
    // Real services repeat the address in their error pages.
    if (status !== "hang") response.writeHead(await status, answerHeaders).end(`No hook at ${url}`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.teardown(() => server.close().closeAllConnections());
  const { port } = server.address();
  return {
    port,
    url: `http://127.0.0.1:${port}${SECRET_PATH}`,
    requests,
    bodies: () => requests.map(({ body }) => body),
    /** Resolves to the request with this number, counted from 1. */
    request: (number) => eventually(() => requests[number - 1]),
  };
}

/** Reports to a running server. */
export async function report({ url }, name, status, message) {
  const response = await fetch(`${url}/agents/${name}/status`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ status, message }),
  });
  if (!response.ok) throw new Error(await response.text());
}

export async function stop(server, signal = "SIGTERM") {
  server.child.kill(signal);
  return server.ended;
}
