// Checks for what a status provider returns.
import * as z from "zod";
import type { HookReport, ObservedSession } from "../api/index.js";
import { expect, plainData } from "../plugins/results.js";
import { REPORTED_STATUSES } from "../shapes/statuses.js";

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
