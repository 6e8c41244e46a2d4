import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { utimesSync } from "node:fs";
import { test } from "node:test";
import { collectMetadata, createSandbox, runCollector } from "fleetmeta/testing";
import plugin from "../dist/index.js";

const COUNTS = ["tests_status", "tests_passed", "tests_failed", "tests_skipped"];
const suite = (body) => `<?xml version="1.0"?>\n<testsuite name="cart">\n${body}\n</testsuite>\n`;
const record = (source, ...lines) => [`SF:${source}`, ...lines, "end_of_record", ""].join("\n");

test("a workspace without reports has no fields", async () => {
  assert.deepEqual(await runCollector(plugin), {});
});

test("the report of a real test run is counted, and dated by its file", async (t) => {
  const sandbox = createSandbox();
  t.after(sandbox.dispose);
  const cwd = sandbox.write("workspace", {
    "cart.mjs": `import { test } from "node:test";
      test("adds", () => {});
      test("refunds", { skip: true }, () => {});`,
  });
  const flags = ["--test-reporter=junit", "--test-reporter-destination=junit.xml"];
  execFileSync(process.execPath, [...flags, "cart.mjs"], { cwd, env: sandbox.env });
  utimesSync(sandbox.path("workspace/junit.xml"), 1_700_000_000, 1_700_000_000);

  assert.deepEqual(await runCollector(plugin, { sandbox }), {
    tests_status: "passing",
    tests_passed: 1,
    tests_failed: 0,
    tests_skipped: 1,
    tests_failures: [],
    tests_ran_at: "2023-11-14T22:13:20.000Z",
  });
});

test("a folder of reports gives every failure and crash, without colours", async () => {
  const files = {
    "target/surefire-reports/a.xml": suite(
      `<testcase classname="Cart" name="adds"><failure>\x1b[31m1 &lt; 2\x1b[0m\nat cart.js</failure></testcase>`,
    ),
    "target/surefire-reports/b.xml": suite(`<error message="out of memory"/>`),
    "target/surefire-reports/b.txt": "not a report",
  };
  assert.deepEqual(
    await runCollector(plugin, { files, fields: ["tests_status", "tests_failures"] }),
    {
      tests_status: "failing",
      tests_failures: [
        { name: "Cart: adds", message: "1 < 2" },
        { name: "cart", message: "out of memory" },
      ],
    },
  );
});

test("a run in which no test ran is not passing", async () => {
  const files = { "junit.xml": suite("") };
  assert.equal((await runCollector(plugin, { files })).tests_status, null);
});

test("a large report with a byte-order mark and CRLF is read from the configured path", async () => {
  const cases = `<testcase name="${"x".repeat(100)}"/>\n`.repeat(20_000);
  const files = { "out/unit.report": `\uFEFF${suite(cases).replaceAll("\n", "\r\n")}` };
  const options = { junit: ["out/unit.report"] };
  assert.deepEqual(await runCollector(plugin, { files, options, fields: COUNTS }), {
    tests_status: "passing",
    tests_passed: 20_000,
    tests_failed: 0,
    tests_skipped: 0,
  });
});

test("a half-written report is an error, never a result", async () => {
  const files = {
    "junit.xml": `<testsuite><testcase name="a"/>`,
    "lcov.info": "SF:a.js\nDA:1,1\n",
  };
  const { data } = await collectMetadata(plugin, { files });
  assert.equal(data.tests_status.value, null);
  assert.match(data.tests_status.error, /junit\.xml is not complete XML/);
  assert.match(data.coverage_lines.error, /lcov\.info is not a complete lcov report/);
});

test("records of one source file are merged", async () => {
  const text =
    record("a.js", "DA:1,1", "DA:2,0", "BRDA:1,0,0,1", "BRDA:1,0,1,-") +
    record("a.js", "DA:1,0", "DA:2,3") +
    record("b.js", "DA:1,0");
  const files = { "coverage/lcov.info": text.replaceAll("\n", "\r\n") };
  assert.deepEqual(await runCollector(plugin, { files }), {
    coverage_lines: 66.6,
    coverage_branches: 50,
  });
});
