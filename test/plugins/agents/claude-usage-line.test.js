import fc from "fast-check";
import { parseLine, usualReply } from "../../../dist/plugins/agents/claude-code/usage-line.js";
import { usageOf } from "../../../dist/plugins/agents/claude-code/usage.js";
import { test } from "../../support/test.js";
import { fullClaudeReply } from "../../support/usage-records.js";

const isUsual = (text) => usualReply(Buffer.from(text), text, {}) !== undefined;

/** With a space at its start, a line is left to `JSON.parse`. */
function outcome(text) {
  try {
    return usageOf(Buffer.from(text), {});
  } catch {
    return "damaged";
  }
}

function objectsIn(value) {
  if (!(value instanceof Object)) return [];
  return [...(Array.isArray(value) ? [] : [value]), ...Object.values(value).flatMap(objectsIn)];
}

test("a reply in the usual layout says what JSON.parse says, whatever is changed in it", (t) => {
  const { message, ...place } = fullClaudeReply("/elsewhere", 2);
  const keys = [place, message, message.usage].flatMap(Object.keys);
  const value = fc.oneof(
    fc.constantFrom(undefined, null, true, -1, 1.5, "", "fast", "<synthetic>", "café", 'a"b', "}]"),
    fc.constantFrom([], [[]], message, message.usage, { list: [], stop_reason: null, ...place }),
    fc.constant([{ type: "advisor_message", model: "other", input_tokens: 3 }]),
    fc.nat(),
  );
  const change = fc.tuple(fc.nat(), fc.constantFrom("other", ...keys), value, fc.boolean());
  let usual = 0;
  const property = fc.property(fc.array(change, { maxLength: 3 }), (changes) => {
    const reply = fullClaudeReply("/app", 1);
    for (const [index, key, value, moves] of changes) {
      const objects = objectsIn(reply);
      const object = objects[index % objects.length];
      if (moves) delete object[key];
      object[key] = structuredClone(value);
    }
    const text = JSON.stringify(reply);
    if (!isUsual(text)) return;
    usual++;
    t.deepEqual(outcome(text), outcome(` ${text}`));
  });
  fc.assert(property, { seed: 24, numRuns: 3000 });
  t.true(usual > 1000);
});

test("a line is skipped only if it repeats the last reply of its own file", (t) => {
  const first = JSON.stringify(fullClaudeReply("/app", 1));
  function isSkipped(second, inAnotherFile) {
    const memory = {};
    usageOf(Buffer.from(first), memory);
    return usageOf(Buffer.from(second), inAnotherFile ? {} : memory).length === 0;
  }
  t.true(isSkipped(JSON.stringify(fullClaudeReply("/app", 1, { second: 1, text: "More." }))));
  t.false(isSkipped(first, true));
  for (const part of ["msg_1", "req_1", '"output_tokens":50', '"input_tokens":10']) {
    t.false(isSkipped(first.replace(part, `${part}0`)), part);
  }
});

test("a reply that is cut off anywhere is damaged", (t) => {
  const line = Buffer.from(JSON.stringify(fullClaudeReply("/app", 1)));
  t.is(parseLine(line, {}).cwd, "/app");
  for (let end = line.indexOf('"content"'); end < line.length; end++) {
    t.throws(() => parseLine(line.subarray(0, end), {}));
  }
});
