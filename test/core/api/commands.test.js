import { outputOf, parseOutput, toMilliseconds } from "fleetmeta/plugin";
import { test } from "../../support/test.js";

test("output is read as its type, and none is null", (t) => {
  t.deepEqual(
    [parseOutput(" 1.50\r\n", "number"), parseOutput("True", "boolean"), parseOutput("\n", "json")],
    [1.5, true, null],
  );
});

test("output that is not of its type, or would be rounded, is refused", (t) => {
  t.throws(() => parseOutput("0x10", "number"), { message: 'expected a number, got "0x10"' });
  t.throws(() => parseOutput("1", "boolean"), { message: /true or false/ });
  t.throws(() => parseOutput("12345678901234567890", "number"), { message: /too large/ });
});

test("a failed command gives its exit code and last error lines", (t) => {
  const result = { stdout: "partial", stderr: "1\n2\n3\n4\n", exitCode: 7 };
  t.throws(() => outputOf(result), { message: "exit 7: 2 3 4" });
});

test("a duration is seconds, or text with a unit", (t) => {
  t.deepEqual([1.5, "500ms", "2m", "3"].map(toMilliseconds), [1500, 500, 120_000, 3000]);
  t.throws(() => toMilliseconds(-1), { message: /is not a duration/ });
});
