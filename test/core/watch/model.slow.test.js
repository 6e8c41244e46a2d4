import { MODEL_FIELDS, prepareModel, runModel } from "../../support/git-model.js";
import { cloned } from "../../support/git.js";
import { test } from "../../support/test.js";

test("after each of 300 random operations, the served answer equals git's", async (t) => {
  t.timeout(600_000);
  const box = cloned(t);
  prepareModel(box);
  const host = await box.host({ paths: ["app"] });
  const list = (options) => host.listAgents({ ...options, fields: MODEL_FIELDS });
  t.is(await runModel(box, list, { seed: 1, count: 300 }), 300);
});
