import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { send } from "../../support/doors.js";
import { connect } from "../../support/mcp.js";
import { eventually, sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

/** The command line of an example, for a repository with uncommitted work. */
function example(t, name) {
  const box = sandbox(t);
  box.write(box.repository("app"), { "new.txt": "" });
  const file = fileURLToPath(new URL(`../../../examples/embedding/${name}`, import.meta.url));
  return {
    box,
    command: process.execPath,
    args: [file, box.path("app")],
    env: { ...box.env, PORT: "0" },
  };
}

test("the host example prints its answer and ends by itself", async (t) => {
  const { command, args, env } = example(t, "host.js");
  const { stdout } = await promisify(execFile)(command, args, { env });
  t.is(stdout, "app has uncommitted work on main\n");
});

test("the Koa example serves both its own page and the fleet, and ends on SIGTERM", async (t) => {
  const { command, args, env } = example(t, "koa.js");
  const child = spawn(command, args, { env });
  t.teardown(() => child.kill());
  const url = String(await once(child.stdout, "data")).trim();
  t.regex((await send(url, "/")).body, /^Agents: 1\./);
  t.like((await send(url, "/fleet/agents")).body, { agents: [{ name: "app" }] });
  child.kill();
  t.deepEqual(await once(child, "exit"), [0, null]);
});

test("the MCP example offers its own tool beside fleetmeta's", async (t) => {
  const { client, call } = await connect(t, new StdioClientTransport(example(t, "mcp.js")));
  t.like(await client.callTool({ name: "stand_up" }), { content: [{ text: "app: unknown" }] });
  t.like(await call("get_metadata"), { data: { git_branch: { value: "main" } } });
});

test("the supervising example prints each need once, a repeated question too, and ends on SIGTERM", async (t) => {
  const { box, command, args, env } = example(t, "supervise.js");
  const child = spawn(command, args, { env });
  t.teardown(() => child.kill());
  const lines = [];
  createInterface({ input: child.stdout }).on("line", (line) => lines.push(line));
  for (const count of [1, 2]) {
    await eventually(() => lines.length >= count);
    await box.cli(["report", "waiting", "Which provider?"], { cwd: "app" });
  }
  await eventually(() => lines.length >= 3);
  child.kill();
  t.deepEqual(await once(child, "close"), [0, null]);
  t.regex(lines[0], /^app: unpushed: /);
  t.deepEqual(lines.slice(1), Array(2).fill("app: needs_input: Which provider?"));
});
