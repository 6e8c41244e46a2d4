import type { Agent } from "../../../../core/shapes/fleet.js";
import { PARTS, type Part } from "../../parts.js";
import { textOf } from "../dom/text.js";
import { verdictFor, type Verdict } from "./verdicts.js";

interface Judgement {
  verdict?: Verdict;
  reason?: string;
  /** The error that prevents a verdict: `attention` failed, or the workspace cannot be read. */
  failure?: string;
  /** Whether the verdict has yet to arrive. Its absence then does not mean that all is well. */
  pending?: boolean;
}

/** One agent's rows from all the parts of the list. */
export interface JoinedAgent extends Agent, Judgement {
  /** The names of its fields that are marked `include_in_list`, and that no other part has. */
  otherFields: string[];
  /** For a worktree that was deleted but that git still lists: the error that says so. */
  deleted?: string;
}

const OWN_FIELDS = Object.values(PARTS).flat();

/** The errors of whole collectors and sources, by name. They are those whose key is not a field. */
export const sourceErrors = ({ errors = {}, metadata }: Agent) =>
  Object.entries(errors).filter(([name]) => !Object.hasOwn(metadata, name));

export function join(status: Agent, rowOf: (part: Part) => Agent | undefined): JoinedAgent {
  const deleted = sourceErrors(status).find(
    ([name]) => status.failures?.[name]?.code === "folder_missing",
  )?.[1];
  if (deleted) return asDeleted(status, deleted);
  const listed = rowOf("listed");
  const others = listed && {
    metadata: withoutOwnFields(listed.metadata),
    errors: withoutOwnFields(listed.errors ?? {}),
    failures: withoutOwnFields(listed.failures ?? {}),
  };
  const rows = [others, rowOf("change"), rowOf("verdict"), status];
  return {
    ...status,
    metadata: Object.fromEntries(rows.flatMap((row) => Object.entries(row?.metadata ?? {}))),
    errors: Object.fromEntries(rows.flatMap((row) => Object.entries(row?.errors ?? {}))),
    failures: Object.fromEntries(rows.flatMap((row) => Object.entries(row?.failures ?? {}))),
    otherFields: Object.keys(others?.metadata ?? {}),
    ...judge(status, rowOf("verdict")),
  };
}

/** Its last report outlives the folder, but nobody is left to take an answer. */
function asDeleted(agent: Agent, error: string): JoinedAgent {
  const withoutReport = { status: "unknown", status_since: undefined, current_task: null } as const;
  return { ...agent, ...withoutReport, ...failed(error), otherFields: [], deleted: error };
}

const failed = (failure: string) => ({ verdict: verdictFor("unknown"), reason: failure, failure });

function withoutOwnFields<T>(values: Record<string, T>): Record<string, T> {
  return Object.fromEntries(Object.entries(values).filter(([name]) => !OWN_FIELDS.includes(name)));
}

/** The question of a waiting agent, which tells one wait from the next. */
const waitOf = ({ status, current_task: task }: Agent) =>
  status === "waiting" ? (task ?? "") : undefined;

function judge(status: Agent, judged: Agent | undefined): Judgement {
  // A question shows, and an answered one goes, without waiting for the verdict to follow.
  if (!judged || waitOf(judged) !== waitOf(status)) {
    const reason = waitOf(status);
    return reason === undefined
      ? { pending: true }
      : { verdict: verdictFor("needs_input"), reason };
  }
  const { attention, attention_reason: reason } = judged.metadata;
  const failure = attention === undefined ? sourceErrors(judged)[0]?.[1] : judged.errors?.attention;
  if (failure) return failed(failure);
  if (!attention) return {};
  return { verdict: verdictFor(textOf(attention)), reason: reason ? textOf(reason) : undefined };
}
