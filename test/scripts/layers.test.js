import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { violation } from "../../scripts/layers.js";
import { test } from "../support/test.js";

const ALLOWED = [
  ["core/fleet/a.ts", "../engine/b.js"],
  ["core/fleet/a.ts", "./b.js"],
  ["core/runtime.ts", "./features/content/b.js"],
  ["core/shapes/a.ts", "zod"],
  ["plugins/collectors/git/a.ts", "./b.js"],
  ["plugins/collectors/git/a.ts", "fleetmeta/plugin"],
  ["plugins/forges/github/a.ts", "../shared/b.js"],
  ["server/app/a.ts", "../../core/engine/b.js"],
  ["server/app/a.ts", "../../plugins/collectors/git/index.js"],
  ["server/cli/commands/a.ts", "../../app/operations.js"],
  ["server/cli/commands/a.ts", "../../http/serve.js"],
  ["server/http/a.ts", "../mcp/b.js"],
  ["server/http/a.ts", "../../core/api/index.js"],
  ["server/mcp/a.ts", "../../core/base/errors.js"],
  ["server/embed/a.ts", "../../core/shapes/fleet.js"],
  ["server/testing/a.ts", "../../core/runtime.js"],
];

const REFUSED = [
  ["core/engine/a.ts", "../fleet/b.js", /core\/engine lies below core\/fleet/],
  ["core/fleet/a.ts", "../misc/b.js", /core\/misc is not a layer/],
  ["core/api/a.ts", "zod", /imports only itself/],
  ["core/fleet/a.ts", "fleetmeta/plugin", /Only plugins import fleetmeta/],
  ["core/fleet/a.ts", "../../server/app/b.js", /neither plugins nor server/],
  ["core/fleet/a.ts", "../../plugins/collectors/git/b.js", /neither plugins nor server/],
  ["plugins/collectors/git/a.ts", "../github-pr/b.js", /its own folder/],
  ["plugins/collectors/git/a.ts", "../../../core/api/index.js", /its own folder/],
  ["plugins/collectors/git/a.ts", "fleetmeta", /its own folder/],
  ["plugins/collectors/git/a.ts", "../../forges/shared/b.js", /its own folder/],
  ["plugins/forges/shared/a.ts", "../github/b.js", /its own folder/],
  ["server/app/a.ts", "../cli/b.js", /server\/app lies below server\/cli/],
  ["server/mcp/a.ts", "../http/b.js", /server\/mcp lies below server\/http/],
  ["server/cli/a.ts", "../../plugins/collectors/attention/b.js", /Only server\/app names/],
  ["server/cli/commands/a.ts", "../../../core/fleet/fleet.js", /may not import core\/fleet/],
  ["server/http/a.ts", "../../core/config/log.js", /may not import core\/config/],
  ["server/mcp/a.ts", "../../core/engine/requests.js", /may not import core\/engine/],
  ["server/embed/a.ts", "../../core/runtime.js", /may not import core\/runtime/],
  ["server/index.ts", "../core/features/content/b.js", /may not import core\/features/],
];

test("the rule allows imports from lower layers", (t) => {
  for (const [file, specifier] of ALLOWED) {
    t.is(violation(file, specifier), undefined, `${file} imports ${specifier}`);
  }
});

test("the rule refuses the others, and says why", (t) => {
  for (const [file, specifier, reason] of REFUSED) {
    t.regex(violation(file, specifier) ?? "allowed", reason, `${file} imports ${specifier}`);
  }
});

/** Every relative import in the source, of types and dynamic ones too, as `[file, imported file]`. */
function sourceImports() {
  return ["core", "plugins", "server"]
    .flatMap((top) => readdirSync(top, { recursive: true }).map((path) => join(top, path)))
    .filter((file) => file.endsWith(".ts"))
    .flatMap((file) =>
      [...readFileSync(file, "utf8").matchAll(/\b(?:from |import[ (]\s*)"(\.[^"]*)\.js"/g)].map(
        ([, target]) => [file, `${join(dirname(file), target)}.ts`],
      ),
    );
}

/**
 * The folders, at any depth, that import themselves by way of their siblings. An import counts
 * where the two paths part: from a/b/x.ts to a/c/y.ts, it is one from a/b to a/c.
 */
function foldersInCycles(imports) {
  const edges = new Map();
  for (const pair of imports) {
    const paths = pair.map((file) => file.split("/"));
    const depth = paths[0].findIndex((name, index) => name !== paths[1][index]) + 1;
    const [from, to] = paths.map((path) => path.slice(0, depth).join("/"));
    edges.set(from, (edges.get(from) ?? new Set()).add(to));
  }
  const reachesItself = (start) => {
    const reached = new Set(edges.get(start));
    for (const node of reached) for (const next of edges.get(node) ?? []) reached.add(next);
    return reached.has(start);
  };
  return [...edges.keys()].filter((node) => !node.endsWith(".ts") && reachesItself(node));
}

test("the source has no import cycle between folders", (t) => {
  const imports = sourceImports();
  t.deepEqual(foldersInCycles(imports), []);

  const upward = ["core/base/errors.ts", "core/runtime.ts"];
  t.true(foldersInCycles([...imports, upward]).includes("core/base"), "a cycle would be found");
});
