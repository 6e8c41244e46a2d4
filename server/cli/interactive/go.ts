// Takes a person to an agent's terminal, for both `attach` and the live list. It sends no keys.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import type { AgentTerminal, Whereabouts } from "../../app/operations.js";
import type { SharedOperations } from "../../socket/shared-operations.js";

/** A terminal that can be gone to. */
export type Destination = AgentTerminal & Required<Pick<AgentTerminal, "pane">>;

/** Runs a command of the tmux server around this process. */
export async function tmux(...args: string[]): Promise<string> {
  try {
    return (await promisify(execFile)("tmux", args)).stdout.trim();
  } catch (error) {
    const { stderr, message } = error as Error & { stderr?: string };
    throw new Error(`tmux: ${stderr?.trim() ? stderr.trim() : message}`, { cause: error });
  }
}

/** Whether a pane belongs to the tmux server around this process. */
export function isAtHand({ remote }: Whereabouts, { pane }: Destination): boolean {
  return !remote && process.env.TMUX?.split(",").at(-2) === String(pane.server);
}

export function destinationsOf({ terminals }: Whereabouts): Destination[] {
  return terminals.filter(
    (each): each is Destination => !!each.pane && !each.pane.attach.elsewhere,
  );
}

/** The shell command that goes there from here. */
export function commandFor(agent: Whereabouts, to: Destination): string {
  if (isAtHand(agent, to)) return `tmux switch-client -t ${to.pane.id}`;
  return to.pane.attach.line;
}

/**
 * Switches this tmux client to the pane, and marks the agent as seen. Any other pane opens in this
 * terminal, which `lend` gives up until the person detaches.
 */
export async function goTo(
  shared: SharedOperations,
  agent: Whereabouts,
  to: Destination,
  signal: AbortSignal,
  lend = (use: () => Promise<void>) => use(),
): Promise<void> {
  if (isAtHand(agent, to)) {
    await tmux("switch-client", "-t", to.pane.id);
    return markSeen(shared, agent);
  }
  const { line } = to.pane.attach;
  if (!process.stdin.isTTY) throw new Error(`There is no terminal here in which to run: ${line}`);
  // The person may stay there for hours.
  await markSeen(shared, agent);
  await lend(async () => {
    const child = spawn("sh", ["-c", line], { stdio: ["inherit", "inherit", "pipe"], signal });
    const complaint = text(child.stderr);
    const [exitCode] = (await once(child, "exit")) as [number | null];
    if (exitCode !== 0) throw new Error(`${(await complaint).trim() || "It failed"}: ${line}`);
  });
}

export async function markSeen(shared: SharedOperations, { id }: { id: string }): Promise<void> {
  await shared.call("seen", { workspace: id });
}

function describeTerminal({ tty, program, pane }: AgentTerminal): string {
  return pane
    ? `${program} in ${pane.label} (${pane.id} of ${pane.socket})`
    : `${program} on ${tty}, outside tmux`;
}

/** Why a person must choose, or, without a destination, where the agent is instead. */
export function explain(agent: Whereabouts): string[] {
  // It may now count as seen, so this can be the last word of its failure.
  const { name, failure } = agent;
  return [...(failure ? [`${name} has failed: ${failure}`] : []), whereItIs(agent)];
}

function whereItIs(agent: Whereabouts): string {
  const { name, session, folder, terminals, resume, remote } = agent;
  const where = remote ? " of its own machine" : "";
  const how = resume && ` Resume it${resume.elsewhere ? " there" : ""} with:`;
  if (session === "ended") {
    return `The agent of ${name} has ended. It worked in ${folder}${where}.${how ?? " Its program gives no way to resume it."}`;
  }
  const [only, second] = terminals;
  if (!only) {
    return session === "running"
      ? `The agent of ${name} runs without a terminal, in ${folder}${where}.${how ?? ""}`
      : `No agent is known to run in ${name}, and no tmux pane is in ${folder}${where}.`;
  }
  if (!agent.certain)
    return `The agent of ${name} may be in ${second ? "any of these terminals" : "this terminal"}:`;
  return only.pane
    ? `fleetmeta cannot open a terminal on the machine of ${name}. Run this there:`
    : `The agent of ${name} is on the terminal ${only.tty}${where}, outside tmux.`;
}

/** What follows {@link explain}: a command, or the terminals that may be the agent's. */
export function detailsOf({ resume, certain, terminals }: Whereabouts): string[] {
  if (resume) return [resume.line];
  return terminals.flatMap((each) =>
    certain ? (each.pane?.attach.line ?? []) : describeTerminal(each),
  );
}

/** The terminals, with those that can be gone to numbered as {@link destinationsOf} lists them. */
export function choicesOf(agent: Whereabouts): string[] {
  const destinations: AgentTerminal[] = destinationsOf(agent);
  return agent.terminals.map(
    (each) => `  ${destinations.indexOf(each) + 1 || "-"}  ${describeTerminal(each)}`,
  );
}
