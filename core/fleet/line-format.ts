// `list --format`: a line for each agent, from a Jinja template.
import type { Json, Template } from "../api/index.js";
import { messageOf, UsageError } from "../base/errors.js";
import { valueIn } from "../shapes/values.js";
import { UnknownValue } from "../templates/language.js";
import { parseTemplate } from "../templates/jinja.js";
import type { TrackedAgent } from "./rows.js";

/** Keys of a row that a template can read, though no query names them. */
const ROW_KEYS = ["status_detail", "errors", "metadata", "metadata_count"] as const;

const rowKey = (name: string) => ROW_KEYS.find((key) => key === name);

function withTemplate<T>(source: string, use: (template: Template) => T): T {
  try {
    return use(parseTemplate(source));
  } catch (error) {
    throw new UsageError(`The format is wrong: ${messageOf(error)}`);
  }
}

/** The fields and keys that a list must select and track for the template. */
export function fieldsOfFormat(source: string): string[] {
  const names = withTemplate(source, ({ paths }) => paths).flatMap(([first = "", second]) => {
    if (first === "metadata") return second ?? [];
    return rowKey(first) ? [] : first;
  });
  return [...new Set(names)];
}

/** The template's output for each agent, in pieces, so that the caller can make values safe to print. */
export function applyFormat(source: string, agents: readonly TrackedAgent[]) {
  return withTemplate(source, (template) =>
    agents.map((agent) => template.evaluate((name) => lookUp(agent, name))),
  );
}

/** A failed value must not pass for null, which a template would turn into "clean" or "fine". */
function lookUp(agent: TrackedAgent, name: string): Json | undefined {
  const key = rowKey(name);
  if (key) return key === "metadata" ? guardedMetadata(agent) : agent[key];
  const value = valueIn(agent, name) ?? agent.tracked?.[name];
  if (value === undefined) throw new UnknownValue(name);
  return value;
}

/** `metadata["a-b"]` reaches a field whose name is no identifier, and must fail as a plain name does. */
function guardedMetadata(agent: TrackedAgent): Json {
  const fields = Object.keys(agent.metadata).map((name) => [
    name,
    { enumerable: true, get: () => lookUp(agent, name) },
  ]);
  return Object.defineProperties({}, Object.fromEntries(fields) as PropertyDescriptorMap);
}
