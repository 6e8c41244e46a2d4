// What an approval of a Taskfile covers.
import { posix } from "node:path";
import type { TrustRequest, Workspace } from "fleetmeta/plugin";
import { TaskNames, reachOf, type CallTree } from "./calls.js";
import type { SourceFile } from "./find.js";
import { indexesIn, outlineOf, type Outline } from "./outline.js";
import { Inputs, joinPath, commandsIn, isMap, type Task, type Tree } from "./tree.js";

const TASKRC_NAMES = [".taskrc.yml", ".taskrc.yaml"];

interface Context {
  workspace: Workspace;
  program: string;
  source: SourceFile;
  tree: Tree;
  /** Holds the Taskfiles, and gains the other files that the approval covers. */
  inputs: Inputs;
  callTreeOf: (starts: readonly Task[]) => CallTree;
}

/** What to ask approval for, and the text of the root Taskfile that may run once it is given. */
export async function planApproval(
  withMeta: readonly Task[],
  context: Context,
): Promise<{ request: TrustRequest; approvedText: string }> {
  const { workspace, program, source, tree, inputs } = context;
  const byLastName = context.callTreeOf(withMeta.filter(({ meta }) => meta.value !== false)).tasks;
  let coverage: Coverage = workspace.trusted
    ? { unknown: "the workspace is trusted outright" }
    : coverageOf(withMeta, tree, { contents: inputs.contents, program });
  const running = "unknown" in coverage ? byLastName : coverage.running;

  const paths = dotenvPaths(running, tree);
  const version1Paths = dotenvPaths(byLastName, tree).filter((path) => !paths.includes(path));
  const [dotenvs, version1Dotenvs] = await Promise.all([
    readAll(inputs, paths),
    readAll(new Inputs(workspace), version1Paths),
    readAll(inputs, TASKRC_NAMES),
  ]);
  // An approval in version 1 also covers the dotenv files of tasks that only share a name's last
  // part. They go in `contents` so that it is found, with empty excerpts so that no other covers them.
  const version1Only = version1Dotenvs.filter(({ path }) => !inputs.contents.has(path));
  const suspect = dotenvs.find(({ text }) => mentionsTask(text, program));
  if (suspect) coverage = { unknown: mentionReason(suspect.path) };

  const partOf = (path: string) =>
    "unknown" in coverage ? undefined : coverage.excerpts.get(path);
  const wholeOf = (path: string) => inputs.contents.get(path)?.replaceAll("\r\n", "\n") ?? "";
  const excerpts = new Map([
    ...tree.files.map(({ file }) => [file, partOf(file)?.text ?? wholeOf(file)] as const),
    ...version1Only.map(({ path }) => [path, ""] as const),
  ]);
  // Even a Taskfile counts whole, and is not stored, if it is also read as a dotenv file.
  for (const { path } of dotenvs) excerpts.delete(path);

  const request: TrustRequest = {
    file: source.path,
    contents: Object.fromEntries([
      ...inputs.contents,
      ...version1Only.map(({ path, text }) => [path, text] as const),
    ]),
    excerpts: Object.fromEntries(excerpts),
    note:
      "unknown" in coverage
        ? `An edit to any task withdraws this approval, because ${coverage.unknown}.`
        : undefined,
    commands: commandsOf(running, tree),
    unapprovable: [...inputs.unreadable.values()].sort()[0],
  };
  return { request, approvedText: partOf(source.path)?.padded ?? source.text };
}

function dotenvPaths(tasks: readonly Task[], { files }: Tree): string[] {
  return [
    ...(files[0]?.value.dotenv ?? []).map((path) => joinPath(".", path)),
    ...tasks.flatMap(({ body, dir }) => body.dotenv?.map((path) => joinPath(dir, path)) ?? []),
  ];
}

/** Those of the files that exist. */
async function readAll(inputs: Inputs, paths: readonly string[]): Promise<SourceFile[]> {
  const files = await Promise.all([...new Set(paths)].map((path) => inputs.file(path)));
  return files.filter((file) => file !== undefined);
}

function commandsOf(running: readonly Task[], { files }: Tree): TrustRequest["commands"] {
  const variables = files.map(({ file, value }) => ({ name: `variables of ${file}`, body: value }));
  return [...variables, ...running]
    .map(({ name, body }) => ({ name, command: commandsIn(body).join("\n") }))
    .filter(({ command }) => command !== "");
}

/** The keys of a task as of Task 3.51, and fleetmeta's own. */
const TASK_KEYS = new Set(
  `aliases cmd cmds deps desc dir dotenv env failfast generates if ignore_error interactive internal
  label meta method platforms preconditions prefix prompt requires run set shopt silent sources status
  summary vars watch`.split(/\s+/),
);

