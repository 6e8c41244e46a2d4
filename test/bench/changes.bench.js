import { deepStrictEqual } from "node:assert";
import { countGit } from "../support/git.js";
import { PROGRAM } from "../support/sandbox.js";
import { against, interleave, report } from "./harness.js";
import { fetchBody, run } from "./worktrees.js";

const FILES_EACH = 10;
const MAX_WORKSPACES = Number(process.env.BENCH_MAX_WORKSPACES ?? Infinity);

const content = (name, edits = {}) =>
  Array.from({ length: 100 }, (_, line) => `${edits[line] ?? `${name} ${line}`}\n`).join("");
const nameOf = (index) => `agent-${index}`;
const fileOf = (index) => `src/${index % 10}/${index % 90}/file-${index}.ts`;

export default async function ({ box }) {
  await overlapping(box, Math.min(50, MAX_WORKSPACES));
  await disjoint(box, Math.min(500, MAX_WORKSPACES));
}

/** A repository of 1,000 files, and a worktree with one commit for each set of edits. */
async function createFleet(box, folder, edits) {
  const files = Array.from({ length: 1000 }, (_, index) => fileOf(index));
  const app = box.repository(
    `${folder}/app`,
    Object.fromEntries(files.map((f) => [f, content(f)])),
  );
  const paths = edits.map((each, index) => {
    const path = box.path(folder, nameOf(index));
    box.git(app, "worktree", "add", "-b", nameOf(index), path);
    box.commit(path, each);
    return path;
  });
  // Until an index is written in a later second than its files, git reads every file's content.
  await new Promise((resolve) => setTimeout(resolve, 1100));
  for (const path of [app, ...paths]) box.git(path, "status");
  return { app, paths };
}

/** Every tenth pair shares a file of its own, and half of those conflict. */
async function overlapping(box, count) {
  const all = Array.from({ length: count }, (_, b) =>
    Array.from({ length: b }, (_, a) => [a, b]),
  ).flat();
  const pairs = all.filter(([a, b]) => (a + b) % 10 === 0);
  const edits = Array.from({ length: count }, () => ({}));
  let used = 0;
  for (const [index, [a, b]] of pairs.entries()) {
    const file = fileOf(used++);
    edits[a][file] = content(file, { 10: "ours" });
    edits[b][file] = content(file, { [index % 2 ? 10 : 50]: "theirs" });
  }
  for (const own of edits) {
    while (Object.keys(own).length < FILES_EACH)
      own[fileOf(used)] = content(fileOf(used++), { 1: "own" });
  }
  const { app, paths } = await createFleet(box, "overlapping", edits);
  box.write(".", { pairs: all.flat().map(nameOf).join("\n") });

  const check = (body) => {
    const { overlaps, errors } = JSON.parse(body);
    const conflicting = overlaps.filter(({ conflicts }) => conflicts.length > 0);
    deepStrictEqual(
      [errors, overlaps.length, conflicting.length],
      [undefined, pairs.length, pairs.length >> 1],
    );
  };
  // xargs exits 123 because merge-tree exits 1 on a conflict.
  const mergeAll = `xargs -n2 -P2 git -C ${app} merge-tree --write-tree < pairs > /dev/null; [ $? = 123 ]`;
  const timed = await box.serve([app]);
  const alone = { ...box, dir: app, env: { ...box.env, FLEETMETA_USE_SERVER: "false" } };
  const ms = await interleave(
    {
      baseline: () => run(box, "sh", ["-c", mergeAll]),
      oneShot: {
        run: () => run(alone, process.execPath, [PROGRAM, "overlaps", "--json"]),
        after: check,
      },
      forced: {
        run: () => fetchBody(`${timed.url}/agents?fields=change_overlaps&force_refresh=true`),
      },
    },
    5,
  );
  timed.child.kill();
  const name = (text) => `${count} workspaces, ${pairs.length} of ${all.length} pairs: ${text}`;
  for (const [text, own] of [
    ["one-shot overlaps", ms.oneShot],
    ["server, no cache", ms.forced],
  ]) {
    const note = against(own, ms.baseline);
    report(name(text), own / ms.baseline, { unit: "of merge-tree", atMost: 0.333, note });
  }

  const ask = await countingServer(box, app);
  // The first answer comes before the watches, and the second sets them up.
  await ask();
  check((await ask()).body);
  const [file] = Object.keys(edits[1]);
  box.write(paths[1], { [file]: `${edits[1][file]}more\n` });
  const { body, compared, processes } = await ask();
  check(body);
  const own = pairs.filter((pair) => pair.includes(1)).length;
  report(name("after one edit"), compared, {
    unit: "pairs compared",
    atMost: own,
    note: `${processes} git processes`,
  });
}

async function disjoint(box, count) {
  const edits = Array.from({ length: count }, (_, index) =>
    Object.fromEntries(
      Array.from({ length: FILES_EACH }, (_, file) => [`src/new/${index}-${file}.ts`, "new\n"]),
    ),
  );
  const { app, paths } = await createFleet(box, "disjoint", edits);
  const ask = await countingServer(box, app);
  for (const when of ["first request", "second request", "after one edit"]) {
    const { body, compared, processes, ms } = await ask();
    deepStrictEqual(JSON.parse(body), { overlaps: [] });
    const note = `${processes} git processes, ${Math.round(ms)} ms`;
    report(`${count} workspaces, no shared path: ${when}`, compared, {
      unit: "pairs compared",
      atMost: 0,
      note,
    });
    box.write(paths[0], { [fileOf(0)]: `${when}\n` });
  }
}

/** Starts a server, and gives a function that asks for overlaps and counts what that took. */
async function countingServer(box, app) {
  const { PATH } = box.env;
  const takeCalls = countGit(box);
  const server = await box.serve([app], { env: { FLEETMETA_LOG_LEVEL: "debug" } });
  box.env.PATH = PATH;
  return async () => {
    server.output.stderr = "";
    const start = performance.now();
    const body = await fetchBody(`${server.url}/overlaps`);
    const ms = performance.now() - start;
    // The log arrives through a pipe, which another round trip outlasts.
    await fetchBody(`${server.url}/health`);
    const compared = server.output.stderr.split("comparing changes").length - 1;
    return { body, ms, compared, processes: takeCalls().length };
  };
}
