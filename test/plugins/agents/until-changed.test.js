import { untilChanged } from "../../../dist/plugins/agents/shared/until-changed.js";
import { test } from "../../support/test.js";

test("a file is read again only when it differs, or is too young to tell", async (t) => {
  let reads = 0;
  const read = untilChanged(async () => ++reads);
  const file = { path: "/a", size: 1, createdAt: 1, modifiedAt: 1000 };
  const young = { ...file, modifiedAt: Date.now() + 60_000 };
  const files = [file, file, { ...file, path: "/b" }, file, { ...file, size: 2 }, young, young];
  const results = [];
  for (const each of files) results.push(await read({}, each));
  t.deepEqual(results, [1, 1, 2, 1, 3, 4, 5]);
});
