// Reads a Taskfile with its includes, as Task would.
import { posix } from "node:path";
import { outputOf, type Located, type PluginHost, type Workspace } from "fleetmeta/plugin";
import { LRUCache } from "lru-cache";
import { findTaskfile, readSource, type SourceFile } from "./find.js";
import { taskfileSchema, type Include, type TaskBody, type Taskfile } from "./schema.js";

/** Counts includes, not files: including the same files repeatedly grows exponentially. */
const MAX_INCLUDES = 256;

/** An include that is not flattened. */
interface Namespace {
  name: string;
  aliases: unknown[];
}

/** A task. Its name includes its namespaces. */
export interface Task {
  name: string;
  /** Its name in its own file. */
  localName: string;
  /** The outermost comes first. */
  namespaces: readonly Namespace[];
  body: TaskBody;
  /** The folder that it runs in. */
  dir: string;
  located: Located;
  /** The `meta` key. Its value is undefined for a task that is not a field. */
  meta: Located;
  /** Matched by `excludes: ["ns:*"]`. It is not a field, but a Task before 3.53 can still call it. */
  excluded: boolean;
}

/** A Taskfile with all that it includes. */
export interface Tree {
  /** The root comes first. */
  files: Located<Taskfile>[];
  tasks: Task[];
}

/** Cached by content, because parsing is slow and most worktrees have the same Taskfile. */
const parsed = new LRUCache<string, Promise<Located<Taskfile>>>({ max: 64 });

export function parseTaskfile(
  host: PluginHost,
  { path, text }: SourceFile,
): Promise<Located<Taskfile>> {
  const key = `${path}\0${text}`;
  const file = parsed.get(key) ?? host.parseYaml(text, path).then((l) => l.parse(taskfileSchema));
  parsed.set(key, file);
  return file;
}

/** Follows includes by Task's own rules. Asking Task would run commands, and it omits `meta`. */
export function readTree(root: Located<Taskfile>, inputs: Inputs, host: PluginHost): Promise<Tree> {
  let followed = 0;

  async function visit(file: Located<Taskfile>, dir: string, ancestors: string[]): Promise<Tree> {
    const included = await Promise.all(
      Object.entries(file.value.includes ?? {}).map(([namespace, include]) =>
        follow(file.at("includes", namespace).withValue(include), namespace, dir, ancestors),
      ),
    );
    return {
      files: [file, ...included.flatMap(({ files }) => files)],
      tasks: [...ownTasks(file, dir), ...included.flatMap(({ tasks }) => tasks)],
    };
  }

  async function follow(
    at: Located<string | Include>,
    namespace: string,
    inherited: string,
    ancestors: string[],
  ): Promise<Tree> {
    if (++followed > MAX_INCLUDES) throw at.error(`is past the limit of ${MAX_INCLUDES} includes`);
    const include: Include = typeof at.value === "string" ? { taskfile: at.value } : at.value;
    const folder = posix.dirname(at.file);
    const path = joinPath(folder, include.taskfile);
    const source = await inputs.taskfile(path);
    if (!source) {
      if (include.optional || inputs.unreadable.has(path)) return { files: [], tasks: [] };
      throw at.error(`there is no Taskfile at ${path}; mend the path, or add optional: true`);
    }
    const chain = [...ancestors, at.file];
    if (chain.includes(source.path)) {
      throw at.error(`cycle: ${[...chain, source.path].join(" -> ")}; remove one of the includes`);
    }

    const dir = typeof at.value === "string" ? inherited : joinPath(folder, include.dir ?? ".");
    const { files, tasks } = await visit(await parseTaskfile(host, source), dir, chain);
    const kept = tasks.filter(({ name }) => !include.excludes?.includes(name));
    const prefix = include.flatten ? "" : `${namespace}:`;
    const aliases = [include.aliases ?? []].flat();
    const outer = include.flatten ? [] : [{ name: namespace, aliases }];
    return {
      files,
      tasks: kept.map((task) => ({
        ...task,
        name: prefix + task.name,
        namespaces: [...outer, ...task.namespaces],
        excluded: task.excluded || inExcludedNamespace(task.name, include),
      })),
    };
  }

  return visit(root, ".", []);
}

