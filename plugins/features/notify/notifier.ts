import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { toMilliseconds, type PluginHost, type WorkerContext } from "fleetmeta/plugin";
import { isSameState, Matches, type Match } from "./matches.js";
import { messageAbout, type Message } from "./message.js";
import { runProgram, addressProblem, callWebhook, RefusedError } from "./destinations.js";
import { limitedFields, type Rule } from "./rules.js";
import { Deliveries } from "./deliveries.js";

const AGENT_FIELDS = ["attention", "attention_reason", "git_branch", "pull_request_url"];
const WEBHOOK_SUMMARY_ABOVE = 5;

/** A burst ends when no match has come for `QUIET_MS`, or after `LONGEST_BURST_MS`. */
const QUIET_MS = 1000;
const LONGEST_BURST_MS = 5000;
const FIRST_RETRY_MS = 1000;
const LONGEST_RETRY_MS = 5 * 60_000;
const LONGEST_TIMEOUT_MS = 60 * 60_000;
/** The store is locked for a delivery, and for reading and writing its file. */
const LOCK_MARGIN_MS = 5000;

/** Follows one rule's condition and delivers its new matches, until the worker is stopped. */
export async function runRule(rule: Rule, host: PluginHost, context: WorkerContext): Promise<void> {
  const problem = addressProblem(rule);
  if (problem !== undefined) {
    host.log.error("a notify rule cannot work", { rule: rule.label, error: problem });
    return;
  }
  const timeout = Math.min(toMilliseconds(rule.timeout ?? "30s"), LONGEST_TIMEOUT_MS);
  const store = new Deliveries(rule, host, timeout + LOCK_MARGIN_MS);
  const matches = new Matches(rule, store.read());
  await new Notifier(rule, host, context, store, matches, timeout).run();
}

class Notifier {
  /** Emits `match` when a match is new. */
  private readonly events = new EventEmitter();

  constructor(
    private readonly rule: Rule,
    private readonly host: PluginHost,
    private readonly context: WorkerContext,
    private readonly store: Deliveries,
    private readonly matches: Matches,
    /** For one delivery, in milliseconds. */
    private readonly timeout: number,
  ) {}

  async run(): Promise<void> {
    try {
      await Promise.all([this.follow(), this.keepDelivering()]);
    } finally {
      await this.store.idle();
    }
  }

  private async follow(): Promise<void> {
    const { fleet, signal } = this.context;
    // A local path is of use to a program, and is kept from web services.
    const path = this.rule.run ? ["path"] : [];
    const extraFields = [...AGENT_FIELDS, ...limitedFields(this.rule), ...path];
    const options = { where: this.rule.when, fields: [], extraFields };
    for await (const list of fleet.follow(options)) {
      const { hasNew, ended } = this.matches.update(list);
      if (hasNew) this.events.emit("match");
      // Not awaited: the store may be held by a slow delivery, and the next one needs a current list.
      if (ended.length > 0) void this.store.forget(ended, signal);
    }
  }

  /** Rejects when the worker is stopped. */
  private async keepDelivering(): Promise<never> {
    const { signal } = this.context;
    for (let backOff = FIRST_RETRY_MS; ;) {
      if (this.matches.pending.size === 0) await once(this.events, "match", { signal });
      const burstEndsAt = performance.now() + LONGEST_BURST_MS;
      while ((await this.waitForMatch(QUIET_MS)) && performance.now() < burstEndsAt);

      const failure = await this.deliverPending();
      signal.throwIfAborted();
      if (!failure) {
        backOff = FIRST_RETRY_MS;
        continue;
      }
      const asked =
        failure instanceof RefusedError ? Math.min(failure.retryAfter, LONGEST_RETRY_MS) : 0;
      const details = { rule: this.rule.label, error: failure.message };
      this.host.log.warn("a notification failed", {
        ...details,
        retry_in_ms: Math.max(asked, backOff),
      });
      // A new match does not wait out the back-off, since the failure may be another message's own.
      if (asked > 0) await sleep(Math.max(asked, backOff), null, { signal });
      else await this.waitForMatch(backOff);
      backOff = Math.min(2 * backOff, LONGEST_RETRY_MS);
    }
  }

  /** Whether a new match came within that time. */
  private async waitForMatch(milliseconds: number): Promise<boolean> {
    const overdue = new AbortController();
    const timer = setTimeout(() => overdue.abort(), milliseconds);
    try {
      const signal = AbortSignal.any([overdue.signal, this.context.signal]);
      await once(this.events, "match", { signal });
      return true;
    } catch {
      this.context.signal.throwIfAborted();
      return false;
    } finally {
      clearTimeout(timer);
    }
  }

  /** Tries every pending match once, and gives the last failure, if any failed. */
  private async deliverPending(): Promise<Error | undefined> {
    const { run, summarize_above: limit = run ? Infinity : WEBHOOK_SUMMARY_ABOVE } = this.rule;
    const ids = [...this.matches.pending.keys()];
    let failure: Error | undefined;
    for (const group of ids.length > limit ? [ids] : ids.map((id) => [id])) {
      if (this.context.signal.aborted) break;
      try {
        await this.deliver(group);
      } catch (error) {
        failure = error as Error;
        if (error instanceof RefusedError && error.retryAfter > 0) break;
      }
    }
    return failure;
  }

  /** Sends one message about those of the agents that still match, and that no server has told of. */
  private deliver(ids: readonly string[]): Promise<void> {
    return this.store.update(this.context.signal, async (stored) => {
      const due = ids.flatMap((id) => this.matches.pending.get(id) ?? []);
      const isUntold = ({ agent, state }: Match) => !isSameState(state, stored.get(agent.id));
      const agents = due.filter(isUntold).map(({ agent }) => agent);
      if (agents.length > 0) {
        const message = messageAbout(this.rule, agents);
        await this.send(message);
        this.host.log.info("notified", { rule: this.rule.label, about: message.name });
      }
      for (const match of due) {
        stored.delete(match.agent.id);
        if (this.matches.markDelivered(match)) stored.set(match.agent.id, match.state);
      }
    });
  }

  /** Goes on when the worker is told to stop, since a delivery that is cut short is repeated. */
  private async send(message: Message): Promise<void> {
    const { rule, host, timeout } = this;
    const overdue = new AbortController();
    const error = new Error(`timed out after ${timeout / 1000} s; raise the rule's timeout`);
    const timer = setTimeout(() => overdue.abort(error), timeout);
    const { signal } = overdue;
    try {
      if (rule.run) await runProgram(rule, message, host, { timeout, signal });
      else await callWebhook(rule, message, host, signal);
    } finally {
      clearTimeout(timer);
    }
  }
}
