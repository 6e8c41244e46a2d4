import fc from "fast-check";
import { combine } from "../../../dist/core/status/combine.js";
import { test } from "../../support/test.js";

// Times are given in minutes, and it is minute 100.
const at = (minute) => Date.UTC(2026, 0, 5) + minute * 60_000;
const iso = (minute) => new Date(at(minute)).toISOString();
const DAY = 24 * 60;

const seen = (status, minute, more) => ({
  sighting: {
    ...{
      program: "acme",
      id: "a",
      status,
      since: at(minute),
      process: { pid: 7 },
      liveness: "alive",
    },
    ...more,
  },
});
const stored = (status, minute, more) => ({
  ...{ version: 2, status, message: "", task: "", created_at: iso(minute) },
  ...{ renewed_at: iso(minute), ...more },
});
const hooked = (status, minute, more) => ({
  hook: stored(status, minute, { hook: { program: "acme", session: "a" }, ...more }),
});
const said = (status, minute, message = "", more) => ({
  direct: stored(status, minute, { message, ...more }),
});
const damaged = (minute) => ({ damaged: { path: "x.json", at: at(minute) } });
const other = { hook: { program: "acme", session: "b" } };
const dead = { liveness: "dead" };
const unseen = { liveness: "unknowable" };
const asked = { finishedAt: at(90), lastMessage: "Go on?" };
const broke = { failed: true, lastMessage: "No credit" };
const prompted = seen("busy", 95, { id: "b", promptedAt: at(95) });
const correction = { evidence: "correction" };

function stateOf(facts) {
  const all = (key) => facts.flatMap((fact) => fact[key] ?? []);
  return combine({
    ...{ now: at(100), busyExpiresAfter: 30 * 60_000, elsewhere: new Set(all("moved")) },
    isSeen: (end) => all("seenEnd").includes(end),
    ...{ sightings: all("sighting"), hooked: all("hook") },
    ...{ direct: all("direct")[0], damaged: all("damaged")[0] },
  }).state;
}

