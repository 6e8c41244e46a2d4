import { doubtOf } from "../../../view/causes.js";
import { overlapSummaryOf, stringsIn } from "../../../view/overlaps.js";
import { PARTS } from "../../parts.js";
import { element, line, prose, quiet, count, shorten, type Content } from "../dom.js";
import { sourceFailures, type JoinedAgent } from "../fleet.js";
import {
  costLabel,
  fieldText,
  baseConflictLabel,
  errorMark,
  mark,
  note,
  originOf,
  overlapLabels,
  pill,
  pullRequestLabel,
  sizeLabel,
  statusLabel,
} from "../labels.js";
import { patch } from "../patch.js";
import { seenButton } from "../seen.js";

/** More than a question can hold, so that none loses its end. */
const REASON_LENGTH = 1000;

export interface Row {
  agent: JoinedAgent;
  causeIsShared: boolean;
  node: HTMLTableRowElement;
  /** For the filter, in lower case: what the row shows, its verdict's value and its colliding paths. */
  text: string;
}

/** By agent id. */
let rows = new Map<string, Row>();

/** A row for each agent. It is drawn again only if what it shows has changed. */
export function rowsOf(agents: readonly JoinedAgent[], sharingCause: ReadonlySet<string>): Row[] {
  rows = new Map(agents.map((agent) => [agent.id, rowOf(agent, sharingCause.has(agent.id))]));
  return [...rows.values()];
}

function rowOf(agent: JoinedAgent, causeIsShared: boolean): Row {
  const drawn = rows.get(agent.id);
  if (drawn?.agent === agent && drawn.causeIsShared === causeIsShared) return drawn;
  const node = drawn?.node ?? element("tr", { "data-id": agent.id });
  node.dataset.tone = agent.verdict?.tone ?? "";
  patch(node, cellsOf(agent, causeIsShared));
  const paths = [
    ...overlapSummaryOf(agent).paths,
    ...stringsIn(agent.metadata.change_base_conflicts),
  ];
  const text = [wordsIn(node), agent.verdict?.value, ...paths].join(" ").toLowerCase();
  return { agent, causeIsShared, node, text };
}

/** Ages are left out, because they change by themselves. */
function wordsIn(node: Node): string {
  if (node instanceof HTMLTimeElement) return "";
  return node.nodeValue ?? [...node.childNodes].map(wordsIn).join(" ");
}

export const isNamed = ({ name }: JoinedAgent, filter: string) =>
  name.toLowerCase() === filter.trim().toLowerCase();

/** The rows that show every word of the filter: the exact name first, then other matching names. */
export function search(rows: readonly Row[], filter: string): Row[] {
  const words = filter.toLowerCase().match(/\S+/g) ?? [];
  const holdsWords = (text: string) => words.every((word) => text.includes(word));
  const rankOf = ({ agent }: Row) => {
    if (isNamed(agent, filter)) return 0;
    return holdsWords(agent.name.toLowerCase()) ? 1 : 2;
  };
  return rows.filter(({ text }) => holdsWords(text)).sort((a, b) => rankOf(a) - rankOf(b));
}

/** A row's cells. `causeIsShared` says that the page gives the cause of its verdict above the list. */
function cellsOf(agent: JoinedAgent, causeIsShared: boolean): Content {
  const cell = (column: string, content: Content) => element("td", { class: column }, content);
  return [
    element(
      "th",
      { class: "agent", scope: "row" },
      element("button", { dir: "auto" }, agent.name),
      note(originOf(agent)),
    ),
    cell("attention", attentionCell(agent, causeIsShared)),
    cell("status", statusCell(agent)),
    cell("change", changeCell(agent)),
    cell("pull", pullRequestLabel(agent)),
    cell("cost", costLabel(agent)),
    cell("others", othersCell(agent)),
  ];
}

function attentionCell(agent: JoinedAgent, causeIsShared: boolean): Content {
  const { verdict, failed, pending } = agent;
  if (pending) return line(verdict ? pill(verdict) : quiet("Loading…"));
  const problem = failed ? undefined : sourceFailures(agent)[0]?.error;
  const withoutCause = doubtOf(agent)?.summary ?? "It cannot be read";
  const reason = causeIsShared ? `${withoutCause}; see above` : agent.reason;
  return [
    line(verdict && pill(verdict), problem && mark("incomplete", problem), seenButton(agent)),
    reason && prose("reason", shorten(reason, REASON_LENGTH)),
  ];
}

function statusCell(agent: JoinedAgent): Content {
  // A waiting agent's question is already shown as its reason.
  const unlessReason = (text?: string | null) => (text === agent.reason ? undefined : text);
  return [
    line(statusLabel(agent)),
    note(unlessReason(agent.current_task) ?? unlessReason(agent.status_detail)),
    note(unlessReason(fieldText(agent, "agent_last_message")), "note message"),
  ];
}

function changeCell(agent: JoinedAgent): Content {
  const { git_sha: sha, git_dirty: dirty } = agent.metadata;
  const branch = fieldText(agent, "git_branch") ?? (sha ? "(detached)" : undefined);
  const { worst, count: all } = overlapSummaryOf(agent);
  const more = all - worst.length;
  return [
    line(
      sizeLabel(agent),
      dirty === true && quiet("dirty"),
      errorMark(agent, ["git_branch", "git_dirty", ...PARTS.change], "change"),
    ),
    // Most worktrees are named after their branch.
    branch && branch !== agent.name && element("code", { class: "note" }, branch),
    baseConflictLabel(agent),
    worst.map((overlap) => overlapLabels(overlap)[0]),
    more > 0 && note(`and ${count(more, "more agent")}`),
  ];
}

function othersCell(agent: JoinedAgent): Content {
  return agent.otherFields.map((name) => {
    const text = fieldText(agent, name);
    const warning = errorMark(agent, [name]);
    return (text || warning) && line(quiet(name), note(text, "value"), warning);
  });
}
