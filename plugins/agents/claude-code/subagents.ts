// Each subagent has a transcript and a .meta.json in a folder beside its session's transcript.
import { parseRecords, type FileEntry, type StatusMachine } from "fleetmeta/plugin";
import * as z from "zod";
import { readTranscript, type TranscriptState } from "../shared/events.js";
import { optionalPath, optionalString } from "../shared/schemas.js";
import { untilChanged } from "../shared/until-changed.js";
import { eventsOf } from "./transcript.js";

/** How many of a session's latest subagents are looked at. */
const MAX_SUBAGENTS = 32;
const TAIL_BYTES = [32 * 1024, 512 * 1024];

const metaFile = z.object({
  worktreePath: optionalPath,
  description: optionalString,
  finished: z.boolean().catch(false),
});

export interface Subagent extends Omit<z.infer<typeof metaFile>, "finished"> {
  name: string;
  transcript: TranscriptState;
}

/** The subagents that are at work, latest first. One from before `startedAt` died with its process. */
export async function readSubagents(machine: StatusMachine, transcript: string, startedAt: number) {
  const folder = transcript.replace(/\.jsonl$/, "/subagents");
  const files = await machine.list(folder, { depth: 3, names: ["agent-*.jsonl"] });
  const recent = files.filter(({ modifiedAt }) => modifiedAt >= startedAt - 1000);
  const found = await Promise.all(recent.slice(0, MAX_SUBAGENTS).map((it) => read(machine, it)));
  return found.filter((subagent) => subagent !== undefined);
}

const readEnd = untilChanged((machine, { path }) =>
  readTranscript(machine, path, eventsOf, {
    sizes: TAIL_BYTES,
    isEnough: ({ status }) => status !== undefined,
  }),
);

async function read(machine: StatusMachine, file: FileEntry): Promise<Subagent | undefined> {
  const text = await machine.readFile(file.path.replace(/jsonl$/, "meta.json")).catch(() => "");
  const [meta] = parseRecords([text ?? ""], metaFile);
  if (meta?.finished) return undefined;
  const transcript = await readEnd(machine, file);
  if (transcript.status === "idle") return undefined;
  const name = file.name.replace(/\.jsonl$/, "");
  // Nothing marks the start of its turn.
  return { ...meta, name, transcript: { ...transcript, status: "busy" } };
}
