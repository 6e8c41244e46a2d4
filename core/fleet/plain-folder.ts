// Any folder can be a workspace, so one that was never meant as such looks like a healthy agent.
import { join, relative } from "node:path";
import { shellQuote } from "../api/index.js";
import { fewOf } from "../base/causes.js";
import type { FieldSet } from "../fields/field-set.js";
import { nearbyCheckouts, type CheckoutGroup } from "../workspaces/unlisted-checkouts.js";
import type { WorkspaceState } from "../workspaces/workspace-state.js";

/** More checkouts than this in one folder are suggested as a glob, whatever else that matches. */
const MAX_NAMED = 3;
const MAX_GROUPS = 4;
const TO_KEEP = "To make folders the default, run fleetmeta init config and add them to workspaces";

/** Whether a `path` entry lists it, and it is a local folder outside any repository. */
export const isPlainFolder = ({ spec }: WorkspaceState): boolean =>
  spec.listedByPath === true && spec.repository === undefined && spec.unavailable === undefined;

/**
 * What to tell someone whose whole fleet is this plain folder. Undefined when the folder seems to be
 * meant as a workspace. `named` says whether the operator chose it.
 */
export async function adviseOnPlainFolder(
  folder: string,
  { fields }: FieldSet,
  named: boolean,
): Promise<string | undefined> {
  const layers = new Set([...fields.values()].map(({ collected }) => collected.collector.layer));
  if (layers.has("workspace") || layers.has("taskfile")) return undefined;
  // Outside a repository, the built-in collectors offer fields only where there is an agent.
  const hasAgent = layers.has("built-in");
  if (named && hasAgent) return undefined;

  const groups = await nearbyCheckouts(folder);
  const opening = `${folder} is not a git repository, so it is listed as one plain folder`;
  if (groups.length > 0) return `${opening}. ${describe(folder, groups)}. ${TO_KEEP}`;
  if (named || hasAgent) return undefined;
  return (
    `${opening}, and no checkout was found below it. Run fleetmeta in a repository, or name ` +
    `your agents' folders: fleetmeta list FOLDER… or fleetmeta serve FOLDER…. ${TO_KEEP}`
  );
}

function describe(folder: string, groups: readonly CheckoutGroup[]): string {
  const names = groups.flatMap(({ parent, names }) =>
    names.map((name) => relative(folder, join(parent, name))),
  );
  const count = names.length === 1 ? "1 checkout" : `${names.length} checkouts`;
  const largest = groups.toSorted((a, b) => b.names.length - a.names.length).slice(0, MAX_GROUPS);
  const paths = largest.flatMap(pathsFor).map(shellQuote).join(" ");
  const which = largest.length < groups.length ? "some of them" : "what it holds";
  return `It holds ${count} (${fewOf(names)}). To see ${which}, run: fleetmeta list ${paths} (serve takes the same folders)`;
}

function pathsFor({ parent, names, complete }: CheckoutGroup): string[] {
  if (!complete && names.length <= MAX_NAMED) return names.map((name) => join(parent, name));
  return [join(parent.replace(/[*?[{]/g, "[$&]"), "*")];
}
