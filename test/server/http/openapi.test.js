import { AjvJsonSchemaValidator } from "@modelcontextprotocol/sdk/validation/ajv";
import { fieldsPlugin, send, served } from "../../support/doors.js";
import { sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

test("the description covers the routes and their parameters", async (t) => {
  const url = await served(t, sandbox(t), {}, { dashboard: true });
  const { openapi, paths, security } = (await send(url, "/openapi.json")).body;
  t.is(openapi, "3.1.0");
  t.deepEqual(security, []);
  t.deepEqual(Object.keys(paths).sort(), [
    "/agents",
    "/agents/{name}",
    "/agents/{name}/seen",
    "/agents/{name}/status",
    "/events",
    "/health",
    "/history",
    "/log",
    "/mcp",
    "/metadata",
    "/metrics",
    "/openapi.json",
    "/overlaps",
    "/usage",
  ]);
  t.like(paths["/metadata"].get.parameters, [
    { name: "workspace", in: "query", required: true },
    { name: "fields", required: false },
    { name: "force_refresh", required: false, schema: { type: "boolean" } },
  ]);
  t.like(paths["/agents/{name}"].get.parameters, [{ name: "name", in: "path", required: true }]);
  const operations = Object.values(paths).flatMap(Object.values);
  t.is(new Set(operations.map(({ operationId }) => operationId)).size, operations.length);
  t.true(operations.flatMap(({ parameters }) => parameters).every((each) => each.description));
});

test("real answers fit the schemas that describe them", async (t) => {
  const box = sandbox(t);
  const plugins = [fieldsPlugin({ nested: () => ({ list: [1, null, { a: "b" }] }) })];
  const url = await served(t, box, { paths: [box.repository("app")], plugins });
  const { paths, components } = (await send(url, "/openapi.json")).body;
  const examples = [
    ["/metadata", "/metadata?workspace=app"],
    ["/metadata", "/metadata"],
    ["/agents", "/agents?where=name=app"],
    ["/agents/{name}", "/agents/app"],
    ["/agents/{name}", "/agents/nobody"],
    ["/health", "/health"],
  ];
  for (const [route, path] of examples) {
    const { status, body } = await send(url, path);
    const { schema } = paths[route].get.responses[status].content["application/json"];
    const check = new AjvJsonSchemaValidator().getValidator({ ...schema, components });
    t.is(check(body).errorMessage, undefined, path);
    t.false(check({}).valid);
    t.true(check({ ...body, added_later: 1 }).valid);
  }
});

test("with a token, the description says where it is needed", async (t) => {
  const url = await served(t, sandbox(t), { env: { FLEETMETA_TOKEN: "a-long-token" } });
  const headers = { authorization: "Bearer a-long-token" };
  const { security, paths } = (await send(url, "/openapi.json", { headers })).body;
  t.deepEqual(security, [{ token: [] }]);
  t.deepEqual(paths["/health"].get.security, []);
});

test("the description of /mcp has its body, and answers beyond the usual ones", async (t) => {
  const { paths } = (await send(await served(t, sandbox(t)), "/openapi.json")).body;
  const { get, post } = paths["/mcp"];
  t.like(post.requestBody, { required: true, content: { "application/json": {} } });
  t.false("requestBody" in get);
  t.regex(post.responses.default.description, /202/);
});
