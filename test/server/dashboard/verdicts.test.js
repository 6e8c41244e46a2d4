import test from "ava";
import { ATTENTION } from "../../../dist/plugins/collectors/attention/decide.js";
import { byUrgency, VERDICTS } from "../../../server/dashboard/public/verdicts.js";

test("the page knows every verdict, and sorts them as the collector ranks them", (t) => {
  t.deepEqual(
    VERDICTS.map(({ value }) => value),
    [...ATTENTION],
  );
  const agents = [...ATTENTION, null].map((attention) => ({ name: "a", metadata: { attention } }));
  t.deepEqual(agents.toReversed().sort(byUrgency), agents);
});
