// What a host does not do while agents write, and that its answers are right all the same.
import * as fs from "node:fs";
import { cloned, countGit } from "../../support/git.js";
import { internalsOf, internalsWithClock } from "../../support/internals.js";
import { testOnLinuxWith } from "../../support/programs.js";
import { eventually } from "../../support/sandbox.js";
import { append, claudeFile, claudeReply } from "../../support/usage-records.js";

const test = testOnLinuxWith();
const fields = ["git_modified", "git_untracked"];
const countsIn = ({ agents }, name = "app") =>
  Object.values(agents.find((agent) => agent.name === name).metadata);

/** A host that has answered for `app`, which tracks `src/kept.log` although it ignores such files. */
async function watching(t) {
  const box = cloned(t);
  box.commit("app", { "src/a.c": "", "src/kept.log": "" });
  box.commit("app", { ".gitignore": "*.log\n*.o\n" });
  const calls = countGit(box);
  const host = await box.host({ paths: ["app"] });
  const read = async () => countsIn(await host.listAgents({ fields }));
  await read();
  await read();
  calls();
  return { ...box, host, calls, read };
}

/** Follows a list until the test ends, and gives a function for the latest one. */
async function follow(t, { changes }, query) {
  const ending = new AbortController();
  let latest;
  const following = (async () => {
    for await (const list of changes.follow(query, ending.signal)) latest = list;
  })();
  t.teardown(() => (ending.abort(), following));
  await eventually(() => latest);
  return () => latest;
}

test("ignored files come, change and go without a run of git", async (t) => {
  const { write, path, read, calls } = await watching(t);
  write("app", { "dev.log": "", "src/a.o": "", "src/old.log/notes": "" });
  t.deepEqual(await read(), [0, 0]);
  fs.appendFileSync(path("app/dev.log"), "more");
  fs.renameSync(path("app/src/a.o"), path("app/src/b.o"));
  t.deepEqual(await read(), [0, 0]);
  t.deepEqual(calls(), []);

  fs.renameSync(path("app/src/b.o"), path("app/src/b.c"));
  t.deepEqual(await read(), [0, 1]);
  write("app", { "src/kept.log": "edited" });
  t.deepEqual(await read(), [1, 1]);
});

const UNIGNORINGS = {
  "its rule is removed": ({ commit }) => commit("app", { ".gitignore": "" }),
  "a deeper file keeps it": ({ commit }) => commit("app", { "src/.gitignore": "!*.o" }),
  "it is added by force": ({ write, git }) => {
    write("app", { "src/a.o": "" });
    git("app", "add", "--force", "src/a.o");
  },
};
for (const [change, make] of Object.entries(UNIGNORINGS)) {
  test(`an ignored file counts again once ${change}`, async (t) => {
    const box = await watching(t);
    box.write("app", { "src/b.o": "" });
    fs.rmSync(box.path("app/src/b.o"));
    await box.read();
    make(box);
    t.deepEqual(await box.read(), [0, 0]);
    box.write("app", { "src/a.o": "built" });
    t.deepEqual((await box.read()).sort(), [0, 1]);
  });
}

test("a field that watches an ignored file still follows it", async (t) => {
  const box = cloned(t);
  box.commit("app", { ".gitignore": "*.log" });
  const read = ({ path }) => fs.readdirSync(path).includes("dev.log");
  const logs = { type: "boolean", watch: [{ path: ".", depth: "tree" }], read };
  const plugin = { apiVersion: 1, name: "logs", setup: () => ({ collect: () => ({ logs }) }) };
  const host = await box.host({ paths: ["app"], plugins: [plugin] });
  const list = async () => countsIn(await host.listAgents({ fields: ["git_dirty", "logs"] }));
  t.deepEqual(await list(), [false, false]);
  box.write("app", { "dev.log": "" });
  t.deepEqual(await list(), [false, true]);
});

