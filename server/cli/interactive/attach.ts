import { createInterface } from "node:readline";
import type { Whereabouts } from "../../app/operations.js";
import type { SharedOperations } from "../../socket/shared-operations.js";
import { print, printable, printNotes, withProgress } from "../output/terminal.js";
import {
  choicesOf,
  commandFor,
  destinationsOf,
  detailsOf,
  explain,
  goTo,
  isAtHand,
  markSeen,
  type Destination,
} from "./go.js";
import { Round } from "./round.js";

/** Runs `attach`. Returns whether it got there or, with `print`, had a command to print. */
export async function runAttach(
  shared: SharedOperations,
  nameOrPath: string | undefined,
  flags: { print?: boolean },
  signal: AbortSignal,
): Promise<boolean> {
  const target = nameOrPath === undefined ? await Round.resume(shared) : { nameOrPath };
  const round = target instanceof Round ? target : undefined;
  const find = () => (target instanceof Round ? target.next() : shared.call("whereabouts", target));
  if (flags.print) return printCommand(await withProgress(find));

  const agent = await withProgress(find).catch(async (error: unknown) => {
    // An agent that cannot be reached must not hold up the round.
    await round?.save();
    throw error;
  });
  const to = await settle(shared, agent);
  await round?.save(to && isAtHand(agent, to) ? to.pane.id : undefined);
  if (to) await goTo(shared, agent, to, signal);
  return to !== undefined;
}

function printCommand(agent: Whereabouts): boolean {
  const [to] = destinationsOf(agent);
  if (!to || !agent.certain) tell(agent);
  else print([printable(commandFor(agent, to))]);
  return agent.certain ? to !== undefined : agent.resume !== undefined && !agent.resume.elsewhere;
}

/** The pane to go to. Without one, the person has been told why. */
async function settle(shared: SharedOperations, agent: Whereabouts) {
  const destinations = destinationsOf(agent);
  const [first] = destinations;
  if (first && agent.certain) return first;
  if (first && process.stdin.isTTY) return choose(agent, destinations);
  tell(agent);
  if (!first) await markSeen(shared, agent);
  return undefined;
}

/** Only a command goes to stdout. */
function tell(agent: Whereabouts): void {
  printNotes(explain(agent));
  const lines = detailsOf(agent).map(printable);
  if (agent.certain || agent.resume) print(lines);
  else for (const line of lines) process.stderr.write(`  ${line}\n`);
}

async function choose(agent: Whereabouts, destinations: readonly Destination[]) {
  const lines = [...explain(agent), ...choicesOf(agent), "Which number? "];
  process.stderr.write(lines.map(printable).join("\n"));
  const answers = createInterface({ input: process.stdin, terminal: false });
  try {
    for await (const answer of answers) return destinations[Number(answer) - 1];
    return undefined;
  } finally {
    answers.close();
  }
}
