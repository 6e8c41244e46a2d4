// A session that has ended leaves only its transcript, which shows whether anyone saw it stop.
import type { FileEntry, ObservedSession, StatusMachine, TranscriptReader } from "fleetmeta/plugin";
import { LRUCache } from "lru-cache";
import { cutShort, progressOf, readTranscript, type TranscriptState } from "./events.js";

/** The host forgets a session that ended longer ago. */
export const RECENT_MS = 86_400_000;
/** The host finds the folders of older sessions in their transcripts. */
const JUST_ENDED_MS = 60_000;
const MAX_SESSIONS = 500;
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
    file: FileEntry,
    state: TranscriptState,
    tail: string[],
  ): Promise<Description | undefined> | Description | undefined;
}

/** What is known of a transcript of one size and time. They seldom change, and are asked for often. */
const known = new LRUCache<string, { isSuspect: boolean; session?: ObservedSession | null }>({
  max: 4 * MAX_SESSIONS,
});

/**
 * Takes closed sessions' transcripts, newest first. Gives the last session of each folder if it has
 * failed. Any other that it had to read has no status, and only marks its folder.
 */
export async function endedSessions(
  machine: StatusMachine,
  transcripts: readonly FileEntry[],
  program: Program,
): Promise<ObservedSession[]> {
  const all = await Promise.all(
    transcripts.slice(0, MAX_SESSIONS).map(async (file) => {
      const key = `${file.path} ${file.size} ${file.modifiedAt}`;
      const facts = known.get(key) ?? {
        isSuspect: program.mayHaveFailed(await machine.tail(file.path, TAIL_BYTES[0])),
      };
      known.set(key, facts);
      return { file, facts };
    }),
  );
  async function read({ file, facts }: (typeof all)[number]) {
    if (facts.session === undefined) {
      facts.session = await readSession(machine, file, program);
    }
    return facts.session;
  }

  const suspects = await Promise.all(all.map(async (it) => (it.facts.isSuspect ? read(it) : null)));
  // Whatever is newer than a failure may have followed it in its folder.
  const oldest = all.findLastIndex(
    ({ file }, index) => suspects[index]?.failed || file.modifiedAt > Date.now() - JUST_ENDED_MS,
  );
  const sessions = (await Promise.all(all.slice(0, oldest + 1).map(read))).flatMap(
    (it) => it ?? [],
  );
  return [...new Map(sessions.toReversed().map((it) => [it.folder, it])).values()];
}

async function readSession(
  machine: StatusMachine,
  file: FileEntry,
  program: Program,
): Promise<ObservedSession | null> {
  let tail: string[] = [];
  const state = await readTranscript(machine, file.path, program.eventsOf, {
    sizes: TAIL_BYTES,
    isEnough: ({ status }) => status !== undefined,
    select: (lines) => (tail = lines),
  });
  const description = await program.describe(file, state, tail);
  if (!description) return null;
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