test("new times on a folder above cost no git, but its replacement is seen", async (t) => {
  const box = cloned(t);
  box.git(".", "clone", "origin.git", "code/app");
  await eventually(() => Date.now() - fs.statSync(box.path("code")).birthtimeMs > 100);
  const calls = countGit(box);
  const host = await box.host({ paths: ["code/app"] });
  const read = async () => countsIn(await host.listAgents({ fields }));
  await read();
  await read();
  calls();
  for (const time of [1, 2]) {
    fs.utimesSync(box.path("code"), time, time);
    await read();
  }
  t.deepEqual(calls(), []);

  fs.renameSync(box.path("code"), box.path("old"));
  fs.cpSync(box.path("old"), box.path("code"), { recursive: true });
  box.write("code/app", { notes: "" });
  fs.utimesSync(box.path("code"), 3, 3);
  t.deepEqual(await read(), [0, 1]);
});

test("a costly workspace rests for listeners, but holds up no other news and no caller", async (t) => {
  const box = cloned(t);
  box.git("app", "worktree", "add", "../feat");
  const hold = box.path("hold");
  countGit(
    box,
    `[ -e '${hold}' ] && touch '${hold}.met'; while [ -e '${hold}' ]; do sleep 0.02; done`,
  );
  const config = { timeouts: { field: 600, collection: 600 } };
  const host = await internalsWithClock(t, box, { paths: ["app"], config });
  const latest = await follow(t, host, { fields });

  box.write(".", { hold: "", "app/one": "" });
  await eventually(() => fs.existsSync(`${hold}.met`));
  host.time.pass(1000);
  fs.rmSync(hold);
  await eventually(() => countsIn(latest())[1] === 1);

  box.write(".", { "app/two": "", "feat/one": "" });
  box.git("app", "add", "two");
  box.git("app", "reset", "--", "two");
  await host.statuses.report({ path: "app" }, "waiting");
  await eventually(() => latest().agents[0].status === "waiting");
  await eventually(() => countsIn(latest(), "feat")[1] === 1);
  t.deepEqual(countsIn(latest()), [0, 1]);
  t.deepEqual(countsIn(await host.fleet.list({ fields })), [0, 2]);

  box.write("app", { three: "" });
  host.time.pass(10_000);
  await eventually(() => countsIn(latest())[1] === 3);
});

test("during a rest a commit costs one status, and hides no edit to what it begins to track", async (t) => {
  const box = cloned(t);
  box.commit("app", { ".gitignore": "out\n*.o" });
  box.git("app", "push");
  box.git("app", "switch", "-c", "feat");
  box.write("app", { "out/kept": "", "a.o": "" });
  box.repository("app/out/module", { file: "" });
  const hold = box.path("hold");
  const calls = countGit(box, `while [ -e '${hold}' ]; do sleep 0.02; done`);
  const options = { paths: ["app"], config: { timeouts: { field: 600, collection: 600 } } };
  const { fleet, time } = await internalsWithClock(t, box, options);
  const ask = async (repeated) =>
    countsIn(await fleet.list({ fields: ["git_modified", "change_files"], repeated }));
  const listen = (counts) => eventually(async () => String(await ask(true)) === String(counts));
  await ask();
  await ask();
  calls();
  time.stop();
  box.write(".", { hold: "", "app/one": "" });
  const slow = listen([0, 1]);
  await eventually(() => calls().length > 0);
  time.pass(1000);
  fs.rmSync(hold);
  await slow;

  box.git("app", "add", "--force", "out", "a.o");
  box.git("app", "commit", "-m", "More");
  calls();
  const made = [];
  const costly = () => (
    made.push(...calls()),
    made.filter((call) => /status|files|index/.test(call))
  );
  await eventually(async () => (await ask(true), costly().length > 0));
  t.deepEqual([await ask(true), costly()], [[0, 1], ["status"]]);

  box.write("app", { "a.o": "built" });
  time.pass(10_001);
  await listen([1, 4]);
  box.write("app", { "out/kept": "built" });
  t.deepEqual(await ask(), [2, 4]);
  box.commit("app/out/module", { file: "newer" });
  t.deepEqual(await ask(), [3, 4]);
});

