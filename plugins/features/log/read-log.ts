import { toMilliseconds, type FleetReader, type QueryRequest } from "fleetmeta/plugin";
import { readCommits } from "./commits.js";
import type { Entry, LogAnswer } from "./index.js";

/** A bare number is refused: `--since 12` is more likely to mean hours than seconds. */
const DURATION = /^\d+(\.\d+)? ?(ms|s|m|h|d)$/;
const TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d)?))?$/i;

interface AgentLog {
  name: string;
  entries: Entry[];
  problems: string[];
}

export async function readLog({ fleet, workspaces, parameters }: QueryRequest): Promise<LogAnswer> {
  const since = parseSince(String(parameters.since ?? "24h").trim());
  const agents =
    workspaces.length > 0 ? workspaces : (await fleet.listAgents({ fields: [] })).agents;
  const logs = await Promise.all(agents.map((agent) => readAgent(fleet, agent, since)));

  // Workspaces in one checkout have made the same commits.
  const seen = new Set<string>();
  const isFirst = ({ commit }: Entry) =>
    commit === undefined || (!seen.has(commit) && seen.add(commit));
  const entries = logs.flatMap((log) => log.entries).filter(isFirst);
  const errors = logs
    .filter(({ problems }) => problems.length > 0)
    .map(({ name, problems }) => [name, problems.join("; ")] as const);
  return {
    since: new Date(since).toISOString(),
    entries: entries.sort((a, b) => Date.parse(a.at) - Date.parse(b.at)),
    ...(errors.length > 0 && { errors: Object.fromEntries(errors) }),
  };
}

/** In milliseconds since the epoch. A time without a zone is local. */
function parseSince(text: string): number {
  if (DURATION.test(text)) return Math.max(Date.now() - toMilliseconds(text), 0);
  const [, day = "", time = "00:00"] = TIME.exec(text) ?? [];
  const since = Date.parse(`${day}T${time}`);
  // `Date` takes the 30th of February for a day in March.
  if (day !== "" && !Number.isNaN(since) && new Date(day).toISOString().startsWith(day))
    return since;
  const message = `Cannot read '${text}' as a time; give one such as 12h, 3d or 2026-01-05T18:00`;
  throw Object.assign(new Error(message), { name: "UsageError" });
}

/** Never rejects. Reports and commits fail apart from each other. */
async function readAgent(
  fleet: FleetReader,
  { id, name }: { id: string; name: string },
  since: number,
): Promise<AgentLog> {
  const problems = new Set<string>();
  const noteProblem = (error: Error) => {
    problems.add(error.message);
    return [];
  };
  const [tasks, commits] = await Promise.all([
    fleet.getHistory(id).catch(noteProblem),
    fleet.withWorkspace(id, (workspace) => readCommits(workspace, since)).catch(noteProblem),
  ]);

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
  return { name, entries: [...reported, ...committed], problems: [...problems] };
}
