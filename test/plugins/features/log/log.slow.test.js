import { rmSync } from "node:fs";
import { configure } from "../../../support/configure.js";
import { send, served } from "../../../support/doors.js";
import { testWith } from "../../../support/programs.js";
import { sandbox } from "../../../support/sandbox.js";
import { startSshd } from "../../../support/sshd.js";
import { test } from "../../../support/test.js";

const HOUR = 3_600_000;

/** A repository `app` whose first commit is two days old, with these worktrees. */
function fleet(t, ...worktrees) {
  const box = sandbox(t);
  /** Calls `act` with git's clock set back by this many hours. */
  const ago = (hours, act) => {
    const date = new Date(Date.now() - hours * HOUR).toISOString();
    Object.assign(box.env, { GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date });
    const result = act();
    delete box.env.GIT_AUTHOR_DATE;
    delete box.env.GIT_COMMITTER_DATE;
    return result;
  };
  ago(48, () => {
    box.repository("app", { "log/today": "" });
    for (const name of worktrees) box.git("app", "worktree", "add", `../${name}`);
  });
  configure(box, { workspaces: [box.path("app")] });
  let files = 0;
  const commit = (folder, subject) => box.commit(folder, { [`file-${files++}`]: subject }, subject);
  const log = async (...args) => JSON.parse((await box.cli(["log", "--json", ...args])).stdout);
  return { ...box, ago, commit, log };
}

const summary = ({ entries }) => entries.map(({ agent, message }) => `${agent}: ${message}`);

test("reports and commits come by time, with a server and without", async (t) => {
  const box = fleet(t, "login", "cache");
  box.ago(20, () => box.commit("cache", "Yesterday"));
  const sha = box.ago(3, () => box.commit("login", "Fix the \u001B[31mredirect"));
  box.ago(2, () => box.commit("cache", "Add a cache"));
  await box.cli(["report", "waiting", "Which port?"], { cwd: "login" });

  // `app` has a folder named log.
  const text = await box.cli(["log", "--since", "12h"], { cwd: "app" });
  t.deepEqual(text.stdout.replace(/^\d{4}-\d\d-\d\d \d\d:\d\d/gm, "TIME").split("\n"), [
    `TIME  login  commit ${sha.slice(0, 7)}  Fix the \uFFFD[31mredirect`,
    `TIME  cache  commit ${box.git("cache", "rev-parse", "--short=7", "HEAD")}  Add a cache`,
    "TIME  login  waiting         Which port?",
    "",
  ]);
  const alone = await box.log("cache", "./login", "cache");
  t.like(alone.entries, [
    { agent: "cache", message: "Yesterday" },
    { agent: "login", type: "commit", commit: sha },
    { agent: "cache" },
    { agent: "login", type: "report", status: "waiting" },
  ]);
  t.deepEqual(summary(await box.log("app", "--since", "2020-01-05")), ["app: First commit"]);
  t.regex((await box.cli(["log", "app"])).stdout, /^No entries since \d/);
  for (const since of ["12", "yesterday", "2026-02-30", "2026-01-05T25:00"]) {
    const { exitCode, stderr } = await box.cli(["log", "--since", since]);
    t.deepEqual([exitCode, stderr.includes("give one such as 12h")], [2, true]);
  }
  t.regex((await box.cli(["log", "nobody"])).stderr, /'nobody' not found/);

  const { url } = await box.serve();
  const logCalls = async () =>
    /calls_total\{plugin="log"\} (\d+)/.exec((await send(url, "/metrics")).body)[1];
  const before = await logCalls();
  t.deepEqual((await box.log("cache", "./login")).entries, alone.entries);
  t.not(await logCalls(), before);
  t.deepEqual(
    (await send(url, "/log?workspace=cache&workspace=login")).body.entries,
    alone.entries,
  );
});

test("a commit is listed once, for the workspace that made it", async (t) => {
  const box = fleet(t, "merged", "rebased", "undone");
  box.ago(30, () => box.commit("rebased", "Before the period"));
  box.ago(9, () => box.commit("merged", "Merged since"));
  box.git("app", "merge", "--ff-only", "merged");
  box.git("app", "worktree", "add", "-b", "stacked", "../stacked", "merged");
  box.ago(8, () => box.commit("stacked", "On top"));

  box.ago(7, () => ["Twin", "Twin", "Typo"].map((subject) => box.commit("rebased", subject)));
  box.ago(6, () => box.git("rebased", "commit", "--amend", "--message", "Amended"));
  box.git("rebased", "rebase", "stacked");

  box.ago(5, () => box.commit("undone", "Restored"));
  box.git("undone", "reset", "--hard", "HEAD~");
  box.git("undone", "reset", "--hard", "ORIG_HEAD");
  box.ago(4, () => box.commit("undone", "Dropped"));
  box.git("undone", "reset", "--hard", "HEAD~");
  box.ago(3, () => box.git("undone", "merge", "--no-edit", "main"));

  box.git(".", "clone", "app", "elsewhere");
  box.commit("elsewhere", "Someone else's");
  box.git("app", "pull", "--ff-only", "../elsewhere");
  box.git("merged", "switch", "--create", "next", "main");

  const log = await box.log();
  t.deepEqual(summary(log), [
    "merged: Merged since",
    "stacked: On top",
    "rebased: Twin",
    "rebased: Twin",
    "rebased: Amended",
    "undone: Restored",
    "undone: Merge branch 'main' into undone",
  ]);
  t.deepEqual(
    log.entries.filter(({ agent }) => agent === "rebased").map(({ commit }) => commit),
    box.git("rebased", "rev-list", "--reverse", "-3", "HEAD").split("\n"),
  );
});

test("a broken workspace is named, and one without a reflog is compared with its base", async (t) => {
  const box = fleet(t, "unlogged");
  box.git("app", "config", "core.logAllRefUpdates", "false");
  rmSync(box.path("app/.git/worktrees/unlogged/logs"), { recursive: true });
  box.commit("unlogged", "Without a reflog");
  box.repository("broken");
  box.git(box.write("empty", {}), "init");
  const workspaces = ["app", "broken", "empty"].map((name) => box.path(name));
  configure(box, { workspaces: [...workspaces, box.write("plain", {})] });
  await box.cli(["report", "busy", "Still reporting"], { cwd: "broken" });
  box.write("broken", { ".git/HEAD": "damaged" });

  const { body } = await send(await served(t, box), "/log");
  t.deepEqual(summary(body), ["unlogged: Without a reflog", "broken: Still reporting"]);
  t.deepEqual(Object.keys(body.errors), ["broken"]);
  t.regex((await box.cli(["log"])).stdout, /\nNot read: broken: .*HEAD is damaged\n$/);
});

testWith("sshd", "ssh")("a remote workspace has its commits, until its host is down", async (t) => {
  const box = fleet(t);
  const sshd = await startSshd(t, box);
  box.ago(2, () => box.commit("app", "Near"));
  box.ago(30, () => box.repository("far"));
  box.ago(1, () => box.commit("far", "Far, in 日本語"));
  const workspaces = [box.path("app"), sshd.entry("far")];
  configure(box, { workspaces, timeouts: { field: 60, collection: 120 } });
  const messages = ({ entries }) => entries.map(({ message }) => message);
  t.deepEqual(messages(await box.log()), ["Near", "Far, in 日本語"]);

  sshd.stop();
  const down = await box.log();
  t.deepEqual(messages(down), ["Near"]);
  t.regex(Object.keys(down.errors).join(), /^[^,]*far$/);
});
