import { posix } from "node:path";
import type { Agent, Query, QueryRequest, WorkspaceReference } from "fleetmeta/plugin";
import * as z from "zod";

/** One entry of `change_overlaps`. */
export type Overlap = { agent: string; id: string } & Omit<Pair, "agents">;

/** One entry of `change_renames`. */
export type Rename = Record<"from" | "to", string>;

const pair = z.object({
  agents: z.array(z.string()).describe("The two agents' names"),
  paths: z.array(z.string()).describe("The paths that both changed"),
  conflicts: z
    .array(z.string())
    .nullable()
    .describe("Those that git could not merge; null if it is not known whether there are any"),
  unknown: z.string().optional().describe("Why some of the paths could not be compared"),
});

const overlapsAnswer = z.object({
  overlaps: z.array(pair),
  changed_by: z
    .array(z.string())
    .optional()
    .describe("With a path: the other agents that have changed it"),
  errors: z
    .record(z.string(), z.string())
    .optional()
    .describe("The agents that could not be compared, with the cause. They may overlap too"),
});

type Pair = z.infer<typeof pair>;
type OverlapsAnswer = z.infer<typeof overlapsAnswer>;

export const OVERLAPS_QUERY: Query<OverlapsAnswer> = {
  description:
    "Find agents that have changed the same files, and where they would conflict. Uncommitted " +
    "work counts. Before editing a file, give its path to learn who else has changed it.",
  tool: "find_overlaps",
  workspace: "Only this workspace's overlaps",
  parameters: {
    path: { type: "string", description: "A file or folder: say who else has changed it" },
  },
  result: overlapsAnswer,
  run,
  format,
};

async function run(request: QueryRequest): Promise<OverlapsAnswer> {
  const hasPath = request.parameters.path !== undefined;
  const own = request.workspace ?? (hasPath ? request.caller?.workspace : undefined);
  const fields = ["change_group", "change_base", "change_overlaps"];
  if (hasPath)
    fields.push("change_own_paths", "change_renames", "change_prefix", "change_checkout");
  const { agents } = await request.fleet.listAgents({ fields });
  const self = agents.find(({ id }) => id === own?.id);
  if (own && !self) throw usageError(`Workspace '${own.name}' is not in the fleet`);
  const path = hasPath ? pathInRepository(request, agents) : undefined;
  const ownGroup = self && groupOf(self);
  const relevant = agents.filter((agent) => !ownGroup || (groupOf(agent) ?? ownGroup) === ownGroup);
  const matches = matcherOf(path, relevant);

  const errors = relevant.flatMap((agent) => {
    const problem = problemOf(agent, fields);
    return problem === undefined ? [] : [[agent.name, problem] as const];
  });
  const isOther = ({ metadata }: Agent) =>
    !self || metadata.change_checkout !== self.metadata.change_checkout;
  const changers = relevant.filter(
    (agent) => isOther(agent) && listOf<string>(agent, "change_own_paths").some(matches),
  );
  return {
    overlaps: pairsOf(self ? [self] : agents, matches),
    ...(path !== undefined && { changed_by: changers.map(({ name }) => name) }),
    ...(errors.length > 0 && { errors: Object.fromEntries(errors) }),
  };
}

/** Whether a changed file is at or below the path, by any name that it has in some agent. */
function matcherOf(path: string | undefined, agents: readonly Agent[]) {
  const isWithin = (file: string) =>
    path === undefined || path === "." || `${file}/`.startsWith(`${path}/`);
  const otherNames = new Set(
    agents
      .flatMap((agent) => listOf<Rename>(agent, "change_renames"))
      .flatMap(({ from, to }) => (isWithin(from) || isWithin(to) ? [from, to] : [])),
  );
  return (file: string) => isWithin(file) || otherNames.has(file);
}

const usageError = (message: string) => Object.assign(new Error(message), { name: "UsageError" });

/** The path parameter, from the top of the caller's repository or else the named workspace's. */
function pathInRepository(request: QueryRequest, agents: readonly Agent[]): string {
  const { parameters, caller, workspace } = request;
  const given = String(parameters.path);
  const from = caller?.workspace ? caller.directory : workspace?.path;
  const within = ({ id, path }: WorkspaceReference) => {
    const prefix = agents.find((agent) => agent.id === id)?.metadata.change_prefix;
    const inWorkspace = posix.relative(path, posix.resolve(from ?? path, given));
    return posix.join(typeof prefix === "string" ? prefix : ".", inWorkspace);
  };
  const candidates =
    from === undefined
      ? [posix.join(given, ".")]
      : [caller?.workspace, workspace].filter((each) => each !== undefined).map(within);
  const path = candidates.find((each) => !/^(\.\.(\/|$)|\/)/.test(each));
  if (path !== undefined && given !== "") return path;
  throw usageError(`'${given}' is not a path in the workspace; give one such as src/app.ts`);
}

/** Undefined when the agent might be anyone's peer. */
function groupOf({ metadata, errors }: Agent) {
  return errors?.change_group ? undefined : (metadata.change_group ?? undefined);
}

function listOf<T>({ metadata }: Agent, field: string): T[] {
  const value = metadata[field];
  return Array.isArray(value) ? (value as T[]) : [];
}

/** Why the agent could not be compared. A plain folder has no change, which is no problem. */
function problemOf({ metadata, errors = {} }: Agent, fields: readonly string[]) {
  const failed = fields.find((field) => field in errors);
  if (failed) return errors[failed];
  if (!metadata.change_group) return Object.values(errors)[0];
  return metadata.change_base ? undefined : "it has no base branch";
}

/** Each pair once, with only the paths that match. */
function pairsOf(agents: readonly Agent[], matches: (path: string) => boolean): Pair[] {
  const done = new Set<string>();
  return agents.flatMap((agent) => {
    // A last known value says nothing about the present.
    if (agent.errors?.change_overlaps) return [];
    done.add(agent.id);
    return listOf<Overlap>(agent, "change_overlaps").flatMap((overlap): Pair[] => {
      const paths = overlap.paths.filter(matches);
      if (done.has(overlap.id) || paths.length === 0) return [];
      const { unknown } = overlap;
      const conflicts = overlap.conflicts?.filter(matches) ?? [];
      const pair = { agents: [agent.name, overlap.agent], paths, conflicts };
      if (unknown === undefined) return [pair];
      return [{ ...pair, conflicts: conflicts.length > 0 ? conflicts : null, unknown }];
    });
  });
}

function format({ overlaps, changed_by, errors = {} }: OverlapsAnswer): string[] {
  const problems = Object.entries(errors).map(([name, cause]) => `Not compared: ${name}: ${cause}`);
  const among = problems.length > 0 ? " among the agents that could be compared" : "";
  const lines = overlaps.flatMap(({ agents, paths, conflicts, unknown }) => {
    const otherwise = unknown === undefined ? "merges" : "unknown";
    const verdict = (path: string) => (conflicts?.includes(path) ? "conflict" : otherwise);
    return [
      `${agents.join(" and ")}${unknown === undefined ? "" : ` (${unknown})`}`,
      ...paths.map((path) => `  ${verdict(path).padEnd(8)}  ${path}`),
    ];
  });
  if (changed_by?.length) lines.unshift(`Changed by: ${changed_by.join(", ")}`);
  else if (changed_by) lines.unshift(`Nobody else has changed it${among}.`);
  else if (lines.length === 0) lines.push(`No overlaps${among}.`);
  return [...lines, ...problems];
}
