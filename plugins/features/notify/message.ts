// What a notification says.
import type { Agent } from "fleetmeta/plugin";
import { comparedFields, limitedFields, type Rule } from "./rules.js";

/** With these, a summary stays within the 4,096 bytes that ntfy shows as a message. */
const SUMMARY = { lines: 10, lineLength: 90 };
const LINE_LENGTH = 700;
/** Control characters, line separators and bidirectional overrides. */
const UNPRINTABLE = /[\p{Cc}\u2028\u2029\u202A-\u202E\u2066-\u2069]+/gu;

/** About one agent, or a summary of several. */
export interface Message {
  agents: readonly Agent[];
  /** The agent's name, or how many there are. */
  name: string;
  /** One line. */
  reason: string;
  /** The whole message, for a person. */
  text: string;
}

function oneLine(text: string, length = LINE_LENGTH): string {
  const characters = Array.from(text.replace(UNPRINTABLE, " ").trim());
  if (characters.length <= length) return characters.join("");
  return `${characters.slice(0, length - 1).join("")}…`;
}

function reasonFor(rule: Rule, { status, metadata, errors }: Agent): string {
  const reason = errors?.attention_reason === undefined && metadata.attention_reason;
  const compared = comparedFields(rule);
  const explainsMatch =
    compared.includes("attention") || (compared.includes("status") && status === "waiting");
  if (explainsMatch && typeof reason === "string") return oneLine(reason);
  const values = limitedFields(rule).flatMap((field) => {
    const value = metadata[field];
    return typeof value === "number" ? `${field} is ${Number(value.toFixed(2))}` : [];
  });
  const match = `Matches ${rule.when}`;
  return oneLine(values.length > 0 ? `${values.join(", ")}. ${match}` : match);
}

/** How every status provider words a permission prompt. */
const PERMISSION = /(Permission to ([^:]{1,200})):(.*)/s;
/** A command's program, after a `cd` and any variables. A word that is not plain may be no program. */
const PROGRAM =
  /^\s*(?:cd [\w./~-]+ && )?(?:\w+=(?:[^\s'"\\`(){};&|<>]|'[^'…]*'|"[^"\\`(…]*")*\s+)*(?:[\w./~-]*\/)?([\w.+-]{1,40})(?=[\s;]|$)/;

function withoutArguments(text: string): string {
  return text.replace(PERMISSION, (_, request: string, action: string, detail: string) => {
    const program = action === "run" ? PROGRAM.exec(detail)?.[1] : undefined;
    if (program) return `${request}: ${program}`;
    return action === "run" ? `${request} a command` : request;
  });
}

/** Redaction cannot know every secret, so a prompt's arguments stay on this machine, in every key. */
function forWebhook(agents: readonly Agent[]): Agent[] {
  const clean = (_: string, value: unknown) =>
    typeof value === "string" ? withoutArguments(value) : value;
  return JSON.parse(JSON.stringify(agents), clean) as Agent[];
}

export function messageAbout(rule: Rule, matching: readonly Agent[]): Message {
  const agents = rule.run ? matching : forWebhook(matching);
  const lineOf = (agent: Agent, length?: number) =>
    oneLine(`${agent.name}: ${reasonFor(rule, agent)}`, length);
  const [only, another] = agents;
  if (only && !another) {
    return { agents, name: only.name, reason: reasonFor(rule, only), text: lineOf(only) };
  }

  const name = `${agents.length} agents`;
  const rest = agents.length - SUMMARY.lines;
  const lines = [
    oneLine(`${name} match ${rule.when}`, SUMMARY.lineLength),
    ...agents.slice(0, SUMMARY.lines).map((agent) => lineOf(agent, SUMMARY.lineLength)),
    ...(rest > 0 ? [`and ${rest} more`] : []),
  ];
  const reason = oneLine(agents.map((agent) => agent.name).join(", "));
  return { agents, name, reason, text: lines.join("\n") };
}

/** What a JSON webhook gets, and a program for a summary. */
export const toJson = ({ when }: Rule, { text, agents }: Message) =>
  JSON.stringify({ when, text, agents });
