import { Clock } from "../../../dist/core/base/clock.js";
import { Freshness, judgeFreshness } from "../../../dist/core/engine/freshness.js";
import { test } from "../../support/test.js";

const requestAt = (time, more) => ({
  receivedAt: time,
  asOf: time,
  forceRefresh: false,
  background: false,
  ...more,
});

/** A cacheable result of a job that ran from 10 to 20. */
function resultWith({
  expiresAt = Infinity,
  changedAt = Infinity,
  replayed = false,
  oneShotExpiresAt = Infinity,
  ...more
}) {
  const freshness = new Freshness(new Clock());
  freshness.expireAt(expiresAt);
  freshness.expireForOneShotsAt(oneShotExpiresAt);
  freshness.dependOn({ changedAt });
  freshness.replayed = replayed;
  const usual = { cacheable: true, survivesRefresh: false, finishedAt: 20 };
  return { ...usual, request: requestAt(10), freshness, ...more };
}

const FORCED = { forceRefresh: true };
const ONE_SHOT = { oneShot: true };
const KEPT_BY_TTL = { oneShotExpiresAt: 10 };
const FROM_FORCED = { request: requestAt(10, FORCED) };

// prettier-ignore
const TABLE = [
  ["nothing has changed", {}, requestAt(100), "fresh"],
  ["it has expired", { expiresAt: 50 }, requestAt(100), "stale"],
  ["it expires later", { expiresAt: 150 }, requestAt(100), "fresh"],
  ["a file changed before the request", { changedAt: 50 }, requestAt(100), "stale"],
  ["a file changed after the request arrived", { changedAt: 101 }, requestAt(100), "fresh"],

  ["it is not cacheable", { cacheable: false }, requestAt(100), "stale"],
  ["it is not cacheable, but was still running", { cacheable: false }, requestAt(15), "fresh"],
  ["a file changed while it ran", { cacheable: false, changedAt: 12 }, requestAt(15), "stale"],

  ["the request is forced", {}, requestAt(100, FORCED), "stale"],
  ["a forced request meets an unforced run", {}, requestAt(15, FORCED), "stale"],
  ["a forced request meets a forced run", FROM_FORCED, requestAt(15, FORCED), "fresh"],
  ["a forced request follows a forced run", FROM_FORCED, requestAt(100, FORCED), "stale"],
  ["it survives a refresh", { survivesRefresh: true }, requestAt(100, FORCED), "fresh"],
  ["it survives a refresh, but changed", { survivesRefresh: true, changedAt: 50 }, requestAt(100, FORCED), "stale"],

  ["a quick poll accepts what has expired since", { expiresAt: 50 }, requestAt(100, { asOf: 40 }), "fresh"],
  ["a quick poll accepts an uncacheable result of its refresh", { cacheable: false }, requestAt(100, { asOf: 10 }), "fresh"],
  ["a quick poll sees a changed file", { changedAt: 50 }, requestAt(100, { asOf: 40 }), "stale"],


  ["a one-shot request meets a watched result", {}, requestAt(100, ONE_SHOT), "fresh"],
  ["an ordinary request meets a result kept by its ttl", KEPT_BY_TTL, requestAt(100), "fresh"],
  ["a one-shot request meets a result kept by its ttl", KEPT_BY_TTL, requestAt(100, ONE_SHOT), "stale"],
  ["a one-shot request meets one whose input changed", { ...KEPT_BY_TTL, changedAt: 50 }, requestAt(100, ONE_SHOT), "stale"],
  ["a one-shot request meets a row built on one", { oneShotExpiresAt: 10 }, requestAt(100, ONE_SHOT), "stale"],
  ["a one-shot request arrived before such a run began", KEPT_BY_TTL, requestAt(5, ONE_SHOT), "fresh"],
];

for (const [situation, result, request, verdict] of TABLE) {
  test(`${verdict}: ${situation}`, (t) => {
    t.is(judgeFreshness(resultWith(result), request), verdict);
  });
}

test("a result always answers the request that it was made for", (t) => {
  const request = requestAt(10, FORCED);
  const result = resultWith({ request, cacheable: false, expiresAt: 0, changedAt: 0 });
  t.is(judgeFreshness(result, request), "fresh");
});
