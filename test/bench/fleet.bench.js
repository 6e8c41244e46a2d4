import { findProgram } from "../support/find-program.js";
import { PROGRAM } from "../support/sandbox.js";
import { against, interleave, report } from "./harness.js";
import { cpuSeconds, peakMegabytes } from "./processes.js";
import { createWorktrees, fetchBody, FIELDS, run } from "./worktrees.js";

const SIZES = [
  { count: 50, rounds: 21, warm: 100, edited: 10, oneShot: 1.8, shared: 2, memory: 120 },
  { count: 500, rounds: 7, warm: 500, edited: 80, oneShot: 1.25, shared: 2.5, memory: 250 },
];

const THREE_COMMANDS = {
  branch: "git rev-parse --abbrev-ref HEAD",
  sha: "git rev-parse --short HEAD",
  dirty: "git --no-optional-locks status --porcelain | wc -l",
};

export default async function ({ box }) {
  const fleet = createWorktrees(box);
  for (const size of SIZES.filter(
    ({ count }) => count <= (process.env.BENCH_MAX_WORKSPACES ?? Infinity),
  )) {
    await fleet.growTo(size.count);
    await compareServer(box, fleet, size);
    await compareFirstAnswer(box, fleet, size);
    await compareOthers(box, fleet, size);
  }
}

async function compareServer(box, { baseline, check, toggle, paths }, size) {
  const server = await box.serve(["app"]);
  const agents = (query) => () => fetchBody(`${server.url}/agents${query}`);
  const chosen = agents(`?fields=${FIELDS}`);
  const oneShot =
    (...flags) =>
    () =>
      run(alone, process.execPath, [PROGRAM, "list", "app", "--json", ...flags]);
  const alone = { ...box, env: { ...box.env, FLEETMETA_USE_SERVER: "false" } };
  const shared = () => run(box, process.execPath, [PROGRAM, "list", "app", "--json"]);
  const checkDefaults = (body) => check(body, ["git_branch", "git_sha"]);

  // Each `before` asks once, to take in the edits of earlier cases and reopen the connection.
  const ms = await interleave(
    {
      baseline,
      warm: { before: chosen, run: chosen, after: check },
      byDefault: { before: agents(""), run: agents(""), after: checkDefaults },
      edited: { before: () => chosen().then(() => toggle(paths[1])), run: chosen, after: check },
      forced: { run: agents(`?fields=${FIELDS}&force_refresh=true`), after: check },
      oneShot: { run: oneShot("--fields", FIELDS.join()), after: check },
      oneShotByDefault: { run: oneShot(), after: checkDefaults },
      node: () => run(box, process.execPath, ["-e", "0"]),
      shared: { before: shared, run: shared, after: checkDefaults },
    },
    size.rounds,
  );

  const name = (text) => `${size.count} workspaces: ${text}`;
  const faster = (text, own, atLeast) =>
    report(name(text), ms.baseline / own, {
      unit: "times faster",
      atLeast,
      note: against(own, ms.baseline),
    });
  const ratio = (text, own, atMost, other = ms.baseline, unit = "of baseline") =>
    report(name(text), own / other, { unit, atMost, note: against(own, other) });
  faster("/agents, nothing changed", ms.warm, size.warm);
  faster("/agents, one just edited", ms.edited, size.edited);
  ratio("/agents?force_refresh=true", ms.forced, 1.15);
  ratio("/agents with no fields", ms.byDefault, 3, ms.warm, "of warm");
  ratio("one-shot list --json", ms.oneShot, size.oneShot);
  ratio("one-shot list --json with no fields", ms.oneShotByDefault, 1.15, ms.oneShot, "of that");
  ratio("list --json with a server", ms.shared, size.shared, ms.node, "of node -e 0");

  if (process.platform === "linux") {
    const { pid } = server.child;
    report(name("server's peak memory"), peakMegabytes(pid), { unit: "MB", atMost: size.memory });
    const before = cpuSeconds(pid);
    await new Promise((resolve) => setTimeout(resolve, 20_000));
    report(name("idle server"), ((cpuSeconds(pid) - before) / 20) * 100, {
      unit: "% of a core",
      atMost: 1,
    });
  }
  server.child.kill();
  await server.ended;
}

/** The time from a new server's first request to its answer. */
async function compareFirstAnswer(box, { baseline, check }, { count }) {
  let server;
  const first = {
    before: async () => (server = await box.serve(["app"])),
    run: () => fetchBody(`${server.url}/agents?fields=${FIELDS}`),
    after: (body) => (check(body), server.child.kill(), server.ended),
  };
  const ms = await interleave({ baseline, first }, count > 100 ? 3 : 7);
  report(`${count} workspaces: a server's first answer`, ms.first / ms.baseline, {
    unit: "of baseline",
    atMost: 2,
    note: against(ms.first, ms.baseline),
  });
}

/** The ways that people ask today. */
async function compareOthers(box, { baseline, inEach }, { count }) {
  const tasks = Object.entries(THREE_COMMANDS).map(([name, cmd]) => [
    name,
    { cmd, dir: "{{.USER_WORKING_DIR}}" },
  ]);
  box.write(".", {
    "tasks.yml": JSON.stringify({ version: "3", tasks: Object.fromEntries(tasks) }),
  });
  const inFolder = (script) => () => inEach(`sh -c 'cd "$0"; ${script}' {}`);
  const ways = {
    "three commands each": inFolder(
      Object.values(THREE_COMMANDS)
        .map((cmd) => `sh -c "${cmd}"`)
        .join("; "),
    ),
    ...(findProgram("task") && {
      "Task, one process each": inFolder(
        `task -t ${box.path("tasks.yml")} --silent --parallel branch sha dirty`,
      ),
    }),
  };
  const ms = await interleave({ baseline, ...ways }, count > 100 ? 1 : 5);
  for (const way of Object.keys(ways)) {
    const note = against(ms[way], ms.baseline);
    report(`${count} workspaces: ${way}`, ms[way] / ms.baseline, { unit: "of baseline", note });
  }
}
