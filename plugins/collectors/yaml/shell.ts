// Where a shell would give a wrong value without failing: syntax that `sh` misreads, and commands
// whose exit code it throws away.
import { posix } from "node:path";
import { forEachChild, type Command, type SyntaxNode } from "unbash";

const MAX_DEPTH = 64;
const NESTING = new Set(
  "Script CompoundList DoubleQuoted ParameterExpansion ArithmeticExpansion".split(" "),
);

/** A node and everything in it. */
export function nodesIn(node: SyntaxNode, depth = 0, nodes: SyntaxNode[] = []): SyntaxNode[] {
  if (depth > MAX_DEPTH) throw new Error(`is nested deeper than ${MAX_DEPTH} levels`);
  nodes.push(node);
  forEachChild(node, (child) => nodesIn(child, depth + Number(NESTING.has(child.type)), nodes));
  return nodes;
}

const wordsOf = ({ name, args }: Command): string[] =>
  [name, ...args].flatMap((word) => (word?.type === "Word" ? word.value : []));

const SHEBANG = /^\s*#![ \t]*(?:\S*\/env[ \t]+(?:-S[ \t]+)?)?(\S+)(.*)/;
const SHELLS = /^(?:ba|da|a|k|mk|z)?sh$/;

const BASH_NODES = new Set(
  `TestCommand ArithmeticCommand ArithmeticFor Select Coproc HereString ProcessSubstitution
  AnsiCQuoted LocaleString ExtendedGlob BraceExpansion ArrayValue Replace Slice CaseModification
  Transform FileDescriptorVariable`.split(/\s+/),
);
const BASH_COMMAND =
  /^(?:(?:source|declare|typeset|let|mapfile|readarray|shopt|pushd|popd|compgen) |(?:test|\[) .*== |set .*pipefail|read (?:-\w+ )*-r?[adnstu]|printf (?:-v|\S*%q)|type -)/;
const BASH_VARIABLE =
  /^\$\{?(?:BASH\w*|RANDOM|SECONDS|EPOCH\w+|PIPESTATUS|E?UID|OSTYPE|HOSTNAME)\b/;

function needsBash(node: SyntaxNode): boolean {
  switch (node.type) {
    case "Command":
      return BASH_COMMAND.test(wordsOf(node).join(" "));
    case "CommandExpansion":
      return /^\$\(\s*<[^|;&]*$/.test(node.text);
    case "Redirect":
      return node.operator.startsWith("&");
    case "Pipeline":
      return node.operators.includes("|&");
    case "Assignment":
      return Boolean(node.append ?? node.index);
    case "Function":
      return node.pos !== node.name.pos;
    case "ArithmeticUnary":
    case "ArithmeticBinary":
      return ["++", "--", "**"].includes(node.operator);
    case "ParameterExpansion":
      return node.prefix === "!" || node.index !== undefined || BASH_VARIABLE.test(node.text);
    case "SimpleExpansion":
      return BASH_VARIABLE.test(node.text);
    default:
      return BASH_NODES.has(node.type);
  }
}

/** The shell that a `#!` line names, else bash if the script needs it, else `sh`; with its options. */
export function shellFor(source: string, script: SyntaxNode): [program: string, ...string[]] {
  const [, path = "sh", rest = ""] = SHEBANG.exec(source) ?? [];
  const [named, options] = [posix.basename(path), rest.match(/\S+/g) ?? []];
  if (!SHELLS.test(named)) {
    throw new Error(`#! must name a shell; start ${named} from the command, as in ${named} FILE`);
  }
  const shell = nodesIn(script).some(needsBash) && named === "sh" ? "bash" : named;
  if (shell === "sh") return ["/bin/sh", ...options];
  // With a socket for its input, bash would read ~/.bashrc.
  return shell === "bash" ? [shell, "--norc", ...options] : [shell, ...options];
}

/** A command whose exit code the shell would lose. */
export interface Step {
  pos: number;
  end: number;
  /** What messages call it. */
  name: string;
  /** A lower exit code is an answer, such as "no match". */
  failsFrom: number;
}

/** From here on, a command could not be started, was killed, or is git giving up. */
const FATAL = 126;
/** What xargs exits with when one of its commands exits with 1. */
const XARGS_NO = 123;
/** Commands that say "no" by exiting with 1. */
const ASKS =
  /(?:^|[ /])(?:[efzp]?grep|rg|ag|diff|cmp|lsof|which)(?: |$)|^(?:test|\[|read|expr|git config|git .* (?:-q|--quiet))(?: |$)/;
const SILENCED = /(?:2|&)>\s*\/dev\/null|\/dev\/null\s+2>&1/;
/** These end with the exit code of whichever test came last. */
const BRANCHES = new Set(["AndOr", "If", "While", "TestCommand", "ArithmeticCommand"]);

const lastOf = (node: SyntaxNode | undefined): SyntaxNode | undefined =>
  node?.type === "Pipeline" ? node.commands.at(-1) : node;

/**
 * The commands before a `|` or `;`, in a `$(…)` and in a condition. `set -o pipefail` would not do: dash
 * lacks it, it fails `git log | head -1`, and `a | b && echo true || echo false` still hides `a`.
 */
export function stepsIn(source: string, script: SyntaxNode): Step[] {
  if (source.includes("PIPESTATUS")) return [];
  const checksSequence = /\$\?|(^\s*#!.*|\bset) -\w*e/.test(source);
  const steps = new Map<SyntaxNode, Step>();
  /** Commands whose exit code the script looks at. */
  const tested = new Set<SyntaxNode | undefined>();

  function add(node: SyntaxNode | undefined, role: "must succeed" | "must run"): void {
    if (!node || steps.has(node)) return;
    const isSilenced = SILENCED.test(source.slice(node.pos, node.end));
    if (role === "must run" && isSilenced) return;
    const nodes = nodesIn(node);
    const commands = nodes.filter((each) => each.type === "Command").map(wordsOf);
    // bash's $(<file) has no command, and works only as it is.
    if (commands.every((words) => words.length === 0)) return;
    const name = commands.flat()[0] ?? "";
    // In dash the first two say "no" with 127, and `wait` tells of a job that the script killed.
    if (["command", "type", "wait"].includes(name)) return;
    const asks =
      commands.some((words) => ASKS.test(words.join(" "))) ||
      nodes.some(({ type }) => BRANCHES.has(type));
    const afterNo = name === "xargs" ? XARGS_NO + 1 : 2;
    const failsFrom = role === "must run" || isSilenced ? FATAL : asks ? afterNo : 1;
    steps.set(node, { pos: node.pos, end: node.end, name, failsFrom });
  }

  function visit(node: SyntaxNode, isTested: boolean): void {
    // Positions within escaped backticks are not the source's.
    if (node.type === "Script" && node.source !== undefined) return;
    if ((node.type === "Script" || node.type === "CompoundList") && !checksSequence) {
      for (const statement of node.commands.slice(0, -1)) {
        const command = lastOf(statement.command);
        if (statement.background || command?.type !== "Command") continue;
        add(command, command.name?.value === "cd" ? "must succeed" : "must run");
      }
    }
    if (node.type === "Script" && node !== script && !isTested) {
      add(lastOf(node.commands.at(-1)?.command), "must succeed");
    } else if (node.type === "Pipeline") {
      for (const command of node.commands.slice(0, -1)) add(command, "must succeed");
    } else if (node.type === "AndOr") {
      for (const [index, operator] of node.operators.entries()) {
        const command = lastOf(node.commands[index]);
        tested.add(command);
        if (operator === "&&") add(command, "must run");
      }
    } else if (node.type === "If" || node.type === "Elif") {
      const command = lastOf(node.clause.commands.at(-1)?.command);
      tested.add(command);
      add(command, "must run");
    }
    // A bare assignment exits as its substitution does, so the script can test that.
    const passesOn =
      node.type === "Command"
        ? !node.name && (tested.has(node) || source.includes("$?"))
        : isTested && node.type !== "Script";
    forEachChild(node, (child) => visit(child, passesOn));
  }

  visit(script, false);
  return [...steps.values()];
}
