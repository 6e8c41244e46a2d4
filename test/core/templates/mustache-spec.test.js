import { readFileSync } from "node:fs";
import { join } from "node:path";
import Mustache from "mustache";
import { Budget } from "../../../dist/core/templates/language.js";
import { parseMustache } from "../../../dist/core/templates/mustache.js";
import { DATA_DIR, testWithData } from "../../support/programs.js";

const REQUIRED = ["comments", "delimiters", "interpolation", "inverted", "partials", "sections"];

function render({ name, template, data, partials = {} }) {
  const escape = name.endsWith("HTML Escaping") ? Mustache.escape : undefined;
  const parse = (text) => parseMustache({ text, file: name, line: 1 }, escape);
  const parsed = new Map(Object.entries(partials).map(([key, text]) => [key, parse(text)]));
  return parse(template).render(data, parsed, new Budget());
}

testWithData("mustache-spec")("every required case of the Mustache specification passes", (t) => {
  const cases = REQUIRED.flatMap(
    (module) => JSON.parse(readFileSync(join(DATA_DIR, "mustache-spec", `${module}.json`))).tests,
  );
  t.is(cases.length, 136);
  t.is(cases.filter(({ name }) => name.endsWith("HTML Escaping")).length, 3);
  for (const each of cases) t.is(render(each), each.expected, each.name);
});
