import type { Check, PluginHost } from "fleetmeta/plugin";
import type { BatchSize } from "./batch-size.js";
import { Rejected, Silence, toError, TooHeavy } from "./errors.js";
import type { GitHubHost } from "./hosts.js";
import { answerAt, compose, toFailure, type Answer, type Ask, type Part } from "./query.js";
import { quotaOf, type Quota } from "./quota.js";
import { request, timeLimit, type Connection } from "./request.js";
import { findToken, type Token } from "./token.js";

interface Order {
  part: Part;
  askedAt: number;
  forceRefresh: boolean;
}

/** Sends one host the questions of all workspaces: in batches, and one request at a time. */
export class Client {
  private readonly enqueue: (order: Order) => Promise<Answer | "again">;
  private token?: Token;
  /** The latest failure of a whole request. It answers the orders placed before `until`. */
  private outage?: { error: Error; at: number; until: number };

  constructor(
    private readonly github: GitHubHost,
    private readonly host: PluginHost,
    private readonly quota: Quota,
    private readonly size: BatchSize,
    private readonly signal: AbortSignal,
  ) {
    this.enqueue = host.batch((orders: Order[]) => this.load(orders), size);
  }

  /** The way to ask for one workspace's look-up. */
  asker(forceRefresh: boolean): Ask {
    return async (part, shape) => {
      const order = { part, forceRefresh, askedAt: performance.now() };
      let answer;
      // Queueing again, unlike splitting within one turn, keeps the wait off the field's clock.
      do answer = await this.enqueue(order);
      while (answer === "again");

      const { errors } = answer;
      const { success, data } = shape.safeParse(answer.data);
      if (success) return { data, errors };
      throw errors[0]
        ? toFailure(errors[0])
        : new Error(`${this.github.name} gave an answer of an unexpected shape`);
    };
  }

  /** For `fleetmeta doctor`: where the token comes from, and whether the host takes it. */
  async check(): Promise<Check> {
    const name = `GitHub (${this.github.name})`;
    let found = "";
    try {
      const connection = await this.connect();
      found = `token from ${connection.token.source}`;
      const reply = await request(connection, this.quota, { query: "{ rateLimit { cost } }" });
      const { limit, remaining } = quotaOf(reply);
      const left = limit ? `; ${remaining} of ${limit} points left` : "";
      return { name, result: "ok", message: `${found}${left}` };
    } catch (thrown) {
      const { message } = toError(thrown);
      if (thrown instanceof Rejected) return { name, result: "failure", message };
      return { name, result: "warning", message: found ? `${found}, but ${message}` : message };
    }
  }

  private async load(orders: Order[]): Promise<(Answer | "again" | Error)[]> {
    const { outage } = this;
    const isHopeless = ({ askedAt, forceRefresh }: Order) =>
      outage && askedAt <= (forceRefresh ? outage.at : outage.until);
    if (outage && orders.every(isHopeless)) throw outage.error;
    try {
      return await this.send(orders.map(({ part }) => part));
    } catch (thrown) {
      const error = toError(thrown);
      if (error instanceof TooHeavy) {
        this.size.wasTooHeavy(orders.length);
        if (orders.length > 1) return orders.map(() => "again");
      }
      // The user may log in again.
      if (error instanceof Rejected) this.token = undefined;
      const silent = error instanceof Silence;
      if (silent) await this.size.wasTooSlow(orders.length);
      // Workspaces that are still on their way must not each wait for a silent host again.
      const at = performance.now();
      this.outage = { error, at, until: silent ? at + 2 * timeLimit(this.host) : at };
      throw error;
    }
  }

  private async send(parts: Part[]): Promise<Answer[]> {
    this.host.log.debug("asking GitHub", { host: this.github.name, parts: parts.length });
    const reply = await request(await this.connect(), this.quota, compose(parts));
    this.size.succeeded(parts.length);
    return parts.map((_, index) => answerAt(reply, index));
  }

  private async connect(): Promise<Connection> {
    const { github, host, signal } = this;
    return { github, host, signal, token: (this.token ??= await findToken(github, host)) };
  }
}
