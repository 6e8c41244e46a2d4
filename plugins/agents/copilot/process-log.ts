// Each process keeps logs/process-TIME-PID.log. Only that shows its retries and its trust dialog.
import type { StatusMachine } from "fleetmeta/plugin";

const BYTES = 64 * 1024;
const FAILED_REQUEST = /^(\S+) .* Model provider request failed(?:.*"retry_after_ms":(\d+))?/;
const HAS_STARTED = "Init suggestion check completed";
/** Language servers run a folder's own code, so they are set up only once it is trusted. */
const IS_TRUSTED = "[rust:lsp::";

async function readLog(machine: StatusMachine, pid: number, end: "head" | "tail") {
  const [log] = await machine.list(`${machine.folder}/logs`, { names: [`process-*-${pid}.log`] });
  return log ? machine[end](log.path, BYTES) : [];
}

/** When requests to the model failed since a time, and when each was to be made again. */
export async function readAttempts(machine: StatusMachine, pid: number, since: number) {
  return (await readLog(machine, pid, "tail")).flatMap((line) => {
    const [, time = "", pause] = FAILED_REQUEST.exec(line) ?? [];
    const at = Date.parse(time);
    if (!(at > since)) return [];
    return pause === undefined ? [at] : [at, at + Number(pause)];
  });
}

/** The list of trusted folders would not do: a "Yes" is not saved, and its file can hold a token. */
export async function asksForTrust(machine: StatusMachine, pid: number): Promise<boolean> {
  const log = (await readLog(machine, pid, "head")).join("\n");
  return log.includes(HAS_STARTED) && !log.includes(IS_TRUSTED);
}
