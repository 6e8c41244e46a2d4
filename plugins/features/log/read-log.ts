import {
  parseSince,
  type FleetReader,
  type QueryRequest,
  type RemovedWorkspace,
  type Task,
} from "fleetmeta/plugin";
import { readCommits, readCommitsMadeElsewhere, readCommitIds, type Commit } from "./commits.js";
import type { Entry, LogAnswer } from "./index.js";

const NEAR_MS = 3_600_000;

interface AgentLog {
  name: string;
  entries: Entry[];
  problems: ReadonlySet<string>;
}

type Named = Record<"id" | "name", string>;

export async function readLog({ fleet, workspaces, parameters }: QueryRequest): Promise<LogAnswer> {
  const since = parseSince(String(parameters.since ?? "24h"));
  const isWhole = workspaces.length === 0;
  const gone = workspaces.filter(({ removed }) => removed);
  const listed = isWhole || gone.length > 0 ? (await fleet.listAgents({ fields: [] })).agents : [];
  const agents = isWhole ? listed : workspaces.filter(({ removed }) => !removed);
  const logs = await Promise.all(agents.map((agent) => readAgent(fleet, agent, since)));
  if (isWhole || gone.length > 0) {
    const log = await readRemoved(fleet, listed, since);
    const isWanted = (entry: Entry) => isWhole || gone.some(({ id }) => id === entry.id);
    logs.push({ ...log, entries: log.entries.filter(isWanted) });
  }

  // Workspaces in one checkout have made the same commits.
  const seen = new Set<string>();
  const isFirst = ({ commit }: Entry) =>
    commit === undefined || (!seen.has(commit) && seen.add(commit));
  const entries = logs.flatMap((log) => log.entries).filter(isFirst);
  const errors = logs
    .filter(({ problems }) => problems.size > 0)
    .map(({ name, problems }) => [name, [...problems].join("; ")] as const);
  return {
    since: new Date(since).toISOString(),
    entries: entries.sort((a, b) => Date.parse(a.at) - Date.parse(b.at)),
    ...(errors.length > 0 && { errors: Object.fromEntries(errors) }),
  };
}

/** Never rejects. History and commits fail apart from each other. */
async function readAgent(fleet: FleetReader, agent: Named, since: number): Promise<AgentLog> {
  const { problems, onProblem, noteError } = collectProblems();
  const [earlier, tasks, commits] = await Promise.all([
    fleet.getHistory(agent.id, { since, earlier: true }).catch(() => []),
    fleet.getHistory(agent.id, { since, onProblem }).catch(noteError),
    fleet.withWorkspace(agent.id, (workspace) => readCommits(workspace, since)).catch(noteError),
  ]);
  const entries = [
    ...toEntries(agent, earlier, [], since).map(asRemoved),
    ...toEntries(agent, tasks, commits, since),
  ];
  return { name: agent.name, entries, problems };
}

/**
 * A worktree's reflog goes with it, but its branch's stays. So its commits are those on a branch that
 * no listed checkout made, and they go by the branch's name unless a removed worktree had that too.
 * Such a commit, made while an agent worked in a folder of that name, shows that a folder which was
 * never listed was a worktree.
 */
async function readRemoved(
  fleet: FleetReader,
  listed: readonly Named[],
  since: number,
): Promise<AgentLog> {
  const { problems, onProblem, noteError } = collectProblems();
  const removed = await fleet.listRemoved({ since, onProblem, unproven: true }).catch(noteError);
  const siblings = [...new Set(removed.map(({ sibling }) => sibling))];
  const onBranches = siblings.map(async (id) => {
    const commits = await fleet.withWorkspace(id, (it) => readCommitsMadeElsewhere(it, since));
    return commits.map((commit) => ({ ...commit, sibling: id }));
  });
  const candidates = (await Promise.all(onBranches.map((each) => each.catch(noteError)))).flat();
  // A checkout that cannot be read has a line of its own.
  const made = (candidates.length > 0 ? listed : []).map(({ id }) =>
    fleet.withWorkspace(id, readCommitIds).catch(() => []),
  );
  const accountedFor = new Set((await Promise.all(made)).flat());

  const proven = new Set<RemovedWorkspace>();
  const committed = candidates.flatMap(({ sibling, branch, ...commit }) => {
    if (accountedFor.has(commit.commit)) return [];
    const namesakes = removed.filter(
      (each) => each.sibling === sibling && `/${branch}`.endsWith(`/${each.name}`),
    );
    const maker = namesakes.findLast((each) => !each.unproven || wasActiveAt(each, commit.time));
    if (maker) proven.add(maker);
    else if (!removed.some((each) => each.sibling === sibling && !each.unproven)) return [];
    return toEntries(maker ?? { id: sibling, name: branch }, [], [commit], since);
  });
  const own = removed.filter((each) => !each.unproven || proven.has(each));
  const said = [...new Map(own.map((each) => [each.id, each])).values()].flatMap((each) =>
    toEntries(each, each.history, [], since),
  );
  return { name: "removed worktrees", entries: [...said, ...committed].map(asRemoved), problems };
}

const wasActiveAt = ({ history }: RemovedWorkspace, time: number) =>
  history.some(({ created_at }) => Math.abs(Date.parse(created_at) - time) < NEAR_MS);

const asRemoved = (entry: Entry): Entry => ({ ...entry, removed: true });

function collectProblems() {
  const problems = new Set<string>();
  const onProblem = (message: string) => void problems.add(message);
  const noteError = ({ message }: Error) => {
    onProblem(message);
    return [];
  };
  return { problems, onProblem, noteError };
}

/** `tasks` are newest first. */
function toEntries({ id, name }: Named, tasks: Task[], commits: Commit[], since: number): Entry[] {
  const dated = (time: number) => ({ at: new Date(time).toISOString(), agent: name, id });
  const reported = tasks
    .toReversed()
    .map((task) => ({ ...task, time: Date.parse(task.created_at) }))
    .filter(({ time }) => time >= since)
    .map(({ time, state, message }): Entry => ({
      ...dated(time),
      type: "report",
      status: state,
      message,
    }));
  const committed = commits.map(({ time, commit, subject }): Entry => ({
    ...dated(time),
    type: "commit",
    commit,
    message: subject,
  }));
  return [...reported, ...committed];
}
