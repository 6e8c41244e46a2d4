// Everything that the front doors (CLI, HTTP, MCP and embedding) can ask of the core. A row of the
// table gives an operation its type, its call over the socket, and its parameters in every door.
import type { NewAgent, Transition } from "../../core/api/index.js";
import type { Service } from "../../core/base/di.js";
import type { Variables } from "../../core/base/environment.js";
import type { ContentQuery, ExpressionQuery } from "../../core/features/content/content.js";
import { describeQueries } from "../../core/features/queries/describe.js";
import type { QueryCall } from "../../core/features/queries/queries.js";
import type { AgentQuery, MetadataQuery } from "../../core/fleet/fleet.js";
import type { ListQuery } from "../../core/fleet/lists.js";
import type { Verdict } from "../../core/fleet/waiting.js";
import { Registry } from "../../core/plugins/registry.js";
import type { Runtime } from "../../core/runtime.js";
import type { Agent } from "../../core/shapes/fleet.js";
import { REPORTED_STATUSES, type ReportedStatus } from "../../core/shapes/statuses.js";
import type { FollowOptions } from "../../core/fleet/agent-follower.js";
import type { HookInput, Reporter } from "../../core/status/hooks.js";
import type { IncomingReport } from "../../core/status/reports.js";
import type { Target } from "../../core/workspaces/workspace-finder.js";
import { WorkspaceIndex } from "../../core/workspaces/workspace-index.js";

export type { ContentContexts } from "../../core/features/content/content.js";
export type { Claim, Explanation } from "../../core/features/diagnostics/explainer.js";
export type { PluginList } from "../../core/features/diagnostics/inventory.js";
export type { QueryDescription } from "../../core/features/queries/describe.js";
export type { AgentTerminal, Whereabouts } from "../../core/features/terminals/terminals.js";
export type { ApprovalList, PendingApproval, Review } from "../../core/features/trust/trust.js";
export type { Location } from "../../core/fleet/locator.js";
export type { PluginStats } from "../../core/plugins/plugin-calls.js";
export type { HookSettings } from "../../core/status/hooks.js";
export type { HookInput, IncomingReport, ListQuery, QueryCall, Reporter };

/** A part of an operation's input that users of HTTP, MCP and embedding may give. */
export interface Parameter {
  type: "workspace" | "string" | "list" | "boolean" | "integer" | "number";
  /** It names the default, because some MCP clients drop a schema's. */
  description: string;
  required?: boolean;
  /** The only strings that it accepts. */
  values?: readonly string[];
}

/** What belongs to whoever asks, and not to the question. */
export type Caller = Pick<ListQuery, "signal" | "onProgress" | "oneShot">;

interface Context {
  runtime: Pick<Runtime, "get">;
  /** Imports a service on first use, so that a short command evaluates only what it needs. */
  get: <T>(importClass: () => Promise<Service<T>>) => Promise<T>;
}

const agentFollower = async () =>
  (await import("../../core/fleet/agent-follower.js")).AgentFollower;
const changes = async () => (await import("../../core/fleet/changes.js")).Changes;
const content = async () => (await import("../../core/features/content/content.js")).Content;
const doctor = async () => (await import("../../core/features/diagnostics/doctor.js")).Doctor;
const explainer = async () =>
  (await import("../../core/features/diagnostics/explainer.js")).Explainer;
const fleet = async () => (await import("../../core/fleet/fleet.js")).Fleet;
const histories = async () => (await import("../../core/status/histories.js")).Histories;
const hooks = async () => (await import("../../core/status/hooks.js")).Hooks;
const inventory = async () =>
  (await import("../../core/features/diagnostics/inventory.js")).Inventory;
const lineFormat = () => import("../../core/fleet/line-format.js");
const locator = async () => (await import("../../core/fleet/locator.js")).Locator;
const management = async () =>
  (await import("../../core/features/management/management.js")).Management;
const queries = async () => (await import("../../core/features/queries/queries.js")).Queries;
const statuses = async () => (await import("../../core/status/statuses.js")).Statuses;
const terminals = async () =>
  (await import("../../core/features/terminals/terminals.js")).Terminals;
