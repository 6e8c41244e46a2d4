import fc from "fast-check";
import { stale } from "fleetmeta/plugin";
import { assignNames } from "../../../dist/core/workspaces/names.js";
import { matches, parseWhere } from "../../../dist/core/fleet/where.js";
import { escapeValue } from "../../../dist/core/shapes/values.js";
import { collector, field } from "../../support/plugins.js";
import { eventually, sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

const VALUES = {
  a: () => "x,y",
  b: () => 2,
  c: () => null,
  failed: () => Promise.reject(new Error("no")),
  old: () => stale(2, 0, "offline"),
};

async function fleetOf(t) {
  const box = sandbox(t);
  for (const name of Object.keys(VALUES)) box.write(`fleet/${name}`, {});
  const plugin = collector("values", ({ name }) => ({ f: field(VALUES[name]) }));
  return box.host({ plugins: [plugin], paths: ["fleet/*"] });
}

test("terms filter by any field, and count what a failure leaves open", async (t) => {
  const host = await fleetOf(t);
  const ask = async (where) => {
    const { agents, undetermined_count } = await host.listAgents({ where });
    return [agents.map(({ name }) => name).join(), undetermined_count];
  };
  t.deepEqual(await ask("f=2"), ["b", 2]);
  t.deepEqual(await ask("f=x\\,y|null"), ["a,c", 2]);
  t.deepEqual(await ask("f!=null"), ["a,b", 2]);
  t.deepEqual(await ask("f!=2,name!=old"), ["a,c", 1]);
  t.deepEqual(await ask("status=unknown,project=null,name=a|b"), ["a,b", 0]);
});

test("a list shows exactly the fields asked for, with their errors", async (t) => {
  const host = await fleetOf(t);
  t.deepEqual((await host.listAgents({ where: "f=2" })).agents[0].metadata, {});
  t.like((await host.listAgents({ fields: ["f"] })).agents.slice(2), [
    { metadata: { f: null }, errors: undefined, metadata_count: 1 },
    { metadata: { f: null }, errors: { f: "no" } },
    { metadata: { f: 2 }, errors: { f: "stale since 1970-01-01T00:00:00.000Z: offline" } },
  ]);
});

test("a malformed term, or a field that nobody offers, is a usage error", async (t) => {
  const host = await fleetOf(t);
  for (const where of ["f", "f=", "=2", "f=2,", "f= ", "f=2|"]) {
    await t.throwsAsync(host.listAgents({ where }), { name: "UsageError", message: /Cannot read/ });
  }
  const unknown = {
    name: "UsageError",
    message: /No workspace offers the field 'stats'; did you mean "status"/,
  };
  await t.throwsAsync(host.listAgents({ where: "stats=busy" }), unknown);
  await t.throwsAsync(host.listAgents({ fields: ["stats"] }), unknown);
  await t.throwsAsync(host.getMetadata("a", { fields: ["stats"] }), unknown);
});

test("spaces, a doubled sign and a capital in True change nothing", (t) => {
  t.deepEqual(parseWhere(" f != null , g == a b | c "), parseWhere("f!=null,g=a b|c"));
  t.true(matches(parseWhere("f=True"), () => true));
  t.false(matches(parseWhere("f!=FALSE"), () => false));
});

test("an escaped value matches that text and no other", (t) => {
  const text = fc.oneof(
    fc.constant("null"),
    fc.string({ unit: fc.constantFrom(..."\\,|=! a\n"), minLength: 1 }),
  );
  const property = fc.property(text, text, (wanted, value) => {
    t.is(
      matches(parseWhere(`f=${escapeValue(wanted)}`), () => value),
      wanted === value,
    );
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("names are unique, and one that nobody else wants stays short", (t) => {
  const path = fc.array(fc.constantFrom("a", "b", "c"), { minLength: 1, maxLength: 3 });
  const property = fc.property(fc.array(path), (paths) => {
    const wanted = paths.map((parts, id) => ({
      id: String(id),
      names: parts.map((_, index) => parts.slice(-index - 1).join("/")),
    }));
    const names = assignNames(wanted);
    t.is(new Set(names).size, paths.length);
    wanted.forEach(({ names: [short] }, index) => {
      if (wanted.filter((other) => other.names[0] === short).length === 1)
        t.is(names[index], short);
    });
  });
  fc.assert(property, { seed: 1 });
});

test("a value that a status or an enum never has is a usage error", async (t) => {
  const box = sandbox(t);
  box.repository("app");
  const host = await box.host({ paths: ["app"] });
  await t.throwsAsync(host.listAgents({ where: "status=idle|wating" }), {
    name: "UsageError",
    message: /status is never 'wating'; use one of busy/,
  });
  await t.throwsAsync(host.listAgents({ where: "attention!=ready" }), {
    name: "UsageError",
    message: /ready_to_merge/,
  });
  t.is((await host.listAgents({ where: "attention=merged|null" })).total_count, 1);
});

test("a workspace that cannot be read hides no misspelt field or value", async (t) => {
  const box = sandbox(t);
  box.repository("app", { ".fleetmeta.yaml": "data: { size: { cmd: echo 1, type: number } }" });
  box.git("app", "worktree", "add", "../broken");
  box.write("broken", { ".fleetmeta.yaml": "data: [" });
  const host = await box.host({ paths: ["app"], trust: true });
  await t.throwsAsync(host.listAgents({ where: "attention=need_input" }), {
    message: /attention is never 'need_input'/,
  });
  t.deepEqual((await host.listAgents({ where: "atention=failed,size=big" })).notes, [
    `No workspace that could be read offers the field 'atention'; did you mean "attention"?`,
    "size is never 'big'; it is a number",
  ]);

  const wait = box.start(["wait", "--where", "atention=failed"], { cwd: "app" });
  t.truthy(await eventually(() => wait.output.stderr.includes('did you mean "attention"')));
});

test("numbers and times compare by amount, and a glob matches any string", (t) => {
  const cases = [
    ["f>9", 10, true],
    ["f > 10", 10, false],
    ["f>=10", "10", true],
    ["f<-0.5", -1, true],
    ["f<=0", null, false],
    ["f<1", "soon", false],
    ["f>1", "2026-01-01T00:00:00Z", false],
    ["f>2026-01-01T10:00+02:00", "2026-01-01T09:00:00.000Z", true],
    ["f<2026-01-03", "2026-01-01T09:00:00.000Z", true],
    ["f~fix*", "fix/a\nb", true],
    ["f~fix", "fix-1", false],
    ["f~a?|v[0-9].[!0]", "v1.2", true],
    ["f~a\\*", "ab", false],
    ["f~*.ts", ["a.md", "src/b.ts"], true],
    ["f~*", null, false],
    ["f!~a*", null, true],
    ["f=a*", "ab", false],
    ["f=>1", ">1", true],
    ["f=~a", "~a", true],
    [`f~${"*a".repeat(40)}b`, "a".repeat(400), false],
  ];
  for (const [where, value, expected] of cases)
    t.is(
      matches(parseWhere(where), () => value),
      expected,
      where,
    );
});

test("a list passes when one of its items does", (t) => {
  const cases = [
    ["f=b", ["a", "b"], true],
    ["f=b", ["ab"], false],
    ["f!=b", ["a", "b"], false],
    ["f!=b", [], true],
    ["f=x|a", ["a", "b"], true],
    ["f=3000", [80, 3000], true],
    ["f=300", [80, 3000], false],
    ["f>1024", [80, 3000], true],
    ["f<80", [80, 3000], false],
    ["f=[]", [], true],
    ["f=null", [], false],
    ["f=null", [null], false],
  ];
  for (const [where, value, expected] of cases) {
    const verdict = matches(parseWhere(where), () => value);
    t.is(verdict, expected, `${where} on ${JSON.stringify(value)}`);
  }
});

test("a glob agrees with the regular expression that it stands for", (t) => {
  const parts = { "*": ".*", "?": ".", a: "a", "/": "/", "[ab]": "[ab]", "[!a]": "[^a]" };
  const glob = fc.array(fc.constantFrom(...Object.keys(parts)), { minLength: 1, maxLength: 6 });
  const text = fc.string({ unit: fc.constantFrom(..."ab/😀"), maxLength: 6 });
  const property = fc.property(glob, text, (tokens, value) => {
    const expected = new RegExp(`^${tokens.map((token) => parts[token]).join("")}$`, "u");
    t.is(
      matches(parseWhere(`f~${tokens.join("")}`), () => value),
      expected.test(value),
    );
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

test("an operator in a field's name is escaped; a wrong bound is refused", async (t) => {
  const box = sandbox(t);
  for (const name of ["a", "b"]) box.write(`fleet/${name}`, {});
  const odd = { "size>": field(() => 1), "x~y": field(() => "z") };
  const plugin = collector("odd", ({ name }) => ({
    size: field(() => 5, { type: "number" }),
    flag: field(() => true, { type: "boolean" }),
    ...(name === "a" && odd),
  }));
  const host = await box.host({ plugins: [plugin], paths: ["fleet/*"] });
  const ask = async (where) =>
    (await host.listAgents({ where })).agents.map(({ name }) => name).join();
  t.is(await ask("size\\>=1"), "a");
  t.is(await ask("x\\~y!=z"), "b");
  t.is(await ask("size<=5,size>4,size=5.0,flag=True"), "a,b");
  const refusals = {
    "size<=big": /size<= needs a number, not 'big'/,
    "status_since>1h": /needs a time such as/,
    "flag>0": /neither a number nor a time/,
    "flag!=yes": /flag is never 'yes'; use true or false/,
    "size=one": /size is never 'one'; it is a number/,
    "size=>1": /write size>=1/,
    "name~=a*": /no operator ~=; write name~a\*/,
    "status_since>2026-02-30": /needs a time such as/,
    "sise>=2": /'sise'; did you mean "size"/,
    "size<": /Cannot read/,
  };
  for (const [where, message] of Object.entries(refusals))
    await t.throwsAsync(ask(where), { name: "UsageError", message });
});