test("listeners rest after reading sessions and usage, and a caller sees each change", async (t) => {
  const box = cloned(t);
  const write = (id) => append(box, claudeFile("one"), [claudeReply(box.path("app"), id)]);
  box.write("acme", { status: "busy" });
  write(1);
  const provider = {
    folder: () => box.path("acme"),
    async sessions(machine) {
      host.time.pass(100);
      const status = await machine.readFile(box.path("acme/status"));
      return [{ id: "one", folder: box.path("app"), status, since: Date.now() }];
    },
  };
  const plugin = { apiVersion: 1, name: "acme", setup: () => ({ statusProviders: { provider } }) };
  const host = await internalsWithClock(t, box, { paths: ["app"], plugins: [plugin] });
  const ask = async (repeated) => {
    const [agent] = (await host.fleet.list({ fields: ["usage_tokens"], repeated })).agents;
    return [agent.status, agent.metadata.usage_tokens];
  };
  const [, tokens] = await ask();
  // Time stands still for the host, however slow this machine is.
  host.time.stop();
  box.write("acme", { status: "waiting" });
  write(2);
  t.deepEqual(await ask(), ["waiting", 2 * tokens]);

  box.write("acme", { status: "idle" });
  write(3);
  t.deepEqual(await ask(true), ["waiting", 2 * tokens]);
  host.time.pass(800);
  t.deepEqual(await ask(true), ["idle", 2 * tokens]);
  host.time.pass(5000);
  t.deepEqual(await ask(true), ["idle", 3 * tokens]);
});

test("a large fleet is watched after its first answer, and an edit in between is seen", async (t) => {
  const box = cloned(t);
  for (let index = 0; index < 16; index++) box.git("app", "worktree", "add", `../w${index}`);
  const calls = countGit(box);
  const host = await box.host({ paths: ["app"] });
  const read = async (name) => countsIn(await host.listAgents({ fields }), name);
  t.deepEqual(await read("w9"), [0, 0]);
  t.deepEqual(calls().sort(), ["config", ...Array(17).fill("status")]);
  box.write("w9", { notes: "" });

  // Unasked, each is listed for its ignored folders and read again.
  let statuses = 0;
  await eventually(() => (statuses += calls().filter((call) => call === "status").length) >= 34);
  t.deepEqual(await read("w9"), [0, 1]);
  t.deepEqual(calls(), []);
  box.write("w9", { more: "" });
  t.deepEqual(await read("w9"), [0, 2]);
  t.deepEqual(calls(), ["status"]);
});

test("where events are only hints, a listener goes by them and a caller asks git", async (t) => {
  const platform = Object.getOwnPropertyDescriptor(process, "platform");
  t.teardown(() => Object.defineProperty(process, "platform", platform));
  await import("../../support/as-macos.js");
  const { host, write, git, calls, read } = await watching(t);
  const services = internalsOf(host);
  const query = { fields: [...fields, "git_branch"] };
  const latest = await follow(t, services, query);
  const shows = (name, value) => eventually(() => latest().agents[0].metadata[name] === value);

  calls();
  write("app", { "dev.log": "" });
  await services.fleet.list({ ...query, repeated: true });
  t.deepEqual(calls(), []);
  await read();
  t.deepEqual(calls().sort(), ["config", "status"]);

  write("app", { "src/kept.log": "edited" });
  await shows("git_modified", 1);
  git("app", "switch", "-c", "next");
  await shows("git_branch", "next");
});

test("a prompt expiry reaches a quick poll, and a plain one waits for a full refresh", async (t) => {
  const box = cloned(t);
  const counter = (promptly, reads = 0) => ({
    type: "number",
    watch: true,
    read: (workspace) => (workspace.expireAt(Date.now() + 60_000, { promptly }), ++reads),
  });
  const counters = { plain: counter(false), prompt: counter(true) };
  const plugin = { apiVersion: 1, name: "time", setup: () => ({ collect: () => counters }) };
  const { fleet, time } = await internalsWithClock(t, box, { paths: ["app"], plugins: [plugin] });
  const poll = async () => countsIn(await fleet.list({ fields: ["plain", "prompt"], asOf: 0 }));
  t.deepEqual(await poll(), [1, 1]);
  time.pass(61_000);
  t.deepEqual(await poll(), [1, 2]);
});
