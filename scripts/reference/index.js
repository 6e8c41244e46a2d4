// The pages of docs/reference, each made from what the built program says about itself.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { InMemoryTransport } from "@modelcontextprotocol/sdk/inMemory.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import Koa from "koa";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { resolve } from "node:path";
import { Registry } from "../../dist/core/plugins/registry.js";
import { appOf } from "../../dist/server/embed/host.js";
import { createHost, koaMiddleware, registerTools } from "../../dist/server/index.js";
import { createSandbox } from "../../dist/server/testing/index.js";
import { answerTable, code, keyTable, page, table } from "./markdown.js";
import { apiPage } from "./plugin-api.js";

/** The pages by file name. `schemas` are the JSON Schemas' texts, and `entries` as for apiPage. */
export async function generateReference(schemas, entries) {
  const sandbox = createSandbox();
  const cwd = sandbox.repository("app");
  // With no token, the forge's fields are offered and nothing is sent.
  sandbox.git("app", "remote", "add", "origin", "https://github.com/acme/app.git");
  const env = { ...sandbox.env, FLEETMETA_LOG_LEVEL: "silent" };
  const host = await createHost({ cwd, env });
  // This source is never listed. It makes the host offer the management tools.
  const workspaces = [{ coder: "https://coder.example.com", manage: true }];
  const manager = await createHost({ cwd, env, config: { workspaces } });
  try {
    return {
      "commands.md": commandsPage({ cwd, env }),
      "configuration.md": configurationPage(schemas),
      "fields.md": await fieldsPage(host),
      "http.md": await httpPage(host),
      "mcp.md": await mcpPage(manager),
      "plugin-api.md": apiPage(entries),
    };
  } finally {
    await Promise.all([host.dispose(), manager.dispose()]);
    sandbox.dispose();
  }
}

function commandsPage(options) {
  const program = resolve("dist/bin/fleetmeta.js");
  const sections = (words) => {
    const help = execFileSync(process.execPath, [program, ...words, "--help"], options).toString();
    const commands = help.split("\nCommands:\n")[1]?.match(/(?<=^ {2})(?!help)[a-z-]+/gm) ?? [];
    return [
      `## ${["fleetmeta", ...words].join(" ")}`,
      `\`\`\`text\n${help}\`\`\``,
      commands.map((command) => sections([...words, command])),
    ];
  };
  const introduction = "What `--help` prints. [Command line](../cli.md) shows the commands in use.";
  return page("Commands", introduction, sections([]));
}

function configurationPage(schemas) {
  const { workspaces, plugins, ...settings } = JSON.parse(schemas["config.schema.json"]).properties;
  const entries = workspaces.items.anyOf.filter(({ properties }) => properties);
  return page(
    "Settings",
    "Every key of the two YAML files. [Configuration](../configuration.md) says where they are, and how they combine.",
    "## The configuration file",
    keyTable("Key", { properties: settings }),
    "## Entries of `workspaces`",
    workspaces.description,
    entries.map((entry) => [
      `### ${code(Object.keys(entry.properties)[0])}`,
      keyTable("Key", entry),
    ]),
    "## Options under `plugins`",
    plugins.description,
    Object.entries(plugins.properties).map(([name, options]) => [
      `### ${code(name)}`,
      options.description,
      keyTable("Option", options),
    ]),
    "## A workspace's `.fleetmeta.yaml`",
    keyTable("Key", JSON.parse(schemas["workspace.schema.json"])),
  );
}

async function fieldsPage(host) {
  const { data } = await host.getMetadata("app");
  // Some fields are read only when they are named.
  const fields = appOf(host)
    .runtime.get(Registry)
    .collectors.flatMap(({ collector }) => collector.names ?? [])
    .filter((name) => !Object.hasOwn(data, name));
  const named = await host.getMetadata("app", { fields });
  const rows = Object.entries({ ...data, ...named.data }).map(([name, { schema }]) => [
    code(name),
    schema.values?.map(code).join(", ") ?? schema.type,
    schema.include_in_list ? "yes" : "",
    fields.includes(name) ? "yes" : "",
    schema.description,
  ]);
  return page(
    "Fields",
    "The built-in fields. Any of them works in `--fields`, `--where`, `--format` and templates. Null means that there is none; a value that cannot be known has an error instead. A request for all fields, such as `show --json`, leaves out the costly ones that are read only by name.",
    table(["Field", "Type", "In lists", "Only by name", "Meaning"], rows),
  );
}

async function httpPage(host) {
  const server = new Koa().use(koaMiddleware(host)).listen(0, "127.0.0.1");
  await once(server, "listening");
  const response = await fetch(`http://127.0.0.1:${server.address().port}/openapi.json`);
  const { paths, components } = await response.json().finally(() => server.close());

  const section = (path, method, { summary, parameters, requestBody, responses }) => {
    const properties = Object.fromEntries(
      parameters.map(({ name, schema, description }) => [name, { ...schema, description }]),
    );
    const required = parameters.filter((each) => each.required).map(({ name }) => name);
    const answer = responses[200].content["application/json"]?.schema?.$ref.split("/").at(-1);
    return [
      `## ${code(`${method.toUpperCase()} ${path}`)}`,
      summary,
      requestBody?.description,
      keyTable("Parameter", { properties, required }),
      answer && answerTable(components.schemas[answer]),
    ];
  };
  const operations = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => [path, method, operation]),
  );
  const failures = Object.assign({}, ...operations.map(([, , { responses }]) => responses));
  return page(
    "HTTP routes",
    "What `/openapi.json` describes. [Integrations](../integrations.md) shows the routes in use. A key that ends in `?` may be absent.",
    table(
      ["Status", "Meaning"],
      Object.entries(failures)
        .filter(([status]) => status >= 400)
        .map(([status, { description }]) => [status, description]),
    ),
    operations.map((operation) => section(...operation)),
  );
}

async function mcpPage(host) {
  const server = new McpServer({ name: "reference", version: "1" });
  const client = new Client({ name: "reference", version: "1" });
  registerTools(server, host, { manage: true });
  const [near, far] = InMemoryTransport.createLinkedPair();
  await Promise.all([server.connect(far), client.connect(near)]);
  const { tools } = await client.listTools().finally(() => client.close());
  return page(
    "MCP tools",
    "Each tool as a client sees it. [Integrations](../integrations.md) says how to connect one.",
    tools.map(({ name, description, inputSchema }) => [
      `## ${code(name)}`,
      description,
      keyTable("Parameter", inputSchema),
    ]),
  );
}
