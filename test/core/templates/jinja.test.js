import fc from "fast-check";
import { parseTemplate } from "../../../dist/core/templates/jinja.js";
import { test } from "../../support/test.js";

const DATA = {
  name: " Fix-Login ",
  count: 3,
  digits: "12",
  nil: null,
  empty: [],
  tags: ["a", "b"],
  pr: { number: 7, "head-ref": "fix", checks: [{ name: "lint" }, { name: "unit" }] },
  many: Array.from({ length: 1000 }, (_, index) => index),
  big: "x".repeat(1_000_000),
};

const evaluate = (source, options, data = DATA) =>
  parseTemplate(source, options).evaluate((name) => new Map(Object.entries(data)).get(name));
const render = (...args) =>
  evaluate(...args)
    .map(({ text }) => text)
    .join("");

for (const [source, expected] of [
  ['{{ pr.number }} {{ pr["head-ref"] }} {{ tags[-1] }} {{ pr.checks[0].name }}', "7 fix b lint"],
  ["[{{ gone }}][{{ nil }}][{{ gone.deeper }}][{{ false }}][{{ 0 }}]", "[][][][false][0]"],
  ["{{ tags }}", '["a","b"]'],
  ["{{ name | trim | lower }} {{ name | upper | trim }}", "fix-login FIX-LOGIN"],
  ["{{ name | trim | capitalize | replace('-', '$&') }}", "Fix$&login"],
  ["{{ gone | default('x') }}{{ nil | d('y') }}{{ 0 | d(1) }}{{ 0 | d(1, true) }}", "xy01"],
  ["{{ tags | length }}{{ nil | length }}{{ '😀' | length }}{{ pr | length }}", "2013"],
  ["{{ tags | first }}{{ tags | last }}{{ empty | first }}", "ab"],
  ["{{ tags | join('+') }} {{ pr.checks | join(', ', 'name') }}", "a+b lint, unit"],
  ["{{ (pr.checks | last).name }}", "unit"],
  ["{{ name | tojson }} {{ gone | tojson }}", '" Fix-Login " null'],
  ["{{ digits | int > 9 }} {{ 'x' | int }} {{ '1.5' | float }}", "true 0 1.5"],
  ["{{ name | shell_escape }}|{{ '<' | safe }}", " Fix-Login |<"],
  ["{% if count > 5 %}a{% elif 1 < count <= 3 %}b{% else %}c{% endif %}", "b"],
  ["{{ nil > 0 }} {{ nil <= 0 }} {{ gone == None }} {{ digits == 12 }}", "false false true false"],
  ["{{ 'some' if empty else 'no' }} {{ nil or 'x' }} {{ count and not nil }}", "no x true"],
  ["{{ 'a' in tags }} {{ 'Fix' not in name }} {{ count in [1, 3] }}", "true false true"],
  ["{{ nil is defined }} {{ gone is not defined }} {{ nil is none }}", "true true true"],
  ["{{ '#' ~ pr.number }}", "#7"],
  ["{% for t in tags %}{{ loop.index }}{{ t }}{{ ',' if not loop.last }}{% endfor %}", "1a,2b"],
  ["{% for key, value in pr.checks[0] %}{{ key }}={{ value }}{% endfor %}", "name=lint"],
  ["{% for t in nil %}x{% else %}none{% endfor %}", "none"],
  ["{% raw %}{{.Names}} {% if %}{% endraw %}{# gone #}", "{{.Names}} {% if %}"],
  ["a  {{- count -}}  b", "a3b"],
  ["[{{ constructor }}{{ pr.constructor }}{{ tags.pop }}{{ pr.__proto__ }}]", "[]"],
  ["[{{ process.env.PATH }}{{ tags | join('', 'constructor') }}]", "[]"],
]) {
  test(`${source} gives ${expected}`, (t) => {
    t.is(render(source), expected);
  });
}

