import { readFileSync } from "node:fs";
import { overlapFields } from "../../../support/changes.js";
import { testOnLinuxWith } from "../../../support/programs.js";
import { eventually } from "../../../support/sandbox.js";
import { andExit, scene } from "./scene.js";

const test = testOnLinuxWith("tmux", "ps");
const SMALL = { width: 80, height: 24 };
const finished = { status: "idle", lastMessage: "Both plans show.", finishedAt: Date.now() };

async function watch(box, size = SMALL) {
  const terminal = box.person(andExit("fleetmeta --watch"), size);
  await terminal.shows("q quit");
  const selects = (name) => terminal.shows(new RegExp(`^› ${name} `, "m"));
  const names = () => [...terminal.screen().matchAll(/^[› ] ([a-z]\S*)/gm)].map(([, name]) => name);
  return { ...terminal, selects, names };
}

/** A plugin that gives each workspace these fields, by its name. */
function useFields(box, workspaces, values) {
  const source = `const values = ${JSON.stringify(values)};
  const collect = ({ name }) => Object.fromEntries(Object.entries(values[name] ?? {})
    .map(([key, value]) => [key, { type: "json", read: () => value }]));
  export default { apiVersion: 1, name: "own", setup: () => ({ collect }) };`;
  box.write(".", { "own.mjs": source });
  box.configure(workspaces, { "./own.mjs": {} });
}

test("keys move, filter, show details and mark as seen, and the selection follows its agent", async (t) => {
  const box = scene(t, ["api", "docs", "search"]);
  const pid = box.daemon();
  box.record("search", "search", pid, { question: "Drop the old index?" });
  box.record("docs", "docs", pid, finished);
  const list = await watch(box);
  t.deepEqual(list.names(), ["search", "docs", "api"]);
  list.press("j");
  await list.selects("docs");
  box.record("api", "api", pid, { question: "Which port?" });
  await list.shows("Which port?");
  t.deepEqual(list.names(), ["api", "search", "docs"]);
  t.regex(list.screen(), /^› docs /m);

  list.press("Space");
  await list.shows(box.path("docs"));
  list.press("Space", "s");
  await list.shows("Marked docs as seen");
  await list.hides("finished");

  list.press("/", "OLD q", "BSpace", "Enter");
  await list.shows("1/1");
  t.deepEqual(list.names(), ["search"]);
  list.press("Escape");
  await list.shows("2/3");
  list.press("Up", "?");
  await list.shows("Show or hide its details");
  list.press("?");
  await list.selects("api");
});

test("Enter attaches and comes back, offers several panes, and explains an ended agent", async (t) => {
  const box = scene(t, ["one", "several", "over"]);
  const agent = await box.agent("one");
  await box.pane("several", "first");
  await box.pane("several", "second");
  box.record("several", "several", box.daemon());
  box.record("over", "over", undefined, { status: "offline", resumeCommand: "acme --resume" });
  const list = await watch(box);
  list.press("Enter");
  await list.shows("at-one");
  list.press("-l", "typed");
  await agent.shows("typed");
  list.tmux("resize-window", "-t", list.pane, "-x", 100, "-y", 30);
  list.press("C-b", "d");
  await list.shows(`\n${"─".repeat(99)}\n`);

  list.press("j", "Enter");
  await list.shows("any of these terminals");
  list.press("2");
  await list.shows("second");
  list.press("C-b", "d");
  await list.selects("several");
  list.press("j", "Enter");
  await list.shows("acme --resume");
  t.is(agent.screen().trim(), "at-one\ntyped");
});

test("inside tmux and beside a server, Enter switches to the pane and the list runs on", async (t) => {
  const box = scene(t, ["app"]);
  await box.agent("app");
  await box.serve();
  const list = box.terminal(box.dir, ["fleetmeta", "--watch"]);
  const client = box.client(list);
  await client.shows("q quit");
  client.press("Enter");
  await client.shows("at-app");
  client.press("C-b", "L");
  await t.notThrowsAsync(client.shows("› app"));
});

