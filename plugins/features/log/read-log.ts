import { parseSince, type FleetReader, type QueryRequest, type Task } from "fleetmeta/plugin";
import { readCommits, readCommitsMadeElsewhere, readCommitIds, type Commit } from "./commits.js";
import type { Entry, LogAnswer } from "./index.js";

interface AgentLog {
  name: string;
  entries: Entry[];
  problems: ReadonlySet<string>;
}

type Named = Record<"id" | "name", string>;

export async function readLog({ fleet, workspaces, parameters }: QueryRequest): Promise<LogAnswer> {
  const since = parseSince(String(parameters.since ?? "24h"));
  const agents =
    workspaces.length > 0 ? workspaces : (await fleet.listAgents({ fields: [] })).agents;
  const logs = await Promise.all([
    ...agents.map((agent) => readAgent(fleet, agent, since)),
    ...(workspaces.length > 0 ? [] : [readRemoved(fleet, agents, since)]),
  ]);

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
  const [tasks, commits] = await Promise.all([
    fleet.getHistory(agent.id, { since, onProblem }).catch(noteError),
    fleet.withWorkspace(agent.id, (workspace) => readCommits(workspace, since)).catch(noteError),
  ]);
  return { name: agent.name, entries: toEntries(agent, tasks, commits, since), problems };
}

/**
 * A worktree's reflog goes with it, but its branch's stays. So its commits are those on a branch that
 * no listed checkout made, and they go by the branch's name unless a removed worktree had that too.
 */
async function readRemoved(
  fleet: FleetReader,
  listed: readonly Named[],
  since: number,
): Promise<AgentLog> {
  const { problems, onProblem, noteError } = collectProblems();
  const removed = await fleet.listRemoved({ since, onProblem }).catch(noteError);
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

  const committed = candidates.flatMap(({ sibling, branch, ...commit }) => {
    if (accountedFor.has(commit.commit)) return [];
    const namesake = removed.findLast(
      (each) => each.sibling === sibling && `/${branch}`.endsWith(`/${each.name}`),
    );
    return toEntries(namesake ?? { id: sibling, name: branch }, [], [commit], since);
  });
  const said = removed.flatMap((each) => toEntries(each, each.history, [], since));
  const entries = [...said, ...committed].map((entry) => ({ ...entry, removed: true }));
  return { name: "removed worktrees", entries, problems };
}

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
