import { oneLine } from "../../../dist/core/base/format.js";
import { test } from "../../support/test.js";

test("a line is cut before an emoji that does not fit, and after one that does", (t) => {
  const family = "👩‍👩‍👧‍👦";
  t.is(oneLine(`ab${family}cd`, 6), "ab…");
  t.is(oneLine(`ab${family}cde`, 10), `ab${family}…`);
});