/** Task's program, but not a key such as jq's `.task` or a document such as `task.md`. */
const TASK_PROGRAM = /(?<!\.)\btask\b(?!\.(md|txt|json)\b)|TASK_EXE/;
/** A Taskfile, by name or through one of Task's variables. */
const TASKFILE = /TASKFILE\b|[Tt]askfile(\.dist)?\.ya?ml/;

/** A Taskfile without the lines that no field depends on. */
interface Excerpt {
  text: string;
  /** The same with an empty comment for each line left out, so that line numbers hold. */
  padded: string;
}

/** The tasks that fields may run, with an excerpt of each Taskfile; or why the files count whole. */
type Coverage = { running: Task[]; excerpts: Map<string, Excerpt> } | { unknown: string };

/**
 * Decides which parts of the Taskfiles an approval must cover. It leaves out what is sure not to
 * matter, and keeps the rest as it is written, so it need not understand what it keeps.
 */
function coverageOf(
  withMeta: readonly Task[],
  tree: Tree,
  { contents, program }: { contents: ReadonlyMap<string, string>; program: string },
): Coverage {
  const names = new TaskNames(tree.tasks);
  const fields = withMeta.filter(({ meta }) => meta.value !== false);
  const running = reachOf(fields, names);
  if ("unknown" in running) return running;
  // A field's own name wins over an alias or a wildcard, but the approval does not rely on that.
  const covered = reachOf(
    [...fields, ...fields.flatMap(({ name }) => names.matching(name))],
    names,
  );
  if ("unknown" in covered) return covered;
  const unknown = hiddenCallsIn(covered.tasks, tree, program);
  if (unknown !== undefined) return { unknown };

  const needed = new Set([...withMeta, ...covered.tasks, ...names.irregular]);
  const unneeded = new Map(tree.files.map(({ file }) => [file, new Set<string>()]));
  for (const { located, localName } of tree.tasks) unneeded.get(located.file)?.add(localName);
  // A file may be included twice, and a task is needed if either copy is.
  for (const task of tree.tasks) {
    if (needed.has(task) || unknownKeyOf(task) !== undefined) {
      unneeded.get(task.located.file)?.delete(task.localName);
    }
  }

  const excerpts = new Map<string, Excerpt>();
  for (const [file, tasks] of unneeded) {
    const outline = outlineOf(contents.get(file) ?? "");
    if (!outline)
      return { unknown: `the YAML of ${file} cannot be divided into tasks for certain` };
    excerpts.set(file, excerptOf(outline, tasks));
  }
  return { running: running.tasks, excerpts };
}

/** Whether a text may start Task or read a Taskfile, and so reach any task. */
function mentionsTask(text: string, program: string): boolean {
  const words = text.split(/[^\w.-]+/);
  return TASK_PROGRAM.test(text) || TASKFILE.test(text) || words.includes(posix.basename(program));
}

/** The reason to give when {@link mentionsTask} holds for part of `subject`. */
function mentionReason(subject: string): string {
  return `${subject} names Task or a Taskfile, and so may run any task`;
}

/** Why these tasks might run others in a way that cannot be followed, if they might. */
function hiddenCallsIn(tasks: readonly Task[], { files }: Tree, program: string) {
  const mentions = (value: unknown) => stringsIn(value).some((each) => mentionsTask(each, program));
  for (const task of tasks) {
    const key = unknownKeyOf(task);
    if (key !== undefined) return `${task.name} has the unknown key "${key}"`;
    const { body } = task;
    if (mentions({ ...body, desc: null, summary: null, meta: null, sources: null })) {
      return mentionReason(task.name);
    }
  }
  for (const { file, value } of files) {
    const passed = Object.values(value.includes ?? {}).map((each) => isMap(each) && each.vars);
    if (mentions([value.vars, value.env, passed])) return mentionReason(`a variable of ${file}`);
  }
  return undefined;
}

function unknownKeyOf({ body }: Task): string | undefined {
  return Object.keys(body).find((key) => !TASK_KEYS.has(key) && !/^meta$/i.test(key));
}

function stringsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(stringsIn) : [];
}

function excerptOf(outline: Outline, unneeded: ReadonlySet<string>): Excerpt {
  const usedAnchors = new Set(outline.aliases);
  // From the end, because an anchor comes before its aliases.
  const spans = outline.tasks.toReversed().flatMap(({ name, span, prose, anchors, aliases }) => {
    if (unneeded.has(name) && !anchors.some((anchor) => usedAnchors.has(anchor))) return [span];
    for (const alias of aliases) usedAnchors.add(alias);
    return prose;
  });
  const omitted = new Set([...outline.filler, ...spans.flatMap(indexesIn)]);
  const textWith = (substitute: string) =>
    outline.lines.map((line, index) => (omitted.has(index) ? substitute : `${line}\n`)).join("");
  return { text: textWith(""), padded: textWith("#\n") };
}
