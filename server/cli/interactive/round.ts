import { digest } from "../../../core/base/digest.js";
import type { Agent } from "../../../core/shapes/fleet.js";
import type { Whereabouts } from "../../app/operations.js";
import type { SharedOperations } from "../../socket/shared-operations.js";
import { causesOf } from "../../view/causes.js";
import { sortAgents } from "../../view/order.js";
import { notesOf } from "../output/table.js";
import { destinationsOf, isAtHand, tmux } from "./go.js";

/** Holds the pane in which the last step ended, and then the keys of the agents that were visited. */
const OPTION = "@fleetmeta-round";

/**
 * A walk through the agents that need someone, most urgent first. A visit does not end every
 * verdict, so tmux remembers the visits, until the person goes to another pane by themselves.
 */
export class Round {
  private constructor(
    private readonly shared: SharedOperations,
    /** The current pane. Outside tmux there is none, and every round has one step. */
    private readonly here?: string,
    private readonly visited = new Set<string>(),
  ) {}

  static async resume(shared: SharedOperations): Promise<Round> {
    if (!process.env.TMUX) return new Round(shared);
    const state = await tmux("display-message", "-p", `#{pane_id} #{${OPTION}}`);
    const [here, last, ...visited] = state.split(" ");
    return new Round(shared, here, new Set(last === here ? visited : []));
  }

  /** The most urgent agent that was not visited. The one in the current pane comes last. */
  async next(): Promise<Whereabouts> {
    const [list, order] = await Promise.all([
      this.shared.call("list", { fields: [], extraFields: ["attention", "agent_program"] }),
      this.shared.call("attentionOrder"),
    ]);
    const due = sortAgents(list.agents.filter(needsVisit), ["attention"], order);
    const fresh = due.filter((agent) => !this.visited.has(keyOf(agent)));
    let current: Whereabouts | undefined;
    for (const agent of [...fresh, ...due]) {
      if (this.visited.has(keyOf(agent))) this.visited.clear();
      this.visited.add(keyOf(agent));
      const found = await this.shared.call("whereabouts", agent.id);
      if (!this.isHere(found)) return found;
      current = found;
    }
    if (current) return current;
    const unread = causesOf(list.agents).map(
      ({ text, affects }) => `Not read: ${affects}: ${text}`,
    );
    throw new Error(
      ["No running agent is known to need you", ...unread, ...notesOf(list)].join(". "),
    );
  }

  /** `pane` is the one that the person was switched to, if any. */
  async save(pane = this.here): Promise<void> {
    if (pane === undefined) return;
    await tmux("set-option", "-g", OPTION, [pane, ...this.visited].join(" "));
  }

  private isHere(agent: Whereabouts): boolean {
    const [to] = destinationsOf(agent);
    return agent.certain && to !== undefined && isAtHand(agent, to) && to.pane.id === this.here;
  }
}

/** A worktree whose agent has left in good order has no terminal, whatever its verdict. */
function needsVisit({ status, metadata: { attention, agent_program: program } }: Agent): boolean {
  if (attention === "failed" || status === "waiting") return true;
  return Boolean(attention) && status !== "offline" && (status !== "unknown" || Boolean(program));
}

/** An agent with news counts as not visited. */
function keyOf({ id, status_since: since, metadata }: Agent): string {
  return digest([id, since, metadata.attention]).slice(0, 8);
}
