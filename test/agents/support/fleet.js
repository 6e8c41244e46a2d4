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
   * Asserts that a workspace comes to look as expected. Only a request that starts after the limit
   * can fail, so a slow machine that delays an answer does not.
   */
  async function expect(step, expected, { name, within = 2000 } = {}) {
    const deadline = Date.now() + within;
    for (;;) {
      const isLate = Date.now() > deadline;
      const seen = await look(name);
      const matches = Object.keys(expected).every((key) =>
        isDeepStrictEqual(seen[key], expected[key]),
      );
      if (matches || isLate) return t.like(seen, expected, step);
      await sleep(50);
    }
  }

  /** Marks the end of a turn as seen, from another process. */
  const markSeen = async () =>
    t.like(await box.cli(["seen", "."], { cwd: folder }), { exitCode: 0 });

  return { host, look, expect, markSeen };
}
