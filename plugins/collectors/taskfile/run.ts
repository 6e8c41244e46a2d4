import { outputOf, type Located, type Workspace } from "fleetmeta/plugin";
import { faultIn } from "./faults.js";
import type { Reach } from "./steps.js";

/** Each one overrules a Taskfile, a `.taskrc.yml` or a variable that would change the output. */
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
  // A .taskrc.yml can turn this on, which weakens --force. Once it is on, --force-all exists.
  TASK_X_GENTLE_FORCE: "1",
};

/** How Task begins the line that it adds to a failed task's own error output. */
const TASK_FAILED = "task: Failed to run task";
const REPEATED_EXIT = new RegExp(`(${TASK_FAILED} ".*?": )+(exit status \\d+$)?`, "gm");

export const notInstalled = (program: string): string =>
  `Taskfile fields need Task, and "${program}" is not it or was not found; install it from https://taskfile.dev/installation, or with brew install go-task`;

/** Where tasks run. */
export interface Invocation {
  workspace: Workspace;
  program: string;
  taskfile: string;
  /** The Taskfile and all that it includes. */
  files: readonly Located[];
}

/**
 * Runs a task and gives its output. A task that is up to date prints nothing unless it is forced,
 * but forcing also skips preconditions. Where both are at stake, a dry run checks those first.
 */
export async function runTask(invocation: Invocation, name: string, reach: Reach): Promise<string> {
  const has = (key: "preconditions" | "sources" | "status") =>
    !reach.complete || reach.tasks.some(({ body }) => body[key]?.length);
  if (has("preconditions")) {
    if (!has("sources") && !has("status")) return callTask(invocation, [name]);
    await callTask(invocation, ["--dry", name]);
  }
  return callTask(invocation, ["--force-all", name]);
}

async function callTask({ workspace, program, taskfile, files }: Invocation, args: string[]) {
  const result = await workspace.exec(program, ["--taskfile", taskfile, ...FLAGS, ...args], {
    // Task expands the ~ on the workspace's own machine, and makes the folder only if it must write.
    env: { ...ENV, TASK_TEMP_DIR: `~/.cache/fleetmeta/task/${workspace.id}` },
  });
  const { exitCode, stderr } = result;
  if (exitCode !== 0 && !stderr.includes(TASK_FAILED)) {
    if (exitCode === 127) throw new Error(notInstalled(program));
    const fault = faultIn(stderr, files, workspace.path);
    if (fault) throw fault;
  }
  return outputOf({ ...result, stderr: stderr.replace(REPEATED_EXIT, "") });
}
