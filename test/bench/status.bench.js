// What reports and status providers cost, and how soon a change shows.
import { readFileSync, rmSync, utimesSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { launch } from "../server/dashboard/browser.js";
import { claudeSession } from "../support/sessions.js";
import { against, compareConfigs, interleave, report } from "./harness.js";
import { startSession } from "./sessions.js";
import { fetchBody } from "./worktrees.js";

const WORKSPACES = Math.min(50, process.env.BENCH_MAX_WORKSPACES ?? Infinity);
const PROVIDERS = ["claude-code", "codex", "copilot", "gemini", "opencode", "pi"];

export default async ({ t, box }) => {
  box.repository("app", { "README.md": "" });
  for (let number = 1; number < WORKSPACES; number++) {
    box.git("app", "worktree", "add", `../agent-${number}`);
  }
  await compareElsewhere(box);
  await compareOldTranscripts(box);
  await compareProviders(t, box);
  const send = (cwd, ...words) => box.cli(["report", ...words], { cwd });

  const browser = await launch();
  t.teardown(() => browser.close());
  const page = await browser.newPage();
  await page.goto((await box.serve(["app"])).url);
  await page.locator("[data-behind='']").waitFor();
  let number = 0;
  const topRow = page.locator("#rows tr:first-child");
  const { shown } = await interleave(
    {
      async shown() {
        const name = `agent-${++number}`;
        await send(name, "waiting", "Which provider?");
        // A locator's own waiting backs off, which would be timed too.
        while (!(await topRow.textContent()).startsWith(name));
      },
    },
    Math.min(9, WORKSPACES - 2),
  );
  report(`from starting a report to the top of ${WORKSPACES} rows`, shown, {
    unit: "ms",
    atMost: 1000,
  });
};

/** The CPU time of this process's ended children and theirs, in milliseconds. */
function childrenCpu() {
  const fields = readFileSync("/proc/self/stat", "utf8").split(") ")[1].split(" ");
  return 10 * (Number(fields[13]) + Number(fields[14]));
}

/** Both lists read the same sessions. Only one finds their folders, and reports, and so has to count. */
async function compareElsewhere(box, agents = 10, rounds = 21) {
  const envOf = (side) => ({ HOME: box.path(side, "home") });
  for (let number = 0; number < agents; number++) {
    const cwd = box.repository(`elsewhere/${number}`);
    const id = `session-${number}`;
    for (const side of ["with", "without"]) {
      const folder = side === "with" ? cwd : `${cwd}-gone`;
      claudeSession(box, folder, { id, home: envOf(side).HOME });
    }
    await box.cli(["report", "waiting", "Which one?"], { cwd, env: envOf("with") });
  }
  const cpu = { with: [], without: [] };
  for (let round = 0; round <= rounds; round++) {
    for (const side of Object.keys(cpu)) {
      const before = childrenCpu();
      const { stdout } = await box.cli(["list", "app", "--json"], { env: envOf(side) });
      if (JSON.parse(stdout).elsewhere_count !== (side === "with" ? agents : 0)) {
        throw new Error("The agents elsewhere were miscounted");
      }
      if (round > 0) cpu[side].push(childrenCpu() - before);
    }
  }
  const [own, baseline] = Object.values(cpu).map((all) => all.reduce((a, b) => a + b) / rounds);
  report(`CPU of a cold list of ${WORKSPACES}, with ${agents} agents elsewhere`, own / baseline, {
    unit: "x",
    atMost: 1.05,
    note: against(own, baseline),
  });
}

/** A cached list must notice a write to any transcript, since an old session may be resumed. */
async function compareOldTranscripts(box, transcripts = 2000) {
  for (let number = 0; number < transcripts; number++) {
    const file = `.claude/projects/${number % 50}/${number}.jsonl`;
    box.write("old", { [file]: "" });
    utimesSync(box.path("old", file), 1, 1);
  }
  const serve = (home) => box.serve(["app"], { env: { HOME: box.path(home) } });
  const servers = [await serve("old"), await serve("home")];
  const [own, baseline] = servers.map((server) => () => fetchBody(`${server.url}/agents`));
  await Promise.all([own(), baseline()]);
  await sleep(3000);
  const ms = await interleave({ own, baseline }, 201);
  report(`cached list of ${WORKSPACES}, ${transcripts} old transcripts`, ms.own / ms.baseline, {
    unit: "x",
    note: against(ms.own, ms.baseline),
  });
  for (const { child } of servers) child.kill();
}

async function compareProviders(t, box) {
  const plugins = Object.fromEntries([...PROVIDERS, "sessions"].map((name) => [name, false]));
  box.write(".", { "without.yaml": JSON.stringify({ plugins }), "with.yaml": "{}" });
  const list = ["list", "app", "--json"];
  const compare = (title, atMost) =>
    compareConfigs(box, `cold list of ${WORKSPACES}, ${title}`, list, { rounds: 11, atMost });
  await compare("no agent program installed", 1.03);
  const sessions = Array.from({ length: WORKSPACES - 1 }, (_, index) =>
    startSession(t, box, box.path(`agent-${index + 1}`)),
  );
  const { agents } = JSON.parse((await box.cli([...list, "--config", "with.yaml"])).stdout);
  if (agents.filter(({ status }) => status === "busy").length !== sessions.length) {
    throw new Error("The sessions were not observed");
  }
  await compare("a session in each", 1.1);

  const server = await box.serve(["app"]);
  const events = new AbortController();
  const stream = (await fetch(`${server.url}/events`, { signal: events.signal })).body;
  const reader = stream.pipeThrough(new TextDecoderStream()).getReader();
  async function until(text) {
    while (!(await reader.read()).value.includes(text));
  }
  await until("total_count");
  await sleep(3000);
  const ticks = () => {
    const fields = readFileSync(`/proc/${server.child.pid}/stat`, "utf8").split(") ")[1].split(" ");
    return Number(fields[11]) + Number(fields[12]);
  };
  const before = ticks();
  await sleep(5000);
  report("CPU of a server with a listener, while nothing changes", (ticks() - before) / 5, {
    unit: "%",
  });

  let session;
  const { change, death } = await interleave(
    {
      change: {
        before: () => (session = sessions.pop()),
        run: () => (session.set("waiting"), until('"status":"waiting"')),
      },
      death: () => (session.kill(), until('"status":"offline"')),
    },
    Math.min(9, sessions.length - 1),
  );
  report("from a session's change to a listener", change, { unit: "ms", atMost: 1000 });
  report("from a session's death to a listener", death, { unit: "ms", atMost: 1000 });
  events.abort();
  server.child.kill();
  rmSync(box.path("home/.claude"), { recursive: true });
}
