// A run without a terminal that ends in an error exits at once, and leaves only its transcript.
import type { FileEntry, ObservedSession, StatusMachine, TranscriptReader } from "fleetmeta/plugin";
import { progressOf, readTranscript, type TranscriptState } from "./events.js";

/** The host forgets a session that ended longer ago. */
export const RECENT_MS = 86_400_000;
const MAX_RUNS = 30;
const TAIL_BYTES = 16 * 1024;

interface Run extends Pick<ObservedSession, "id" | "folder" | "resumeCommand"> {
  isHeadless: boolean;
}

interface Program {
  eventsOf: TranscriptReader["eventsOf"];
  /** Matches every line that records an error, so that other transcripts need not be parsed. */
  error: RegExp;
  describe(
    file: FileEntry,
    state: TranscriptState,
    tail: string[],
  ): Promise<Run | undefined> | Run | undefined;
}

/** The failed headless runs among closed sessions' transcripts, newest first, that nothing has followed. */
export async function failedRuns(
  machine: StatusMachine,
  transcripts: readonly FileEntry[],
  program: Program,
): Promise<ObservedSession[]> {
  const files = transcripts.slice(0, MAX_RUNS);
  const tails = await Promise.all(files.map(({ path }) => machine.tail(path, TAIL_BYTES)));
  const oldest = tails.findLastIndex((tail) => tail.some((line) => program.error.test(line)));
  const runs = await Promise.all(
    files.slice(0, oldest + 1).map(async (file, index) => {
      const options = { sizes: [TAIL_BYTES] };
      const state = await readTranscript(machine, file.path, program.eventsOf, options);
      return { state, run: await program.describe(file, state, tails[index] ?? []) };
    }),
  );
  const latest = new Map(runs.toReversed().map((each) => [each.run?.folder, each]));
  return [...latest.values()].flatMap(({ state, run }) => {
    if (!run?.isHeadless || !state.failed) return [];
    const { id, folder, resumeCommand } = run;
    const { since = 0, prompts, task } = state;
    const about = { id, folder, resumeCommand, since, prompts, task };
    return { ...about, ...progressOf(machine, state), status: "offline", failed: true } as const;
  });
}
