import { readFileSync } from "node:fs";
import { runStatusProvider } from "fleetmeta/testing";
import { sandbox, valuesOf } from "../../support/sandbox.js";

const ISO_TIME = /20\d\d-\d\d-\d\dT[\d:.]+Z/g;
const EPOCH_TIME = /(?<=:)1\d{12}\b/g;

export const readRecord = (name) =>
  readFileSync(new URL(`records/${name}`, import.meta.url), "utf8");
export const linesOf = (text) => text.split("\n").filter(Boolean);
export const toLog = (lines) => lines.map((line) => `${line}\n`).join("");

/** Replays one program's records in a sandbox, as if its conversation began now, in `app`. */
export function replay(t, plugin, name = plugin) {
  const box = sandbox(t);
  box.write("app", {});
  const log = readRecord(`${name}.jsonl`);
  const offset =
    Date.now() - (Date.parse(log.match(ISO_TIME)?.[0]) || Number(log.match(EPOCH_TIME)?.[0]));

  const localize = (text) =>
    text
      .replaceAll("/srv", box.dir)
      .replace(ISO_TIME, (time) => new Date(Date.parse(time) + offset).toISOString())
      .replace(EPOCH_TIME, (time) => Number(time) + offset);

  /** The state files at a moment, and the `lines` that the log had then. */
  function at(moment) {
    const moments = linesOf(localize(readRecord(`${name}-moments.jsonl`))).map(JSON.parse);
    const found = moments.find((each) => each.moment === moment);
    return { ...found, lines: linesOf(localize(log)).slice(0, found.lines) };
  }

  const state = (options) => runStatusProvider(plugin, { sandbox: box, folder: "app", ...options });
  return { box, localize, at, state };
}

/** A state in a line, such as "waiting: Which store?". */
export const summary = ({ status, failed, task }) =>
  `${status}${failed ? ", failed" : ""}${task ? `: ${task}` : ""}`;

/** Checks the summary after `write` has been called with each moment. */
export async function checkMoments(t, write, state, expected) {
  const seen = {};
  for (const moment of Object.keys(expected)) {
    await write(moment);
    seen[moment] = summary(await state());
  }
  t.deepEqual(seen, expected);
}

/** A JSON line longer than any tail that a provider reads. */
export const HUGE_LINE = JSON.stringify({ type: "blob", text: "x".repeat(3_000_000) });

/** No process has this id: it is above the highest that a system allows. */
export const DEAD_PID = 2 ** 22 + 1;

/**
 * Installs a program's plugin and loads it into this process, whose environment becomes the
 * sandbox's.
 */
export async function loadPlugin(box, program, path) {
  box.write(".", { "package.json": '{ "type": "module" }' });
  await box.cli(["init", "hooks", program, "--install"]);
  for (const name of ["OPENCODE_CONFIG_DIR", "XDG_DATA_HOME", "PI_CODING_AGENT_DIR"]) {
    delete process.env[name];
  }
  Object.assign(process.env, box.env);
  return (await import(box.path(path))).default;
}

/** Returns a function that sends the recorded events up to a moment. */
export function sender(at, send) {
  let sent = 0;
  return async (moment) => {
    const { lines } = at(moment);
    for (; sent < lines.length; sent++) await send(JSON.parse(lines[sent]));
  };
}

const TASK = "Fix the login form";

/** What the conversation that pi and opencode 2 were recorded in gives. */
export const CONVERSATION = {
  "a prompt": `busy: ${TASK}`,
  "a permission prompt": "waiting: Permission to run: sh build.sh",
  "an approved command runs": `busy: ${TASK}`,
  "a question": "waiting: Which store?",
  "an answer": `busy: ${TASK}`,
  "the end of a turn": `idle: ${TASK}`,
  "a reply of yes": `busy: ${TASK}`,
  "a denial": `idle: ${TASK}`,
  Esc: "idle: Review the code",
  "an error": "idle, failed: Write the docs",
  "a prompt after an error": "busy: Tidy up",
};

/** The distinct requests in a sandbox's transcripts, or the error that reading them gives. */
export async function requestsIn(box) {
  async function read(workspace) {
    const readings = await Promise.all((await workspace.transcripts()).map((it) => it.usage()));
    const all = readings.flatMap(({ events }) => events).filter(({ type }) => type === "request");
    return JSON.parse(JSON.stringify([...new Map(all.map((it) => [it.id, it])).values()]));
  }
  const collect = () => ({ requests: { type: "json", description: "Requests", read } });
  const plugin = { apiVersion: 1, name: "requests", setup: () => ({ collect }) };
  const host = await box.host({ paths: [box.path("app")], plugins: [plugin] });
  const metadata = await host.getMetadata("app", { fields: ["requests"] });
  return valuesOf(metadata).requests ?? JSON.stringify(metadata);
}
