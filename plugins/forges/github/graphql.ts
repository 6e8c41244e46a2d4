import type { ForgeConnection } from "fleetmeta/plugin";
import type * as z from "zod";
import { answerAt, compose, optionalFieldsOf, toFailure, type Answer, type Part } from "./query.js";
import { replyOf, requireData, type Reply } from "./reply.js";

const MAX_BATCH = 25;
/** Enterprise Server may keep `mergeStateStatus` behind this preview. */
const HEADERS = { accept: "application/vnd.github.merge-info-preview+json" };
const UNKNOWN_FIELD = /^Field '(\w+)' doesn't exist on type/;

/** Sends the queries of all workspaces to one GitHub host, in batches. */
export class Graphql {
  private readonly enqueue: (part: Part) => Promise<Answer>;
  /** The optional fields that this host's schema turned out to lack. */
  private readonly unsupported = new Set<string>();

  constructor(
    private readonly hostName: string,
    private readonly connection: ForgeConnection,
  ) {
    this.enqueue = connection.batch((parts: Part[]) => this.send(parts), {
      maxSize: MAX_BATCH,
      isCostly: ({ costly = false }) => costly,
    });
  }

  /** Rejects when the data does not match `shape`. */
  async ask<T>(part: Part, shape: z.ZodType<T>): Promise<Answer<T>> {
    const { data: given, errors } = await this.enqueue(part);
    const { success, data } = shape.safeParse(given);
    if (success) return { data, errors };
    throw errors[0]
      ? toFailure(errors[0])
      : new Error(`${this.hostName} gave an answer of an unexpected shape`);
  }

  /** How much of the quota is left, where the host has one. */
  async quota(): Promise<string | undefined> {
    const response = await this.post({ query: "{ rateLimit { cost } }" });
    requireData(response.status, replyOf(response), this.hostName);
    const read = (name: string) => response.headers.get(`x-ratelimit-${name}`);
    return read("limit") ? `${read("remaining")} of ${read("limit")} points left` : undefined;
  }

  private async send(parts: Part[]): Promise<Answer[]> {
    const { source } = await this.connection.token();
    const response = await this.post(compose(parts, this.unsupported));
    const reply = replyOf(response);
    if (this.dropUnknownFields(reply, parts)) return this.send(parts);
    requireData(response.status, reply, this.hostName);
    for (const error of reply.errors.filter(({ type }) => type === "NOT_FOUND")) {
      // The repository may belong to another account, which the user may have switched to since.
      this.connection.forgetToken();
      error.message += ` The token is from ${source}.`;
    }
    return parts.map((_, index) => answerAt(reply, index));
  }

  /** Whether the host refused an optional field, as an older Enterprise Server does. */
  private dropUnknownFields({ errors }: Reply, parts: Part[]): boolean {
    const { size } = this.unsupported;
    for (const { message } of errors) {
      const field = UNKNOWN_FIELD.exec(message)?.[1];
      if (field && optionalFieldsOf(parts).includes(field)) this.unsupported.add(field);
    }
    return this.unsupported.size > size;
  }

  private post(body: object) {
    return this.connection.request("", { body, headers: HEADERS });
  }
}
