import { CommanderError, type Command } from "commander";
import { Environment } from "../../../core/base/environment.js";
import { messageOf } from "../../../core/base/errors.js";
import { saveReportProblem } from "../../../core/base/report-problem.js";
import { REPORTED_STATUSES, type ReportedStatus } from "../../../core/shapes/statuses.js";
import type { IncomingReport } from "../../app/operations.js";
import type { SharedOperations } from "../../socket/shared-operations.js";
import { withSharedHost, type HostFlags } from "../host.js";
import { printable } from "../output/terminal.js";

interface Flags extends HostFlags {
  hook?: boolean;
  program?: string;
  workspace?: string;
  url?: string;
}

/** One word that starts with a dash and a letter. Anything else, such as "-1" or "- a list", is text. */
const FLAG = /^--?[a-z][\w-]*(=|$)/i;

/** How long a server may take to store a report. It is less than a command waits for a silent one. */
const SERVER_TIMEOUT_MS = 2000;

export function report(program: Command): void {
  program
    .command("report")
    .description("record the status of the agent in the current directory")
    .argument("<status>", REPORTED_STATUSES.join(", "))
    .argument("[message...]", "what it is doing, or what it needs; put -- before a leading dash")
    .option("--workspace <name or path>", "report for this workspace")
    .option("--url <server>", "send the report to a fleetmeta server, with FLEETMETA_TOKEN")
    .option(
      "--hook",
      "take the session and the message from a hook's input on stdin, and always exit 0",
    )
    .option("--program <name>", "the agent program whose hook this is")
    .option("--config <file>", "a configuration file, read above the user's own")
    .allowUnknownOption()
    .exitOverride(({ exitCode, code, message }) => {
      if (exitCode !== 0) fail(`nothing was reported: ${message}`, { printed: true });
      throw new CommanderError(0, code, message);
    })
    .action((status: string, words: string[], flags: Flags) =>
      record(status, words, flags).catch((error: unknown) =>
        fail(`nothing was reported: ${messageOf(error)}`),
      ),
    );
}

/** The arguments that can be flags, which are those before any `--`. */
function unquotedArguments(): string[] {
  const dashes = process.argv.indexOf("--");
  return dashes < 0 ? process.argv : process.argv.slice(0, dashes);
}

/** A hook must not fail its agent. No report exits 2, which in a hook blocks the agent. */
function fail(problem: string, { printed = false } = {}): void {
  let message = problem;
  try {
    const environment = new Environment(process.env);
    message = environment.redact(problem);
    saveReportProblem(environment, message);
  } catch {
    // The problem is then that the current directory or the home folder is missing.
  }
  if (!printed) process.stderr.write(`fleetmeta: ${printable(message)}\n`);
  if (!unquotedArguments().some((word) => /^--(hook|program)(=|$)/.test(word)))
    process.exitCode = 1;
}

async function record(word: string, words: string[], flags: Flags): Promise<void> {
  refuseUnknownFlags([word, ...words]);
  const status = REPORTED_STATUSES.find((known) => known === word.toLowerCase());
  if (!status) throw new Error(`'${word}' is not one of ${REPORTED_STATUSES.join(", ")}`);
  const { workspace, url } = flags;
  const target =
    workspace === undefined ? { path: "." } : { nameOrPath: workspace, fullName: true };

  await withSharedHost(flags, { reportOnly: true }, async (shared) => {
    // A server does not know this process's secrets.
    const message = new Environment(process.env).redact(words.join(" "));
    const report = await compose(shared, status, message, flags);
    if (!report) return;
    if (url === undefined) {
      await shared.call("report", {
        ...report,
        workspace: target,
        deadline: Date.now() + SERVER_TIMEOUT_MS,
      });
      return;
    }
    const isName = workspace !== undefined && !/^[./~]/.test(workspace);
    const name = isName ? workspace : await shared.call("workspaceName", target);
    await (await import("../send-report.js")).sendReport(url, name, report);
  });
}

/** A mistyped flag may have been meant to choose the workspace, so nothing is recorded. */
function refuseUnknownFlags(words: readonly string[]): void {
  const quoted = Math.max(process.argv.length - unquotedArguments().length - 1, 0);
  const flag = words.slice(0, Math.max(words.length - quoted, 0)).find((word) => FLAG.test(word));
  if (flag === undefined) return;
  throw new Error(`unknown option '${flag.split("=")[0]}'; put -- before a message that has one`);
}

/** The report to record. Undefined when a hook's input turns out to call for none. */
async function compose(
  shared: SharedOperations,
  status: ReportedStatus,
  message: string,
  { program, hook = program !== undefined }: Flags,
): Promise<IncomingReport | undefined> {
  if (!hook) return { status, message };
  const { readHookInput } = await import("../hook-input.js");
  // The status on the command line is still worth having.
  const input = await readHookInput().catch((error: unknown) => {
    fail(messageOf(error));
    return {};
  });
  const reporter = { parentPid: process.ppid, variables: process.env };
  const report = await shared.call("readHook", { program, status, input, reporter });
  if (!report) return undefined;
  const startedAt = Math.floor(Date.now() - 1000 * process.uptime());
  return { ...report, ...(message && { message }), hook: { ...report.hook, startedAt } };
}
