import {
  permanentError,
  tooLargeError,
  type ForgeConnection,
  type ForgeResponse,
} from "fleetmeta/plugin";
import * as z from "zod";

const VARIABLE_TYPES = {
  owner: "String!",
  name: "String!",
  branch: "String!",
  number: "Int!",
  size: "Int!",
  states: "[PullRequestState!]",
  id: "ID!",
  after: "String",
};

type Variable = keyof typeof VARIABLE_TYPES;

/** One top-level field of a query. Names are sent as variables, never as query text. */
interface Part {
  selection: string;
  variables: Partial<Record<Variable, string | number | string[] | null>>;
  /** Whether GitHub may take most of a second over it. */
  costly?: boolean;
}

/** GitHub's answer to one part. The paths of the errors start below it. */
export interface Answer<T = unknown> {
  data: T;
  errors: GraphqlError[];
}

/** Queries GitHub, batched with other workspaces. Rejects when the data does not match `shape`. */
export type Ask = <T>(part: Part, shape: z.ZodType<T>) => Promise<Answer<T>>;

const aliasOf = (index: number) => `p${index}`;

export const pageInfo = z.object({ hasNextPage: z.boolean(), endCursor: z.string().nullable() });

/** The shape of a connection. GitHub gives null for an item that the token may not read. */
export const listOf = <T extends z.ZodType>(item: T) =>
  z.object({ nodes: z.array(item.nullable()).nullable() });

/** A part that selects from one pull request. */
export function onPull({ id }: { id: string }, selection: string, variables = {}): Part {
  return {
    selection: `node(id: $id) { ... on PullRequest { ${selection} } }`,
    variables: { id, ...variables },
  };
}

/** Marks a field that an older Enterprise Server lacks, so that {@link compose} can leave it out. */
export const optional = (field: string, rest = "") => `<${field}${rest}>`;

const OPTIONAL = /<((\w+)[^>]*)>/g;

function optionalFieldsOf(parts: readonly Part[]): string[] {
  return parts.flatMap(({ selection }) =>
    [...selection.matchAll(OPTIONAL)].map(([, , field = ""]) => field),
  );
}

/** Joins parts into one query, without the optional fields that are `unsupported`. */
function compose(parts: readonly Part[], unsupported: ReadonlySet<string>): object {
  const variables = parts.flatMap((part, index) =>
    Object.entries(part.variables).map(([name, value]) => ({
      name: `${name}${index}`,
      type: VARIABLE_TYPES[name as Variable],
      value,
    })),
  );
  const declarations = variables.map(({ name, type }) => `$${name}: ${type}`);
  const selections = parts.map(
    ({ selection }, index) =>
      `${aliasOf(index)}: ${selection.replace(/\$\w+/g, (name) => `${name}${index}`)}`,
  );
  return {
    query: `query(${declarations.join(", ")}) { ${selections.join(" ")} }`
      .replace(OPTIONAL, (_, text: string, field: string) => (unsupported.has(field) ? "" : text))
      .replace(/\s+/g, " "),
    variables: Object.fromEntries(variables.map(({ name, value }) => [name, value])),
  };
}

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

/** Extracts the data and errors of the part at this index from a reply. */
function answerAt({ data, errors }: Reply, index: number): Answer {
  const alias = aliasOf(index);
  return {
    data: data?.[alias],
    errors: errors
      .filter(({ path }) => path?.[0] === alias)
      .map((error) => ({ ...error, path: error.path?.slice(1) })),
  };
}

/** Converts a GraphQL error to a field's error. */
export function toFailure({ type, message }: GraphqlError): Error {
  const text = `GitHub says: ${message}`;
  return type === "FORBIDDEN" ? permanentError(text) : new Error(text);
}

/** The first error on this field of the answer, or on anything within it. */
export function failureUnder({ errors }: Answer, field: string): Error | undefined {
  const error = errors.find(({ path }) => path?.includes(field));
  return error && toFailure(error);
}

interface GraphqlError {
  message: string;
  type?: string;
  path?: (string | number)[];
}

/** The body of GitHub's response. */
interface Reply {
  data?: Record<string, unknown> | null;
  errors: GraphqlError[];
  message?: string;
}

const replyBody = z.object({
  data: z.record(z.string(), z.unknown()).nullish(),
  errors: z
    .array(
      z.object({
        message: z.string(),
        type: z.string().optional(),
        path: z.array(z.union([z.string(), z.number()])).optional(),
      }),
    )
    .default([]),
  message: z.string().optional(),
});

const TOO_LARGE = /RESOURCE_LIMITS_EXCEEDED|MAX_NODE_LIMIT_EXCEEDED|result of a timeout/;

/** A body that is not GitHub's JSON, such as a proxy's page, counts as empty. */
function replyOf({ body }: ForgeResponse): Reply {
  return replyBody.safeParse(body).data ?? { errors: [] };
}

/** Throws unless the reply answers at least a part of the query. */
function requireData(status: number, reply: Reply, hostName: string): void {
  const { data, errors } = reply;
  if (status >= 300 && status < 400) {
    throw new Error(`${hostName} answered with a redirect, which is not followed: check api_url`);
  }
  const tooLarge = errors.find(({ type = "", message }) => TOO_LARGE.test(`${type} ${message}`));
  const general = errors.find(({ path }) => !path);
  const said = (tooLarge ?? general ?? errors[0] ?? reply).message;
  const message = `${hostName} answered HTTP ${status}${said ? `: ${said}` : " without data"}`;
  if (tooLarge) throw tooLargeError(message);
  if (status !== 200 || !data || general) throw new Error(message);
}
