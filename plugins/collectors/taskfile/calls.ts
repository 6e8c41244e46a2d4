// Which tasks a task may call.
import { callsIn, type Task } from "./tree.js";

/** Every task that some tasks may run, themselves included, or else why that cannot be told. */
type Reach = { tasks: Task[] } | { unknown: string };

/** Follows `deps`, `task` and `defer`. It may find too many tasks, but never too few. */
export function reachOf(starts: readonly Task[], names: TaskNames): Reach {
  const reached = new Set(starts);
  const matches = new Map<string, Task[]>();
  /** Adds the tasks that match a full name, and says whether there are any. */
  const follow = (name: string) => {
    if (!matches.has(name)) {
      const found = names.matching(name);
      for (const task of matches.size === 0 ? [...found, ...names.irregular] : found) {
        reached.add(task);
      }
      matches.set(name, found);
    }
    return matches.get(name)?.length !== 0;
  };

  for (const task of reached) {
    for (const call of callsIn(task.body)) {
      if (typeof call !== "string" || /\{\{|^::/.test(call)) {
        return { unknown: `${task.name} calls a task whose name is not plain text` };
      }
      if (!fullNames(call, task).map(follow).includes(true)) {
        return { unknown: `${task.name} calls "${call}", which was not found` };
      }
    }
    // A task with the namespace's own name takes the namespace's aliases from its default task.
    if (task.localName === "default" && task.namespaces.length > 0) {
      follow(task.namespaces.map(({ name }) => name).join(":"));
    }
  }
  return { tasks: [...reached] };
}

/**
 * Task matches a call against each name as a regular expression, and moves a name that starts with a
 * colon out of its namespace. Such a name may answer any call.
 */
const IRREGULAR = /^:|^$|[+?()[\]{}|^$\\]/;
/** In a name, `*` stands for any text and `.` for any character. */
const WILDCARD = /[*.]/;

/** The tasks in one namespace. */
interface Scope {
  /** For each namespace from the outermost, its name and aliases. */
  labels: string[][];
  named: Map<string, Task[]>;
  patterns: { start: string; end: string; task: Task }[];
}

/**
 * Finds the tasks that may answer a call. Whether a name, an alias or a wildcard wins differs between
 * Task's versions, so every one that matches is found.
 */
export class TaskNames {
  /** The tasks that may answer any call. */
  readonly irregular: Task[] = [];
  private readonly scopes = new Map<string, Scope>();

  constructor(tasks: readonly Task[]) {
    for (const task of tasks) this.add(task);
  }

  /** The regular tasks that match a name, given with all its namespaces. */
  matching(name: string): Task[] {
    return [...this.scopes.values()].flatMap(({ labels, named, patterns }) =>
      localNames(name, labels).flatMap((local) => [
        ...(named.get(local) ?? []),
        ...patterns
          .filter(({ start, end }) => local.startsWith(start) && local.endsWith(end))
          .map(({ task }) => task),
      ]),
    );
  }

  private add(task: Task): void {
    const labels = task.namespaces.map(({ name, aliases }) => [name, ...aliases]);
    const names = [task.localName, ...(task.body.aliases ?? [])];
    const isIrregular = (name: string) => IRREGULAR.test(name) || name.endsWith(":default");
    if (!labels.every((level) => level.every(isPlainLabel)) || names.some(isIrregular)) {
      this.irregular.push(task);
      return;
    }

    const key = JSON.stringify(labels);
    const scope: Scope = this.scopes.get(key) ?? { labels, named: new Map(), patterns: [] };
    this.scopes.set(key, scope);
    for (const name of names) {
      const [start = "", ...rest] = name.split(WILDCARD);
      const end = rest.at(-1);
      if (end === undefined) scope.named.set(name, [...(scope.named.get(name) ?? []), task]);
      else scope.patterns.push({ start, end, task });
    }
  }
}

function isPlainLabel(label: unknown): label is string {
  return typeof label === "string" && !IRREGULAR.test(label) && !WILDCARD.test(label);
}

/** What a full name may mean inside these namespaces. A namespace alone means its default task. */
function localNames(name: string, labels: readonly string[][]): string[] {
  let names = [name];
  for (const level of labels) {
    const inside = (outer: string) =>
      level.flatMap((label) => {
        if (outer === label) return "default";
        return outer.startsWith(`${label}:`) ? outer.slice(label.length + 1) : [];
      });
    names = [...new Set(names.flatMap(inside))];
  }
  return names;
}

/** The full names that a call may mean. How far out a leading colon leads differs between versions. */
function fullNames(call: string, { namespaces }: Task): string[] {
  const within = (depth: number, name: string) =>
    [...namespaces.slice(0, depth).map((namespace) => namespace.name), name].join(":");
  if (!call.startsWith(":")) return [within(namespaces.length, call)];
  return [call, ...namespaces.map((_, depth) => within(depth, call.slice(1))), call.slice(1)];
}

/** Some tasks, and every task that they may call. */
export interface CallTree {
  tasks: readonly Task[];
  /** False when a called task is not in any of the files that could be read. */
  complete: boolean;
}

const lastPart = (name: string) => name.slice(name.lastIndexOf(":") + 1);

/**
 * Returns a function that follows calls between tasks by the last part of their names. That is coarser
 * than {@link reachOf}, but always gives an answer. Approvals in version 1 cover the dotenv files of exactly
 * these tasks, so they stay valid only while this finds the same ones.
 */
export function followCalls(all: readonly Task[]): (starts: readonly Task[]) => CallTree {
  const named = new Map<string, Task[]>();
  for (const task of all) {
    for (const name of [task.name, ...(task.body.aliases ?? [])].map(lastPart)) {
      const sameName = named.get(name) ?? [];
      sameName.push(task);
      named.set(name, sameName);
    }
  }
  const wildcards = all.filter(({ name }) => name.includes("*"));

  return (starts) => {
    const reached = new Set(starts);
    const followed = new Set<string>();
    for (const { body } of reached) {
      for (const call of callsIn(body)
        .filter((name) => typeof name === "string")
        .map(lastPart)) {
        if (followed.has(call)) continue;
        const callees = named.get(call);
        if (!callees) return { tasks: all, complete: false };
        // A wildcard task may match any call, so add them all at the first call.
        for (const task of callees.concat(followed.size === 0 ? wildcards : [])) reached.add(task);
        followed.add(call);
      }
    }
    return { tasks: [...reached], complete: true };
  };
}
