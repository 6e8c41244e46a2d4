// Turns a command's template into a shell script that holds no value and hides no failure.
import {
  failureError,
  outputOf,
  shellQuote,
  type ExecResult,
  type Segment,
  type Workspace,
} from "fleetmeta/plugin";
import { parse, type SyntaxNode } from "unbash";
import { nodesIn, shellFor, stepsIn, type Step } from "./shell.js";

/** A command for a shell's `-c`. */
interface Script {
  shell: [program: string, ...options: string[]];
  text: string;
  /** Carries the values: it has no size limit, and is not visible in the process list. */
  stdin?: string;
  steps: readonly Step[];
}

/** Stands for a value while the script is parsed. These characters are for private use. */
const placeholder = (index: number) => `\uE000${index}\uE001`;
const PLACEHOLDER = /\uE000(\d+)\uE001/g;
const placeholdersIn = (text: string) => [...text.matchAll(PLACEHOLDER)].map(([found]) => found);

const variable = (index: number | string) => `__fleetmeta_${index}`;

/** A step that fails says so on a copy of stderr, which the script's own redirections leave alone. */
const REPORT_STEPS = `exec 7>&2; __fleetmeta_step() { printf '<fleetmeta %s %s>' "$1" "$2" >&7; return "$2"; };`;
const STEP_REPORT = /<fleetmeta (\d+) (\d+)>/g;
/** How a command ends when its reader has had enough, as in `git log | head -1`. */
const CUT_OFF = {
  exitCode: 141,
  message: /^.*(broken pipe|EPIPE|terminated (by|with) signal 13)/gim,
};

/** Throws if a value stands where it could not stay data. */
export function toScript(segments: readonly Segment[]): Script {
  if (segments.some(({ text }) => text.includes("\0"))) {
    throw new Error("a command cannot hold a NUL character");
  }
  const values: string[] = [];
  const source = segments
    .map(({ kind, text }) => (kind === "value" ? placeholder(values.push(text) - 1) : text))
    .join("");
  const tree = parse(source);
  const shell = shellFor(source, tree);
  const steps = stepsIn(source, tree);
  const quotes = values.length > 0 ? quotesAround(source, tree) : undefined;

  const body = withReports(source, steps).replace(PLACEHOLDER, (found, index: string) => {
    // Unlike "$v", this is one exact word both inside and outside double quotes.
    const reference = `\${${variable(index)}+"$${variable(index)}"}`;
    const quote = quotes?.get(found);
    return quote ? `'${reference}${quote}` : reference;
  });
  const stdin = values.map((value, index) => `${variable(index)}=${shellQuote(value)}\n`).join("");
  const parts = [echoFor(source, values), steps.length && REPORT_STEPS, stdin && 'eval "$(cat)";'];
  return {
    shell,
    text: [...parts, body].filter(Boolean).join(" "),
    stdin: stdin || undefined,
    steps,
  };
}

/** Runs a script and gives its output. Throws if it fails, or one of its steps does. */
export async function runScript(workspace: Workspace, script: Script): Promise<string> {
  const { shell, text, stdin, steps } = script;
  const [program, ...options] = shell;
  const result = await workspace.exec(program, [...options, "-c", text, "sh"], { stdin });
  if (result.exitCode === 127 && program !== "/bin/sh") await requireShell(workspace, program);

  const stderr = result.stderr.replace(STEP_REPORT, "");
  const failures = [...result.stderr.matchAll(STEP_REPORT)].flatMap(([, index, code]) => {
    const [step, exitCode] = [steps[Number(index)], Number(code)];
    return step && exitCode >= step.failsFrom && exitCode !== CUT_OFF.exitCode
      ? { step, exitCode }
      : [];
  });
  // A command that fails cuts off those before it, so each message excuses only one, from the left.
  const excused = stderr.match(CUT_OFF.message)?.length ?? 0;
  if (excused > 0) failures.sort((a, b) => a.step.end - b.step.end);
  const failure = failures.filter(({ step }) => !failures.some((inner) => holds(step, inner.step)))[
    excused
  ];
  if (failure) failStep(failure.step, { stdout: "", stderr, exitCode: failure.exitCode });
  return outputOf({ ...result, stderr });
}

/** A group or a substitution passes on the exit code of a step in it. */
const holds = (outer: Step, inner: Step) =>
  outer.end - outer.pos > inner.end - inner.pos && outer.pos <= inner.pos && inner.end <= outer.end;

