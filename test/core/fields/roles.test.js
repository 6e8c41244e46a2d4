import { collectMetadata } from "fleetmeta/testing";
import { collector, field } from "../../support/plugins.js";
import { test } from "../../support/test.js";

const ROLE = ["state", "number", "title"];
const having = (name, fields, more) =>
  collector(name, () => Object.fromEntries(fields.map((each) => [each, field(() => 1)])), more);
const failing = (name, more) => collector(name, () => Promise.reject(new Error("down")), more);
const USERS = { layer: "operator" };

const CASES = {
  "nobody has the essential field": [[having("a", ["number", "title"])], null],
  "one plugin has part of it": [[having("a", ["state", "title"])], "a"],
  "two plugins have it": [[having("a", ROLE), having("b", ["state", "number"])], "b"],
  "a plugin overrides one field": [[having("a", ROLE), having("b", ["state"])], "a"],
  "the user redefines a plugin's": [[having("a", ROLE), having("user", ROLE, USERS)], "a"],
  "only the user defines it": [[having("user", ROLE, USERS)], "user"],
  "a plugin that declares it fails": [[failing("a", { names: ROLE })], "down"],
  "a plugin that declares nothing fails": [[failing("a")], "down"],
  "a plugin that declares other fields fails": [[failing("a", { names: ["other"] })], null],
  "one plugin fails, and another has it": [[having("a", ROLE), failing("b")], "a"],
};

for (const [situation, [plugins, expected]] of Object.entries(CASES)) {
  test(`the provider of a role when ${situation}`, async (t) => {
    const asker = collector("asker", (workspace) => ({
      provider: field(() => workspace.providerOf(ROLE)),
    }));
    const { provider } = (await collectMetadata(asker, { plugins, fields: ["provider"] })).data;
    t.is(provider.error ?? provider.value, expected);
  });
}
