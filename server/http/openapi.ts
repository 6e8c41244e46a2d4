import * as z from "zod";
import { VERSION } from "../../core/base/package.js";
import { errorShape, PATH_PARAMETER, type Route } from "./route.js";

type JsonSchema = z.core.JSONSchema.BaseSchema;

const JSON_TYPE = "application/json";
const SCHEMAS = "#/components/schemas/";

const FAILURES = {
  400: "A parameter is missing, repeated, misspelt or malformed, no workspace offers a field, or a name is ambiguous",
  401: "The bearer token is missing or wrong; or the server has none, and the connection is from another user",
  403: "The Host or Origin header is not allowed, or a browser marked the request as cross-site",
  404: "No workspace has that name or id",
  500: "An unexpected error, which is also logged",
  503: "The host is shutting down, or is being replaced after a change to its configuration",
};

/** The /openapi.json route, which describes the given routes and itself. */
export function openApiRoute(others: readonly Route[]): Route {
  let document: object | undefined;
  const route: Route = {
    path: "/openapi.json",
    id: "getOpenApi",
    summary: "This API as OpenAPI 3.1, made from the schemas that validate it",
    handle: ({ app }): object =>
      (document ??= describe([...others, route], app.token !== undefined)),
  };
  return route;
}

function describe(all: readonly Route[], secured: boolean): object {
  const routes = all.filter(({ id }) => id !== undefined);
  return {
    openapi: "3.1.0",
    info: { title: "fleetmeta", version: VERSION },
    // Relative to this document, so that it works under any prefix or proxy.
    servers: [{ url: "." }],
    security: secured ? [{ token: [] }] : [],
    paths: Object.fromEntries(routes.map((route) => [route.path, operations(route)])),
    components: {
      securitySchemes: { token: { type: "http", scheme: "bearer" } },
      schemas: schemas(routes),
    },
  };
}

function operations(route: Route): object {
  const { id = "", methods = ["GET"], summary, open, input, output, type = JSON_TYPE } = route;
  const { body, otherAnswers } = route;
  const parameters = input ? parametersOf(route.path, input) : [];
  const applies: Record<string, boolean> = {
    400: parameters.length > 0,
    401: !open,
    404: parameters.some(({ required }) => required),
  };
  const failures = Object.entries(FAILURES)
    .filter(([status]) => applies[status] ?? true)
    .map(([status, description]) => [status, payload(description, JSON_TYPE, "error")] as const);
  const operation = {
    summary,
    parameters,
    ...(open && { security: [] }),
    responses: {
      200: payload(summary, type, output && id),
      ...Object.fromEntries(failures),
      ...(otherAnswers && { default: { description: otherAnswers } }),
    },
  };
  const requestBody = body && { required: true, ...payload(body, JSON_TYPE) };
  return Object.fromEntries(
    methods.map((method) => [
      method.toLowerCase(),
      {
        operationId: methods.length > 1 ? `${id}${method}` : id,
        ...operation,
        ...(method === "POST" && { requestBody }),
      },
    ]),
  );
}

function parametersOf(path: string, input: z.ZodObject) {
  const inPath = [...path.matchAll(PATH_PARAMETER)].map(([, name]) => name);
  const { properties = {}, required = [] } = z.toJSONSchema(input, { io: "input" });
  const parsed = z.toJSONSchema(input, { unrepresentable: "any" }).properties ?? {};
  return Object.entries(properties).map(([name, raw]) => {
    // OpenAPI wants the parsed type, such as boolean, and not string. Use it where zod knows it.
    const typed = parsed[name] as JsonSchema;
    const { description, ...schema } = typed.type ? typed : (raw as JsonSchema);
    const place = inPath.includes(name) ? "path" : "query";
    return { name, in: place, required: required.includes(name), description, schema };
  });
}

function payload(description: string, type: string, schemaId?: string): object {
  return { description, content: { [type]: { schema: schemaId && { $ref: SCHEMAS + schemaId } } } };
}

/** Each body's schema, by its route's id. */
function schemas(routes: readonly Route[]): object {
  const bodies = routes.flatMap(({ id = "", output }) => (output ? [{ id, output }] : []));
  return Object.fromEntries(
    [{ id: "error", output: errorShape }, ...bodies].map(({ id, output }) => {
      // With `io: "input"`, objects allow extra keys, which later versions may add.
      const schema = JSON.stringify(z.toJSONSchema(output, { io: "input" }));
      // zod's references are relative to the schema, and OpenAPI's to the whole document.
      return [id, JSON.parse(schema.replaceAll('"$ref":"#', `"$ref":"${SCHEMAS}${id}`)) as object];
    }),
  );
}
