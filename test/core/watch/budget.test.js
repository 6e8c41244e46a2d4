import { readdirSync, writeFileSync } from "node:fs";
import { Clock } from "../../../dist/core/base/clock.js";
import { WatchBudget } from "../../../dist/core/watch/budget.js";
import { sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

/** Takes as many watches as a new host is allowed, up to `wanted`. */
function take(dir, wanted) {
  const budget = new WatchBudget(500, dir, new Clock());
  let count = 0;
  while (count < wanted && budget.allows(count + 1)) count++;
  return { budget, count };
}

test("hosts share one budget, and get back what another releases", (t) => {
  const dir = sandbox(t).path("claims");
  const first = take(dir, 400);
  t.deepEqual([first.count, take(dir, 400).count, take(dir, 400).count], [400, 100, 0]);
  first.budget.shrinkTo(0);
  t.is(take(dir, 1000).count, 400);
});

test("the claim of a process that has ended is removed", (t) => {
  const dir = sandbox(t).write("claims", { [`${process.pid}_0_earlier_500`]: "" });
  t.is(take(dir, 1000).count, 500);
  t.is(readdirSync(dir).length, 1);
});

test("a host that cannot record its claim still keeps to the budget", (t) => {
  const file = sandbox(t).path("claims");
  writeFileSync(file, "");
  t.is(take(file, 1000).count, 500);
});
