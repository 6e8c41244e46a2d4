import { Pace } from "../../../dist/core/watch/pace.js";
import { test } from "../../support/test.js";

/** A pace whose listener looked at 1,000, and then started a command. */
function afterOneLook() {
  const clock = { time: 1000, now: () => clock.time };
  const pace = new Pace(clock);
  const seen = pace.apply({ changedAt: 999 });
  const wasDue = seen.isDue(1000);
  let finish;
  const command = new Promise((resolve) => (finish = resolve));
  pace.charge(command);
  const takes = (milliseconds) => ((clock.time += milliseconds), finish(), command);
  return { seen, wasDue, takes, next: pace.apply({ changedAt: 1010 }) };
}

test("the first edit is due at once, and the next after ten times what the first cost", async (t) => {
  const { seen, wasDue, takes, next } = afterOneLook();
  t.true(wasDue);
  t.false(next.isDue(1050), "while the command runs");
  await takes(100);
  t.true(seen.isDue(1500), "another listener still gets the first edit");
  t.deepEqual([next.isDue(1999), next.isDue(2001)], [false, true]);
  t.is(next.changedAt, 1010, "a caller sees it at once");
});

test("no edit waits for more than ten seconds", (t) => {
  const { next } = afterOneLook();
  t.deepEqual([next.isDue(10_999), next.isDue(11_001)], [false, true]);
});
