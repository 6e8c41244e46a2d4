// A session that has ended leaves only its transcript, which shows whether anyone saw it stop.
import type { FileEntry, ObservedSession, StatusMachine, TranscriptReader } from "fleetmeta/plugin";
import { cutShort, progressOf, readTranscript, type TranscriptState } from "./events.js";
import { untilChanged } from "./until-changed.js";

/** The host forgets a session that ended longer ago. */
export const RECENT_MS = 86_400_000;
/** The host finds the folders of older sessions in their transcripts. */
const JUST_ENDED_MS = 60_000;
const MAX_SESSIONS = 500;
/** Those of several machines. */
const MAX_KEPT = 4 * MAX_SESSIONS;
const TAIL_BYTES = [16 * 1024, 512 * 1024];

interface Description extends Pick<ObservedSession, "id" | "folder" | "resumeCommand"> {
  /** Whether it had no terminal to show an error in. */
  isHeadless: boolean;
  /** Whether it was closed, or died, in mid-turn. */
  isCutShort: boolean;
}

interface Program {
  eventsOf: TranscriptReader["eventsOf"];
  /** A quick test of a transcript's last lines, so that most need not be parsed. */
  mayHaveFailed(tail: string[]): boolean;
  describe(
    machine: StatusMachine,
    file: FileEntry,
    state: TranscriptState,
    tail: string[],
  ): Promise<Description | undefined> | Description | undefined;
}

/**
 * Its function takes closed sessions' transcripts, newest first, and gives the last session of each
 * folder if that has failed. Any other that it had to read has no status, and only marks its folder.
 */
export function endedSessionsOf(program: Program) {
  const read = untilChanged((machine, file) => readSession(machine, file, program), MAX_KEPT);
  const readSuspect = untilChanged(async (machine, file) => {
    const tail = await machine.tail(file.path, TAIL_BYTES[0]);
    return program.mayHaveFailed(tail) ? readSession(machine, file, program) : undefined;
  }, MAX_KEPT);

  return async (machine: StatusMachine, transcripts: readonly FileEntry[]) => {
    const files = transcripts.slice(0, MAX_SESSIONS);
    const suspects = await Promise.all(files.map((file) => readSuspect(machine, file)));
    // Whatever is newer than a failure may have followed it in its folder.
    const oldest = files.findLastIndex(
      ({ modifiedAt }, index) => suspects[index]?.failed || modifiedAt > Date.now() - JUST_ENDED_MS,
    );
    const reading = files
      .slice(0, oldest + 1)
      .map(async (file, index) => suspects[index] ?? read(machine, file));
    const sessions = (await Promise.all(reading)).flatMap((it) => it ?? []);
    return [...new Map(sessions.toReversed().map((it) => [it.folder, it])).values()];
  };
}

async function readSession(
  machine: StatusMachine,
  file: FileEntry,
  program: Program,
): Promise<ObservedSession | undefined> {
  let tail: string[] = [];
  const state = await readTranscript(machine, file.path, program.eventsOf, {
    sizes: TAIL_BYTES,
    isEnough: ({ status }) => status !== undefined,
    select: (lines) => (tail = lines),
  });
  const description = await program.describe(machine, file, state, tail);
  if (!description) return undefined;
  const { isHeadless, isCutShort, ...names } = description;
  const { since = 0, prompts, task } = state;
  const session = { ...names, status: "offline", since, prompts, task } as const;
  if (isCutShort) return { ...session, ...cutShort(state) };
  if (isHeadless && state.failed)
    return { ...session, ...progressOf(machine, state), failed: true };
  return { ...names, status: "offline", since: file.modifiedAt, evidence: "correction" };
}

/** Older versions may not mark a session as open, so theirs cannot be told from one that has died. */
export function isAtLeast(version: string | undefined, tried: string): boolean {
  const padded = (text = "") => text.replace(/\d+/g, (number) => number.padStart(9, "0"));
  return padded(version) >= padded(tried);
}
