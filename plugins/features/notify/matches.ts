// Decides which matches are new.
import { createHash } from "node:crypto";
import type { Agent, FleetUpdate } from "fleetmeta/plugin";
import { comparedFields, type Rule } from "./rules.js";

/** What an agent matched with. A match in another state is a new one. */
export interface MatchState {
  /** Its attention or else its status, if the rule compares that. */
  verdict: string;
  /** For a question, a failure or the end of a turn: its time. */
  event?: string;
}

export interface Match {
  agent: Agent;
  state: MatchState;
}

/** The attentions and statuses that begin with something that the agent did. */
const EVENTS = ["needs_input", "failed", "stuck", "finished", "waiting", "idle"];

/** Under a rule on these alone, an agent matches again only through another event or verdict. */
const VERDICT_KEYS = ["attention", "status", "name", "project", "role"];

export const digestOf = (value: unknown) =>
  createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 16);

export const isSameState = (a: MatchState, b: MatchState | undefined) =>
  a.verdict === b?.verdict && a.event === b.event;

/** The matches of one rule that have been delivered, and those that have yet to be. */
export class Matches {
  /** By agent id. */
  pending = new Map<string, Match>();
  private ruledOut: readonly string[] = [];
  private readonly compared: readonly string[];

  constructor(
    rule: Pick<Rule, "when">,
    /** By agent id. */
    private readonly delivered: Map<string, MatchState>,
  ) {
    this.compared = comparedFields(rule);
  }

  /** Takes the latest list. Says whether it has a new match, and which deliveries it has ended. */
  update({ agents, ruled_out }: FleetUpdate): { hasNew: boolean; ended: string[] } {
    this.ruledOut = ruled_out;
    const ended = ruled_out.filter((id) => {
      const state = this.delivered.get(id);
      return state && !this.outlastsMatch(state);
    });
    for (const id of ended) this.delivered.delete(id);

    const before = this.pending;
    const pending = agents
      .map((agent) => ({ agent, state: this.stateOf(agent) }))
      .filter((match) => this.isNew(match));
    this.pending = new Map(pending.map((match) => [match.agent.id, match]));
    const hasNew = pending.some(
      ({ agent, state }) => !isSameState(state, before.get(agent.id)?.state),
    );
    return { hasNew, ended };
  }

  /** Says whether to remember the delivery, which it does not if the match ended meanwhile. */
  markDelivered({ agent: { id }, state }: Match): boolean {
    if (!this.outlastsMatch(state) && this.ruledOut.includes(id)) return false;
    this.delivered.set(id, state);
    if (isSameState(state, this.pending.get(id)?.state)) this.pending.delete(id);
    return true;
  }

  /**
   * An event cannot come again, so it is remembered while another verdict hides it. But under a rule
   * on other fields too, those can end the match and renew it during one event.
   */
  private outlastsMatch({ event }: MatchState): boolean {
    return event !== undefined && this.compared.every((field) => VERDICT_KEYS.includes(field));
  }

  private isNew({ agent, state }: Match): boolean {
    const known = this.delivered.get(agent.id);
    // To lose sight of an agent that has matched is no news about it.
    return !known || (!isSameState(state, known) && state.verdict !== "unknown");
  }

  private stateOf(agent: Agent): MatchState {
    const verdict = this.verdictOf(agent);
    if (!EVENTS.includes(verdict)) return { verdict };
    // Where a source gives no time, only the words tell one question from the next.
    return agent.status_since === undefined
      ? { verdict: `${verdict} ${digestOf(agent.current_task)}` }
      : { verdict, event: agent.status_since };
  }

  private verdictOf({ status, metadata, errors }: Agent): string {
    const attention = errors?.attention === undefined ? metadata.attention : "unknown";
    if (this.compared.includes("attention") && typeof attention === "string") return attention;
    return this.compared.includes("status") ? status : "";
  }
}
