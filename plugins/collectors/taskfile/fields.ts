import {
  parseOutput,
  type Field,
  type Fields,
  type Located,
  type PluginHost,
  type TrustRequest,
  type Workspace,
} from "fleetmeta/plugin";
import type { SourceFile } from "./find.js";
import { guessValue } from "./guess.js";
import { parseTaskfile, readTree, type Task, type Tree } from "./includes.js";
import { Inputs, joinPath } from "./inputs.js";
import { runTask, type Invocation } from "./run.js";
import { metaSchema, type Meta } from "./schema.js";
import { commandsIn, followCalls, type Reach } from "./steps.js";

const TASKRC_NAMES = [".taskrc.yml", ".taskrc.yaml"];

/** The fields of a workspace's Taskfile, which wait for trust. */
export async function collectFields(
  source: SourceFile,
  { workspace, host, program }: { workspace: Workspace; host: PluginHost; program: string },
): Promise<Fields | undefined> {
  const inputs = new Inputs(workspace);
  inputs.contents.set(source.path, source.text);
  const root = await parseTaskfile(host, source);
  const tree = await readTree(root, inputs, host);
  const marked = tree.tasks.filter(({ meta }) => meta.value !== undefined);
  if (marked.length === 0) return undefined;
  for (const file of tree.files) {
    if (!file.value.version) throw file.at("version").error(`is missing; add version: "3"`);
  }
  refuseNamesakes(tree.tasks);

  const reachOf = followCalls(tree.tasks);
  const running = reachOf(marked.filter(({ meta }) => meta.value !== false)).tasks;
  await workspace.requireTrust(await trustRequest(source.path, tree, running, inputs));

  const invocation = { workspace, program, taskfile: source.path, files: tree.files };
  const fields = marked.map(async (task): Promise<[string, Field | false]> => [
    task.name,
    task.meta.value !== false && (await toField(task, invocation, () => reachOf([task]))),
  ]);
  return Object.fromEntries(await Promise.all(fields));
}

/** Task refuses the whole Taskfile for these, but does not say where they stand. */
function refuseNamesakes(tasks: readonly Task[]): void {
  const seen = new Map<string, Located>();
  for (const { name, located } of tasks) {
    const first = seen.get(name);
    if (first) {
      throw located.error(`${first.file} also gives a task "${name}"; rename or exclude one`);
    }
    seen.set(name, located);
  }
}

async function trustRequest(
  file: string,
  { files }: Tree,
  running: readonly Task[],
  inputs: Inputs,
): Promise<TrustRequest> {
  const dotenvs = [
    ...(files[0]?.value.dotenv ?? []).map((path) => joinPath(".", path)),
    ...running.flatMap(({ body, dir }) => body.dotenv?.map((path) => joinPath(dir, path)) ?? []),
  ];
  await Promise.all([...new Set([...TASKRC_NAMES, ...dotenvs])].map((path) => inputs.file(path)));
  const parts = [
    ...files.map(({ file, value }) => ({ name: `variables of ${file}`, body: value })),
    ...running,
  ];
  return {
    file,
    contents: Object.fromEntries(inputs.contents),
    commands: parts
      .map(({ name, body }) => ({ name, command: commandsIn(body).join("\n") }))
      .filter(({ command }) => command !== ""),
    unapprovable: [...inputs.gaps.values()].sort()[0],
  };
}

/** A task that cannot be a field still gives one, which says why and leaves the others alone. */
async function toField(task: Task, invocation: Invocation, reach: () => Reach): Promise<Field> {
  const { name, body, located } = task;
  const meta = await readMeta(task).catch((error: unknown) => error as Error);
  const { type, values, ttl, timeout, include_in_list }: Meta = meta instanceof Error ? {} : meta;
  const problem = meta instanceof Error ? meta : whyUnfit(task);
  return {
    type: type ?? "json",
    description: body.desc ?? undefined,
    includeInList: include_in_list,
    values,
    ttl,
    timeout,
    origin: { file: located.file, line: located.line, command: commandsIn(body).join("\n") },
    async read() {
      if (problem) throw problem;
      const output = await runTask(invocation, name, reach());
      return type ? parseOutput(output, type) : guessValue(output);
    },
  };
}

async function readMeta({ meta }: Task): Promise<Meta> {
  if (meta.value === null || meta.value === true) return {};
  return (await meta.parse(metaSchema)).value;
}

function whyUnfit({ name, body, located }: Task): Error | undefined {
  if (/^-|\*/.test(name)) return located.error("a field's name cannot start with - or hold *");
  // Task would run the task's dependencies before it found that nobody can answer.
  if (body.prompt)
    return located.at("prompt").error("nobody is there to answer; remove the prompt");
  if (body.watch === true)
    return located.at("watch").error("a field's task must end; remove watch");
  return undefined;
}
