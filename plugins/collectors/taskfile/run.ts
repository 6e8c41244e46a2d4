import { createHash } from "node:crypto";
import { posix } from "node:path";
import {
  failureError,
  outputOf,
  shellQuote,
  type ExecResult,
  type Located,
  type Workspace,
  type ExecOptions,
} from "fleetmeta/plugin";
import type { CallTree } from "./calls.js";
import type { SourceFile } from "./find.js";
import { commandsIn, type Inputs } from "./tree.js";
import { notInstalled, tooOld } from "./version.js";

/** Each flag overrides a setting in a Taskfile, `.taskrc.yml` or variable that would change the output. */
const FLAGS = [
  "--silent",
  "--exit-code",
  "--output=interleaved",
  "--color=false",
  "--verbose=false",
  "--yes=false",
];

const ENV = {
  NO_COLOR: "1",
  FORCE_COLOR: undefined,
  CLICOLOR_FORCE: undefined,
  CI: undefined,
  GITHUB_ACTIONS: undefined,
  TASK_DRY: undefined,
  // Task rejects these unless the output style is `group`.
  TASK_OUTPUT_GROUP_BEGIN: undefined,
  TASK_OUTPUT_GROUP_END: undefined,
  TASK_OUTPUT_GROUP_ERROR_ONLY: undefined,
};

/**
 * A `.taskrc.yml` can enable this experiment, under which `--force` skips dependencies. Enabling it
 * ourselves provides `--force-all`, which always forces everything.
 */
const FORCE_ENV = { TASK_X_GENTLE_FORCE: "1" };

/** Task limits a line on standard input to 64 KiB, and Coder's call transport limits a whole command. */
const MAX_STDIN_BYTES = 16 * 1024;

/** The start of the line that Task adds to a failed task's own error output. */
const TASK_FAILED = "task: Failed to run task";
const REPEATED_EXIT = new RegExp(`(${TASK_FAILED} ".*?": )+(exit status \\d+$)?`, "gm");
const UNSUPPORTED_FLAG = /^unknown flag: |can't set both --dir and --taskfile/m;

