import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { valuesOf } from "../../support/sandbox.js";
import { WITHOUT_PROC } from "./programs.js";

const FIELDS = [
  "attention",
  "attention_reason",
  "agent_program",
  "agent_last_message",
  "agent_sessions",
];

/** For a step that the program may not have recorded yet, or whose hook may still be running. */
export const GENEROUS = { within: 20_000 };

const fits = (seen, wanted) =>
  wanted instanceof RegExp ? wanted.test(seen) : isDeepStrictEqual(seen, wanted);

/** Starts a watching host for the repository and its worktrees, so that its caches are tested too. */
export async function watchFleet(t, { box, folder }, attention = {}) {
  const config = { plugins: { attention } };
  const host = await box.host({ paths: [folder], config, watch: !WITHOUT_PROC });

  /** A workspace's status, task and fields. */
  async function look(name = "app") {
    const { agents } = await host.listAgents();
    const agent = agents.find((each) => each.name.endsWith(name));
    if (!agent) return {};
    const fields = valuesOf(await host.getMetadata(agent.name));
    const wanted = FIELDS.map((field) => [field, fields[field]]);
    return { status: agent.status, task: agent.current_task, ...Object.fromEntries(wanted) };
  }

  /**
   * Asserts that a workspace comes to have these values, or to match these patterns. Only a request
   * that starts after the limit can fail, so a slow machine that delays an answer does not.
   */
  async function expect(step, expected, { name, within = 2000 } = {}) {
    const deadline = Date.now() + within;
    for (;;) {
      const isLate = Date.now() > deadline;
      const seen = await look(name);
      if (Object.keys(expected).every((key) => fits(seen[key], expected[key]))) return t.pass();
      if (isLate) return t.like(seen, expected, step);
      await sleep(50);
    }
  }

  /** Marks the end of a turn as seen, from another process. */
  const markSeen = async () =>
    t.like(await box.cli(["seen", "."], { cwd: folder }), { exitCode: 0 });

  return { host, look, expect, markSeen };
}
