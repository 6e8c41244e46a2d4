import { permanentError } from "fleetmeta/plugin";
import * as z from "zod";
import type { GraphqlError, Reply } from "./reply.js";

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
export interface Part {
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

export function optionalFieldsOf(parts: readonly Part[]): string[] {
  return parts.flatMap(({ selection }) =>
    [...selection.matchAll(OPTIONAL)].map(([, , field = ""]) => field),
  );
}

/** Joins parts into one query, without the optional fields that are `unsupported`. */
export function compose(parts: readonly Part[], unsupported: ReadonlySet<string>): object {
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

/** Extracts the data and errors of the part at this index from a reply. */
export function answerAt({ data, errors }: Reply, index: number): Answer {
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
