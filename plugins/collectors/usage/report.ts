// The `usage` query: gives each request to its workspace, and adds the requests up by row.
import {
  describeFailure,
  parseSince,
  type Agent,
  type QueryRequest,
  type RemovedWorkspace,
} from "fleetmeta/plugin";
import { GROUPINGS, type UsageAnswer } from "./answer.js";
import type { Counter } from "./counter.js";
import { localDay } from "./format.js";
import { gapsAmong, mayConcern } from "./gaps.js";
import { inferOwners, rememberedOwners, type Member, type Owner } from "./removed.js";
import { costOf, groupBy, sum, tokensOf, type Share, type Total } from "./totals.js";

const MAX_PROBLEMS = 10;
const BRANCH_FIELDS = [
  "git_branch",
  "pull_request_number",
  "pull_request_state",
  "pull_request_url",
];

type Grouping = UsageAnswer["by"];
type OwnedShare = Share & { owner: Owner };

export async function report(request: QueryRequest, counter: Counter): Promise<UsageAnswer> {
  const { fleet, workspaces, parameters } = request;
  const by = parseGrouping(String(parameters.by ?? "workspace"));
  const since = parameters.since === undefined ? 0 : parseSince(String(parameters.since));
  const notes = new Set<string>();

  const isAsked = ({ id }: Pick<Owner, "id">) =>
    workspaces.length === 0 || workspaces.some((it) => it.id === id);
  const agents = await fleet.listWorkspaces();
  const asksForRemoved = workspaces.length === 0 || workspaces.some((it) => it.removed);
  const removed = asksForRemoved ? await fleet.listRemoved({ since: Date.now() }) : [];
  const siblings = new Set(removed.filter(isAsked).map(({ sibling }) => sibling));
  const needed = agents.filter((it) => isAsked(it) || siblings.has(it.id));
  const members = await Promise.all(needed.map((agent) => memberOf(request, agent)));
  const counting = { request, counter, since, notes, removed, isAsked };
  const machines: Member[][] = [...groupBy(members, ({ machine }) => machine).values()];
  // A quota is the account's, and shows even when no agent has worked lately.
  if (agents.length === 0) machines.push([]);
  const results = await Promise.allSettled(machines.map((it) => countMachine(counting, it)));
  const counted = results.flatMap((result, index) => {
    if (result.status === "fulfilled") return result.value;
    if (results.every(({ status }) => status === "rejected")) throw result.reason;
    notes.add(
      `the machine of ${machines[index]?.[0]?.name} is not counted: ${(result.reason as Error).message}`,
    );
    return [];
  });
  const shares = counted.flatMap((it) => it.shares);
  const total = sum(shares);
  return {
    by,
    since: shares.length > 0 ? new Date(total.firstAt).toISOString() : null,
    rows: rowsOf(shares, by, by === "branch" ? await pullRequestsOf(request, shares) : undefined),
    total: toJson(total),
    elsewhere_tokens: tokensOf(sum(counted.flatMap((it) => it.elsewhere))),
    quotas: counted.flatMap((it) => it.quotas),
    notes: [...notes],
  };
}

function parseGrouping(text: string): Grouping {
  const by = GROUPINGS.find((name) => name === text.trim().toLowerCase());
  if (by) return by;
  const message = `Cannot add up by '${text}'; give one of ${GROUPINGS.join(", ")}`;
  throw Object.assign(new Error(message), { name: "UsageError" });
}

interface Counting {
  request: QueryRequest;
  counter: Counter;
  since: number;
  notes: Set<string>;
  removed: RemovedWorkspace[];
  isAsked: (owner: Owner) => boolean;
}

function memberOf(
  { fleet }: QueryRequest,
  agent: Pick<Agent, "id" | "name" | "project">,
): Promise<Member> {
  return fleet.withWorkspace(agent.id, async (workspace) => {
    const isUsable = await workspace.readFile(".git").then(
      () => true,
      () => false,
    );
    return { ...agent, machine: workspace.machineId, isUsable };
  });
}

