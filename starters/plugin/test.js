import assert from "node:assert/strict";
import { test } from "node:test";
import { runCollector } from "fleetmeta/testing";
import plugin from "../dist/index.js";

test("a checklist's unchecked items are counted", async () => {
  const files = { "TODO.md": "- [x] Plan\n- [ ] Build\n- [ ] Ship\n" };
  assert.deepEqual(await runCollector(plugin, { files }), { __FIELD___open: 2 });
});

test("a workspace without a checklist has no fields", async () => {
  assert.deepEqual(await runCollector(plugin), {});
});
