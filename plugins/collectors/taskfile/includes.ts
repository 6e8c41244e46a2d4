import { posix } from "node:path";
import type { Located, PluginHost } from "fleetmeta/plugin";
import { LRUCache } from "lru-cache";
import type { SourceFile } from "./find.js";
import { joinPath, type Inputs } from "./inputs.js";
import { taskfileSchema, type Include, type TaskBody, type Taskfile } from "./schema.js";

/** Files that include one another twice over multiply, so the count is of includes, not of files. */
const MOST_INCLUDES = 256;

/** A task, under the name that Task knows it by. */
export interface Task {
  name: string;
  body: TaskBody;
  /** The folder that it runs in. */
  dir: string;
  located: Located;
  /** Its value is undefined for a task that is no field. */
  meta: Located;
}

/** A Taskfile with all that it includes. */
export interface Tree {
  /** The root comes first. */
  files: Located<Taskfile>[];
  tasks: Task[];
}

/** A fleet's worktrees mostly hold the same text, and parsing it is the costly part. */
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

  async function visit(file: Located<Taskfile>, dir: string, above: string[]): Promise<Tree> {
    const included = await Promise.all(
      Object.entries(file.value.includes ?? {}).map(([namespace, include]) =>
        follow(file.at("includes", namespace).withValue(include), namespace, dir, above),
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
    above: string[],
  ): Promise<Tree> {
    if (++followed > MOST_INCLUDES)
      throw at.error(`is past the limit of ${MOST_INCLUDES} includes`);
    const include: Include = typeof at.value === "string" ? { taskfile: at.value } : at.value;
    const folder = posix.dirname(at.file);
    const path = joinPath(folder, include.taskfile);
    const source = await inputs.taskfile(path);
    if (!source) {
      if (include.optional || inputs.gaps.has(path)) return { files: [], tasks: [] };
      throw at.error(`there is no Taskfile at ${path}; mend the path, or add optional: true`);
    }
    const chain = [...above, at.file];
    if (chain.includes(source.path)) {
      throw at.error(`cycle: ${[...chain, source.path].join(" -> ")}; remove one of the includes`);
    }

    const dir = typeof at.value === "string" ? inherited : joinPath(folder, include.dir ?? ".");
    const { files, tasks } = await visit(await parseTaskfile(host, source), dir, chain);
    const kept = tasks.filter(({ name }) => !include.excludes?.includes(name));
    const prefix = include.flatten ? "" : `${namespace}:`;
    return { files, tasks: kept.map((task) => ({ ...task, name: prefix + task.name })) };
  }

  return visit(root, ".", []);
}

function ownTasks(file: Located<Taskfile>, dir: string): Task[] {
  return Object.entries(file.value.tasks ?? {}).map(([name, written]) => {
    const isMap = typeof written === "object" && written !== null && !Array.isArray(written);
    const body: TaskBody = isMap ? written : { cmds: [written].flat() };
    const located = file.at("tasks", name);
    const meta = located.at(Object.keys(body).find((key) => /^meta$/i.test(key)) ?? "meta");
    return { name, body, dir: joinPath(dir, body.dir ?? "."), located, meta };
  });
}
