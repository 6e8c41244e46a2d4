// What the cassette holds: one agent's life, from creation to deletion.
import { setTimeout as sleep } from "node:timers/promises";
import { bareHost } from "./host.js";
import { internalsOf } from "../internals.js";

export const CASSETTE = new URL("../../../cassettes/coder/lifecycle.json", import.meta.url);
export const NAME = "fleetmeta-recording";
export const SPEC = "This is a test of fleetmeta. Do nothing.";

const MOST_POLLS = 200;

/** Goes through it, and gives what fleetmeta answered on the way. `pause` is between two polls. */
export async function liveOneLife({ url, env, project, pause }) {
  const entry = { coder: url, manage: true, query: `owner:me name:${NAME}` };
  const host = await bareHost({ workspaces: [entry], env });
  const { management } = internalsOf(host);
  const { signal } = new AbortController();
  const until = async (holds) => {
    for (let poll = 0; poll < MOST_POLLS; poll++) {
      const row = (await host.listAgents()).agents.find(({ name }) => name === NAME);
      if (holds(row)) return row;
      await sleep(pause);
    }
    throw new Error(`${NAME} did not get there; delete it in Coder`);
  };
  const isUp = (row) => row && !row.errors;
  const agent = { name: NAME, project, spec: SPEC };
  try {
    return {
      roles: await management.roles(project, signal),
      // This fails if the name is taken, so the only workspace ever deleted is the one made here.
      created: await management.create(agent, signal),
      running: await until(isUp),
      shown: await host.showAgent(NAME),
      taken: await management.create(agent, signal).catch(({ message }) => message),
      restarted: await management.transition(NAME, "restart", signal),
      runningAgain: await until(isUp),
      deleted: await management.transition(NAME, "delete", signal, { force: true }),
      gone: await until((row) => !row),
    };
  } finally {
    await host.dispose();
  }
}