// prettier-ignore
const TABLE = [
  ["nothing is known", [], { status: "unknown", live: undefined, sessions: undefined }],
  ["observation beats a later hook", [seen("idle", 90), hooked("waiting", 95)], { status: "idle", live: true }],
  ["observation beats a hook that names no session", [seen("idle", 90), hooked("waiting", 95, { hook: {} })], { status: "idle" }],
  ["a later hook beats partial evidence", [seen("busy", 90, { evidence: "partial" }), hooked("waiting", 95)], { status: "waiting" }],
  ["later partial evidence beats a hook", [seen("idle", 96, { evidence: "partial" }), hooked("waiting", 95)], { status: "idle" }],
  ["a correction alone is no session", [seen("idle", 96, { ...correction, ...dead })], { status: "unknown", sessions: undefined }],
  ["unless its process runs, which is a doubt", [seen("busy", 90, correction), seen("idle", 95, { id: "b" })], { status: "unknown", live: true }],
  ["the prompt of a session that is gone ends a question", [said("waiting", 90), seen("offline", 0, { ...correction, ...dead, promptedAt: at(91) })], { status: "unknown" }],
  ["a cleared question stays so after another", [hooked("waiting", 80, { message: "Old?" }), said("waiting", 95, "New?", { cleared_at: iso(90) })], { question: "New?" }],
  ["a hook supplies the question", [seen("waiting", 90), hooked("waiting", 91, { message: "Run it?" })], { question: "Run it?" }],
  ["a question stays as asked", [seen("waiting", 90, { question: "Which?" }), hooked("waiting", 91, { message: "Needs you" })], { question: "Which?" }],
  ["a task is no question", [said("waiting", 90, "", { task: "Fix it" })], { question: null, task: "Fix it" }],
  ["a reply is no task", [seen("busy", 90, { prompts: ["Fix login", "Yes, go ahead!", "2"] })], { task: "Fix login" }],
  ["the most urgent session decides", [seen("busy", 95), seen("waiting", 90, { id: "b" })], { status: "waiting" }],
  ["a second session keeps the first one's question", [hooked("waiting", 90, { message: "Which?" }), hooked("idle", 95, other)], { question: "Which?" }],
  ["a session that moved leaves nothing behind", [hooked("busy", 95), { moved: "a" }], { status: "unknown" }],
  ["a death in mid-turn is a failure", [seen("busy", 90, dead)], { status: "offline", failed: true, live: false }],
  ["a death at a question is one too", [hooked("waiting", 90, dead)], { status: "offline", failed: true }],
  ["an exit between turns is none", [seen("idle", 90, dead)], { status: "offline", failed: undefined }],
  ["a later session ends a failure", [seen("busy", 90, dead), seen("idle", 95, { id: "b" })], { status: "idle", failed: undefined }],
  ["also once that has been closed", [seen("busy", 90, dead), seen("offline", 0, { ...correction, id: "b", promptedAt: at(95) })], { status: "offline", failed: undefined }],
  ["its own prompt does not", [seen("busy", 90, dead), seen("offline", 0, { ...correction, process: undefined, promptedAt: at(91) })], { failed: true }],
  ["an earlier session does not", [seen("busy", 90, dead), seen("idle", 80, { id: "b" })], { status: "offline", failed: true }],
  ["a direct idle ends a failure", [seen("busy", 90, dead), said("idle", 95)], { status: "idle", failed: undefined }],
  ["a death is forgotten after a day", [seen("busy", 99 - DAY, dead)], { status: "unknown", sessions: undefined }],
  ["a process that cannot be seen has not died", [seen("busy", 90, unseen)], { status: "busy", failed: undefined, live: true }],
  ["nor has that of a hook", [hooked("waiting", 90, unseen)], { status: "waiting", detail: "acme may be running, but its process cannot be seen from here" }],
  ["it outlasts a day of silence", [seen("idle", -6 * DAY, unseen)], { status: "idle", live: true }],
  ["but not a week", [seen("idle", -8 * DAY, unseen)], { status: "unknown", live: undefined }],
  ["a session without a process may be running", [hooked("idle", 90)], { live: true }],
  ["until it ends", [hooked("idle", 90, { hook: { session: "a", ended: true } })], { live: false }],
  ["a report alone is no session", [said("idle", 90), hooked("idle", 91, { hook: {} })], { live: undefined }],
  ["a running session never expires", [seen("busy", -DAY)], { status: "busy" }],
  ["a busy session without a process does", [hooked("busy", 60)], { status: "unknown" }],
  ["an agent's question outlasts its turn", [said("waiting", 90, "Drop it?"), seen("idle", 91), hooked("idle", 92)], { question: "Drop it?" }],
  ["a prompt ends it", [said("waiting", 90, "Drop it?"), seen("busy", 91, { promptedAt: at(91) })], { status: "busy", task: undefined }],
  ["a prompt that only a hook saw ends it", [said("waiting", 90), hooked("idle", 95, { prompted_at: iso(91) })], { status: "idle" }],
  ["a reported failure says what failed", [said("failed", 90, "No disk")], { failed: true, detail: "No disk" }],
  ["an agent's failure outlasts its turn", [said("failed", 90), seen("idle", 91)], { status: "idle", failed: true }],
  ["a direct idle clears a hook's waiting", [hooked("waiting", 90), said("idle", 95)], { status: "idle" }],
  ["a direct busy does too", [hooked("waiting", 90), said("busy", 95)], { status: "busy" }],
  ["a direct idle does not hide what is observed", [seen("waiting", 90), said("idle", 95)], { status: "waiting" }],
  ["a direct busy ends with the turn", [said("busy", 90, "Fix it"), seen("idle", 95)], { status: "idle", task: "Fix it" }],
  ["a direct busy ends with its session's death", [seen("busy", 90, dead), said("busy", 90.01)], { status: "offline", failed: true }],
  ["but not with one that came long before", [seen("busy", 80, dead), said("busy", 90)], { status: "busy" }],
  ["a waiting of format 1 may be a hook's", [said("waiting", 90, "", { version: 1 }), seen("idle", 91)], { status: "idle" }],
  ["a crash is dated by its last activity", [seen("busy", 50, { ...dead, activeAt: at(90) })], { failed: true, reportedAt: iso(90) }],
  ["a failure says why", [seen("idle", 90, { failed: true, lastMessage: "No credit" })], { detail: "No credit" }],
  ["a running session's failure outlasts another's work", [seen("idle", 90, broke), seen("idle", 95, { id: "b" })], { failed: true, detail: "No credit" }],
  ["and shows beside it", [seen("idle", 90, broke), seen("busy", 80, { id: "b", activeAt: at(95) })], { status: "busy", failed: true, detail: "No credit" }],
  ["until someone prompts either", [seen("idle", 90, broke), prompted], { status: "busy", failed: undefined }],
  ["a failure that was seen is over", [seen("busy", 90, dead), { seenEnd: at(90) }], { status: "offline", failed: undefined }],
  ["so is a reported one", [said("failed", 90, "No disk"), { seenEnd: at(90) }], { status: "idle", failed: undefined }],
  ["seeing one end hides no other", [seen("busy", 90, dead), { seenEnd: at(95) }], { failed: true }],
  ["a finished turn gives its question", [seen("idle", 90, asked)], { sessions: [{ finished: true, question: "Go on?" }] }],
  ["until it is seen", [seen("idle", 90, asked), { seenEnd: at(90) }], { sessions: [{ finished: undefined }] }],
  ["or its session is gone", [seen("idle", 90, { ...asked, ...dead })], { sessions: [{ finished: undefined }] }],
  ["a prompt to another session answers no question", [seen("idle", 90, asked), prompted], { sessions: [{ id: "b" }, { finished: true }] }],
  ["but shows that a plain end was seen", [seen("idle", 90, { finishedAt: at(90) }), prompted], { sessions: [{ id: "b" }, { finished: undefined }] }],
  ["a question that outlived its turn ends when it is seen", [seen("waiting", 90, asked), { seenEnd: at(90) }], { status: "idle" }],
  ["one that holds up the turn does not", [seen("waiting", 90), { seenEnd: at(90) }], { status: "waiting" }],
  ["a hook's idle without words is no finished turn", [hooked("idle", 90)], { sessions: [{ finished: undefined }] }],
  ["a suspended session stays busy", [hooked("busy", 10, { liveness: "alive", suspended: true })], { status: "busy" }],
  ["the hooks of a spare process do not count", [seen("offline", 0, correction), hooked("idle", 90)], { sessions: undefined }],
  ["a damaged report is a doubt", [hooked("idle", 80), damaged(90)], { status: "unknown", reportedAt: iso(90) }],
  ["until something else happens", [hooked("idle", 95), damaged(90)], { status: "idle" }],
];

