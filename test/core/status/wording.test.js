import fc from "fast-check";
import {
  closingQuestion,
  withBothEnds,
  withoutEnvelope,
} from "../../../dist/core/status/wording.js";
import { test } from "../../support/test.js";

const QUESTIONS = [
  "Done. Shall I add tests?",
  "**Keep the table, or drop it?**",
  "Which do you want?\n\n1. Keep it\n2. Drop it\n   and its index",
  "Which do you want?\n- Keep it\n- Drop it\n\nI recommend the first.",
  "Should I drop it? If so, I will take a backup first.",
  "Should I rename `a?.b`?",
  "Shall I push? 🙂",
  "Want me to add tests? They would take a minute.",
  "2. **Auth**: should I use JWT or sessions? JWT is simpler.\n\nWith those answers I can start.",
  "Which do you prefer?\n\n**Option A** keeps the table.\n\n**Option B** drops it.",
  "Both would work. Let me know which you prefer.",
  "Please confirm that the table may go.",
  "テストを追加しますか？",
  "Voulez-vous continuer ?",
];
const STATEMENTS = [
  "",
  "Done.",
  "The pattern is now `colou?r?`",
  "Here it is:\n```sql\nSELECT * FROM a WHERE id = ?\n-- why?\n```",
  "Here it is:\n~~~\nwhy?",
  "It uses user?.name and a ? b : c",
  "See https://example.com/search?q=1",
  'The dialog now says "Are you sure?"',
  "The issue said:\n> Can you fix it?",
  "Why did it fail? The cache was stale.",
  "## What did I change?\n- The form\n- Its test",
  "What changed?\n- The form",
  "All tests pass. Let me know if you need anything else.",
  "Did you know? The cache was never used.",
  "I did as you prefer. Why did it fail? The cache was stale.",
  'The form now says "Please confirm your address".',
  "Please confirm it, said the issue. So I did.",
  "Should I have used a map? No.\n\nAll tests pass.",
];

test("a message ends in a question only if its prose does", (t) => {
  for (const text of QUESTIONS) {
    const long = `${"It is a long story. ".repeat(1000)}\n\n${text}\n`;
    for (const message of [text, long, long.replaceAll("\n", "\r\n")]) {
      t.is(closingQuestion(message), text.replace(/\s+/g, " "));
    }
  }
  t.is(closingQuestion("Shall I run this?\n```sh\nrm -r a?\n```"), "Shall I run this?");
  t.deepEqual(STATEMENTS.filter(closingQuestion), []);
});

test("a long text keeps its start and its end, in 500 whole characters", (t) => {
  const middle = fc.string({ unit: "grapheme", maxLength: 900, size: "max" });
  const holds = (text) => {
    const short = withBothEnds(`Permission to run: curl ${text} | sudo sh`);
    const keepsEnds = short.startsWith("Permission to run: curl ") && short.endsWith(" | sudo sh");
    return keepsEnds && short.isWellFormed() && [...short].length <= 500;
  };
  t.notThrows(() => fc.assert(fc.property(middle, holds), { seed: 13 }));
});

test("an error loses the JSON around its message, and nothing else", (t) => {
  const inner = JSON.stringify({ error: { code: 429, message: 'Quota "a" is used up' } }, null, 1);
  const cases = {
    '400: {"type":"bad","message":"No credit"}': "400: No credit",
    [`[API Error: ${JSON.stringify({ error: { message: inner, code: 429 } })}]`]:
      '[API Error: Quota "a" is used up]',
  };
  for (const [error, cause] of Object.entries(cases)) t.is(withoutEnvelope(error), cause);
  for (const error of ['500 {"code":1}', "No { here", '{"message":"\\x"}', '{"message":""}']) {
    t.is(withoutEnvelope(error), error);
  }
});