test("500 rows scroll at 80 by 24, and a wider terminal adds collisions and usage", async (t) => {
  const names = Array.from({ length: 500 }, (_, index) => `agent-${index + 1}`);
  const box = scene(t, names);
  const question = `\x1b[2J\x1b]0;title\x07日本語 ${"and so on ".repeat(40)}`;
  box.record("one", "agent-1", box.daemon(), { question, prompts: ["Keep the cart"] });
  const overlaps = [{ agent: "agent-2", paths: ["a\x1b[1m.ts"], conflicts: ["a\x1b[1m.ts"] }];
  const usage = { usage_cost_usd: 1.5, context_percent: 41.2, quota_percent: 90 };
  useFields(box, ["agent-*"], { "agent-1": { ...overlapFields(overlaps), ...usage } });
  const list = await watch(box);
  await list.shows("Conflicts with agent-2 in a�[1m.ts");
  t.regex(list.screen(), /^500 agents.* 1\/500\n.*\n› agent-1 × /);
  t.not(list.tmux("display", "-pt", list.pane, "#{pane_title}").trim(), "title");
  t.true(list.names().length >= 15);

  list.press("Space");
  await list.shows(/Conflicts with agent-2[^─]*Space back/);
  list.press("Space", "NPage");
  await list.selects("agent-14");
  list.press("G");
  await list.selects("agent-500");
  list.tmux("resize-window", "-t", list.pane, "-x", 30, "-y", 6);
  await list.shows(/^500 agents.* 500\/500\n(.*\n){2}› agent-500/);
  list.tmux("resize-window", "-t", list.pane, "-x", 160, "-y", 40);
  list.press("g");
  await list.shows(/^› agent-1 ×.* × agent-2 +\$1\.50 +41% +90% /m);
});

test("the urgent rows stay in view when the selected one drops, and a failure shows its cause", async (t) => {
  const box = scene(t, [...Array.from({ length: 30 }, (_, index) => `agent-${index + 1}`), "last"]);
  box.configure(["agent-*", "last"]);
  const pid = box.daemon();
  const error = `400 ${JSON.stringify({ error: { type: "refusal", message: "No credit is left" } })}`;
  box.record("one", "agent-1", pid, { status: "idle", failed: true, error });
  box.record("last", "last", pid, { question: "Which port?" });
  const list = await watch(box, { width: 72, height: 24 });
  await list.selects("last");
  box.record("last", "last", pid, { status: "busy" });
  await list.shows("31/31");
  t.regex(list.screen(), /^ {2}agent-1 .* failed +400 No credit is left\n[^]*^last: busy/m);
  list.press("j");
  await list.selects("agent-1");
  list.press("G");
  await list.selects("last");
});

test("it follows a saved configuration, and says when one is broken", async (t) => {
  const box = scene(t, ["app", "second"]);
  box.configure(["second"]);
  const list = await watch(box);
  box.write(".", { "fleet.yaml": "workspaces: [" });
  await list.shows("the old one stays");
  t.regex(list.screen(), /^1 agent /);
  box.configure(["app", "second"]);
  await list.shows("2/2");
  list.press("q");
  await list.shows("exit 0");
  t.regex(list.screen(), /the old one stays/, "the log is printed at the end");
});

test("every way of ending or pausing gives the terminal back", async (t) => {
  const box = scene(t, ["app"]);
  // A plugin that ends the program without warning.
  const source = `process.on("SIGUSR2", () => process.exit(3));
  export default { apiVersion: 1, name: "own", setup: () => ({}) };`;
  box.write(".", { "own.mjs": source });
  box.configure(["app"], { "./own.mjs": {} });
  const line = 'before=$(stty -g); fleetmeta --watch; [ "$before" = "$(stty -g)" ] && echo same';
  const childOf = (pid) => Number(readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8"));
  const modes = ({ tmux, pane }) =>
    tmux("display", "-pt", pane, "#{alternate_on}#{cursor_flag}#{wrap_flag}").trim();

  for (const ending of ["q", "C-c", "SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR2"]) {
    const list = box.person(andExit(line), SMALL);
    await list.shows("q quit");
    t.is(modes(list), "100");
    if (ending.startsWith("SIG")) process.kill(childOf(list.pid), ending);
    else list.press(ending);
    await list.shows("same\nexit 0");
    t.is(modes(list), "011", ending);
  }

  const shell = await box.shell("bash", "");
  shell.press("fleetmeta --watch", "Enter");
  await shell.shows("q quit");
  shell.press("C-z");
  await shell.shows("Stopped");
  t.is(modes(shell), "011");
  shell.press("fg", "Enter");
  await shell.shows("q quit");
  shell.press("?");
  await shell.shows("Show or hide");

  const pid = childOf(shell.pid);
  shell.tmux("kill-pane", "-t", shell.pane);
  const state = () => readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1][0];
  await eventually(() =>
    Promise.resolve()
      .then(state)
      .then(
        (it) => it === "Z",
        () => true,
      ),
  );
});