async function requireShell(workspace: Workspace, shell: string): Promise<void> {
  if ((await workspace.exec("/bin/sh", ["-c", `command -v ${shell}`])).exitCode === 0) return;
  throw failureError({
    code: "failed",
    message: `the command is written for ${shell}, which the workspace's machine lacks`,
    remedy: "install it, or write the command for sh",
  });
}

function failStep({ name }: Step, result: ExecResult): void {
  const program = name.replace(PLACEHOLDER, "…");
  try {
    outputOf(result);
  } catch (error) {
    throw failureError({
      code: "failed",
      message: `${program} failed with ${(error as Error).message}`,
      remedy: `if that is expected, write { ${program} … || true; }`,
    });
  }
}

/** Makes each step report a failure, and keep its exit code. It adds no line, so their numbers hold. */
function withReports(source: string, steps: readonly Step[]): string {
  const insertions = steps.flatMap(({ pos, end }, index) => [
    { at: pos, from: pos, text: "{ " },
    { at: end, from: pos, text: ` || __fleetmeta_step ${index} $?; }` },
  ]);
  // From the end, and so that of two steps that end together the inner one closes first.
  return insertions
    .sort((a, b) => b.at - a.at || a.from - b.from)
    .reduce((script, { at, text }) => script.slice(0, at) + text + script.slice(at), source);
}

/**
 * For each placeholder in single quotes, what opens them again. Values are never written into the
 * script, so a mistake here can garble a value but cannot execute it.
 */
function quotesAround(source: string, tree: SyntaxNode): Map<string, string> {
  const quotes = new Map<string, string>();
  for (const node of nodesIn(tree)) {
    if (node.type === "SingleQuoted" || node.type === "AnsiCQuoted") {
      const quote = node.type === "SingleQuoted" ? "'" : "$'";
      for (const found of placeholdersIn(node.text)) quotes.set(found, quote);
    }
    const [text = "", where] = unsafePart(node, source) ?? [];
    if (placeholdersIn(text).length > 0) throw new Error(`a {{ value }} cannot stand ${where}`);
  }
  for (const [, sign, found = ""] of source.matchAll(
    /\\[^\uE000]|\$\$|([\\$])(\uE000\d+\uE001)/g,
  )) {
    if (!sign || quotes.has(found)) continue;
    throw new Error(`a {{ value }} cannot stand straight after ${sign}; write \\${sign} for one`);
  }
  return quotes;
}

/** The part of a node in which a value could not be expanded, or would be evaluated; and why. */
function unsafePart(node: SyntaxNode, source: string): [string | undefined, string] | undefined {
  const arithmetic = "in bash's arithmetic, which would run it; use test, as in [ {{ n }} -gt 1 ]";
  switch (node.type) {
    case "HereDocDelimiter":
      return [node.text, "as a here-document's delimiter; use a fixed word"];
    case "HereDoc": {
      const { quoted, value = "" } = node.delimiter ?? {};
      const fix = `write <<${value} without quotes`;
      return quoted ? [node.body.text, `in a quoted here-document; ${fix}`] : undefined;
    }
    case "ArithmeticExpansion":
      return [node.text, "in $((…)); use expr or awk"];
    case "ArithmeticCommand":
      return [node.body, arithmetic];
    case "ArithmeticFor":
      return [source.slice(node.pos, node.body.pos), arithmetic];
    case "TestBinary":
      return /^-(eq|ne|[lg][te])$/.test(node.operator)
        ? [node.left.text + node.right.text, arithmetic]
        : undefined;
    case "Slice":
      return [node.offset.text + (node.length?.text ?? ""), arithmetic];
    case "Assignment":
    case "ParameterExpansion":
      return [node.index?.text, arithmetic];
    default:
      return undefined;
  }
}

/** An `echo` that is the same in every shell: dash's own expands backslashes, which breaks JSON. */
function echoFor(source: string, values: readonly string[]): string {
  const plain = `printf '%s\\n' "$*"`;
  const looksLikeOption = values.some((value) => value === "-n" || value === "-e");
  if (looksLikeOption && !/\becho\s+-[ne]\b/.test(source)) return `echo() ( IFS=' '; ${plain} );`;
  // If the script uses echo's options and a value looks like one, treat a lone argument as the value.
  return (
    `echo() ( IFS=' '; [ $# -gt ${looksLikeOption ? 1 : 0} ] && o=$1 || o=; case $o in ` +
    `-n) shift; printf %s "$*";; -e) shift; printf '%b\\n' "$*";; *) ${plain};; esac );`
  );
}