function inExcludedNamespace(name: string, { excludes }: Include): boolean {
  return (excludes ?? []).some((each) => each.endsWith(":*") && name.startsWith(each.slice(0, -1)));
}

function ownTasks(file: Located<Taskfile>, dir: string): Task[] {
  return Object.entries(file.value.tasks ?? {}).map(([name, written]) => {
    const body: TaskBody = isMap(written) ? written : { cmds: [written].flat() };
    const located = file.at("tasks", name);
    const meta = located.at(Object.keys(body).find((key) => /^meta$/i.test(key)) ?? "meta");
    const names = { name, localName: name, namespaces: [] };
    return { ...names, body, dir: joinPath(dir, body.dir ?? "."), located, meta, excluded: false };
  });
}

const REMOTE = /:\/\/|^git@/;
/** Task expands templates, variables and the home folder in a path. */
const COMPUTED = /\{\{|\$|^~/;

/** Joins paths as Task does. A remote, computed or absolute path ignores the base. */
export function joinPath(base: string, path: string): string {
  if (REMOTE.test(path) || COMPUTED.test(path) || posix.isAbsolute(path)) return path;
  return COMPUTED.test(base) ? `${base}/${path}` : posix.join(base, path);
}

/** Collects the files that determine what Task runs, which an approval must cover. */
export class Inputs {
  readonly contents = new Map<string, string>();
  /** The paths that Task would read if a file appeared there. */
  readonly absent = new Set<string>();
  /** The files that cannot be read, each with the reason. */
  readonly unreadable = new Map<string, string>();

  constructor(private readonly workspace: Workspace) {}

  /** Undefined when the file is absent, or is listed in `unreadable`. */
  file(path: string): Promise<SourceFile | undefined> {
    return this.gather(path, this.read);
  }

  /** Like {@link file}, but the path may also be a folder that holds a Taskfile. */
  taskfile(path: string): Promise<SourceFile | undefined> {
    return this.gather(path, async (at) => (await this.read(at)) ?? findTaskfile(at, this.read));
  }

  private readonly read = async (path: string): Promise<SourceFile | undefined> => {
    const file = await readSource(this.workspace, path);
    if (!file) this.absent.add(path);
    return file;
  };

  private async gather(
    path: string,
    read: (path: string) => Promise<SourceFile | undefined>,
  ): Promise<SourceFile | undefined> {
    const expanded = await this.expandHome(path);
    if (REMOTE.test(path)) this.unreadable.set(path, `it uses the remote file ${path}`);
    else if (COMPUTED.test(expanded))
      this.unreadable.set(path, `it uses the computed path ${path}`);
    if (this.unreadable.has(path)) return undefined;
    try {
      const file = await read(expanded);
      if (file) this.contents.set(file.path, file.text);
      return file;
    } catch (error) {
      const { name, message } = error as Error;
      // Unreadable files are reported at approval, which `trust: true` skips, so throw instead.
      if (name === "UnreachableError" || this.workspace.trusted) throw error;
      this.unreadable.set(path, `a file that it uses cannot be read (${message})`);
      return undefined;
    }
  }

  /** Expands `~` to the home folder on the workspace's machine, but only under `trust: true`. */
  private async expandHome(path: string): Promise<string> {
    const { workspace } = this;
    if (!workspace.trusted || !/^~(\/|$)/.test(path)) return path;
    const home = await workspace.share("home", () => workspace.exec("printenv", ["HOME"]), {
      across: "machine",
    });
    return outputOf(home) + path.slice(1);
  }
}

/** The keys of a task or step that hold shell commands or nested steps. */
const STEP_KEYS = ["sh", "if", "preconditions", "status", "cmd", "cmds", "defer"];

export const isMap = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

const entriesOf = (map: unknown) => (isMap(map) ? Object.entries(map) : []);

/** The commands and variable assignments in part of a Taskfile, as shown for approval. */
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

/** The names of the tasks that a task or step calls. YAML reads some as numbers or booleans. */
export function callsIn(step: unknown): unknown[] {
  if (Array.isArray(step)) return step.flatMap(callsIn);
  if (!isMap(step)) return [];
  const names = [step.task, step.deps].flat().filter((name) => name != null && !isMap(name));
  return [...names, ...callsIn([step.deps, step.cmd, step.cmds, step.defer])];
}