async function countMachine(counting: Counting, agents: Member[]) {
  const { request, counter, since, notes, removed, isAsked } = counting;
  const { fleet, workspaces, progress } = request;
  const [first] = agents;
  const entrance = (agents.find(({ isUsable }) => isUsable) ?? first)?.id ?? "~";
  // A machine's id is not for people: it may hold the arguments of `ssh`.
  const place = first?.machine === "local" ? undefined : first?.name;
  const { tally, all } = await fleet.withWorkspace(entrance, async (workspace) => {
    const tally = await counter.tally(workspace, progress);
    return { tally, all: await tally.shares(since) };
  });
  const byFolder = groupBy(all, ({ label }) => label.folder ?? "");
  const folders = [...new Set([...byFolder.keys(), ...tally.gaps.flatMap((gap) => gap.folders)])];
  const remembered = rememberedOwners(removed, agents, folders);
  const owners = new Map([...remembered].filter(([, owner]) => isAsked(owner)));
  await Promise.all(
    agents.filter(isAsked).map(async (agent) => {
      const own = await fleet.withWorkspace(agent.id, (it) => it.ownFolders(folders));
      for (const folder of own) owners.set(folder, agent);
    }),
  );
  if (workspaces.length === 0) {
    const unowned = new Map([...byFolder].filter(([folder]) => folder && !owners.has(folder)));
    const inferred = await inferOwners({ fleet, entrance, agents, notes }, unowned);
    for (const [folder, owner] of inferred) owners.set(folder, owner);
  }

  const problems = [...tally.gaps, ...gapsAmong(all)]
    .filter((gap) => mayConcern(gap, (folder) => owners.has(folder)))
    .map(({ problem }) => (place ? `${place}: ${problem}` : problem));
  for (const problem of problems.slice(0, MAX_PROBLEMS)) notes.add(problem);
  if (problems.length > MAX_PROBLEMS)
    notes.add(`${problems.length - MAX_PROBLEMS} more files are not counted whole`);

  const quotas = tally.quotas.filter(({ resetsAt }) => resetsAt > Date.now());
  return {
    shares: [...owners].flatMap(([folder, owner]) =>
      (byFolder.get(folder) ?? []).map((share) => ({ ...share, owner })),
    ),
    elsewhere:
      workspaces.length > 0 ? [] : all.filter(({ label }) => !owners.has(label.folder ?? "")),
    quotas: quotas.map(({ program, name, percent, resetsAt, at }) => ({
      ...{ program, name, percent },
      resets_at: new Date(resetsAt).toISOString(),
      read_at: new Date(at).toISOString(),
      ...(place && { machine: place }),
    })),
  };
}

type PullRequests = Map<string, NonNullable<UsageAnswer["rows"][number]["pull_request"]>>;

const branchKey = (project: string | null, branch: unknown) => JSON.stringify([project, branch]);

async function pullRequestsOf(
  { fleet }: QueryRequest,
  shares: OwnedShare[],
): Promise<PullRequests> {
  const owners = new Set(shares.map(({ owner }) => owner));
  const found = [...owners].map(async ({ id, project, removed }) => {
    if (id === undefined || removed) return [];
    const read = (name: string) =>
      fleet.withWorkspace(id, (it) => it.field(name)).catch(() => null);
    const [branch, number, state, url] = await Promise.all(BRANCH_FIELDS.map(read));
    if (typeof number !== "number") return [];
    const text = (value: unknown) => (typeof value === "string" ? value : null);
    return [[branchKey(project, branch), { number, state: text(state), url: text(url) }] as const];
  });
  return new Map((await Promise.all(found)).flat());
}

function rowsOf(
  shares: OwnedShare[],
  by: Grouping,
  pullRequests?: PullRequests,
): UsageAnswer["rows"] {
  const hasProjects = new Set(shares.map(({ owner }) => owner.project)).size > 1;
  const keyOf = ({ owner, label, firstAt }: OwnedShare) => {
    if (by === "workspace" && !owner.removed) return owner.name;
    if (by === "day") return localDay(firstAt);
    if (by === "model") return label.model ?? "(unknown)";
    // Unlike a workspace's name, these may be the same in two repositories.
    const name = by === "workspace" ? `${owner.name} (removed)` : label.branch || "(unknown)";
    return hasProjects ? `${owner.project ?? owner.name}: ${name}` : name;
  };
  const rows = [...groupBy(shares, keyOf)].map(([key, group]) => {
    const [{ owner, label }] = group;
    const project = (by === "workspace" || by === "branch") && owner.project;
    const pull = pullRequests?.get(branchKey(owner.project, label.branch));
    return {
      key,
      ...toJson(sum(group)),
      ...(project && { project }),
      ...(pull && { pull_request: pull }),
    };
  });
  const isPriced = rows.every(({ cost_usd }) => cost_usd !== null);
  const sizeOf = (row: (typeof rows)[number]) =>
    by === "day" ? 0 : isPriced ? (row.cost_usd ?? 0) : row.tokens;
  return rows.sort((a, b) => sizeOf(b) - sizeOf(a) || (a.key < b.key ? -1 : 1));
}

function toJson(total: Total): UsageAnswer["total"] {
  const cost = costOf(total);
  return {
    tokens: tokensOf(total),
    input_tokens: total.input,
    output_tokens: total.output,
    cache_read_tokens: total.cacheRead,
    cache_write_tokens: total.cacheWrite,
    requests: total.requests,
    ...(typeof cost === "number"
      ? { cost_usd: cost }
      : { cost_usd: null, error: describeFailure(cost) }),
  };
}
