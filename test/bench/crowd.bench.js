// A server with its dashboard open, beside worktrees that all change one file.
import { deepStrictEqual } from "node:assert";
import { setTimeout as sleep } from "node:timers/promises";
import { PART_NAMES } from "../../dist/server/dashboard/parts.js";
import { text } from "../support/changes.js";
import { median, report } from "./harness.js";
import { cpuSecondsWithChildren, peakMegabytes } from "./processes.js";
import { fetchBody } from "./worktrees.js";

const COUNT = Math.min(300, Number(process.env.BENCH_MAX_WORKSPACES ?? Infinity));
const SECONDS = 10;
const COMMANDS = 6;
/** As often as the page asks. */
const POLL_MS = 500;

export default async function ({ box }) {
  const paths = await createCrowd(box);
  const server = await box.serve(["app"]);
  const { pid } = server.child;
  const name = (load) => `${COUNT} worktrees in one file: ${load}`;
  const health = () => timed(() => fetchBody(`${server.url}/health`));
  await fetchBody(`${server.url}/agents`);
  const idleTimes = [];
  while (idleTimes.length < 50) idleTimes.push(await health());
  const limit = Math.max(250, Math.round(20 * median(idleTimes)));

  async function reportHealth(load, during) {
    const times = await repeatDuring(during, 20, health);
    report(name(`slowest /health, ${load}`), Math.max(...times), { unit: "ms", atMost: limit });
  }

  /** `edit` is called once a second. */
  async function reportCpu(load, edit, atMost) {
    const [before, start] = [cpuSecondsWithChildren(pid), performance.now()];
    await repeatDuring(repeatDuring(sleep(SECONDS * 1000), 1000, edit), POLL_MS, page.poll);
    const share = (cpuSecondsWithChildren(pid) - before) / ((performance.now() - start) / 1000);
    report(name(load), 100 * share, { unit: "% of a core", atMost });
  }

  const page = openDashboard(server.url);
  const loading = timed(page.load);
  await reportHealth("first load", loading);
  report(name("first load"), page.bytes() / COUNT / 1000, {
    unit: "kB for each agent",
    atMost: 5,
    note: `${Math.round(await loading)} ms`,
  });

  const editOwn = (round) =>
    box.write(paths[round], { [`notes-${round}.txt`]: `${Math.random()}\n` });
  const editShared = (round) => box.write(paths[round], sharedFile(Math.random()));
  await reportCpu("no edits", () => {});
  await reportCpu("an edit a second, elsewhere", editOwn, 20);
  await reportCpu("an edit a second, in that file", editShared);

  const commands = countAnswered(box);
  const busy = [repeatDuring(commands, 1000, editOwn), repeatDuring(commands, POLL_MS, page.poll)];
  await reportHealth("under edits and commands", Promise.all(busy));
  report(name("commands that the server answered"), await commands, { atLeast: COMMANDS });
  report(name("peak memory"), peakMegabytes(pid), { unit: "MB", atMost: 300 });

  const conflicting = page.changes().map((row) => row.metadata.change_overlap_summary.conflicting);
  deepStrictEqual(conflicting.filter((count) => count === COUNT - 1).length, COUNT);
}

const sharedFile = (line) => ({ "shared.txt": text("shared", { 1: line }) });

async function createCrowd(box) {
  const files = Array.from({ length: 20 }, (_, n) => [`src/${n % 4}/${n}.ts`, text(n)]);
  box.repository("app", { ...Object.fromEntries(files), ...sharedFile("first") });
  const paths = Array.from({ length: COUNT }, (_, index) => {
    const path = box.path("agents", `agent-${index}`);
    box.git("app", "worktree", "add", "-b", `agent-${index}`, path);
    return box.write(path, sharedFile(`agent ${index}`));
  });
  // Until an index is written in a later second than its files, git reads every file's content.
  await sleep(1100);
  for (const path of paths) box.git(path, "status");
  return paths;
}

/** Asks as the page does. */
function openDashboard(url) {
  const cursors = Object.fromEntries([...PART_NAMES, "usage"].map((feed) => [feed, ""]));
  const changes = {};
  let bytes = 0;
  async function poll() {
    const body = await fetchBody(`${url}/dashboard/changes?${new URLSearchParams(cursors)}`);
    bytes += body.length;
    for (const [feed, { error, cursor, changed }] of Object.entries(JSON.parse(body))) {
      if (error) throw new Error(error);
      cursors[feed] = cursor;
      if (feed === "change") Object.assign(changes, changed);
    }
  }
  async function load() {
    while (PART_NAMES.some((part) => !cursors[part])) await Promise.all([poll(), sleep(POLL_MS)]);
  }
  return { poll, load, bytes: () => bytes, changes: () => Object.values(changes) };
}

async function countAnswered(box) {
  let answered = 0;
  for (let round = 0; round < COMMANDS; round++) {
    await Promise.all([box.cli(["list"], { cwd: "app" }), sleep(1000)]);
    // Of all commands, this one says who answered it.
    const { stdout } = await box.cli(["explain", "git_branch", "--json"], { cwd: "app" });
    if (JSON.parse(stdout).server.used) answered++;
  }
  return answered;
}

/** Calls `step` with its round, and pauses, until the promise settles. Gives the results. */
async function repeatDuring(promise, pauseMs, step) {
  let isOver = false;
  const ending = promise.finally(() => (isOver = true));
  const results = [];
  while (!isOver) {
    results.push(await step(results.length));
    await Promise.race([ending, sleep(pauseMs)]);
  }
  return results;
}

async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}
