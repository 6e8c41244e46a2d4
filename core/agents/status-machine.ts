import type { Machine, StatusMachine } from "../api/index.js";
import { LIMITS } from "../base/limits.js";
import { handled } from "../base/promises.js";
import type { Job } from "../engine/job.js";
import { isSameProcess, type Inspector } from "./inspector.js";

const DEFAULT_BYTES = 64 * 1024;

interface Parts extends Pick<StatusMachine, "folder" | "env" | "local" | "notUnderstood"> {
  job: Job;
  machine: Machine;
  inspector: Inspector;
}

/** Implements the {@link StatusMachine} for one call of a provider. */
export function createStatusMachine({ job, machine, inspector, ...facts }: Parts): StatusMachine {
  const limited = (bytes = DEFAULT_BYTES) => Math.ceil(Math.min(bytes, LIMITS.fileBytes));
  return {
    ...facts,
    get signal() {
      return job.signal;
    },
    async list(folder, options = {}) {
      const files = await inspector.list(folder, options);
      return files.sort((a, b) => b.modifiedAt - a.modifiedAt || b.path.localeCompare(a.path));
    },
    readFile: (path) => handled(inspector.readFile(path)),
    head: async (path, bytes) => wholeLines(await inspector.readEnd(path, "head", limited(bytes))),
    async tail(path, bytes) {
      // One more byte shows whether the first line is whole.
      const text = await inspector.readEnd(path, "tail", limited(bytes) + 1);
      const cut = Buffer.byteLength(text) > limited(bytes);
      return wholeLines(cut ? text.slice(text.indexOf("\n") + 1) : text);
    },
    isRunning: async (process) =>
      isSameProcess(process, (await inspector.processes([process.pid])).get(process.pid)),
    exec(program, args = [], { cacheable = false, ...options } = {}) {
      if (!cacheable) job.freshness.expireNow();
      return handled(job.call(() => machine.exec({ ...options, program, args, cwd: "~" }, job)));
    },
    expireAt(time) {
      job.freshness.expireAtEpoch(time);
      // A quick poll heeds only tokens.
      job.freshness.dependOn({
        get changedAt() {
          return Date.now() < time ? Infinity : -Infinity;
        },
      });
    },
  };
}

/** What follows the last line break is still being written, or was cut off. */
function wholeLines(text: string): string[] {
  return text.split(/\r?\n/).slice(0, -1).filter(Boolean);
}