for (const [title, facts, expected] of TABLE) test(title, (t) => t.like(stateOf(facts), expected));

test("nothing has failed or ended while no process is known to be dead", (t) => {
  const liveness = fc.constantFrom("alive", "unknowable", undefined);
  const fact = fc
    .tuple(
      fc.constantFrom(seen, hooked),
      fc.constantFrom("busy", "waiting", "idle"),
      fc.nat(100),
      liveness,
    )
    .map(([make, status, minute, liveness]) => make(status, minute, { liveness }));
  const holds = (facts) => !stateOf(facts).failed && stateOf(facts).live === true;
  t.notThrows(() => fc.assert(fc.property(fc.array(fact, { minLength: 1 }), holds), { seed: 13 }));
});

test("a running session that waits is never hidden by anything else", (t) => {
  const status = fc.constantFrom("busy", "waiting", "idle");
  const minute = fc.integer({ min: -2 * DAY, max: 100 });
  const fact = fc.oneof(
    fc
      .tuple(
        status,
        minute,
        fc.record({
          id: fc.constant("b"),
          liveness: fc.constantFrom("alive", "dead", "unknowable"),
        }),
      )
      .map((it) => seen(...it)),
    fc.tuple(status, minute).map((it) => hooked(...it)),
    fc.tuple(status, minute).map((it) => said(...it)),
    minute.map(damaged),
  );
  const holds = (facts, since) => stateOf([...facts, seen("waiting", since)]).status === "waiting";
  t.notThrows(() => fc.assert(fc.property(fc.array(fact), minute, holds), { seed: 13 }));
});