const trust = async () => (await import("../../core/features/trust/trust.js")).Trust;
const waiting = async () => (await import("../../core/fleet/waiting.js")).Waiting;

const workspace: Parameter = {
  type: "workspace",
  required: true,
  description: "The agent's name or id, as the list of agents gives it; never a path",
};
const guidedWorkspace: Parameter = {
  type: "workspace",
  description: "The workspace to write for, by name or id",
};
const listedFields: Parameter = {
  type: "list",
  description:
    "Only these fields, comma-joined, such as git_branch,git_dirty. By default the main ones, " +
    "which are marked include_in_list",
};
const fields: Parameter = {
  type: "list",
  description: "Only these fields, comma-joined, such as git_branch,git_dirty. By default all",
};
const where: Parameter = {
  type: "string",
  description:
    "Comma-joined conditions that must all hold: f=a, f=a|b or f!=a, with null for none and a " +
    "backslash to escape; f>n, f>=n, f<n or f<=n for numbers and times; f~glob. " +
    "f is any field, or name, status, project, role, id, path, current_task or status_since. " +
    "attention!=null finds the agents that need someone",
};
const forceRefresh: Parameter = {
  type: "boolean",
  description: "Bypasses every cache. Off by default, since git fields are current without it",
};

/** To a wait's cursor, a verdict on another commit is a new one, even in the same words. */
const VERDICT: Verdict = {
  fields: ["attention", "attention_reason", "git_commit"],
  // This reason quotes an error, which may hold a countdown or a request's id.
  steady: (values) =>
    values.attention === "unknown" ? { ...values, attention_reason: null } : values,
};

interface WaitQuery extends ListQuery {
  /** Only these workspaces count, as a command line names them. */
  names?: readonly string[];
  since?: string;
  /** In milliseconds since the epoch, so that a wait that starts over keeps it. */
  deadline?: number;
}

interface Report extends IncomingReport {
  workspace: Target;
  /**
   * A command that has given up on a server records the report itself. So a server stores none after
   * this time, in milliseconds since the epoch, when it could land on top of a newer one.
   */
  deadline?: number;
}

type About<Rest> = Rest & { workspace: Target };

