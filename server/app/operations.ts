// Everything that the front doors (CLI, HTTP, MCP and embedding) can ask of the core.
import type { Check, NewAgent, Segment, Transition } from "../../core/api/index.js";
import type { ContentContexts, ExpressionQuery } from "../../core/features/content/content.js";
import type { ContentQuery } from "../../core/features/content/render-sessions.js";
import type { AgentReadOptions } from "../../core/features/diagnostics/agent-reader.js";
import type { Claim, Explanation } from "../../core/features/diagnostics/explainer.js";
import type { PluginList } from "../../core/features/diagnostics/inventory.js";
import type { QueryDescription } from "../../core/features/queries/describe.js";
import type { QueryCall } from "../../core/features/queries/queries.js";
import type { HookInput, HookSettings, Reporter } from "../../core/status/hooks.js";
import type { RecordOptions } from "../../core/status/statuses.js";
import type { ApprovalList, PendingApproval, Review } from "../../core/features/trust/trust.js";
import type { MetadataQuery } from "../../core/fleet/fleet.js";
import type { ListQuery } from "../../core/fleet/lists.js";
import type { Location } from "../../core/fleet/locator.js";
import type { PluginStats } from "../../core/plugins/plugin-calls.js";
import type { Target } from "../../core/workspaces/workspace-finder.js";
import type { WaitOptions } from "../../core/fleet/waiting.js";
import type { ContentList, RenderedContent } from "../../core/shapes/content.js";
import type {
  Agent,
  AgentDetail,
  AgentList,
  Metadata,
  WaitResult,
} from "../../core/shapes/fleet.js";
import type { Paging, TaskPage } from "../../core/shapes/history.js";
import type { Created, ProjectList, RoleList, Transitioned } from "../../core/shapes/management.js";
import type { Hook, ReportedStatus } from "../../core/shapes/statuses.js";
import type { IncomingReport } from "../../core/status/reports.js";

export type { HookInput, HookSettings, IncomingReport, Reporter };
export type { Claim, ContentContexts, Explanation, ListQuery, PluginList, Review };
export type { Location, PluginStats, QueryCall, QueryDescription };

type Refresh = Pick<ListQuery, "forceRefresh" | "oneShot" | "signal">;

/**
 * Arguments and results are plain data, except for abort signals, `onProgress`, `onUpdate` and a
 * trust review's methods. Results may be cached objects that other callers share: never modify one.
 */
export interface Operations {
  /** The agents that match a query. */
  list(query: ListQuery): Promise<AgentList>;
  /** The notes that a list would have about the choice of folders. It contacts no other machine. */
  advice(options?: Refresh): Promise<string[]>;
  /** One workspace's fields. */
  metadata(target: Target, query: MetadataQuery): Promise<Metadata>;
  /** One agent in detail. */
  agent(target: Target, query: MetadataQuery): Promise<AgentDetail>;
  /** One agent in detail, piece by piece. Resolves after the last update. */
  readAgent(name: string, options: AgentReadOptions): Promise<void>;
  /** Yields the list at once and after every change, until the signal aborts. */
  follow(query: ListQuery, signal: AbortSignal): AsyncGenerator<AgentList, void>;
  /** Resolves as soon as an agent matches, or with no agents after the timeout. */
  wait(query: ListQuery, options: WaitOptions): Promise<WaitResult>;
  /** The values of the built-in `attention` field, most urgent first. */
  attentionOrder(): Promise<readonly string[]>;

  /** Records an agent's status, and resolves to its workspace's name. */
  report(
    target: Target,
    status: ReportedStatus,
    message?: string,
    hook?: Hook,
    options?: RecordOptions,
  ): Promise<string>;
  /** The name of the workspace that a target means. */
  workspaceName(target: Target): Promise<string>;
  /** A page of an agent's reports, newest first. */
  history(target: Target, paging: Paging): Promise<TaskPage>;

  /** Where a field is defined, and how it is read and cached. */
  explain(field: string, target: Target, options: Refresh): Promise<Explanation>;
  /** Checks the configuration, plugins, workspaces and file watching. */
  doctor(): Promise<Check[]>;
  /** The loaded plugins, and the masked ones. */
  plugins(): Promise<PluginList>;
  /** The totals of each loaded plugin's calls, by its name. */
  pluginStats(): Promise<Record<string, PluginStats>>;

