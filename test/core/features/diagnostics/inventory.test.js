import { configure } from "../../../support/configure.js";
import { sandbox } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";

test("plugins lists origins, option schemas and masks, and never an option's value", async (t) => {
  const box = sandbox(t);
  const source = `import * as z from ${JSON.stringify(import.meta.resolve("zod"))};
    export default {
      apiVersion: 1,
      name: "own",
      description: "Mine",
      config: z.strictObject({ password: z.string() }),
      setup: () => ({ collect() {} }),
    };`;
  const plugins = { taskfile: false, "./own.mjs": { password: "open-sesame" } };
  const folder = configure(box, { plugins }, { "own.mjs": source });
  const [json, text] = await Promise.all([box.cli(["plugins", "--json"]), box.cli(["plugins"])]);

  const list = JSON.parse(json.stdout);
  t.like(list.plugins[0], { name: "local", origin: "built-in", options_schema: null });
  t.like(list.plugins.at(-1), {
    name: "own",
    origin: `${folder}/own.mjs`,
    layer: "user file",
    provides: ["collector"],
    options_schema: { properties: { password: { type: "string" } } },
  });
  t.deepEqual(list.masked, [{ name: "taskfile", layer: "user file" }]);
  t.regex(
    text.stdout,
    /^own +collector +\S+own\.mjs +Mine\n\nmasked +taskfile, by the user file\n$/m,
  );
  t.false((json.stdout + text.stdout).includes("open-sesame"));
});
