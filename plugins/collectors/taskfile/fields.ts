import {
  fingerprintFiles,
  parseOutput,
  type Field,
  type Fields,
  type Located,
  type PluginHost,
  type Workspace,
  type Json,
} from "fleetmeta/plugin";
import { planApproval } from "./approval.js";
import { followCalls, type CallTree } from "./calls.js";
import type { SourceFile } from "./find.js";
import { runTask, type TaskContext } from "./run.js";
import { metaSchema, type Meta } from "./schema.js";
import { parseTaskfile, readTree, Inputs, commandsIn, type Task } from "./tree.js";

/** The fields of a workspace's Taskfile. The host reads them only once they are trusted. */
export async function collectFields(
  source: SourceFile,
  { workspace, host, program }: { workspace: Workspace; host: PluginHost; program: string },
): Promise<Fields | undefined> {
  const inputs = new Inputs(workspace);
  inputs.contents.set(source.path, source.text);
  const root = await parseTaskfile(host, source);
  const tree = await readTree(root, inputs, host);
  const included = tree.tasks.filter(({ excluded }) => !excluded);
  const withMeta = included.filter(({ meta }) => meta.value !== undefined);
  if (withMeta.length === 0) return undefined;
  for (const file of tree.files) {
    if (!file.value.version) throw file.at("version").error(`is missing; add version: "3"`);
  }
  rejectDuplicateNames(included);

  const callTreeOf = followCalls(tree.tasks);
  const { request, approvedText } = await planApproval(withMeta, {
    workspace,
    program,
    source,
    tree,
    inputs,
    callTreeOf,
  });
  await workspace.requireTrust(request);

  const taskfile = { path: source.path, text: approvedText };
  const context = { workspace, program, taskfile, files: tree.files, inputs };
  const fields = withMeta.map(async (task): Promise<[string, Field | false]> => [
    task.name,
    task.meta.value !== false && (await toField(task, context, () => callTreeOf([task]))),
  ]);
  return Object.fromEntries(await Promise.all(fields));
}

/** Task rejects a Taskfile with duplicate task names too, but gives no file or line. */
function rejectDuplicateNames(tasks: readonly Task[]): void {
  const seen = new Map<string, Located>();
  for (const { name, located } of tasks) {
    const first = seen.get(name);
    if (first) {
      throw located.error(`${first.file} also gives a task "${name}"; rename or exclude one`);
    }
    seen.set(name, located);
  }
}

/** An unusable task becomes a field that fails with the reason, so other fields still work. */
async function toField(task: Task, context: TaskContext, calls: () => CallTree): Promise<Field> {
  const { name, body, located } = task;
  const meta = await readMeta(task).catch((error: unknown) => error as Error);
  const { type, values, ttl, timeout, watch, background, include_in_list }: Meta =
    meta instanceof Error ? {} : meta;
  const problem = meta instanceof Error ? meta : unusableReason(task);
  return {
    type: type ?? "json",
    description: body.desc ?? undefined,
    includeInList: include_in_list,
    values,
    ttl,
    timeout,
    background,
    cacheKey: ttl
      ? JSON.stringify([context.program, [...context.inputs.contents].sort()])
      : undefined,
    fingerprint: watch ? () => fingerprintOf(context.workspace, watch) : undefined,
    origin: { file: located.file, line: located.line, command: commandsIn(body).join("\n") },
    async read() {
      if (problem) throw problem;
      if (!ttl && !watch && !background) await noticeChanges(context.workspace);
      const output = await runTask(context, name, calls());
      return type ? parseOutput(output, type) : guessValue(output);
    },
  };
}

/** A request that arrives after a change must not be given a run that began before it. */
async function noticeChanges(workspace: Workspace): Promise<void> {
  if (!workspace.longLived) return;
  await workspace.watch(".");
  // Read for what it depends on: every file that git does not ignore.
  if (workspace.watching) await workspace.field("git_dirty", { from: "git" }).catch(() => null);
}

/** `true` means the files that git does not ignore or, outside a repository, every file. */
async function fingerprintOf(workspace: Workspace, watch: true | string[]): Promise<string> {
  if (watch !== true) return fingerprintFiles(workspace, watch);
  const unignored = await workspace.field("git_fingerprint", { from: "git" });
  return typeof unignored === "string" ? unignored : fingerprintFiles(workspace, ["."]);
}

async function readMeta({ meta }: Task): Promise<Meta> {
  if (meta.value === null || meta.value === true) return {};
  return (await meta.parse(metaSchema)).value;
}

function unusableReason({ name, body, located }: Task): Error | undefined {
  if (/^-|\*/.test(name)) return located.error("a field's name cannot start with - or hold *");
  // Checked here because Task would run the task's dependencies before failing at the prompt.
  if (body.prompt)
    return located.at("prompt").error("nobody is there to answer; remove the prompt");
  if (body.watch === true)
    return located.at("watch").error("a field's task must end; remove watch");
  return undefined;
}

const STRING_OR_SPACE = /("[^"\\]*(?:\\.[^"\\]*)*")|\s+/g;

/** Parses untyped output as JSON only if nothing is lost: `1.10` stays a string, not 1.1. */
export function guessValue(output: string): Json {
  if (output === "") return null;
  try {
    const value = JSON.parse(output) as Json;
    return JSON.stringify(value) === compact(output) ? value : output;
  } catch {
    return output;
  }
}

/** Normalises whitespace and escapes, which differ between programs such as jq and gh. */
function compact(json: string): string {
  return json.replace(STRING_OR_SPACE, (_, string?: string) =>
    string ? JSON.stringify(JSON.parse(string)) : "",
  );
}
