import type { Machine, WorkspaceSpec } from "../api/index.js";
import { UsageError } from "../base/errors.js";

interface Named {
  id: string;
  name: string;
  spec: { names: readonly string[] };
}

/** Gives each workspace its shortest name that is unique. Where it has none, its id is appended. */
export function assignNames(wanted: readonly { id: string; names: readonly string[] }[]): string[] {
  const claims = wanted.map(({ id, names }) => [...names, `${names[0] ?? "workspace"}-${id}`]);
  for (;;) {
    const counts = new Map<string | undefined, number>();
    for (const [name] of claims) counts.set(name, (counts.get(name) ?? 0) + 1);
    const clashing = claims.filter((claim) => claim.length > 1 && counts.get(claim[0]) !== 1);
    if (clashing.length === 0) return claims.map(([name = ""]) => name);
    // On a clash, lengthen the names that have a longer form first, and append the id last.
    const lengthenable = clashing.filter((claim) => claim.length > 2);
    for (const claim of lengthenable.length > 0 ? lengthenable : clashing) claim.shift();
  }
}

/** The workspaces that an id or name may mean: only those of the closest kind of match. */
export function candidatesFor<T extends Named>(name: string, workspaces: readonly T[]): T[] {
  const folded = name.toLowerCase();
  const tests = [
    (each: T) => each.name === name || each.id === name,
    (each: T) => each.name.toLowerCase() === folded || each.id === folded,
    (each: T) => each.spec.names.some((other) => other.toLowerCase() === folded),
  ];
  for (const test of tests) {
    const found = workspaces.filter(test);
    if (found.length > 0) return found;
  }
  return [];
}

/** The workspaces whose name, as shown or at its shortest, starts with the prefix in any letter case. */
export function startingWith<T extends Named>(prefix: string, workspaces: readonly T[]): T[] {
  const starts = (name = "") => name.toLowerCase().startsWith(prefix.toLowerCase());
  return workspaces.filter(
    ({ name, spec }) => prefix !== "" && (starts(name) || starts(spec.names[0])),
  );
}

export function ambiguous(name: string, candidates: readonly Named[]): Error {
  const choices = candidates.map((each) => `${each.name} (${each.id})`).join(", ");
  return new UsageError(`Workspace '${name}' is ambiguous; use one of: ${choices}`);
}

/** Ignores letter case, and puts `agent-2` before `agent-10`. `Intl.Collator` would take 10 ms to load. */
export function sortByName<T extends { name: string }>(items: readonly T[]): T[] {
  const keyOf = (name: string) =>
    name.toLowerCase().replace(/\d+/g, (digits) => digits.padStart(20, "0"));
  return items
    .map((item) => ({ item, key: `${keyOf(item.name)}\0${item.name}` }))
    .sort((a, b) => (a.key < b.key ? -1 : 1))
    .map(({ item }) => item);
}

/** Implements `listing.exclude`. */
export async function exclude(
  specs: readonly WorkspaceSpec[],
  patterns: readonly string[] = [],
  local: Machine,
): Promise<WorkspaceSpec[]> {
  if (patterns.length === 0) return [...specs];
  const { default: picomatch } = await import("picomatch");
  const matches = picomatch([...patterns], { dot: true, nonegate: true });
  return specs.filter(({ names, machine }) => {
    const spellings = machine === local ? names : [...names, ...names.map(withoutMachine)];
    return !spellings.some((name) => matches(name));
  });
}

/** The folder of `MACHINE:FOLDER`. */
const withoutMachine = (name: string) => name.slice(name.indexOf(":") + 1);
