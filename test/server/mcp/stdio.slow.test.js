import { gone, stuckField } from "../../support/doors.js";
import { INITIALIZE } from "../../support/mcp.js";
import { eventually, sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

const request = (id, method, params) => JSON.stringify({ jsonrpc: "2.0", id, method, params });
const messagesIn = (stdout) => stdout.trim().split("\n").map(JSON.parse);

test("malformed messages get protocol errors, and later ones their answers", async (t) => {
  const lines = [
    `\uFEFF${JSON.stringify(INITIALIZE)}`,
    "",
    "{not json",
    '{"jsonrpc":"2.0","id":"no method"}',
    "null",
    request("huge", "ping", { padding: "x".repeat(5 * 1024 * 1024) }),
    request("unknown", "no/such"),
    request("last", "ping"),
  ];
  const { exitCode, stdout } = await sandbox(t).cli(["mcp"], { stdin: lines.join("\r\n") });
  t.is(exitCode, 0);
  const outcomes = messagesIn(stdout).map(({ id, error }) => `${id}: ${error?.code ?? "ok"}`);
  t.deepEqual(outcomes.sort(), [
    "1: ok",
    "last: ok",
    "no method: -32600",
    "null: -32600",
    "null: -32600",
    "null: -32700",
    "unknown: -32601",
  ]);
});

test("a call that was sent just before stdin closed is still answered", async (t) => {
  const call = request(2, "tools/call", { name: "list_agents" });
  const stdin = `${JSON.stringify(INITIALIZE)}\n${call}\n`;
  const { stdout } = await sandbox(t).cli(["mcp", "."], { stdin });
  t.like(messagesIn(stdout)[1], { id: 2, result: { structuredContent: { total_count: 1 } } });
});

const endings = {
  "closing stdin": (child) => child.stdin.end(),
  SIGTERM: (child) => child.kill("SIGTERM"),
  "closing stdout": (child) => {
    child.stdout.destroy();
    child.stdin.write(`${request(3, "ping")}\n`);
  },
};

for (const [ending, end] of Object.entries(endings)) {
  test(`${ending} ends the server and its commands`, async (t) => {
    const box = sandbox(t);
    const stuck = stuckField(box);
    const { child, output, ended } = box.start(["mcp", ...stuck.args]);
    child.stdin.write(`${JSON.stringify(INITIALIZE)}\n`);
    await eventually(() => output.stdout);
    child.stdin.write(`${request(2, "tools/call", { name: "get_metadata" })}\n`);
    const pid = await stuck.started();
    end(child);
    t.is((await ended).exitCode, 0);
    await gone(pid);
  });
}
