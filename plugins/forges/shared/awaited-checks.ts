// A forge lists a check only once it has started. So just after a push, "no checks" and "all checks
// pass" may both be untrue, and neither is taken as final for a while.
import type { ForgeClient, Json, PullRequest, PullRequestFacts, Workspace } from "fleetmeta/plugin";
import type { Entry, Push } from "./cache.js";
import { gitFact } from "./context.js";

const TIME_TO_START = 5 * 60_000;
/** The time between lookups grows with the time since the push, between these. */
const RECHECK = { shortest: 2000, longest: 20_000 };

interface Described {
  workspace: Workspace;
  client: ForgeClient;
  pull: PullRequest;
  facts: PullRequestFacts;
  /** The workspace's lookup before this one. */
  earlier: Entry | undefined;
}

/** For an open pull request: its facts, corrected for checks that may yet start, and its latest push. */
export async function awaitChecks(described: Described) {
  const { facts } = described;
  const push = await pushOf(described);
  const awaited = Date.now() < push.at + TIME_TO_START && (await mayGetMore(described, push));
  const isIncomplete = awaited && facts.pull_request_check_status === "passing";
  return {
    push,
    facts: {
      ...facts,
      pull_request_checks_awaited: awaited,
      ...(isIncomplete && { pull_request_check_status: "pending" }),
    },
  };
}

/** When to ask again while checks are awaited, which is no later than the end of the wait. */
export function recheckTime(push: Push, lookedUpAt: number): number {
  const delay = Math.min(Math.max((lookedUpAt - push.at) / 4, RECHECK.shortest), RECHECK.longest);
  return Math.min(lookedUpAt + delay, endOfWait(push));
}

export const endOfWait = (push: Push): number => push.at + TIME_TO_START;

async function mayGetMore({ client, pull, facts }: Described, push: Push): Promise<boolean> {
  const status = facts.pull_request_check_status ?? null;
  if (status === null) return true;
  if (status !== "passing") return false;
  if (facts.pull_request_checks_awaited === true) return true;
  const { pull_request_check_names: listed } = facts;
  if (!Array.isArray(listed)) return false;
  const isMissing = (name: string) => !listed.includes(name);
  if (push.expected.some(isMissing)) return true;
  return ((await client.earlierChecksOf?.(pull)) ?? []).some(isMissing);
}

/** Opening a pull request starts checks as a push does, and so does marking a draft as ready. */
async function pushOf(described: Described): Promise<Push> {
  const { pull, facts, earlier } = described;
  const id = JSON.stringify([pull.url, facts.pull_request_head_commit, pull.draft]);
  if (earlier?.push?.id === id) return earlier.push;

  const before = earlier?.readings.pull_request_url.known?.value === pull.url ? earlier : undefined;
  const seen = before?.readings.pull_request_check_names.known?.value;
  // The push before this one may have been replaced before its own checks had started.
  const wasAwaited = before?.readings.pull_request_checks_awaited.known?.value;
  const expected = [...stringsIn(seen), ...(wasAwaited ? (before.push?.expected ?? []) : [])];
  return { id, at: await timeOfPush(described, before), expected: [...new Set(expected)] };
}

/**
 * No forge says when a commit was pushed, but it was no later than the pull request's last update.
 * A forge may show the commit before it notes that update, and then the push is taken to be now.
 */
async function timeOfPush({ workspace, pull, facts }: Described, before?: Entry): Promise<number> {
  const now = Date.now();
  const updatedAt = Date.parse(pull.updatedAt ?? "");
  const lastSeenWithout = before?.readings.pull_request_head_commit.known?.at ?? 0;
  const isCurrent = facts.pull_request_head_commit === pull.headCommit;
  if (!isCurrent || !(updatedAt > lastSeenWithout && updatedAt < now)) return now;
  if (facts.pull_request_check_status) return updatedAt;

  if ((await gitFact(workspace, "git_commit")) !== pull.headCommit) return updatedAt;
  const committedAt = await gitFact<string>(workspace, "git_committed_at");
  return Date.parse(committedAt) > updatedAt ? now : updatedAt;
}

const stringsIn = (list: Json | undefined) =>
  Array.isArray(list) ? list.filter((item) => typeof item === "string") : [];
