import { describeFailure, type Failure } from "../api/failures.js";

const MOST_NAMED = 3;
const ABSOLUTE_PATH = /(?<=^|[\s'"])\/\S+/g;

type Group<T> = [T, ...T[]];

/** Gathers the failures that have one cause, in whichever workspace, so that it can be given once. */
export function groupByCause<T extends Failure>(failures: readonly T[]): Group<T>[] {
  const groups = new Map<string, Group<T>>();
  for (const failure of failures) {
    // Programs name the workspace's own files in their messages.
    const kind = failure.message.replace(ABSOLUTE_PATH, "/");
    const group = groups.get(kind);
    if (group) group.push(failure);
    else groups.set(kind, [failure]);
  }
  return [...groups.values()];
}

/** What to say for a group: its first cause, with a remedy that serves the whole group. */
export function causeOf(group: Readonly<Group<Failure>>): string {
  const [first] = group;
  const cause = describeFailure(first);
  if (group.every(({ remedy }) => remedy === first.remedy)) return cause;
  return `${cause} (${first.code === "untrusted" ? "or --all" : "and likewise for the others"})`;
}

/** The first few different names, and how many more there are. */
export function fewOf(names: readonly string[]): string {
  const all = [...new Set(names)];
  if (all.length <= MOST_NAMED) return all.join(", ");
  return `${all.slice(0, MOST_NAMED - 1).join(", ")} and ${all.length - MOST_NAMED + 1} more`;
}
