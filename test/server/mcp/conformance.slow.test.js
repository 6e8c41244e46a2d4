import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

const SUITE = fileURLToPath(new URL("../../../node_modules/.bin/conformance", import.meta.url));

/** The rest of the suite needs its own fixture tools, or capabilities that fleetmeta does not offer. */
const SCENARIOS = [
  "server-initialize",
  "ping",
  "tools-list",
  "resources-list",
  "dns-rebinding-protection",
  "server-sse-multiple-streams",
];

test("the server passes the MCP conformance scenarios that apply to any server", async (t) => {
  const box = sandbox(t);
  const { url } = await box.serve([box.repository("app")]);
  for (const scenario of SCENARIOS) {
    const args = [SUITE, "server", "--url", `${url}/mcp`, "--scenario", scenario];
    const { stdout } = await promisify(execFile)(process.execPath, args, {
      cwd: box.dir,
      env: box.env,
    });
    t.regex(stdout, /Passed: ([1-9]\d*)\/\1, 0 failed/, scenario);
  }
});
