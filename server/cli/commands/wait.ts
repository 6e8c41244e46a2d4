import { InvalidArgumentError, type Command } from "commander";
import { constants } from "node:os";
import { toMilliseconds } from "../../../core/api/index.js";
import type { SharedOperations } from "../../socket/shared-operations.js";
import { listQuery, printAgents, withListFlags, type ListFlags } from "../agents.js";
import { withHostFlags, withSharedHost, type HostFlags } from "../host.js";
import { printNotes } from "../output/terminal.js";

interface Flags extends HostFlags, ListFlags {
  since?: string;
  timeout?: number;
}

const NEEDS_SOMEONE = "attention!=null";

export function wait(program: Command): void {
  withHostFlags(withListFlags(program.command("wait")))
    .description(`block until an agent matches --where (by default ${NEEDS_SOMEONE})`)
    .argument("[name...]", "only these agents count")
    .option("--since <cursor>", "leave out the agents that an earlier wait gave, until they change")
    .option(
      "--timeout <duration>",
      "exit 1 after this long: seconds, or text such as 10m",
      duration,
    )
    .action((names: string[], flags: Flags) =>
      withSharedHost(flags, { watch: true, reloads: true }, async (shared, signal) => {
        const { where = NEEDS_SOMEONE, since, timeout } = flags;
        const query = listQuery({ ...flags, where });
        const deadline = timeout === undefined ? undefined : Date.now() + timeout;
        // Looking ahead can find the whole fleet's fields, which a wait for some agents is spared.
        const looksAhead = names.length === 0 || /\b(name|project|role)\b/.test(where);
        const told = looksAhead ? await notesAhead(shared, where) : [];
        printNotes(told);
        const result = await shared
          .call("wait", { ...query, names, since, deadline }, { signal })
          .catch((error: unknown) => {
            // Exit 128 + the signal, so that a script that retries on a timeout can tell the two
            // apart.
            if (!Object.hasOwn(constants.signals, String(signal.reason))) throw error;
            process.exitCode = 128 + constants.signals[signal.reason as NodeJS.Signals];
          });
        if (!result) return;
        if (flags.json || !result.timed_out) await printAgents(shared, result, flags);
        else printNotes(result.notes?.filter((note) => !told.includes(note)) ?? []);
        if (result.timed_out) throw new Error(timedOut(where, since, result.undetermined_count));
        if (!flags.json) process.stderr.write(`To wait for the next: --since ${result.cursor}\n`);
      }),
    );
}

/** Why the wait may never end. This list collects nobody, and the wait itself reports any error. */
async function notesAhead(shared: SharedOperations, where: string): Promise<string[]> {
  const list = await shared.call("list", { where, fields: [], only: [] }).catch(() => undefined);
  return list?.notes ?? [];
}

function duration(text: string): number {
  try {
    return toMilliseconds(text);
  } catch {
    throw new InvalidArgumentError("Give seconds, or text such as 500ms or 10m.");
  }
}

function timedOut(where: string, since: string | undefined, undetermined = 0): string {
  const caveat = undetermined > 0 ? `; a value had failed or was stale in ${undetermined}` : "";
  return `Timed out: no agent ${since ? "newly " : ""}matched ${where}${caveat}`;
}
