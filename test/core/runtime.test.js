import { service } from "../../dist/core/base/di.js";
import { internalsOf } from "../support/internals.js";
import { sandbox } from "../support/sandbox.js";
import { test } from "../support/test.js";

test("a service whose module loads after two hosts started is not shared by them", async (t) => {
  const box = sandbox(t);
  const [first, second] = [await box.host(), await box.host()].map(internalsOf);
  class Late {}
  service()(Late);
  t.is(first.get(Late), first.get(Late));
  t.not(first.get(Late), second.get(Late));
});
