import type { Agent, AgentList } from "../../../core/shapes/fleet.js";
import { failuresOf } from "../../view/causes.js";
import { compareText, rankOf } from "../../view/order.js";
import { overlapSummaryOf, stringsIn } from "../../view/overlaps.js";
import { PARTS, type Part, type Update } from "../parts.js";
import { ATTENTION_ORDER } from "./attention-order.js";
import { textOf } from "./dom.js";

/** A value of `attention`, as the page shows it. */
export interface Verdict {
  value: string;
  label: string;
  tone: string;
  /** Lowest for the most urgent. */
  rank: number;
}

interface Judgement {
  verdict?: Verdict;
  reason?: string;
  /** What prevents a verdict by its failure: `attention`, or a whole collector or source. */
  failed?: string;
  /** Whether the verdict or its reason has yet to arrive. No verdict then does not mean all is well. */
  pending?: boolean;
}

/** One agent's rows from all the parts of the list. */
export interface JoinedAgent extends Agent, Judgement {
  /** The names of its fields that are marked `include_in_list`, and that no other part has. */
  otherFields: string[];
  /** For a worktree that was deleted but that git still lists: the error that says so. */
  deleted?: string;
}

const TONES = new Map(
  Object.entries({
    failed: "red",
    stuck: "red",
    conflict: "red",
    checks_failing: "red",
    changes_requested: "pink",
    blocked: "pink",
    ready_to_merge: "green",
    needs_review: "teal",
    merged: "violet",
    unpushed: "blue",
    unmerged: "blue",
    finished: "green",
    unknown: "grey",
  }),
);
const DEFAULT_TONE = "amber";

/** `needs_input` is labelled "Needs input". A value of a user's own collector ranks with `unknown`. */
export function verdictFor(value: string): Verdict {
  const isBuiltIn = ATTENTION_ORDER.includes(value);
  return {
    value,
    label: isBuiltIn ? value.charAt(0).toUpperCase() + value.slice(1).replaceAll("_", " ") : value,
    tone: TONES.get(value) ?? DEFAULT_TONE,
    rank: rankOf(value, ATTENTION_ORDER),
  };
}

export const isUnknown = (verdict?: Verdict) => verdict?.value === "unknown";

export const needsSomeone = (verdict?: Verdict): verdict is Verdict =>
  verdict !== undefined && !isUnknown(verdict);

/** Whether its verdict is about the end of a turn, which goes once that has been seen. */
export const isUnseen = ({ verdict, status }: JoinedAgent) =>
  ["finished", "failed", "needs_input"].includes(verdict?.value ?? "") && status !== "waiting";

/** Whether its change conflicts with another agent's, or with the base that one was merged into. */
export const collides = (agent: Agent) =>
  stringsIn(agent.metadata.change_base_conflicts).length > 0 ||
  overlapSummaryOf(agent).conflicting > 0;

const urgencyOf = ({ verdict }: JoinedAgent) => verdict?.rank ?? Number.MAX_SAFE_INTEGER;
const askedAt = ({ status, status_since: since = "" }: Agent) =>
  (status === "waiting" && Date.parse(since)) || 0;

/** Most urgent first, and the latest question above earlier ones. Other rows stay in name order. */
const byUrgency = (a: JoinedAgent, b: JoinedAgent) =>
  urgencyOf(a) - urgencyOf(b) || askedAt(b) - askedAt(a) || compareText(a.name, b.name);

export type PartUpdate = Update<Agent, Omit<AgentList, "agents">>;

/** The agents as the server last described them. The `status` part decides which ones exist. */
export class Fleet {
  /** Most urgent first. An agent is the same object until one of its rows is sent again. */
  agents: readonly JoinedAgent[] = [];
  /** The server's advice, when the list may not be the one that was meant. */
  notes: readonly string[] = [];
  /** How many agents on the server's machine need someone, and are not in the list. */
  elsewhere = 0;
  private readonly parts = new Map<Part, Map<string, Agent | undefined>>();

  hasLoaded(parts: readonly Part[]): boolean {
    return parts.every((part) => this.parts.has(part));
  }

  apply(part: Part, { keys, changed, rest }: PartUpdate): void {
    const before = this.parts.get(part);
    const rows = new Map(keys.map((id) => [id, changed[id] ?? before?.get(id)]));
    const left = [...(before?.keys() ?? [])].filter((id) => !rows.has(id));
    this.parts.set(part, rows);
    if (part === "status") {
      this.notes = rest.notes ?? [];
      this.elsewhere = rest.elsewhere_count ?? 0;
    }
    this.rejoin([...left, ...Object.keys(changed)]);
  }

