// history.jsonl has what people typed in any session, also in those whose own file is gone.
import { parseRecords, type ObservedSession, type StatusMachine } from "fleetmeta/plugin";
import * as z from "zod";

const HISTORY_BYTES = 128 * 1024;
/** The host looks at the folder of every session, so old ones are left out. */
const RECENT_MS = 7 * 86_400_000;

const historyEntry = z.object({
  sessionId: z.string().min(1),
  display: z.string(),
  project: z.string().optional(),
  timestamp: z.int().min(0).max(8.64e15).optional(),
});

type Prompt = z.infer<typeof historyEntry>;

/** Oldest first, without commands such as `/exit`. */
export async function readPrompts(machine: StatusMachine): Promise<Prompt[]> {
  const lines = await machine.tail(`${machine.folder}/history.jsonl`, HISTORY_BYTES);
  return parseRecords(lines, historyEntry).filter(({ display }) => !/^[/!]/.test(display));
}

/** The session that was prompted last in each folder. Its prompt answers an agent's own question. */
export function lastPrompted(prompts: readonly Prompt[]): ObservedSession[] {
  const latest = new Map(prompts.map((prompt) => [prompt.project, prompt]));
  return [...latest.values()].flatMap(({ sessionId: id, project: folder, timestamp = 0 }) => {
    if (!folder?.startsWith("/") || timestamp < Date.now() - RECENT_MS) return [];
    const times = { since: 0, activeAt: timestamp, promptedAt: timestamp };
    return { id, folder, status: "offline", evidence: "correction", ...times } as const;
  });
}
