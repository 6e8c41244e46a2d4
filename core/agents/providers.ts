import * as z from "zod";
import type { Machine, StatusMachine, HookReport, ObservedSession } from "../api/index.js";
import { LIMITS } from "../base/limits.js";
import { handled } from "../base/promises.js";
import type { Job } from "../engine/job.js";
import { expect, plainData } from "../plugins/results.js";
import { REPORTED_STATUSES } from "../shapes/statuses.js";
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

// Checks for what a status provider returns.

const LAST_DATE = 8.64e15;
const TIME = "a time in milliseconds since the epoch";

const string = expect.optional(expect.string());
const flag = expect.optional(expect.boolean());
const time = z.number(TIME).min(0, TIME).max(LAST_DATE, TIME);
const pid = z.int("a process id").positive("a process id");
const path = expect.string().startsWith("/", "an absolute path");

export const checkPath = (name: string) => plainData(name, path);

export const checkSessions = plainData<ObservedSession[]>(
  "sessions()",
  z.lazy(() =>
    expect.list(
      expect.object({
        id: expect.string(),
        folder: path,
        status: expect.oneOf(["busy", "waiting", "idle", "offline"]),
        since: time,
        failed: flag,
        process: expect.optional(
          expect.object({ pid, startTicks: string, seenAt: expect.optional(time) }),
        ),
        activeAt: expect.optional(time),
        evidence: expect.optional(expect.oneOf(["complete", "partial", "correction"])),
        tmuxPane: string,
        resumeCommand: string,
        prompts: expect.optional(expect.list(expect.string())),
        task: string,
        promptedAt: expect.optional(time),
        question: string,
        lastMessage: string,
      }),
    ),
  ),
);

export const checkHookReport = plainData<HookReport | undefined>(
  "hooks.read()",
  z.lazy(() =>
    expect.optional(
      expect.object({
        status: expect.optional(expect.oneOf([...REPORTED_STATUSES, "ended"])),
        session: string,
        pid: expect.optional(pid),
        message: string,
        prompt: flag,
        generic: flag,
      }),
    ),
  ),
);
