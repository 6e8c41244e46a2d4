// The JSON Schemas of both YAML files, made from the zod schemas that read them.
import * as z from "zod";
import { hostSettings } from "../dist/core/config/operator-file.js";
import { contentSchema } from "../dist/core/features/content/schema.js";
import { Registry } from "../dist/core/plugins/registry.js";
import { workspaceFileSchema } from "../dist/plugins/collectors/yaml/schema.js";
import { startRuntime } from "../dist/server/app/start.js";
import { createSandbox } from "../dist/server/testing/index.js";

/** The schemas by file name. */
export async function generateSchemas() {
  const content = contentSchema.optional();
  return {
    "config.schema.json": toJsonSchema(
      "fleetmeta configuration",
      (await operatorFile()).extend({ content }),
    ),
    "workspace.schema.json": toJsonSchema(
      ".fleetmeta.yaml",
      workspaceFileSchema.unwrap().extend({ content }),
    ),
  };
}

/** The host's own keys, with what the built-in plugins add to them. */
async function operatorFile() {
  // A plugin names its sources only when it is set up.
  const sandbox = createSandbox();
  const runtime = await startRuntime({ env: sandbox.env, cwd: sandbox.dir, watch: false });
  const { plugins, sources } = runtime.get(Registry);
  await runtime.dispose();
  sandbox.dispose();

  const { shape } = hostSettings;
  const options = plugins.map(({ plugin: { name, description, config = z.strictObject({}) } }) => [
    name,
    z.union([z.boolean(), z.null(), config]).describe(description).optional(),
  ]);
  const settings = plugins.flatMap(({ plugin }) => Object.entries(plugin.settings ?? {}));
  return hostSettings.extend({
    workspaces: z
      .array(z.union([z.string(), ...sources.map(({ source }) => source.config)]))
      .describe(shape.workspaces.unwrap().description)
      .optional(),
    plugins: z
      .object(Object.fromEntries(options))
      .catchall(shape.plugins.unwrap().valueType)
      .describe(shape.plugins.unwrap().description)
      .optional(),
    ...Object.fromEntries(settings.map(([key, schema]) => [key, schema.optional()])),
  });
}

/** Draft 7 is the one that every YAML editor understands. */
function toJsonSchema(title, schema) {
  const json = z.toJSONSchema(schema.meta({ title }), { io: "input", target: "draft-7" });
  return `${JSON.stringify(json, undefined, 2)}\n`;
}
