/** The values of `attention`, most urgent first. */
export const VERDICTS = [
  { value: "needs_input", label: "Needs input", tone: "amber" },
  { value: "conflict", label: "Conflict", tone: "red" },
  { value: "checks_failing", label: "Checks failing", tone: "red" },
  { value: "changes_requested", label: "Changes requested", tone: "pink" },
  { value: "ready_to_merge", label: "Ready to merge", tone: "green" },
  { value: "merged", label: "Merged", tone: "violet" },
  { value: "unpushed", label: "Unpushed", tone: "blue" },
  { value: "unknown", label: "Unknown", tone: "grey" },
];

/** Why there is no verdict, if there should be one: it failed, or the workspace cannot be read. */
export function failureOf({ metadata, errors = {} }) {
  if ("attention" in metadata) return errors.attention;
  return Object.entries(errors).find(([name]) => !Object.hasOwn(metadata, name))?.[1];
}

/** A failure, or a value that a team's own collector invented, counts as `unknown`. */
export function verdictOf(agent) {
  const attention = failureOf(agent) ? "unknown" : agent.metadata.attention;
  return attention
    ? (VERDICTS.find(({ value }) => value === attention) ?? VERDICTS.at(-1))
    : undefined;
}

const collator = new Intl.Collator("en", { numeric: true });
const rankOf = (agent) => VERDICTS.indexOf(verdictOf(agent)) + 1 || VERDICTS.length + 1;
const askedAt = ({ status, status_since }) =>
  (status === "waiting" && Date.parse(status_since)) || 0;

/** Most urgent first, and the latest question above earlier ones. Other rows stay in name order. */
export function byUrgency(a, b) {
  return rankOf(a) - rankOf(b) || askedAt(b) - askedAt(a) || collator.compare(a.name, b.name);
}
