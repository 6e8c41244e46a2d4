// What a busy server with many MCP clients keeps in memory.
import { execFileSync } from "node:child_process";
import { overHttp } from "../support/mcp.js";
import { report } from "./harness.js";
import { fetchBody } from "./worktrees.js";

const CLIENTS = 50;
const REQUESTS = 20_000;

const megabytes = (pid) => Number(execFileSync("ps", ["-o", "rss=", "-p", pid])) / 1024;

export default async ({ t, box }) => {
  const { url, child } = await box.serve([box.repository("app", { "README.md": "" })]);
  for (let sent = 0; sent < REQUESTS; sent++) await fetchBody(`${url}/metadata?workspace=app`);
  for (let client = 0; client < CLIENTS; client++) {
    await (await overHttp(t, url)).call("list_agents");
  }
  report(`memory after ${REQUESTS} requests, with ${CLIENTS} MCP clients`, megabytes(child.pid), {
    unit: "MB",
    atMost: 150,
  });
};
