import { Clock } from "../base/clock.js";
import { inject, service } from "../base/di.js";
import { digest } from "../base/digest.js";
import { messageOf, UsageError } from "../base/errors.js";
import { unlessAborted } from "../base/promises.js";
import { Log } from "../config/log.js";
import { Requests } from "../engine/requests.js";
import type { Agent, AgentList, WaitResult } from "../shapes/fleet.js";
import { Cursors, type SeenAgents } from "../storage/cursors.js";
import { WorkspaceFinder } from "../workspaces/workspace-finder.js";
import { Changes } from "./changes.js";
import { Lists, type ListQuery } from "./lists.js";
import type { TrackedAgent } from "./rows.js";
import { parseWhere } from "./where.js";

/** Node's timers fire at once when given much more than this. */
const LONGEST_DAYS = 24;

export interface WaitOptions {
  /** Only these workspaces count; by default all do. */
  names?: readonly string[];
  /** An earlier wait's cursor. Agents that matched then are left out until they change. */
  since?: string;
  /** In milliseconds. The first list is always finished, however short this is. */
  timeout?: number;
  signal: AbortSignal;
}

/** Blocks until some workspace meets a condition. */
@service({ perClient: true })
export class Waiting {
  constructor(
    @inject(Changes) private readonly changes: Changes,
    @inject(Requests) private readonly requests: Requests,
    @inject(WorkspaceFinder) private readonly finder: WorkspaceFinder,
    @inject(Lists) private readonly lists: Lists,
    @inject(Clock) private readonly clock: Clock,
    @inject(Cursors) private readonly cursors: Cursors,
    @inject(Log) private readonly log: Log,
  ) {}

  /**
   * The agents that match, or none after the timeout. Rejects when the signal is aborted. For the
   * cursor, an agent changes with its report, its verdict and the fields of the condition.
   */
  async until(query: ListQuery, options: WaitOptions, verdict?: Verdict): Promise<WaitResult> {
    const { since } = options;
    const compared = query.where ? parseWhere(query.where).map(({ field }) => field) : [];
    const tracked = [...(verdict?.fields ?? []), ...compared];
    const seen = new Seen(this.cursors.read(since?.trim() ?? ""), verdict);
    const list = await this.firstMatch({ ...query, tracked }, seen, options);
    seen.add(list.agents);
    await this.cursors.save(seen.agents).catch((cause: unknown) => {
      const problem = `The cursor could not be saved: ${messageOf(cause)}`;
      // A loop would get the same agents again and again.
      if (since !== undefined) throw new Error(problem, { cause });
      this.log.warn(problem);
    });
    return {
      ...list,
      agents: list.agents.map(withoutTracked),
      timed_out: list.total_count === 0,
      cursor: this.cursors.cursorOf(seen.agents),
    };
  }

  /** The first list with an agent that is not yet `seen`, or an empty one after the timeout. */
  private async firstMatch(query: ListQuery, seen: Seen, options: WaitOptions): Promise<AgentList> {
    const { names = [], timeout, signal } = options;
    if (timeout !== undefined && timeout > LONGEST_DAYS * 86_400_000) {
      throw new UsageError(`A timeout can be ${LONGEST_DAYS} days at most`);
    }
    const deadline = timeout === undefined ? undefined : performance.now() + timeout;
    const only = names.length > 0 ? await this.idsOf(names) : undefined;
    signal.throwIfAborted();

    const ending = new AbortController();
    const end = () => ending.abort();
    signal.addEventListener("abort", end);
    let timer: NodeJS.Timeout | undefined;
    let last: AgentList | undefined;
    try {
      for await (const list of this.followConfirmed({ ...query, only }, seen, ending.signal)) {
        last = list;
        if (last.total_count > 0) return last;
        if (deadline !== undefined)
          timer ??= setTimeout(end, Math.max(deadline - performance.now(), 0));
      }
    } finally {
      clearTimeout(timer);
      signal.removeEventListener("abort", end);
    }
    if (signal.aborted || !ending.signal.aborted || !last)
      throw new Error("The wait was cancelled");
    return last;
  }