  readonly content: ContentOperations;
  readonly find: FindOperations;
  readonly format: FormatOperations;
  readonly hooks: HookOperations;
  readonly trust: TrustOperations;
  readonly management: ManagementOperations;
  readonly queries: QueryOperations;
  readonly roots: RootOperations;
}

/** Guidance documents. */
export interface ContentOperations {
  /** Renders the documents that an expression selects. */
  get(expression: string, query: ExpressionQuery): Promise<RenderedContent>;
  /** Renders one document, by the name that `list` gives it. */
  document(name: string, query: ContentQuery): Promise<RenderedContent>;
  list(query: ContentQuery): Promise<ContentList>;
  /** The variables that `get` would render with. */
  contexts(expression: string, query: ExpressionQuery): Promise<ContentContexts>;
}

/** Finding workspaces, and the words that a shell completes. */
export interface FindOperations {
  one(target: Target, options: Refresh): Promise<Location>;
  /** Every workspace that has this name or branch, or else the one whose name starts with it. */
  all(word: string, options: Refresh): Promise<Location[]>;
  names(options: Refresh): Promise<string[]>;
  /** Every key and field, with the values that it can have where those are few. */
  fields(options: Refresh): Promise<Record<string, readonly string[]>>;
}

/** A Jinja template over the keys and fields of one agent. */
export interface FormatOperations {
  /** What a list must select for it. */
  fields(template: string): Promise<string[]>;
  apply(template: string, agents: readonly Agent[]): Promise<Segment[][]>;
}

/** The hooks of agent programs. Without a `program`, each method means the default one. */
export interface HookOperations {
  /** The programs that have hooks. */
  programs(): Promise<string[]>;
  /** What to install, and where. */
  settings(program?: string): Promise<HookSettings>;
  /** Whether the reporter's variables show that it may be a hook. */
  mayBeRunningAsHook(reporter: Reporter): Promise<boolean>;
  /** The report that a hook makes, or undefined when it makes none. */
  read(
    program: string | undefined,
    status: ReportedStatus,
    input: HookInput,
    reporter: Reporter,
  ): Promise<IncomingReport | undefined>;
}

export type { ApprovalList, PendingApproval };

/** Approval of the commands that workspaces define. */
export interface TrustOperations {
  review(target: Target): Promise<Review>;
  /** A review of each listed workspace. */
  reviewAll(): Promise<Review[]>;
  /** The stored approvals: every one, or those of a workspace's repository. */
  list(target?: Target): Promise<ApprovalList>;
  /** Withdraws every approval for the workspace's repository. */
  revoke(target: Target): Promise<Pick<Review, "name" | "trusted"> & { count: number }>;
}

/** Creating and controlling agents. */
export interface ManagementOperations {
  /** Whether any source has `manage: true`. */
  readonly offered: boolean;
  projects(signal: AbortSignal): Promise<ProjectList>;
  roles(project: string, signal: AbortSignal): Promise<RoleList>;
  create(agent: NewAgent, signal: AbortSignal): Promise<Created>;
  transition(name: string, transition: Transition, signal: AbortSignal): Promise<Transitioned>;
}

/** The commands, routes and tools that plugins add. */
export interface QueryOperations {
  describe(): QueryDescription[];
  run(name: string, call: QueryCall, signal?: AbortSignal): Promise<object>;
  /** A result as lines for a terminal, or undefined when the query has no such form. */
  format(name: string, result: object): Promise<string[] | undefined>;
}

/** A client's roots are the folders of this machine that it works in, as real paths. */
export interface RootOperations {
  /** Whether `useAsFleet` has any effect, which is only when no workspaces are configured. */
  readonly canBeFleet: boolean;
  /** The current directory of the command that is being answered. */
  readonly cwd: string;
  /** Replaces the fleet with the repositories or folders around these roots. */
  useAsFleet(roots: readonly string[]): Promise<void>;
  /** The id of the workspace at the first root that has one or, with `orOnly`, of the only one. */
  defaultWorkspace(
    roots: readonly string[],
    options: { orOnly: boolean },
  ): Promise<string | undefined>;
}
