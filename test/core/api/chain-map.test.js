import fc from "fast-check";
import { ChainMap } from "fleetmeta/plugin";
import { test } from "../../support/test.js";

const layered = () => new ChainMap("low", [["p", { a: 1, b: 2 }]]).child("high", [["p", { a: 9 }]]);

test("a higher layer replaces a key whole, and can say what it hid", (t) => {
  const map = layered();
  t.deepEqual(map.get("p"), { a: 9 });
  t.deepEqual(map.trace("p"), [
    { layer: "high", masked: false, value: { a: 9 } },
    { layer: "low", masked: false, value: { a: 1, b: 2 } },
  ]);
});

test("soft delete masks the layers below, and hard delete uncovers them", (t) => {
  const map = layered();
  map.softDelete("p");
  t.deepEqual([map.get("p"), map.has("p"), map.flatten().size], [undefined, false, 0]);
  t.like(map.trace("p"), [{ layer: "high", masked: true }, { layer: "low" }]);
  map.hardDelete("p");
  t.deepEqual(map.get("p"), { a: 1, b: 2 });
  map.hardDelete("p");
  map.softDelete("unknown");
  t.deepEqual([map.has("p"), map.trace("unknown")], [true, []]);
});

test("reads, listings and traces agree, and lower layers never change", (t) => {
  const key = fc.constantFrom("a", "b", "__proto__");
  const edits = fc.array(
    fc.tuple(fc.constantFrom("set", "softDelete", "hardDelete"), key, fc.nat()),
  );
  const property = fc.property(fc.array(edits), key, (layers, probe) => {
    let map = new ChainMap("base");
    for (const layer of layers) {
      const [parent, before] = [map, map.flatten()];
      map = map.child("next");
      for (const [edit, name, value] of layer) map[edit](name, value);
      t.deepEqual(parent.flatten(), before);
    }
    t.is(map.get(probe), map.flatten().get(probe));
    t.is(map.has(probe), map.flatten().has(probe));
    t.is(map.get(probe), map.trace(probe)[0]?.value);
  });
  fc.assert(property, { seed: 1 });
});