/** Results may be cached objects that other callers share: never modify one. */
const OPERATIONS = {
  /** The agents that match a query. */
  list: operation(
    { fields: listedFields, where, forceRefresh },
    async ({ get }, query: ListQuery, caller) => (await get(fleet)).list({ ...query, ...caller }),
  ),
  /** Yields the list at once and after every change, until the caller's signal aborts. */
  follow: operation(
    {
      fields: listedFields,
      extraFields: {
        type: "list",
        description: "More fields, comma-joined, which are added wherever they are offered",
      },
      where,
    },
    async function* ({ get }, query: ListQuery, caller) {
      yield* (await get(changes)).follow({ ...query, ...caller }, signalOf(caller));
    },
  ),
  /** Resolves as soon as an agent matches, or with no agents at the deadline. */
  wait: operation(
    {
      where,
      since: {
        type: "string",
        description: "The `cursor` of the previous answer. By default every matching agent counts",
      },
      fields: listedFields,
    },
    async ({ get }, { names = [], since, deadline, ...query }: WaitQuery, caller) => {
      const { oneShot, signal } = caller;
      const ids = await Promise.all(
        names.map(async (word) => {
          const found = await (await get(locator)).all(word, { oneShot });
          // A word that means no workspace stays, to be refused.
          return found.length > 0 ? found.map(({ id }) => id) : [word];
        }),
      );
      const timeout = deadline && Math.max(deadline - Date.now(), 0);
      const options = { names: ids.flat(), since, timeout, signal: signalOf(caller) };
      return (await get(waiting)).until({ ...query, oneShot, signal }, options, VERDICT);
    },
  ),
  /** One workspace's fields. */
  metadata: operation(
    { workspace, fields, forceRefresh },
    async ({ get }, { workspace, ...query }: About<MetadataQuery>, caller) =>
      (await get(fleet)).metadata(workspace, { ...query, ...caller }),
  ),
  /** One agent in detail. */
  agent: operation(
    { workspace, fields, forceRefresh },
    async ({ get }, { workspace, ...query }: About<AgentQuery>, caller) =>
      (await get(fleet)).agent(workspace, { ...query, ...caller }),
  ),
  /** Yields one agent's fields as each is read, and again as they change, until the signal aborts. */
  followAgent: operation(
    {},
    async function* ({ get }, input: FollowOptions & { workspace: string }, caller) {
      yield* (await get(agentFollower)).follow(input.workspace, signalOf(caller), input);
    },
  ),
  /** The notes that a list would have about the choice of folders. It contacts no other machine. */
  advice: operation({}, async ({ get }, _, { oneShot }) => (await get(fleet)).advice({ oneShot })),
  /** The values of the built-in `attention` field, most urgent first. */
  attentionOrder: operation(
    {},
    async (): Promise<readonly string[]> =>
      (await import("../../plugins/collectors/attention/decide.js")).ATTENTION,
  ),

  /** Records an agent's status, and resolves to its workspace's name. */
  report: operation(
    {
      workspace,
      status: {
        type: "string",
        required: true,
        values: REPORTED_STATUSES,
        description: "waiting means waiting for a person",
      },
      message: {
        type: "string",
        description:
          "One line, best under 60 characters: the task, or what you need. Without it the current task is kept",
      },
    },
    async ({ get }, { workspace, status, message, hook, deadline = Infinity }: Report, caller) => {
      const confirm = () => {
        caller.signal?.throwIfAborted();
        if (caller.oneShot && Date.now() > deadline) throw new Error("the server was too slow");
      };
      return (await get(statuses)).report(workspace, status, message, hook, { confirm });
    },
  ),
  /** Marks the end of an agent's turn as seen, and resolves to its workspace's name. */
  seen: operation({ workspace }, async ({ get }, { workspace }: About<unknown>) =>
    (await get(statuses)).markSeen(workspace),
  ),
  /** A page of an agent's history, newest first. */
  history: operation(
    {
      workspace,
      page: {
        type: "integer",
        description: "1 by default, and for any lower number. A page past the end is empty",
      },
      pageSize: { type: "integer", description: "20 by default, and clamped to between 1 and 100" },
    },
    async ({ get }, { workspace, page, pageSize }: About<{ page?: number; pageSize?: number }>) =>
      (await get(histories)).page(workspace, { page, page_size: pageSize }),
  ),
  workspaceName: operation({}, async ({ get }, target: Target) =>
    (await get(statuses)).nameOf(target),
  ),

  /** The agent programs that have hooks. */
  hookPrograms: operation({}, async ({ get }) => (await get(hooks)).programs()),
  /** What to install for a program, or for the default one, and where. */
  hookSettings: operation({}, async ({ get }, { program }: { program?: string }) =>
    (await get(hooks)).settings(program),
  ),
  readHook: operation(
    {},
    async (
      { get },
      hook: { program?: string; status: ReportedStatus; input: HookInput; reporter: Reporter },
    ) => (await get(hooks)).read(hook.program, hook.status, hook.input, hook.reporter),
  ),

  /** Renders the guidance documents that an expression selects. */
  content: operation(
    {
      expression: {
        type: "string",
        required: true,
        description:
          "Categories or collections from list_content, comma-joined. lang/python+go takes only " +
          "the files of lang that match python or go",
      },
      pattern: { type: "string", description: "A glob that replaces the categories' own patterns" },
      workspace: guidedWorkspace,
      forceRefresh,
    },
    async ({ get }, { expression, ...query }: ExpressionQuery & { expression: string }, caller) =>
      (await get(content)).get(expression, { ...query, ...caller }),
  ),
  /** The variables that `content` would render with. */
  contexts: operation(
    {},
    async ({ get }, { expression, ...query }: ExpressionQuery & { expression: string }, caller) =>
      (await get(content)).contexts(expression, { ...query, ...caller }),
  ),
  listContent: operation(
    { workspace: guidedWorkspace, forceRefresh },
    async ({ get }, query: ContentQuery) => (await get(content)).list(query),
  ),
  /** Renders one document, by the name that `listContent` gives it. */
  document: operation({}, async ({ get }, { name, ...query }: ContentQuery & { name: string }) =>
    (await get(content)).document(name, query),
  ),

  /** Where a field is defined, and how it is read and cached. */
  explain: operation(
    {},
    async ({ get }, input: About<{ field: string; forceRefresh?: boolean }>, caller) => {
      const { field, workspace, forceRefresh } = input;
      return (await get(explainer)).explain(field, workspace, { forceRefresh, ...caller });
    },
  ),
  /** Checks the configuration, plugins, workspaces and file watching. */
  doctor: operation({}, async ({ get }) => (await get(doctor)).examine()),
  /** The loaded plugins, and the masked ones. */
  plugins: operation({}, async ({ get }) => (await get(inventory)).list()),
  /** The totals of each loaded plugin's calls, by its name. */
  pluginStats: operation({}, async ({ get }) => (await get(inventory)).stats()),

  findOne: operation({}, async ({ get }, target: Target, { oneShot }) =>
    (await get(locator)).one(target, { oneShot }),
  ),
  /** Every workspace that has this name or branch, or else the one whose name starts with it. */
  findAll: operation({}, async ({ get }, word: string, { oneShot }) =>
    (await get(locator)).all(word, { oneShot }),
  ),
  /** The terminals that a workspace's agent may be on, or how to resume it. */
  whereabouts: operation({}, async ({ get }, target: Target, caller) =>
    (await get(terminals)).find(target, caller),
  ),
  /** Where every workspace is. It enters none. */
  locations: operation({}, async ({ get }, _, { oneShot }) =>
    (await get(locator)).every({ oneShot }),
  ),
  workspaceNames: operation({}, async ({ get }, _, { oneShot }) =>
    (await get(locator)).names({ oneShot }),
  ),
  /** The fields that collectors have declared. It asks no workspace. */
  knownFields: operation({}, ({ runtime }) => runtime.get(Registry).knownFields().names),
  /** Every key and field, with the values that it can have where those are few. */
  fieldValues: operation({}, async ({ get }, _, { oneShot }) =>
    (await get(locator)).fields({ oneShot }),
  ),

  /** What a list must select for a Jinja template over the keys and fields of one agent. */
  fieldsOfFormat: operation({}, async (_, template: string) =>
    (await lineFormat()).fieldsOfFormat(template),
  ),
  applyFormat: operation({}, async (_, input: { template: string; agents: readonly Agent[] }) =>
    (await lineFormat()).applyFormat(input.template, input.agents),
  ),

  /** The commands of a workspace that await approval. A review has methods, so no socket can carry it. */
  review: operation({}, async ({ get }, target: Target) => (await get(trust)).review(target)),
  reviewAll: operation({}, async ({ get }) => (await get(trust)).reviewAll()),
  /** The stored approvals: every one, or those of a workspace's repository. */
  approvals: operation({}, async ({ get }, { workspace }: { workspace?: Target }) =>
    (await get(trust)).list(workspace),
  ),
  /** Withdraws every approval for the workspace's repository. */
  revoke: operation({}, async ({ get }, target: Target) => (await get(trust)).revoke(target)),

  projects: operation({}, async ({ get }, _, caller) =>
    (await get(management)).projects(signalOf(caller)),
  ),
  roles: operation({}, async ({ get }, project: string, caller) =>
    (await get(management)).roles(project, signalOf(caller)),
  ),
  createAgent: operation({}, async ({ get }, agent: NewAgent, caller) =>
    (await get(management)).create(agent, signalOf(caller)),
  ),
  transition: operation(
    {},
    async (
      { get },
      { name, transition, force }: { name: string; transition: Transition; force?: boolean },
      caller,
    ) => (await get(management)).transition(name, transition, signalOf(caller), { force }),
  ),

  /** Checks a local worktree anew, and removes it. Resolves to the reasons that it stayed, if any. */
  removeWorktree: operation({}, async ({ get }, id: string, caller) =>
    (await get(management)).removeWorktree(id, signalOf(caller)),
  ),

  /** The commands, routes and tools that plugins add. */
  describeQueries: operation({}, ({ runtime }) => describeQueries(runtime.get(Registry))),
  /** Each query adds parameters of its own. */
  runQuery: operation(
    { forceRefresh },
    async ({ get }, { name, ...call }: QueryCall & { name: string }, { signal, ...caller }) =>
      (await get(queries)).run(name, { ...call, ...caller }, signal),
  ),
  /** A query's result as lines for a terminal, or undefined when it has no such form. */
  formatQuery: operation({}, async ({ get }, { name, result }: { name: string; result: object }) =>
    (await get(queries)).format(name, result),
  ),

  /** How the fleet is defined. `cwd` is the current directory of the command that is being answered. */
  fleetSettings: operation({}, ({ runtime }) => {
    const { configured, definition, entries } = runtime.get(WorkspaceIndex);
    const manageable = entries.some(({ source }) => source.manage !== undefined);
    return { cwd: definition.cwd, configured, manageable };
  }),
  /** Which of these variables a service needs, for commands that have them to use it. */
  serviceVariables: operation({}, async ({ runtime }, env: Variables) =>
    (await import("./variables.js")).serviceVariables(env, runtime.get(Registry)),
  ),
  /** Unless workspaces are configured, replaces the fleet with those around an MCP client's roots. */
  useRoots: operation({}, ({ runtime }, roots: readonly string[]) =>
    runtime.get(WorkspaceIndex).useRoots(roots),
  ),
  /** The id of the workspace at the first root that has one or, with `orOnly`, of the only one. */
  defaultWorkspace: operation(
    {},
    async ({ get }, { roots, orOnly }: { roots: readonly string[]; orOnly: boolean }) =>
      (await get(locator)).defaultId(roots, { orOnly }),
  ),
};

