import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text as readText } from "node:stream/consumers";
import { eventually } from "../../support/sandbox.js";
import { WIRE_FORMATS } from "./wire-formats.js";

/**
 * Starts a stand-in for a model service on loopback. It holds each request until the test answers
 * it, so a program stays busy for exactly as long as the test needs.
 */
export async function startModel(t) {
  const pending = new Set();
  let failure;
  let answer;
  const server = createServer(async (incoming, response) => {
    const body = await readText(incoming).catch(() => "");
    const format = WIRE_FORMATS.find(({ path }) => path.test(incoming.url));
    if (!format || !body) return void response.writeHead(404).end();

    const request = modelRequest(format, body, response);
    // A request without tools, or with a fixed format, is the program's own, such as for a title.
    if (!request.isForTurn) return request.reply({ text: "A title" });
    if (failure) return request.fail(...failure);
    if (answer) return request.reply(answer());
    pending.add(request);
    response.once("close", () => pending.delete(request));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.teardown(() => server.close().closeAllConnections());

  return {
    url: `http://127.0.0.1:${server.address().port}`,
    /** Waits for a request whose body passes `matches`, and takes it. */
    async request(matches = () => true) {
      const request = await eventually(
        () => [...pending].find(({ body }) => matches(body)),
        120_000,
      );
      pending.delete(request);
      return request;
    },
    /** From now on, answers each request at once with what `reply` returns. */
    answerAll: (reply) => (answer = reply),
    /** Fails a request and its retries, until the returned function is called. */
    fail(request, ...how) {
      failure = how;
      request.fail(...how);
      return () => (failure = undefined);
    },
  };
}

function modelRequest(format, body, response) {
  const { model, input, text, tools = input?.find((item) => item.tools)?.tools } = JSON.parse(body);
  const request = { id: randomUUID().replaceAll("-", ""), model };

  function send(events) {
    for (const event of events) {
      if (event.type) response.write(`event: ${event.type}\n`);
      response.write(`data: ${typeof event === "string" ? event : JSON.stringify(event)}\n\n`);
    }
  }

  function startStreaming() {
    if (response.headersSent) return;
    response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders();
    send(format.open(request));
  }

  return {
    body,
    isForTurn: !text?.format && tools?.some((tool) => tool.functionDeclarations?.length !== 0),
    closed: once(response, "close"),
    startStreaming,
    /** Answers with `{ text }` or `{ tool, input }`. */
    reply(content) {
      startStreaming();
      send(format.close(request, content));
      response.end();
    },
    fail(message, { status = 400, headers, ...details } = {}) {
      const error = { type: "invalid_request_error", code: status, message, ...details };
      response.writeHead(status, { "content-type": "application/json", ...headers });
      response.end(JSON.stringify({ type: "error", error }));
    },
  };
}
