import type { StatusMachine, TranscriptFile } from "fleetmeta/plugin";

export async function listTranscripts(machine: StatusMachine): Promise<TranscriptFile[]> {
  const options = { depth: 2, names: ["events.jsonl"] };
  const files = await machine.list(`${machine.folder}/session-state`, options);
  return files.map((file) => ({ ...file, session: file.path.split("/").at(-2) }));
}