  private rejoin(ids: readonly string[]): void {
    const joined = new Map(this.agents.map((agent) => [agent.id, agent]));
    for (const id of new Set(ids)) {
      const rowOf = (part: Part) => this.parts.get(part)?.get(id);
      const status = rowOf("status");
      if (status) joined.set(id, join(status, rowOf));
      else joined.delete(id);
    }
    this.agents = [...joined.values()].sort(byUrgency);
  }
}

const OWN_FIELDS = Object.values(PARTS).flat();

/** The failures of whole collectors and sources, each with its error as the list words it. */
export const sourceFailures = (agent: Agent) =>
  failuresOf(agent)
    .filter(({ subject }) => !Object.hasOwn(agent.metadata, subject))
    .map((failure) => ({ ...failure, error: agent.errors?.[failure.subject] ?? failure.message }));

function join(status: Agent, rowOf: (part: Part) => Agent | undefined): JoinedAgent {
  const deleted = sourceFailures(status).find(({ code }) => code === "folder_missing");
  if (deleted) return asDeleted(status, deleted.subject, deleted.error);
  const listed = rowOf("listed");
  const others = listed && {
    metadata: withoutOwnFields(listed.metadata),
    errors: withoutOwnFields(listed.errors ?? {}),
    failures: withoutOwnFields(listed.failures ?? {}),
  };
  const rows = [others, rowOf("cost"), rowOf("change"), rowOf("verdict"), status];
  return {
    ...status,
    metadata: Object.fromEntries(rows.flatMap((row) => Object.entries(row?.metadata ?? {}))),
    errors: Object.fromEntries(rows.flatMap((row) => Object.entries(row?.errors ?? {}))),
    failures: Object.fromEntries(rows.flatMap((row) => Object.entries(row?.failures ?? {}))),
    otherFields: Object.keys(others?.metadata ?? {}),
    ...judge(status, rowOf("verdict"), rowOf("question")),
  };
}

/** Its last report outlives the folder, but nobody is left to take an answer. */
function asDeleted(agent: Agent, source: string, error: string): JoinedAgent {
  const withoutReport = { status: "unknown", status_since: undefined, current_task: null } as const;
  return {
    ...agent,
    ...withoutReport,
    ...undecided(source, error),
    otherFields: [],
    deleted: error,
  };
}

const undecided = (failed: string, reason: string) => ({
  verdict: verdictFor("unknown"),
  reason,
  failed,
});

function withoutOwnFields<T>(values: Record<string, T>): Record<string, T> {
  return Object.fromEntries(Object.entries(values).filter(([name]) => !OWN_FIELDS.includes(name)));
}

/** Tells one wait of an agent from the next. */
const waitOf = ({ status, current_task: task, status_since: since }: Agent) =>
  status === "waiting" ? `${since} ${task}` : undefined;

function judge(status: Agent, judged: Agent | undefined, asked: Agent | undefined): Judgement {
  // A question shows, and an answered one goes, without waiting for the verdict to follow.
  if (!judged || waitOf(judged) !== waitOf(status)) {
    if (status.status !== "waiting") return { pending: true };
    const verdict = verdictFor("needs_input");
    if (!asked || waitOf(asked) !== waitOf(status)) return { verdict, pending: true };
    return { verdict, reason: textOf(asked.metadata.attention_reason ?? "Waiting") };
  }
  const { attention, attention_reason: reason } = judged.metadata;
  const [source] = attention === undefined ? sourceFailures(judged) : [];
  if (source) return undecided(source.subject, source.error);
  if (judged.errors?.attention) return undecided("attention", judged.errors.attention);
  if (!attention) return {};
  return { verdict: verdictFor(textOf(attention)), reason: reason ? textOf(reason) : undefined };
}

/** What to do next, when the list may not be the one that was meant. */
export function adviceOn({ agents: [only, other], notes }: Fleet): readonly string[] {
  if (notes.length > 0 || !only || other) return notes;
  // The server has no note for a folder that the operator named, since an agent may yet start there.
  const isBlank = only.status === "unknown" && !only.status_detail && !only.verdict;
  if (!isBlank || only.pending || Object.hasOwn(only.metadata, "git_branch")) return [];
  return [
    `${only.path ?? only.name} is not a git repository, and no agent has reported from it. ` +
      "Start an agent there, or serve a repository or a glob: fleetmeta serve ~/code/app '~/agents/*'",
  ];
}