const LOSES_EXIT_CODES = /(?<!\|)\|(?!\|)|\$\((?!\()|`|&&.*\|\||\bif /;
const NOT_FOUND = /executable file not found in \$PATH/;
const COMPLAINT = /^(fatal|error)\b|: (No such file or directory|Permission denied)$/i;
const REMARK = /^\s*$|^task: |\b(warn(ing)?|hint|notice)\b/i;

/** What is needed to run the tasks of one workspace. */
export interface TaskContext {
  workspace: Workspace;
  program: string;
  /** The root Taskfile, without the parts that the approval leaves out. */
  taskfile: SourceFile;
  /** The Taskfile and everything that it includes. */
  files: readonly Located[];
  /** The files that the approval covers. */
  inputs: Inputs;
}

/**
 * Runs a task and returns its output. A task that is up to date prints nothing unless it is forced,
 * but forcing also skips preconditions, so a dry run checks those first.
 */
export async function runTask(
  context: TaskContext,
  name: string,
  calls: CallTree,
): Promise<string> {
  const has = (key: "preconditions" | "sources" | "status") =>
    !calls.complete || calls.tasks.some(({ body }) => body[key]?.length);
  const force = has("sources") || has("status");
  if (force && has("preconditions")) outputOf(await callTask(context, ["--dry", name]));
  const result = await (force
    ? callTask(context, ["--force-all", name], FORCE_ENV)
    : callTask(context, [name]));
  const output = outputOf(result);
  rejectHiddenFailure(result, calls.tasks.flatMap(({ body }) => commandsIn(body)).join("\n"));
  return output;
}

/**
 * Task runs the commands itself, and forgets the exit code of one that comes before a `|` or `&&`,
 * or in a `$(…)`. What such a command wrote to stderr is the only sign that it failed.
 */
function rejectHiddenFailure({ stdout, stderr }: ExecResult, commands: string): void {
  if (!LOSES_EXIT_CODES.test(commands)) return;
  const isEmpty = /^\s*0?\s*$/.test(stdout);
  const isFailure = (line: string) =>
    commands.includes(">&2")
      ? NOT_FOUND.test(line)
      : NOT_FOUND.test(line) || COMPLAINT.test(line) || (isEmpty && !REMARK.test(line));
  const cause = stderr.split("\n").find(isFailure);
  if (cause === undefined) return;
  throw failureError({
    code: "failed",
    message: `a command of the task failed: ${cause.trim()}`,
    remedy: "if that is expected, add 2>/dev/null to it",
  });
}

async function callTask(context: TaskContext, args: string[], extraEnv = {}): Promise<ExecResult> {
  const { workspace, program, taskfile, inputs } = context;
  // Task expands the ~ on the workspace's machine, and creates the folder only if it needs to write.
  const env = { ...ENV, ...extraEnv, TASK_TEMP_DIR: `~/.cache/fleetmeta/task/${workspace.id}` };
  const stdin = !workspace.trusted && canUseStdin(context) ? taskfile.text : undefined;
  const source =
    stdin === undefined
      ? ["--taskfile", taskfile.path]
      : ["--dir", workspace.path, "--taskfile", "-"];
  const allArgs = [...source, ...FLAGS, ...args];

  const result = await (workspace.trusted
    ? workspace.exec(program, allArgs, { env })
    : execIfUnchanged(workspace, inputs, [program, ...allArgs], { env, stdin }));
  if (result.exitCode !== 0 && !result.stderr.includes(TASK_FAILED)) {
    await throwStartupError(context, result);
  }
  return { ...result, stderr: result.stderr.replace(REPEATED_EXIT, "") };
}

/**
 * Whether Task behaves the same when given the approved text on standard input, where no edit can
 * reach it. Task then has no path for `TASKFILE`, `TASKFILE_DIR` and `ROOT_TASKFILE`, and it reads
 * included files from disk regardless.
 */
function canUseStdin({ taskfile: { text }, files }: TaskContext): boolean {
  return (
    files.length === 1 && !text.includes("TASKFILE") && Buffer.byteLength(text) <= MAX_STDIN_BYTES
  );
}

/** Throws a clear error if Task failed, for a known reason, before it ran any task. */
async function throwStartupError(
  { workspace, program, files }: TaskContext,
  { exitCode, stderr }: ExecResult,
): Promise<void> {
  if (exitCode === 127) throw new Error(notInstalled(program));
  if (UNSUPPORTED_FLAG.test(stderr)) {
    const problem = tooOld((await workspace.exec(program, ["--version"])).stdout);
    if (problem !== undefined) throw new Error(problem);
  }
  const error = taskfileErrorIn(stderr, files, workspace.path);
  if (error) throw error;
}

const CHANGED = "fleetmeta: changed after approval: ";

/**
 * `same PATH DIGEST DIGEST` and `absent PATH` end the script unless the path is as approved.
 * A named pipe does not count as absent, because Task would read it. macOS has only shasum.
 */
const CHECKS = `
changed() { printf '%s%s' '${CHANGED}' "$1" >&2; exit 1; }
absent() { [ ! -e "$1" ] || [ -d "$1" ] || changed "$1"; }
digest() { if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi; }
same() {
  [ -f "$1" ] || changed "$1"
  fleetmeta_digest=$(digest <"$1") || exit 1
  case $fleetmeta_digest in "$2"* | "$3"*) ;; *) changed "$1" ;; esac
}`;

const sha256 = (text: string) => createHash("sha256").update(text).digest("hex");

/**
 * Runs a program only if the files still match `inputs`. A command can wait a long time for a process
 * slot or a connection, so the check runs in the same process, immediately before the program.
 */
async function execIfUnchanged(
  workspace: Workspace,
  inputs: Inputs,
  command: readonly string[],
  options: ExecOptions,
): Promise<ExecResult> {
  const script = [
    CHECKS,
    // Reading a file drops its byte-order mark, so accept the text with or without one.
    ...[...inputs.contents].map(
      ([path, text]) => `same ${shellQuote(path)} ${sha256(text)} ${sha256(`\uFEFF${text}`)}`,
    ),
    ...[...inputs.absent].map((path) => `absent ${shellQuote(path)}`),
    'exec "$@"',
  ].join("\n");
  const result = await workspace.exec("/bin/sh", ["-c", script, "sh", ...command], options);
  if (result.exitCode === 0 || !result.stderr.startsWith(CHANGED)) return result;

  const path = result.stderr.slice(CHANGED.length);
  throw new Error(
    inputs.contents.get(path)?.includes("\uFFFD")
      ? `${path} is not UTF-8, so it cannot be compared with its approval; save it as UTF-8`
      : `${path} changed after it was approved, so the task did not run; ask again`,
  );
}

/** Task prints a coloured excerpt of the file after this. */
const UNREADABLE = /^errs?:([^]*?)^file: (.*):(\d+):\d+$/m;
/** Task's name for a Taskfile that it read from standard input. */
const STDIN_NAME = "__stdin__";
const WRONG_VERSION = /^task: Invalid schema version in Taskfile "(.*)":\n(.*)/m;
const WRONG_INCLUDE = /^task: ((?:Taskfiles versions should match|Included Taskfiles can't).*)/m;

/**
 * If `stderr` says that a Taskfile is invalid, returns that error with its file and line.
 * Validating with Task in advance would cost a process even when no field is requested.
 */
function taskfileErrorIn(
  stderr: string,
  files: readonly Located[],
  folder: string,
): Error | undefined {
  const fileAt = (path: string) =>
    path.endsWith(STDIN_NAME)
      ? files[0]
      : files.find(({ file }) => posix.resolve(folder, file) === path);

  const [, causes, path = "", line] = UNREADABLE.exec(stderr) ?? [];
  if (causes !== undefined) {
    const cause = causes
      .trim()
      .replace(/^(- )?(line \d+: )?/gm, "")
      .replaceAll("\n", "; ");
    const error = new Error(`${fileAt(path)?.file ?? path}:${line}: ${cause}`);
    // The host lists errors with this name in meta.errors, as it does those from Located.
    return Object.assign(error, { name: "ConfigError" });
  }
  const [, versioned = "", mismatch] = WRONG_VERSION.exec(stderr) ?? [];
  if (mismatch !== undefined) return fileAt(versioned)?.at("version").error(mismatch);
  const [, clash] = WRONG_INCLUDE.exec(stderr) ?? [];
  return clash === undefined ? undefined : files[0]?.at("includes").error(clash);
}
