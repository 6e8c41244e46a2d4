import type { Task } from "./includes.js";

/** Where a task or a step holds shell text, or more steps that do. */
const STEP_KEYS = ["sh", "if", "preconditions", "status", "cmd", "cmds", "defer"];

const isMap = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

const entriesOf = (map: unknown) => (isMap(map) ? Object.entries(map) : []);

/** What a part of a Taskfile runs, for a person to read. Variables count, since commands use them. */
export function commandsIn(step: unknown): string[] {
  if (typeof step === "string") return [step];
  if (Array.isArray(step)) return step.flatMap(commandsIn);
  if (!isMap(step)) return [];
  return [
    ...[step.vars, step.env].flatMap(entriesOf).map(assignment),
    ...entriesOf(step.includes).flatMap(([, include]) =>
      isMap(include) ? commandsIn(include) : [],
    ),
    ...commandsIn([step.deps].flat().map((dep) => (typeof dep === "string" ? { task: dep } : dep))),
    ...(typeof step.task === "string" ? [`task ${step.task}`] : []),
    ...commandsIn(STEP_KEYS.map((key) => step[key])),
  ];
}

function assignment([name, value]: [string, unknown]): string {
  if (isMap(value) && typeof value.sh === "string") return `${name}=$(${value.sh})`;
  return `${name}=${typeof value === "string" ? value : JSON.stringify(value)}`;
}

/** The names of the tasks that a task or step calls. */
function callsIn(step: unknown): string[] {
  if (Array.isArray(step)) return step.flatMap(callsIn);
  if (!isMap(step)) return [];
  const names = [step.task, step.deps].flat().filter((name) => typeof name === "string");
  return [...names, ...callsIn([step.deps, step.cmd, step.cmds, step.defer])];
}

/** The tasks that may run along with some. */
export interface Reach {
  tasks: readonly Task[];
  /** False when it calls a task that is in none of the files that could be read. */
  complete: boolean;
}

const lastPart = (name: string) => name.slice(name.lastIndexOf(":") + 1);

/**
 * Makes a function that follows a task's calls. Task's rules for namespaces differ between versions,
 * so it compares only the last part of a name, and may find too many tasks but never too few.
 */
export function followCalls(all: readonly Task[]): (starts: readonly Task[]) => Reach {
  const named = new Map<string, Task[]>();
  for (const task of all) {
    for (const name of [task.name, ...(task.body.aliases ?? [])].map(lastPart)) {
      const namesakes = named.get(name) ?? [];
      namesakes.push(task);
      named.set(name, namesakes);
    }
  }
  const wildcards = all.filter(({ name }) => name.includes("*"));

  return (starts) => {
    const reached = new Set(starts);
    const followed = new Set<string>();
    for (const { body } of reached) {
      for (const call of callsIn(body).map(lastPart)) {
        if (followed.has(call)) continue;
        const callees = named.get(call);
        if (!callees) return { tasks: all, complete: false };
        // A wildcard may answer any call, so they all join at the first.
        for (const task of callees.concat(followed.size === 0 ? wildcards : [])) reached.add(task);
        followed.add(call);
      }
    }
    return { tasks: [...reached], complete: true };
  };
}
