import fc from "fast-check";
import { mkdirSync, readdirSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fieldsPlugin } from "../../support/doors.js";
import { REMOTE, startGitHub } from "../../support/github/index.js";
import { eventually, sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

const NAMES = ["a", "b", "c"];
const ASKS = "attention=needs_input|failed";
const DAY_S = 86_400;

const namesOf = ({ agents }) => agents.map(({ name }) => name);
const check = (host, since, where = ASKS, fields) =>
  host.waitForAgents(where, { since, fields, timeoutMs: 0 });

function fleet(t) {
  const box = sandbox(t);
  const paths = NAMES.map((name) => box.write(name, {}));
  box.env.XDG_STATE_HOME = box.path("state");
  return {
    box,
    store: box.path("state/fleetmeta/cursors"),
    startHost: (options) => box.host({ paths, ...options }),
  };
}

test("whatever is reported between calls, and whichever host is asked, a loop gets each match once", async (t) => {
  const { startHost } = fleet(t);
  const hosts = [await startHost(), await startHost({ watch: false })];
  const anyHost = fc.constantFrom(0, 1);
  const report = fc.record({
    host: anyHost,
    name: fc.constantFrom(...NAMES),
    status: fc.constantFrom("waiting", "failed", "busy", "idle"),
    message: fc.constantFrom("Which one?", "Which one?", "Why?", undefined),
  });
  const round = fc.record({
    reports: fc.array(report, { maxLength: 4 }),
    host: anyHost,
    fields: fc.constantFrom(undefined, [], ["attention_reason"]),
  });
  const statuses = new Map();
  const property = fc.asyncProperty(
    fc.constantFrom(
      [ASKS, ["waiting", "failed"]],
      ["status=idle|busy", ["idle", "failed", "busy"]],
    ),
    fc.array(round, { minLength: 4, maxLength: 8 }),
    async ([where, matching], rounds) => {
      const untold = new Set(NAMES);
      let cursor;
      for (const { reports, host, fields } of rounds) {
        for (const { host, name, status, message } of reports) {
          await hosts[host].reportStatus(name, status, message);
          statuses.set(name, status);
          untold.add(name);
        }
        const due = NAMES.filter(
          (name) => untold.has(name) && matching.includes(statuses.get(name)),
        );
        const answer = await check(hosts[host], cursor, where, fields);
        t.deepEqual([namesOf(answer), answer.timed_out], [due, due.length === 0]);
        untold.clear();
        cursor = answer.cursor;
      }
    },
  );
  await fc.assert(property, { seed: 16, numRuns: 25 });
});

test("a loop that runs while agents report ends up with each one's last word, and repeats none", async (t) => {
  const host = await fleet(t).startHost();
  const stopping = new AbortController();
  const heard = [];
  const loop = async () => {
    for (let since; ;) {
      const answer = await host.waitForAgents(ASKS, { since, signal: stopping.signal });
      heard.push(...answer.agents.map(({ name, current_task }) => `${name} ${current_task}`));
      since = answer.cursor;
    }
  };
  const ended = t.throwsAsync(loop);
  for (let round = 0; round < 4; round++) {
    const ask = async (name) => {
      await host.reportStatus(name, "waiting", `first ${round}`);
      await host.reportStatus(name, "waiting", `last ${round}`);
      await eventually(() => heard.includes(`${name} last ${round}`));
    };
    await Promise.all(NAMES.map(ask));
  }
  stopping.abort();
  await ended;
  t.deepEqual(heard, [...new Set(heard)]);
});

test("a new verdict is a change, in other words or about another commit", async (t) => {
  const box = sandbox(t);
  box.git(box.repository("app"), "worktree", "add", "../feat");
  const host = await box.host({ paths: ["app"] });
  let cursor;
  const next = async () => {
    const answer = await check(host, cursor, "attention=unpushed,name=feat", ["attention_reason"]);
    cursor = answer.cursor;
    return answer.agents.map(({ metadata }) => metadata);
  };
  box.write("feat", { draft: "" });
  const [dirty] = await next();
  t.deepEqual(Object.keys(dirty), ["attention_reason"]);
  t.deepEqual(await next(), []);
  box.commit("feat", { draft: "done" });
  const committed = await next();
  t.regex(committed[0].attention_reason, /^1 commit/);
  box.git("feat", "commit", "--amend", "-m", "Reworded");
  t.deepEqual(await next(), committed);
  t.deepEqual(await next(), []);
});

test("a field of the condition counts, no other does, and a match that was seen to end counts again", async (t) => {
  let suite = "red";
  let reads = 0;
  const plugins = [fieldsPlugin({ suite: () => suite, noise: () => reads++ })];
  const host = await fleet(t).startHost({ plugins });
  const where = "suite!=green,name=a";
  const first = await check(host, undefined, where);
  t.deepEqual(
    Object.keys(first.agents[0]).sort(),
    Object.keys((await host.listAgents()).agents[0]).sort(),
  );
  t.like(await check(host, first.cursor, where), { timed_out: true, cursor: first.cursor });
  t.deepEqual(namesOf(await check(host, first.cursor, "status=unknown")), ["b", "c"]);

  suite = "amber";
  const second = await check(host, first.cursor, where);
  t.deepEqual(namesOf(second), ["a"]);
  suite = "green";
  const third = await check(host, second.cursor, where);
  suite = "amber";
  t.deepEqual(namesOf(await check(host, third.cursor, where)), ["a"]);
});

test("a cursor is short and private, and one that cannot be read leaves out nobody", async (t) => {
  const { store, startHost } = fleet(t);
  const host = await startHost();
  await host.reportStatus("a", "waiting", "Which one?");
  const { cursor } = await check(host);
  t.regex(cursor, /^[a-z]\w{15}$/);
  t.true((await check(host, ` ${cursor}\r\n`)).timed_out);
  const file = join(store, `${cursor}.json`);
  t.deepEqual(readdirSync(store), [`${cursor}.json`]);
  t.deepEqual(
    [store, file].map((path) => statSync(path).mode & 0o777),
    [0o700, 0o600],
  );

  for (const unknown of ["", "c000000000000000", `../cursors/${cursor}`]) {
    t.deepEqual(namesOf(await check(host, unknown)), ["a"]);
  }
  const [{ id }] = (await host.listAgents()).agents;
  const stored = (version) => JSON.stringify({ version, agents: { [id]: {} } });
  for (const [text, names] of [
    [stored(1), []],
    [stored(2), ["a"]],
    ["{", ["a"]],
  ]) {
    writeFileSync(file, text);
    t.deepEqual(namesOf(await check(host, cursor)), names);
    t.true((await check(host, cursor)).timed_out);
  }
});

test("the store keeps a week's cursors, and no more than 10,000", async (t) => {
  const { store, startHost } = fleet(t);
  mkdirSync(store, { recursive: true });
  const add = (name, days) => {
    const time = Date.now() / 1000 - days * DAY_S;
    writeFileSync(join(store, name), "");
    utimesSync(join(store, name), time, time);
  };
  const afterAWait = async () => {
    const { cursor } = await check(await startHost(), undefined, "name=a");
    return readdirSync(store).filter((name) => name !== `${cursor}.json`);
  };
  add("week", 7);
  add("older", 9);
  t.deepEqual(await afterAWait(), ["week"]);
  for (let count = 1; count < 10_000; count++) writeFileSync(join(store, String(count)), "");
  const kept = await afterAWait();
  t.deepEqual([kept.length, kept.includes("week")], [9999, false]);
});

test("where no cursor can be saved, a single wait still answers and a loop is stopped", async (t) => {
  const { box, store, startHost } = fleet(t);
  box.write("state/fleetmeta", { cursors: "not a folder" });
  const host = await startHost();
  const { cursor, total_count } = await check(host, undefined, "name=a");
  t.is(total_count, 1);
  await t.throwsAsync(check(host, cursor, "name=a"), {
    message: /cursor could not be saved.*cursors/,
  });
  rmSync(store);
  await t.notThrowsAsync(check(host, cursor, "name=a"));
});

test("a forge that stays down or out of quota is news once, even if its error varies", async (t) => {
  const box = sandbox(t);
  const github = await startGitHub(t);
  box.repository("app");
  box.git("app", "remote", "add", "origin", REMOTE);
  box.git("app", "worktree", "add", "../feat");
  box.commit("feat", { work: "" });
  box.git("app", "update-ref", "refs/remotes/origin/feat", "feat");
  box.git("app", "update-ref", "refs/remotes/origin/main", "main");
  const options = { paths: ["app"], config: github.config, env: github.env };
  const next = async (since) => check(await box.host(options), since, "attention=unknown");

  github.quota.remaining = 0;
  const failure = () => ({
    body: { errors: [{ message: `Request ${github.requests.length} failed` }] },
  });
  for (const intercept of [failure, () => undefined]) {
    github.intercept = intercept;
    const first = await next();
    t.deepEqual(namesOf(first), ["feat"]);
    t.deepEqual((await next(first.cursor)).agents, []);
  }
});
