// What the HTTP and MCP front doors add to an answer that is already in memory.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";
import { overHttp } from "../support/mcp.js";
import { against, interleave, report } from "./harness.js";

const WORKSPACES = 500;
const CLIENTS = 50;

/** Answers every request with its standard input. */
const BARE_SERVER = `
  const body = require("node:fs").readFileSync(0);
  const headers = { "content-type": "application/json", "content-length": body.length };
  const server = require("node:http").createServer((_, response) => response.writeHead(200, headers).end(body));
  server.listen(0, "127.0.0.1", () => console.log("http://127.0.0.1:" + server.address().port));`;

async function bareServer(t, body) {
  const child = spawn(process.execPath, ["-e", BARE_SERVER]);
  t.teardown(() => child.kill());
  child.stdin.end(body);
  return String(await once(child.stdout, "data")).trim();
}

/** Repeats a request on one connection. A real client would be slower than either server. */
function repeat(address, body, count) {
  const { host, hostname, port, pathname, search } = new URL(address);
  const request = `GET ${pathname}${search} HTTP/1.1\r\nHost: ${host}\r\n\r\n`;
  return new Promise((resolve, reject) => {
    const socket = connect(port, hostname, () => socket.write(request)).on("error", reject);
    let missing = 0;
    socket.on("data", (chunk) => {
      if (missing === 0) {
        const head = chunk.toString("latin1", 0, chunk.indexOf("\r\n\r\n") + 4);
        if (!head.includes(`: ${body.length}\r\n`))
          socket.destroy(new Error(`Unexpected: ${head}`));
        missing = head.length + body.length;
      }
      missing -= chunk.length;
      if (missing > 0) return;
      if (--count > 0) socket.write(request);
      else socket.end(resolve);
    });
  });
}

/** Milliseconds a request, for fleetmeta and for a bare server with the same body. */
async function compare(t, address, { connections, requests }) {
  const body = Buffer.from(await (await fetch(address)).arrayBuffer());
  const bareAddress = await bareServer(t, body);
  const load = (target) => () =>
    Promise.all(Array.from({ length: connections }, () => repeat(target, body, requests)));
  const { own, bare } = await interleave({ own: load(address), bare: load(bareAddress) }, 7);
  return { own: own / connections / requests, bare: bare / connections / requests };
}

const megabytes = (pid) => Number(execFileSync("ps", ["-o", "rss=", "-p", pid])) / 1024;

export default async ({ t, box }) => {
  const one = await box.serve([box.repository("app", { "README.md": "" })]);
  const metadata = await compare(t, `${one.url}/metadata?workspace=app`, {
    connections: 16,
    requests: 300,
  });
  report("warm /metadata, as a share of bare node:http's rate", metadata.bare / metadata.own, {
    atLeast: 0.3,
    note: against(metadata.own, metadata.bare),
  });
  for (let client = 0; client < CLIENTS; client++) {
    await (await overHttp(t, one.url)).call("list_agents");
  }
  report(`memory after that, with ${CLIENTS} MCP clients`, megabytes(one.child.pid), {
    unit: "MB",
    atMost: 150,
  });

  box.repository("big");
  for (let index = 1; index < WORKSPACES; index++)
    box.git("big", "worktree", "add", `../w${index}`);
  const many = await box.serve(["big"]);
  const agents = await compare(t, `${many.url}/agents`, { connections: 1, requests: 100 });
  report(`warm /agents for ${WORKSPACES}, against bare node:http`, agents.own / agents.bare, {
    unit: "times",
    note: against(agents.own, agents.bare),
  });
};
