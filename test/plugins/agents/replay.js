import { readFileSync } from "node:fs";
import { runStatusProvider } from "fleetmeta/testing";
import { sandbox } from "../../support/sandbox.js";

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
  const offset = Date.now() - Date.parse(log.match(ISO_TIME)?.[0]);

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
