// What `fleetmeta clean` shows and asks.
import { messageOf } from "../../core/base/errors.js";
import { isInside } from "../../core/base/files.js";
import type { Agent } from "../../core/shapes/fleet.js";
import type { Location, Operations } from "../app/operations.js";
import { confirm } from "./confirm.js";
import { printError } from "./host.js";
import { labelled, type Row } from "./output/grid.js";
import { print, printable, printNotes, terminalOf, withProgress } from "./output/terminal.js";

interface Candidate extends Location {
  /** Empty for one that can go. */
  reasons: string[];
  /** Undefined if it was not measured. */
  megabytes?: number;
}

export async function cleanUp(operations: Operations, { yes = false }): Promise<void> {
  const all = await withProgress((onProgress) => survey(operations, onProgress));
  const going = all.filter(({ reasons }) => reasons.length === 0);
  const staying = all.filter(({ reasons }) => reasons.length > 0);
  printSection("These stay:", staying, ({ reasons }) => reasons);
  printSection("These can go:", going, (each) => [`${sizeOf([each]) ?? "?"}  ${each.path}`]);
  const summary = summaryOf(going);
  if (going.length === 0) print(["No worktree can be removed."]);
  else if (!yes && !process.stdin.isTTY)
    print([`Nothing was removed. Pass --yes to remove ${summary}.`]);
  else if (yes || (await confirm(`Remove ${summary}? Branches stay.`)))
    await removeAll(operations, going);
  else print(["Nothing was removed."]);
}

async function removeAll(operations: Operations, going: readonly Candidate[]): Promise<void> {
  const removed: Candidate[] = [];
  for (const each of going) {
    try {
      const reasons = await operations.removeWorktree(each.id);
      if (reasons.length === 0) removed.push(each);
      const outcome = reasons.length === 0 ? "Removed" : "Kept";
      print([printable([`${outcome} ${each.name}`, ...reasons].join(". "))]);
    } catch (error) {
      printError(`could not remove ${each.name}: ${messageOf(error)}`);
      process.exitCode = 1;
    }
  }
  if (removed.length > 0) print([`Removed ${summaryOf(removed)}. Branches stay.`]);
}

/** Enters no workspace of another machine, and measures only those that can go. */
async function survey(
  operations: Operations,
  onProgress: (done: number, total: number) => void,
): Promise<Candidate[]> {
  async function read(workspaces: readonly Location[], ...fields: string[]) {
    const only = workspaces.map(({ id }) => id);
    const { agents } = await operations.list({ fields, only }, { onProgress });
    return new Map(agents.map((agent) => [agent.id, agent]));
  }
  printNotes(await operations.advice());
  const locations = await operations.locations();
  const local = locations.filter(({ remote }) => !remote);
  const judged = await read(local, "safe_to_remove", "keep_reasons");
  const all = locations.map((each) => ({
    ...each,
    reasons: reasonsToKeep(each, judged.get(each.id)),
  }));
  const measured = await read(
    all.filter(({ reasons }) => reasons.length === 0),
    "disk_mb",
  );
  return all.map((each) => {
    const size = measured.get(each.id)?.metadata.disk_mb;
    return typeof size === "number" ? { ...each, megabytes: size } : each;
  });
}

function reasonsToKeep({ remote, path, unavailable }: Location, agent?: Agent): string[] {
  if (unavailable !== undefined) return [`It cannot be checked: ${unavailable}`];
  if (remote || path === null) return ["It is not on this machine"];
  const { metadata = {}, errors = {} } = agent ?? {};
  const given = Array.isArray(metadata.keep_reasons) ? (metadata.keep_reasons as string[]) : [];
  if (given.length > 0) return given;
  if (isInside(path, process.cwd())) return ["This command was run from it"];
  if (metadata.safe_to_remove === true && errors.safe_to_remove === undefined) return [];
  if (metadata.safe_to_remove === false) return ["Its safe_to_remove is false"];
  const [error] = Object.values(errors);
  return [error === undefined ? "It is not a git checkout" : `It cannot be checked: ${error}`];
}

function printSection(title: string, all: Candidate[], linesOf: (each: Candidate) => string[]) {
  const rows = all.map((each): Row => [
    { text: `  ${each.name}`, style: "bold" },
    ...linesOf(each).map((text) => ({ text })),
  ]);
  if (rows.length > 0) print([title, ...labelled(rows, terminalOf()), ""]);
}

/** Such as `2 worktrees (up to 1.4 GB)`. Hard-linked packages make that more than is freed. */
function summaryOf(worktrees: readonly Candidate[]): string {
  const size = sizeOf(worktrees);
  const count = `${worktrees.length} ${worktrees.length === 1 ? "worktree" : "worktrees"}`;
  return size === undefined ? count : `${count} (up to ${size})`;
}

function sizeOf(worktrees: readonly Candidate[]): string | undefined {
  const total = worktrees.reduce((sum, { megabytes = NaN }) => sum + megabytes, 0);
  if (Number.isNaN(total)) return undefined;
  if (total >= 1024) return `${(total / 1024).toFixed(1)} GB`;
  return `${Math.max(total, 0.1).toFixed(total < 10 ? 1 : 0)} MB`;
}
