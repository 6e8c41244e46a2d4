import { failureError, stale } from "../../../dist/core/api/index.js";
import { collector, field } from "../../support/plugins.js";
import { sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

const SINCE = "2026-01-02T03:04:05.000Z";
const LOCKED = { code: "locked", message: "it is locked", remedy: "run: unlock" };

async function rowOf(t, collect, options) {
  const box = sandbox(t);
  box.repository("app");
  const host = await box.host({ plugins: [collector("own", collect)], paths: ["app"], ...options });
  return (fields) => host.listAgents({ fields }).then(({ agents }) => agents[0]);
}

test("a failure keeps its code and remedy through the fields that read it", async (t) => {
  const row = await rowOf(t, (workspace) => ({
    first: field(() => Promise.reject(failureError(LOCKED))),
    second: field(() => workspace.field("first")),
    plain: field(() => Promise.reject(new Error("broken"))),
    good: field(() => 1),
  }));
  const { errors, failures } = await row(["first", "second", "plain", "good"]);
  t.deepEqual(errors, {
    first: "it is locked; run: unlock",
    second: "first failed: it is locked; run: unlock",
    plain: "broken",
  });
  t.deepEqual(failures, {
    first: LOCKED,
    second: LOCKED,
    plain: { code: "failed", message: "broken" },
  });
  t.false("failures" in (await row(["good"])));
});

test("a plugin that reads a stale field gets its last known value with the error", async (t) => {
  const row = await rowOf(t, (workspace) => ({
    old: field(() => stale(7, SINCE, LOCKED)),
    seen: field(
      () =>
        workspace
          .field("old")
          .catch(({ failure, value, staleSince }) => ({ failure, value, staleSince })),
      { type: "json" },
    ),
  }));
  const { metadata, errors, failures } = await row(["old", "seen"]);
  t.deepEqual(metadata.seen, { failure: LOCKED, value: 7, staleSince: SINCE });
  t.deepEqual(errors, { old: `stale since ${SINCE}: it is locked; run: unlock` });
  t.deepEqual(failures, { old: { ...LOCKED, stale_since: SINCE } });
});

test("a timeout has its code and the setting to raise", async (t) => {
  const row = await rowOf(t, () => ({
    hangs: field(() => new Promise(() => {}), { timeout: 0.05 }),
  }));
  t.like((await row(["hangs"])).failures.hangs, {
    code: "timeout",
    remedy: "raise the field's timeout",
  });
});

test("no secret survives in a failure", async (t) => {
  const secret = `ghp_${"a1B2".repeat(9)}`;
  const failure = { code: "denied", message: secret, remedy: `revoke ${secret}` };
  const row = await rowOf(
    t,
    () => ({
      thrown: field(() => Promise.reject(Object.assign(new Error("denied"), { failure }))),
      old: field(() => stale(1, SINCE, failure)),
    }),
    { env: { GITHUB_TOKEN: secret } },
  );
  const agent = await row(["thrown", "old"]);
  t.is(agent.failures.thrown.code, "denied");
  t.false(JSON.stringify(agent).includes(secret));
});
