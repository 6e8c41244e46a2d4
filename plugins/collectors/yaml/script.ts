import { shellQuote, type Segment } from "fleetmeta/plugin";
import { HOLE, singleQuotedHoles } from "./quoting.js";

/** A command for `sh -c`, and the input that carries its values. */
export interface Script {
  text: string;
  stdin?: string;
}

/**
 * An `echo` that is the same in every shell: dash's own expands backslashes, which breaks JSON.
 * `-n` and `-e` are options only when more than `least` arguments are given.
 */
const echo = (least: number) =>
  `echo() ( IFS=' '; [ $# -gt ${least} ] && o=$1 || o=; case $o in ` +
  `-n) shift; printf %s "$*";; -e) shift; printf '%b\\n' "$*";; *) printf '%s\\n' "$*";; esac );`;

/**
 * Turns a template's output into a script that holds no value, only references to shell variables.
 * The values arrive on standard input, which has no limit of size and shows in no process list.
 */
export function toScript(segments: readonly Segment[]): Script {
  if (segments.some(({ text }) => text.includes(HOLE))) {
    throw new Error("a command cannot hold a NUL character");
  }
  const values = segments.filter(({ kind }) => kind === "value").map(({ text }) => text);
  const outline = segments.map(({ kind, text }) => (kind === "value" ? HOLE : text)).join("");
  if (values.length === 0) return { text: `${echo(0)} ${outline}` };

  const quoted = singleQuotedHoles(outline);
  let next = 0;
  const body = outline.replaceAll(HOLE, () => {
    // Unlike "$v", this is one exact word both inside and outside double quotes.
    const reference = `\${${variable(next)}+"$${variable(next)}"}`;
    return quoted[next++] ? `'${reference}'` : reference;
  });
  const looksLikeOption = values.some((value) => value === "-n" || value === "-e");
  return {
    text: `${echo(looksLikeOption ? 1 : 0)} eval "$(cat)"; ${body}`,
    stdin: values.map((value, index) => `${variable(index)}=${shellQuote(value)}\n`).join(""),
  };
}

const variable = (index: number) => `__fleetmeta_${index}`;
