// Workspaces that nobody chose: they are listed because an agent works there.
import { posix } from "node:path";
import type { Place } from "../agents/inspector.js";
import { failureError, type Machine, type TrustRequest, type WorkspaceSpec } from "../api/index.js";
import { isUnreachable, messageOf } from "../base/errors.js";
import { shellWord } from "../base/shell-word.js";
import type { Job } from "../engine/job.js";
import type { RegisteredCollector, Registry } from "../plugins/registry.js";
import type { WorkspaceState } from "./workspace-state.js";

/** Where the agents of one machine work, or did within the last day. */
export interface Workplaces {
  /** For each session, where it works now and where it was started. */
  sessions: Place[][];
  /** The folders of workspaces that reports came from. */
  reported: Place[];
  /** The programs whose sessions could not be read. */
  failures: { program: string; error: Error }[];
}

/** Tells where agents work. That takes reports, which are a higher layer, so the runtime provides it. */
export class AgentPlaces {
  constructor(readonly on: (job: Job, machine: Machine) => Promise<Workplaces>) {}
}

/** The folder of the workspace that a session in this place has when nothing else lists it. */
export const folderOf = ({ checkout, path }: Place): string => checkout ?? path;

/** Implements `listing.listFound`. What cannot be read is a row that says so, and costs no other. */
export async function listFound(
  machine: Machine,
  { sessions, reported, failures }: Workplaces,
  listFolder: (folder: string, around: boolean) => Promise<WorkspaceSpec[]>,
): Promise<WorkspaceSpec[]> {
  const unreadable = (path: string, error: unknown): WorkspaceSpec => {
    if (isUnreachable(error)) throw error;
    const unavailable = messageOf(error);
    const names = [posix.basename(path)];
    return { key: `${machine.id}:${path}`, names, machine, path: "/", unavailable };
  };
  const isCheckout = new Map([
    ...sessions.flat().map((place) => [folderOf(place), place.checkout !== undefined] as const),
    ...reported.map(({ path, checkout }) => [path, path === checkout] as const),
  ]);
  const specs = new Map<string, WorkspaceSpec>();
  // One at a time, since a checkout brings its repository's other worktrees.
  for (const [folder, around] of isCheckout) {
    if (specs.has(`${machine.id}:${folder}`)) continue;
    const listed = await listFolder(folder, around).catch((error: unknown) => [
      unreadable(folder, error),
    ]);
    for (const spec of listed) specs.set(spec.key, spec);
  }
  const unread = failures.map(({ program, error }) => unreadable(`${program}-sessions`, error));
  return [...specs.values(), ...unread].map((spec) => ({ ...spec, found: true }));
}

/** The approval of a found repository as a whole. Its `contents` name the stored file, so they must stay. */
export const PLACE_REQUEST: TrustRequest = {
  file: "your configuration",
  contents: { "your configuration": "in a found workspace" },
  commands: [],
  note: "This workspace is not configured. A command such as npm test runs whatever code it holds. The approval also covers the fields and plugins that you add later.",
};

/** Whether the operator added it: a third party's collector, or their own commands. */
export const isOperators = ({ builtIn, layer }: RegisteredCollector): boolean =>
  !builtIn || layer === "operator";

/** What the operator has added that could run a workspace's code, as `fleetmeta trust` shows it. */
export function additionsIn({ plugins, collectors }: Registry): TrustRequest["commands"] {
  const fields = collectors.flatMap(({ builtIn, layer, collector }) =>
    builtIn && layer === "operator" ? (collector.names ?? []) : [],
  );
  return [
    ...[...new Set(fields)].map((name) => ({ name, command: "your field's command" })),
    ...plugins
      .filter(({ origin }) => origin !== "built-in")
      .map(({ plugin, origin }) => ({ name: plugin.name, command: `the plugin (${origin})` })),
  ];
}

/** What to type after `fleetmeta trust`. */
export function trustRemedy({ remote, name, path }: WorkspaceState): string {
  const target = remote ? name : path;
  return `run: fleetmeta trust ${shellWord(target)}`;
}

export const restrictedError = (workspace: WorkspaceState): Error =>
  failureError({
    code: "untrusted",
    message: "your own fields and plugins do not run in a workspace that was only found",
    remedy: trustRemedy(workspace),
  });