/** `parameters` are the keys of its input that HTTP, MCP and embedding offer, if they offer it. */
function operation<Input, Result>(
  parameters: { readonly [Key in keyof NoInfer<Input>]?: Parameter },
  run: (context: Context, input: Input, caller: Caller) => Result,
) {
  return { parameters: parameters as Readonly<Record<string, Parameter>>, run };
}

const signalOf = ({ signal }: Caller) => signal ?? new AbortController().signal;

export type OperationName = keyof typeof OPERATIONS;
type Handler<Name extends OperationName> = (typeof OPERATIONS)[Name]["run"];
export type InputOf<Name extends OperationName> = Parameters<Handler<Name>>[1];
export type ResultOf<Name extends OperationName> = ReturnType<Handler<Name>>;
export type ArgumentsOf<Name extends OperationName> =
  unknown extends InputOf<Name>
    ? [input?: undefined, caller?: Caller]
    : [input: InputOf<Name>, caller?: Caller];

export type Operations = {
  readonly [Name in OperationName]: (...args: ArgumentsOf<Name>) => ResultOf<Name>;
};

export function parametersOf(name: OperationName): Readonly<Record<string, Parameter>> {
  return OPERATIONS[name].parameters;
}

/** The operations, answered by the services of a runtime in this process until it is `disposed` of. */
export function bindOperations(runtime: Context["runtime"], disposed: AbortSignal): Operations {
  const imported = new Map<unknown, Service>();
  const context: Context = {
    runtime,
    async get<T>(importClass: () => Promise<Service<T>>) {
      if (!imported.has(importClass)) imported.set(importClass, await importClass());
      disposed.throwIfAborted();
      return runtime.get(imported.get(importClass) as Service<T>);
    },
  };
  const bound = Object.entries(OPERATIONS).map(([name, { run }]) => [
    name,
    (input: never, caller: Caller = {}) => run(context, input, caller),
  ]);
  return Object.fromEntries(bound) as Operations;
}
