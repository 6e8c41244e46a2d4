import { readFileSync } from "node:fs";
import { AjvJsonSchemaValidator } from "@modelcontextprotocol/sdk/validation/ajv";
import { parse } from "yaml";
import { test } from "../support/test.js";

const read = (path) => readFileSync(path, "utf8");

/** Judges YAML as an editor would, by the checked-in schema. */
function editor(kind) {
  const schema = JSON.parse(read(`schemas/${kind}.schema.json`));
  const validate = new AjvJsonSchemaValidator().getValidator(schema);
  return (text) => validate(parse(text)).valid;
}

for (const kind of ["config", "workspace"]) {
  test(`an editor accepts the ${kind} starter, with and without its examples`, (t) => {
    const starter = read(`starters/${kind}.yaml`);
    t.true(editor(kind)(starter));
    t.true(editor(kind)(starter.replace(/^# (?!yaml-language)/gm, "")));
  });
}

test("an editor knows the keys of sources, plugins, fields and content", (t) => {
  const accepts = editor("config");
  const pairs = [
    ["workspaces: [{ ssh: box, path: /srv, ssh_args: [-v] }]", "ssh_args"],
    ["workspaces: [{ coder: 'https://coder.example.com', manage: true }]", "manage"],
    ["plugins: { github-pr: { ttl: 2m }, ./own.mjs: { any: 1 }, taskfile: false }", "ttl"],
    ["data: { a: { cmd: pwd, includeInList: true }, b: false }", "includeInList"],
    ["content: { categories: { rules: { patterns: ['*.md'] } } }", "patterns"],
  ];
  for (const [text, key] of pairs) {
    t.true(accepts(text), text);
    t.false(accepts(text.replace(key, "misspelt")), text);
  }
});

test("an editor refuses the operator's keys in a workspace's file", (t) => {
  t.false(editor("workspace")("plugins: {}"));
});
