// The page of the typed API, from the comments in the built type declarations.
import ts from "typescript";
import { blocks, code, page, table } from "./markdown.js";

/** `entries` maps each specifier, such as `fleetmeta/plugin`, to its declaration file. */
export function apiPage(entries) {
  const options = { module: ts.ModuleKind.NodeNext, target: ts.ScriptTarget.ES2023, types: [] };
  const program = ts.createProgram(Object.values(entries), options);
  const checker = program.getTypeChecker();
  const described = new Set();

  const sections = Object.entries(entries).map(([specifier, file]) => {
    const symbols = checker
      .getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file)))
      .map((each) => (each.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(each) : each))
      .filter((symbol) => !described.has(symbol) && described.add(symbol))
      .sort((a, b) => a.name.localeCompare(b.name, "en"));
    return [`## ${code(specifier)}`, symbols.map((symbol) => describe(symbol.declarations[0]))];
  });
  return page(
    "Plugin API",
    "Every name that the package exports. [Writing a plugin](../plugins.md) teaches the hooks by example, and [Integrations](../integrations.md) shows how to embed a host.",
    sections,
  );
}

function describe(node) {
  const heading = `### ${code(node.name.text)}`;
  if (!node.members) return blocks(heading, commentOf(node), `\`\`\`ts\n${textOf(node)}\n\`\`\``);
  const parents = node.heritageClauses?.flatMap(({ types }) => types.map(textOf).map(code));
  const rows = node.members.filter(isPublic).map((each) => [code(textOf(each)), commentOf(each)]);
  return blocks(
    heading,
    commentOf(node),
    parents && `Extends ${parents.join(" and ")}.`,
    table(["Member", "Meaning"], rows),
  );
}

const isPublic = (member) =>
  !(ts.getCombinedModifierFlags(member) & ts.ModifierFlags.Private) &&
  !(member.name && ts.isPrivateIdentifier(member.name));

const printer = ts.createPrinter({ removeComments: true });

const textOf = (node) =>
  printer
    .printNode(ts.EmitHint.Unspecified, node, node.getSourceFile())
    .replace(/^(export |declare |readonly )+|;$/g, "");

function commentOf(node) {
  const comment = ts.getJSDocCommentsAndTags(node).at(-1)?.comment;
  return (ts.getTextOfJSDocComment(comment) ?? "").replace(/\{@link (\S+?) ?\}/g, "`$1`");
}
