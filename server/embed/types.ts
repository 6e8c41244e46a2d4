// The public types. They are written out, not inferred from the core's schemas, so that neither zod
// nor an internal change becomes public by accident. host.ts fails to compile if the core's results
// stop matching them.
import type { Plugin, Agent, AgentList, Metadata } from "../../core/api/index.js";

export type { Agent, AgentList, FieldValue, Metadata } from "../../core/api/index.js";

/** How to set up a {@link Host}. Everything is optional. */
export interface HostOptions {
  /** Folders or globs that replace the configured `workspaces`. */
  paths?: readonly string[];
  /** Adds the workspaces where this machine's agents are found, as `--all` does. */
  all?: boolean;
  /** A configuration file that overrides the user's own. By default `FLEETMETA_CONFIG`. */
  configFile?: string;
  /** Settings in the shape of a configuration file. They override every file. */
  config?: Record<string, unknown>;
  /** More plugins, as objects. Their options come from `plugins` in the configuration, by name. */
  plugins?: readonly Plugin[];
  /** Runs the commands that workspaces define, without approval. */
  trust?: boolean;
  /** Set to false for a short-lived host, which gains nothing from watching files. */
  watch?: boolean;
  /** The whole environment of the host and its commands; by default the process's own. */
  env?: Readonly<Record<string, string | undefined>>;
  /** Where relative paths start; by default the process's own. */
  cwd?: string;
}

/** Options that every query takes. */
export interface RefreshOptions {
  /** Bypasses every cache. */
  forceRefresh?: boolean;
}

/** For {@link Host.getMetadata} and {@link Host.showAgent}. */
export interface MetadataOptions extends RefreshOptions {
  /** Only these fields. */
  fields?: readonly string[];
}

/** For {@link Host.listAgents}. */
export interface ListOptions extends MetadataOptions {
  /** Conditions such as `status=busy|waiting,attention!=null`. */
  where?: string;
}

/** For {@link Host.waitForAgents}. */
export interface WaitOptions {
  /** Only these fields. */
  fields?: readonly string[];
  /** An earlier wait's `cursor`. The agents that matched then are left out until they change. */
  since?: string;
  /** By default there is no limit. */
  timeoutMs?: number;
  /** Makes the wait reject. */
  signal?: AbortSignal;
}

/** For {@link Host.showTaskHistory}. */
export interface HistoryOptions {
  /** 1 by default, and for any lower number. */
  page?: number;
  /** 20 by default, and clamped to between 1 and 100. */
  pageSize?: number;
}

/** For {@link Host.listContent}. */
export interface ContentOptions extends RefreshOptions {
  /** Without one, there is only the operator's content, and no field is known. */
  workspace?: string;
  /** Who the documents are for; templates see it as `agent`. */
  client?: { name: string; version: string };
}

/** For {@link Host.getContent}. */
export interface RenderOptions extends ContentOptions {
  /** A glob that replaces the categories' own patterns. */
  pattern?: string;
}

/**
 * A running fleetmeta. A workspace is given by name or id, and every answer is the caller's own
 * copy. A wrong request rejects with an error whose `name` is `UsageError` or `NotFoundError`.
 */
export interface Host {
  /** The agents that match, with their `include_in_list` fields or exactly those asked for. */
  listAgents(options?: ListOptions): Promise<AgentList>;
  /** One agent in detail. */
  showAgent(workspace: string, options?: MetadataOptions): Promise<AgentDetail>;
  /** One workspace's fields. */
  getMetadata(workspace: string, options?: MetadataOptions): Promise<Metadata>;
  /** Records what an agent is doing. Without a message, its current task is kept. */
  reportStatus(
    workspace: string,
    status: "busy" | "waiting" | "idle" | "failed",
    message?: string,
  ): Promise<void>;
  /** What an agent has reported, newest first. */
  showTaskHistory(workspace: string, options?: HistoryOptions): Promise<TaskPage>;
  /** Resolves with the matching agents as soon as there is one, or with none after the timeout. */
  waitForAgents(where: string, options?: WaitOptions): Promise<WaitResult>;
  /** Renders the guidance documents that an expression names. */
  getContent(expression: string, options?: RenderOptions): Promise<RenderedContent>;
  /** The categories, collections and files of guidance. */
  listContent(options?: ContentOptions): Promise<ContentList>;
  /** Ends every process, watch, stream and MCP session of this host. */
  dispose(): Promise<void>;
}

/** An agent with every field of its workspace. */
export interface AgentDetail extends Omit<Agent, "metadata"> {
  /** The source's own id, where it has one. */
  workspace_id: string | null;
  /** What it was created to do, where its source knows. */
  spec: string | null;
  /** Every field, or those asked for. */
  metadata: Metadata;
}

/** The agents that ended a wait. */
export interface WaitResult extends AgentList {
  /** Whether the time ran out first, in which case there are no agents. */
  timed_out: boolean;
  /** The next wait's `since`. Any fleetmeta process of this user accepts it for a week. */
  cursor: string;
}

/** A page of an agent's reports. */
export interface TaskPage {
  /** Newest first. */
  tasks: { state: string; message: string; uri: string | null; created_at: string }[];
  /** On all pages together. */
  total_count: number;
  /** Starts at 1. */
  page: number;
  /** After clamping. */
  page_size: number;
  /** At this page size. */
  total_pages: number;
}

/** What every answer about guidance has. */
export interface ContentAnswer {
  /** Each `name` is also an expression that asks for that document. */
  files: {
    name: string;
    category: string;
    description?: string;
    instruction?: string;
    type?: string;
  }[];
  /** The fields that the documents use but that are unknown or stale. */
  metadata_errors?: Record<string, string>;
  /** The extractors, files and categories that failed, and were left out. */
  errors?: Record<string, string>;
}

/** Rendered guidance. */
export interface RenderedContent extends ContentAnswer {
  /** One document alone, or each of several under a `--- name ---` line. */
  content: string;
}

/** The guidance on offer. */
export interface ContentList extends ContentAnswer {
  /** Folders of documents. */
  categories: { name: string; description?: string; dir: string; patterns: string[] }[];
  /** Groups of categories. */
  collections: { name: string; description?: string; categories: string[] }[];
}