for (const [source, message] of [
  ["{{ range(3) }}", /cannot call functions/],
  ["{{ pr[name] }}", /quoted text or a number/],
  ["{{ pr[] }}", /quoted text or a number/],
  ["{{ pr-info }}", /cannot subtract/],
  ["{{ count * 2 }}", /cannot use arithmetic/],
  ["{{ name | replace(r/a/, '') }}", /regular expressions/],
  ["{{ name | default(value=1) }}", /by position/],
  ["{{ name | lowr }}", /unknown filter "lowr"; did you mean "lower"/],
  ["{{ name | constructor }}", /unknown filter/],
  ["{{ count is odd }}", /defined, undefined, none/],
  ["{% set a = 1 %}", /cannot use "set"/],
  ["{% macro a() %}{% endmacro %}", /cannot use "macro"/],
  ["{% include 'a' %}", /cannot use "include"/],
  ["{% if false %}{{ a() }}{% endif %}", /cannot call functions/],
  ["{{ name", /expected "}}"/],
  ["{{ name |", /never closed/],
  ["{% for t in tags %}\n", /never closed/],
  ["{% raw %}{{ a }}", /raw has no endraw/],
  [`{{ ${"(".repeat(70)}1${")".repeat(70)} }}`, /limit of 64/],
  [`{{ ${"[".repeat(50_000)} }}`, /limit of 64/],
]) {
  test(`parsing refuses ${source.slice(0, 40).trim()}`, (t) => {
    t.is(t.throws(() => parseTemplate(`one\n${source}`), { message }).line, 2);
  });
}

for (const [source, message] of [
  ["{{ digits > 1 }}", /cannot compare text with a number/],
  ["{% for a in count %}{% endfor %}", /expected a list, got a number/],
  ["{% for a in many %}{% for b in many %}{% endfor %}{% endfor %}", /limit of 100000 times/],
  ["{% for a in many %}{{ big }}{% endfor %}", /limit of 4 MiB/],
  ["{{ many | join(big) }}", /limit of 4 MiB/],
  ["{{ big | replace('x', big) | length }}", /limit of 4 MiB/],
]) {
  test(`evaluating stops at ${source}`, (t) => {
    t.is(t.throws(() => render(`one\n${source}`), { message }).line, 2);
  });
}

test("names are dotted, come from every branch and leave out loop variables", (t) => {
  const source =
    "{% for c in pr.checks %}{{ c.name }}{{ loop.index }}{% else %}{{ c }}{% endfor %}{{ a[0].b | d(x) }}";
  t.deepEqual(parseTemplate(source).names, ["pr.checks", "c", "a.0.b", "x"]);
});

test("the outline holds every branch in source order", (t) => {
  t.deepEqual(parseTemplate("{% if a %}'{{ b }}{% else %}c{% endif %}").outline(), [
    { kind: "text", text: "'" },
    { kind: "value", text: "" },
    { kind: "text", text: "c" },
  ]);
});

test("without comments, the shell's own ${#v} and ${v#} stay text", (t) => {
  t.is(render("${#v} ${v#} {{ count }}", { comments: false }), "${#v} ${v#} 3");
});

test("trimBlocks leaves no blank line where a tag stood", (t) => {
  t.is(render("  {% if count %}\r\nyes\r\n{% endif %}\r\n", { trimBlocks: true }), "yes\r\n");
});

test("a caller's filter gets the value and its arguments", (t) => {
  const filters = { repeat: (value, times) => value.repeat(times) };
  t.is(render("{{ digits | repeat(2) }}", { filters }), "1212");
});

const syntax = fc
  .array(
    fc.constantFrom(...'{{ }} {% %} {# #} if for in raw endif tags | . ( ) [ " 1 \n'.split(" ")),
  )
  .map((tokens) => tokens.join(" "));

test("any value stays one segment of data", (t) => {
  fc.assert(
    fc.property(syntax, (value) => {
      t.deepEqual(evaluate("{{ value }}", {}, { value }), [{ kind: "value", text: value }]);
    }),
    { seed: 1 },
  );
});

test("any source either renders or fails at one of its lines", (t) => {
  fc.assert(
    fc.property(syntax, (source) => {
      try {
        render(source);
      } catch ({ line }) {
        t.true(line >= 1 && line <= source.split("\n").length, source);
      }
    }),
    { seed: 1, numRuns: 1000 },
  );
});
