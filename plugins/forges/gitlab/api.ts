import {
  tooLargeError,
  type ForgeConnection,
  type ForgeResponse,
  type ForgeServer,
} from "fleetmeta/plugin";
import pLimit from "p-limit";
import * as z from "zod";

/** The names are sent as variables, never as query text. */
export interface Variables {
  branches?: string[];
  iids?: string[];
  state?: "opened" | null;
  after?: string | null;
}

/** A field that an older server or the Community Edition lacks, and that a query can do without. */
type OptionalField =
  "approvalsLeft" | "forkedFrom" | "resolvableDiscussionsCount" | "resolvedDiscussionsCount";

/** A failure that concerns one project, so that the others in its batch are still answered. */
export class ProjectError extends Error {}

const VARIABLE_TYPES = {
  path: "ID!",
  branches: "[String!]",
  iids: "[String!]",
  state: "MergeRequestState",
  after: "String",
};
const REQUESTS_AT_ONCE = 4;
const TOO_LARGE = /exceeds max complexity|Request timed out|^Timeout on /;

const reply = z.object({
  data: z.record(z.string(), z.unknown()).nullish(),
  errors: z
    .array(
      z.object({
        message: z.string(),
        extensions: z.object({ code: z.string(), fieldName: z.string() }).partial().optional(),
      }),
    )
    .default([]),
});

/** GitLab's REST API and its token checks name a cause in one of these. */
const refusal = z.object({ error_description: z.string(), message: z.string() }).partial();
const community = z.object({ enterprise: z.literal(false) });

const restPath = (project: string) => `/v4/projects/${encodeURIComponent(project)}`;

/** The shape of a connection. */
export const listOf = <T extends z.ZodType>(item: T) => z.object({ nodes: z.array(item) });

/**
 * Sends queries to one GitLab server. Each is about one project, and for any number of its branches,
 * since GitLab's limit of complexity allows about two such lists in a request.
 */
export class Api {
  private readonly missing = new Set<string>();
  private readonly limit = pLimit(REQUESTS_AT_ONCE);

  constructor(
    private readonly server: ForgeServer,
    private readonly connection: ForgeConnection,
  ) {}

  /** Whether the server has the field, as far as is known. */
  has(field: OptionalField): boolean {
    return !this.missing.has(field);
  }

  /** Selects from a project. `select` is called again when the server turns out to lack a field. */
  async project<T>(
    path: string,
    select: () => string,
    variables: Variables,
    shape: z.ZodType<T>,
  ): Promise<T> {
    const project = await this.findProject(path, select, variables);
    if (project === null) throw await this.notFound(path);
    return this.parse(project, shape);
  }

  async exists(path: string): Promise<boolean> {
    return (await this.findProject(path, () => "id", {})) !== null;
  }

  /** Reads from the REST API, below a project's address. */
  async rest<T>(path: string, rest: string, shape: z.ZodType<T>): Promise<T> {
    const response = await this.request(restPath(path) + rest);
    if (response.status !== 200) throw this.failure(response);
    return this.parse(response.body, shape);
  }

  readLog(path: string, job: string): Promise<string> {
    return this.connection.readLog(`${restPath(path)}/jobs/${job}/trace`);
  }

  /** Whose the token is and, where the server has a rate limit, how much of that is left. */
  async describeToken(): Promise<string> {
    const response = await this.request("/graphql", { query: "{ currentUser { username } }" });
    const user = z
      .object({ username: z.string() })
      .safeParse(reply.safeParse(response.body).data?.data?.currentUser);
    if (!user.success) throw this.failure(response);
    const read = (name: string) => response.headers.get(`ratelimit-${name}`);
    const quota = read("limit") ? `; ${read("remaining")} of ${read("limit")} requests left` : "";
    return `for ${user.data.username}${quota}`;
  }

  /** GitLab does not tell a hidden project from a missing one, and does not follow a move. */
  async notFound(path: string): Promise<Error> {
    const { source } = await this.connection.token();
    // The user may have logged in to another account since.
    this.connection.forgetToken();
    return new ProjectError(
      `${this.server.name} has no project ${path} that the token from ${source} may read; ` +
        "if it has moved, update the remote",
    );
  }

  private async findProject(
    path: string,
    select: () => string,
    given: Variables,
  ): Promise<unknown> {
    const selection = select();
    const variables = { path, ...given };
    const declarations = Object.entries(VARIABLE_TYPES)
      .filter(([name]) => name in variables)
      .map(([name, type]) => `$${name}: ${type}`);
    const query = `query(${declarations.join(", ")}) {
      metadata { enterprise } project(fullPath: $path) { ${selection} } }`.replace(/\s+/g, " ");
    const response = await this.request("/graphql", { query, variables });
    const { data, errors = [] } = reply.safeParse(response.body).data ?? {};

    // Knowing the edition saves the request that would fail for this field.
    if (community.safeParse(data?.metadata).success) this.missing.add("approvalsLeft");
    for (const { extensions: { code, fieldName } = {} } of errors) {
      if (code === "undefinedField" && fieldName) this.missing.add(fieldName);
    }
    if (response.status === 200 && errors.length === 0 && data?.project !== undefined)
      return data.project;
    if (errors.length > 0 && select() !== selection) return this.findProject(path, select, given);
    throw this.failure(response);
  }

  private request(path: string, body?: object): Promise<ForgeResponse> {
    return this.limit(() => this.connection.request(path, { body }));
  }

  private parse<T>(given: unknown, shape: z.ZodType<T>): T {
    const { success, data } = shape.safeParse(given);
    if (success) return data;
    throw new ProjectError(`${this.server.name} gave an answer of an unexpected shape`);
  }

  private failure({ status, body }: ForgeResponse): Error {
    const { name } = this.server;
    if (status >= 300 && status < 400) {
      return new Error(`${name} answered with a redirect, which is not followed: check api_url`);
    }
    const { error_description, message } = refusal.safeParse(body).data ?? {};
    const said = reply.safeParse(body).data?.errors[0]?.message ?? error_description ?? message;
    const text = `${name} answered HTTP ${status}${said ? `: ${said}` : " without data"}`;
    return TOO_LARGE.test(said ?? "") ? tooLargeError(text) : new ProjectError(text);
  }
}

/** A page holds this many merge requests at most. */
const MAX_BATCH = 100;

/** Gathers the workspaces' keys, and gives `load` those of one project at a time, to answer in order. */
export function batchByProject<K, V>(
  connection: ForgeConnection,
  projectOf: (key: K) => string,
  load: (project: string, keys: K[]) => Promise<(V | Error)[]>,
): (key: K) => Promise<V> {
  async function loadMany(keys: K[]): Promise<(V | Error)[]> {
    const answers = new Map<K, V | Error>();
    const loads = [...new Set(keys.map(projectOf))].map(async (project) => {
      const own = keys.filter((key) => projectOf(key) === project);
      const values = await load(project, own).catch((thrown: unknown) => {
        if (thrown instanceof ProjectError) return own.map(() => thrown);
        throw thrown;
      });
      own.forEach((key, index) => answers.set(key, values[index] as V | Error));
    });
    await Promise.all(loads);
    return keys.map((key) => answers.get(key) as V | Error);
  }
  return connection.batch(loadMany, { maxSize: MAX_BATCH });
}
