// What happened in a session is in our plugin's journal, and what it used is in opencode's database too.
import type { StatusMachine, TranscriptFile } from "fleetmeta/plugin";
import { dataFolder } from "./sessions.js";
import { listDatabases } from "./usage.js";

export { eventsOf } from "../shared/journal.js";
export { usageOf } from "./usage.js";

export async function listTranscripts(machine: StatusMachine): Promise<TranscriptFile[]> {
  const folder = dataFolder(machine);
  const [journals, databases] = await Promise.all([
    machine.list(`${folder}/fleetmeta`, { names: ["*.jsonl"] }),
    listDatabases(machine, folder),
  ]);
  return [...journals.map((file) => ({ ...file, session: file.name.split(".")[2] })), ...databases];
}