  /** Follows the list, without the agents that are `seen` or stopped matching while being read. */
  private async *followConfirmed(
    query: ListQuery,
    seen: Seen,
    signal: AbortSignal,
  ): AsyncGenerator<AgentList, void> {
    const startedAt = this.clock.now();
    let startsOver = false;
    for await (const matching of this.changes.follow(query, signal)) {
      const list = withAgents(matching, seen.update(matching.agents));
      const confirmed = await unlessAborted([signal], () => this.confirm(list, query, startedAt));
      if (!confirmed) return;
      yield confirmed;
      // The same agents may match again, which a subscriber that knows `list` would not be told.
      startsOver = confirmed.total_count < list.total_count;
      if (startsOver) break;
    }
    if (!startsOver) return;
    const { fields, extraFields, tracked, where, only } = query;
    yield* this.followConfirmed({ fields, extraFields, tracked, where, only }, seen, signal);
  }

  /** Checks the conditions again. Only values whose files have changed are read a second time. */
  private async confirm(list: AgentList, { where }: ListQuery, asOf: number): Promise<AgentList> {
    if (list.total_count === 0) return list;
    const only = list.agents.map(({ id }) => id);
    const now = await this.lists.rebuild({ where, only, fields: [], asOf, background: true });
    const agents = list.agents.filter(({ id }) => now.agents.some((agent) => agent.id === id));
    return withAgents(list, agents);
  }

  private async idsOf(names: readonly string[]): Promise<string[]> {
    const workspaces = await this.requests.run({ background: true }, (job) =>
      Promise.all(names.map((name) => this.finder.resolve(job, name))),
    );
    return workspaces.map(({ id }) => id);
  }
}

function withAgents(list: AgentList, agents: Agent[]): AgentList {
  return { ...list, agents, total_count: agents.length };
}

function withoutTracked(agent: TrackedAgent): Agent {
  const shown = { ...agent };
  delete shown.tracked;
  return shown;
}

type State = SeenAgents[string];

type Values = NonNullable<TrackedAgent["tracked"]>;

/** What is judged of an agent. A change in it is news, whatever a wait's condition is. */
export interface Verdict {
  fields: readonly string[];
  /** The values, without what may vary while the verdict stays the same. */
  steady(values: Values): Values;
}

/** Holds the digest of an agent's latest report. No field can have this name. */
const REPORT = "status";

/** The matching agents that the caller of a wait already knows, each in the state that it knows. */
class Seen {
  constructor(
    public agents: SeenAgents,
    private readonly verdict?: Verdict,
  ) {}

  /**
   * Returns the agents that are new or have changed, and forgets them. It also forgets any agent
   * that has stopped matching, so that its next match counts even if it looks the same.
   */
  update(matching: readonly TrackedAgent[]): TrackedAgent[] {
    const earlier = this.agents;
    this.agents = {};
    this.add(matching.filter((agent) => isUnchanged(earlier[agent.id], this.stateOf(agent))));
    return matching.filter(({ id }) => !(id in this.agents));
  }

  add(agents: readonly TrackedAgent[]): void {
    for (const agent of agents) this.agents[agent.id] = this.stateOf(agent);
  }

  /** The time of a report tells it from an earlier one in the same words. */
  private stateOf({ status, status_since, current_task, tracked = {} }: TrackedAgent): State {
    const values = this.verdict?.steady(tracked) ?? tracked;
    const parts = Object.entries({ ...values, [REPORT]: [status, status_since, current_task] });
    // In an object, a value that failed differs from null.
    return Object.fromEntries(parts.map(([name, value]) => [name, digest({ value }).slice(0, 12)]));
  }
}

/** A wait with another condition tracks other fields, so only the common ones are compared. */
function isUnchanged(earlier: State | undefined, now: State): boolean {
  if (!earlier) return false;
  return Object.keys(now).every(
    (name) => !Object.hasOwn(earlier, name) || earlier[name] === now[name],
  );
}
