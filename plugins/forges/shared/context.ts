import type {
  Forge,
  ForgeServer,
  PluginHost,
  PullRequest,
  PullRequestFieldName,
  RecordSchema,
  Workspace,
} from "fleetmeta/plugin";
import { PULL_REQUEST_FIELDS } from "fleetmeta/plugin";
import type { Remotes } from "./remotes.js";

export type AnyForge = Forge<ForgeServer, PullRequest>;

/** What every part of one forge plugin's collector works with. */
export interface Context {
  forge: AnyForge;
  host: PluginHost;
  /** Shared by all forge plugins of the host. */
  remotes: Remotes;
  /** Aborted when fleetmeta shuts down. */
  signal: AbortSignal;
}

export const FIELD_NAMES = Object.keys(PULL_REQUEST_FIELDS) as PullRequestFieldName[];

/** The fields that take requests of their own, which are sent only when one is asked for. */
export type CauseName = "pull_request_failures" | "pull_request_comments";

/** The fields that every lookup gives. */
export type FactName = Exclude<PullRequestFieldName, CauseName | "pull_request_checked_at">;

export const FACT_NAMES = FIELD_NAMES.filter(
  (name): name is FactName => !/_(failures|comments|checked_at)$/.test(name),
);

/** Servers work on a query for ten seconds, and then say that it was too large. */
const SHORTEST_REQUEST_TIMEOUT = 12_000;

/** The time limits of a forge, in milliseconds. All follow from `timeouts.collection`. */
export function timingOf({ timeouts: { collection } }: PluginHost) {
  const request = Math.ceil(Math.max(SHORTEST_REQUEST_TIMEOUT, 1.2 * collection));
  return {
    /** A request that takes longer than this shows that the server is slow. */
    prompt: 0.1 * collection,
    /** How long a batch should take, so that a workspace's two fit in `wait`. */
    batch: 0.4 * collection,
    /** How long a field waits for a slow server, which leaves time to serve last known values. */
    wait: 0.8 * collection,
    /** The timeout of one request, which goes on after the fields have stopped waiting. */
    request,
  };
}

/** A plugin with these fields describes the checkout, where one that overrides a field does not. */
const CHECKOUT_ROLE = ["git_remote_urls", "git_branch"];

/**
 * Reads a fact about the checkout, ignoring overrides; undefined in a plain folder or a bare
 * repository. The type is not checked.
 */
export async function gitFact<T>(workspace: Workspace, name: string): Promise<T> {
  const from = await workspace.providerOf(CHECKOUT_ROLE);
  return (from === undefined ? undefined : await workspace.field(name, { from })) as T;
}

/** Opens a part of the plugin's cache, which all of the user's processes share. */
export function openCache<T extends object>(
  host: PluginHost,
  folder: string,
  schema: RecordSchema<T>,
) {
  return host.store({ folder, version: 2, schema, maxAge: "14d" });
}
