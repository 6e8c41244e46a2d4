// What a server costs while a dashboard is open, and agents write.
import { appendFileSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { PART_NAMES } from "../../dist/server/dashboard/parts.js";
import { countGit } from "../support/git.js";
import { eventually } from "../support/sandbox.js";
import { median, report } from "./harness.js";
import { cpuSecondsWithChildren } from "./processes.js";
import { startSession } from "./sessions.js";
import { createWorktrees, fetchBody } from "./worktrees.js";

const FILES = 50_000;
const SECONDS = Number(process.env.BENCH_SECONDS ?? 20);
const AS_MACOS = `--import=${new URL("../support/as-macos.js", import.meta.url)}`;
const unit = "% of a core";

export default async function ({ t, box }) {
  if (process.platform !== "linux") return;
  const fleet = createWorktrees(box);
  await fleet.growTo(50);
  await followHints(box, fleet);
  await writeInLargeCheckout(box);
  await writeTranscripts(t, box, fleet);
}

async function writeTranscripts(t, box, { paths }) {
  const sessions = paths.map((path) => startSession(t, box, path));
  const dashboard = await openDashboard(box, "app");
  const cost = await dashboard.cost(10, (index) => sessions[index % sessions.length].say());
  report("50 sessions: 10 lines a second in their transcripts", cost, { unit, atMost: 25 });
  await dashboard.close();
}

const sourceOf = (index) => `src/${index % 25}/${index % 1000}/file-${index}`;

async function writeInLargeCheckout(box) {
  const files = Array.from({ length: FILES }, (_, index) => [`${sourceOf(index)}.c`, "int n;\n"]);
  box.repository("large", { ".gitignore": "*.log\n*.o\n" });
  box.write("large", Object.fromEntries(files));
  box.git("large", "add", "--all");
  box.git("large", "commit", "--quiet", "--message", "Add the sources");
  // Until an index is written in a later second than its files, git reads every file's content.
  await sleep(1100);
  box.git("large", "status");
  const calls = countGit(box);
  const dashboard = await openDashboard(box, "large");
  const file = (index, suffix) => box.path("large", sourceOf(index) + suffix);

  const ignored = {
    "an ignored log, 5 lines a second": [5, () => appendFileSync(box.path("large/dev.log"), ".\n")],
    "new *.o files, 50 a second": [50, (index) => writeFileSync(file(index, ".o"), ".")],
  };
  for (const [load, [rate, write]] of Object.entries(ignored)) {
    calls();
    report(`50,000 files: ${load}`, await dashboard.cost(rate, write), { unit, atMost: 3 });
    const statuses = calls().filter((call) => call === "status");
    report("  runs of git status meanwhile", statuses.length, { atMost: 0 });
  }
  const edit = (index) => appendFileSync(file(index % 20, ".c"), `${index}\n`);
  const cost = await dashboard.cost(5, edit);
  report("50,000 files: tracked files, 5 edits a second", cost, { unit, atMost: 25 });
  const stage = (index) => (edit(index), box.git("large", "add", file(index % 20, ".c")));
  const staging = await dashboard.cost(1, stage);
  report("50,000 files: an edit and git add, each second", staging, { unit, atMost: 25 });
  box.git("large", "switch", "--quiet", "--create", "feature");
  const commit = (index) => (edit(index), box.git("large", "commit", "--all", "--message", "Edit"));
  const committing = await dashboard.cost(0.5, commit);
  report("50,000 files: a commit every two seconds", committing, { unit, atMost: 25 });
  await dashboard.close();
}

async function followHints(box, { paths, toggle }) {
  const dashboard = await openDashboard(box, "app", { NODE_OPTIONS: AS_MACOS });
  const cost = await dashboard.cost(1, () => {});
  report("as on macOS: 50 idle worktrees", cost, { unit, atMost: 3 });

  const delays = [];
  for (const path of [1, 2, 4, 7, 8].map((index) => paths[index])) {
    const row = () => dashboard.verdicts.get(path.split("/").at(-1));
    toggle(path);
    const start = performance.now();
    await eventually(() => row().metadata.git_dirty);
    delays.push(performance.now() - start);
  }
  const note = `the slowest of 5; the median is ${Math.round(median(delays))} ms`;
  report("as on macOS: from an edit to the page", Math.max(...delays), {
    unit: "ms",
    atMost: 2000,
    note,
  });
  await dashboard.close();
}

/** Starts a server, asks it as the page does, and resolves once it has nothing more to say. */
async function openDashboard(box, path, env) {
  const server = await box.serve([path], { env });
  const cursors = Object.fromEntries([...PART_NAMES, "usage"].map((name) => [name, ""]));
  const verdicts = new Map();
  let newsAt = Infinity;
  let isOpen = true;
  const polling = (async () => {
    for (; isOpen; await sleep(500)) {
      const url = `${server.url}/dashboard/changes?${new URLSearchParams(cursors)}`;
      const changes = JSON.parse(await fetchBody(url));
      for (const [name, { cursor, error }] of Object.entries(changes)) {
        if (error) throw new Error(`${name}: ${error}`);
        cursors[name] = cursor;
        newsAt = Date.now();
      }
      for (const row of Object.values(changes.verdict?.changed ?? {})) verdicts.set(row.name, row);
    }
  })();
  const spent = () => cpuSecondsWithChildren(server.child.pid);
  await eventually(() => Object.values(cursors).every(Boolean) && Date.now() - newsAt > 2000);
  // The watches are set up after the first answer.
  for (let before = -1; spent() - before > 0.1; await sleep(1000)) before = spent();

  return {
    verdicts,
    /** The server's share of a core, with all that it starts, while `write` runs at this rate. */
    async cost(rate, write) {
      const [start, before] = [performance.now(), spent()];
      for (let index = 0; index < rate * SECONDS; index++) {
        write(index);
        await sleep(Math.max(start + ((index + 1) * 1000) / rate - performance.now(), 0));
      }
      return (100 * (spent() - before)) / ((performance.now() - start) / 1000);
    },
    async close() {
      isOpen = false;
      await polling;
      server.child.kill();
      await server.ended;
    },
  };
}
