// The routes that ask about agents, or record what one reports.
import type { Context } from "koa";
import * as z from "zod";
import { UsageError } from "../../../core/base/errors.js";
import {
  agentDetailShape,
  agentListShape,
  metadataShape,
  taskPageShape,
} from "../../../core/shapes/fleet.js";
import { hookShape } from "../../../core/shapes/hook.js";
import { REPORTED_STATUSES } from "../../../core/shapes/statuses.js";
import { parametersOf, type IncomingReport, type QueryDescription } from "../../app/operations.js";
import {
  JSON_SYNTAX,
  queryInput,
  queryParameters,
  queryResult,
  spellOut,
  strictly,
  workspaceName,
} from "../../app/parameters.js";
import { operationRoute, QUERY_SYNTAX, sendError, type Route } from "../route.js";

const MAX_BODY_BYTES = 64 * 1024;

const { shape: reportShape } = spellOut(parametersOf("report"), JSON_SYNTAX);
const { workspace: reporterName, ...reportedParts } = reportShape;
const reportBody = strictly({ ...reportedParts, hook: hookShape().optional() });

const statusRoute: Route = {
  path: "/agents/{name}/status",
  methods: ["POST"],
  // A workspace's name may end in /status.
  yieldsOtherMethods: true,
  id: "reportStatus",
  summary: "Records an agent's status",
  input: z.object({ name: reporterName }),
  body: `{ status, message }, where status is one of ${REPORTED_STATUSES.join(", ")}. Without a message, the current task is kept`,
  output: z.object({ agent_name: z.string(), status: z.enum(REPORTED_STATUSES) }),
  otherAnswers: "413 for a body over 64 KiB",
  async handle({ app, input, ctx }) {
    const body = await readBody(ctx);
    if (body === undefined) {
      ctx.set("Connection", "close");
      sendError(ctx, 413, "The body is larger than 64 KiB");
      return undefined;
    }
    const report = parseReport(body);
    const name = await app.operations.report({ ...report, workspace: String(input.name) });
    return { agent_name: name, status: report.status };
  },
};

export const agentRoutes: readonly Route[] = [
  operationRoute("list", {
    path: "/agents",
    id: "listAgents",
    summary: "Every agent that matches, with its status, its task and its main fields",
    output: agentListShape,
    handle: ({ app, input }) => app.operations.list(input),
  }),
  statusRoute,
  operationRoute("seen", {
    path: "/agents/{name}/seen",
    methods: ["POST"],
    yieldsOtherMethods: true,
    id: "markSeen",
    summary: "Marks the end of an agent's turn as seen: its last words, question or failure",
    output: z.object({ agent_name: z.string() }),
    handle: async ({ app, input }) => ({ agent_name: await app.operations.seen(input) }),
  }),
  operationRoute("agent", {
    path: "/agents/{name}",
    id: "showAgent",
    summary: "One agent in detail. A / or : in its name needs no encoding",
    output: z.object({ agent: agentDetailShape }),
    handle: async ({ app, input }) => ({ agent: await app.operations.agent(input) }),
  }),
  operationRoute("metadata", {
    path: "/metadata",
    id: "getMetadata",
    summary: "One workspace's fields, each with its value or the reason that it has none",
    output: metadataShape,
    handle: ({ app, input }) => app.operations.metadata(input),
  }),
  operationRoute("history", {
    path: "/history",
    id: "showTaskHistory",
    summary: "What one agent has reported, newest first, a page at a time",
    output: taskPageShape,
    handle: ({ app, input }) => app.operations.history(input),
  }),
];

/** The route for a plugin's query. */
export function queryRoute(query: QueryDescription): Route {
  const workspace = query.manyWorkspaces ? workspaceName.or(z.array(workspaceName)) : workspaceName;
  const { shape, toInput } = spellOut(queryParameters(query), { ...QUERY_SYNTAX, workspace });
  return {
    path: `/${query.name}`,
    id: `query-${query.name}`,
    summary: query.summary,
    input: z.object(shape),
    output: queryResult(query),
    handle: ({ app, input }) => app.operations.runQuery(queryInput(query, toInput(input))),
  };
}

/** Undefined when the body is too large. */
async function readBody({ req, request }: Context): Promise<string | undefined> {
  // An embedder's body parser may have read the stream already.
  if (req.readableEnded) return JSON.stringify((request as { body?: unknown }).body ?? null);
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of req.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > MAX_BODY_BYTES) return undefined;
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}

function parseReport(body: string): IncomingReport {
  let json: unknown;
  try {
    json = JSON.parse(body, (key, value: unknown) =>
      key === "message" ? (value ?? undefined) : value,
    );
  } catch {
    throw new UsageError('The body must be JSON, such as {"status":"busy"}');
  }
  const { data, error } = reportBody.safeParse(json);
  if (data) return data as IncomingReport;
  const [{ path, message }] = error.issues as [z.core.$ZodIssue];
  throw new UsageError(`Invalid ${path.join(".") || "body"}: ${message}`);
}
