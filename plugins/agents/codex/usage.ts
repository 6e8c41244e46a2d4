import type { StatusMachine, TranscriptFile } from "fleetmeta/plugin";

export async function listTranscripts(machine: StatusMachine): Promise<TranscriptFile[]> {
  const options = { depth: 4, names: ["rollout-*.jsonl"] };
  const found = ["sessions", "archived_sessions"].map((name) =>
    machine.list(`${machine.folder}/${name}`, options),
  );
  return (await Promise.all(found)).flat().map((file) => ({
    ...file,
    session: /([0-9a-f]{8}-[0-9a-f-]{27})\.jsonl/.exec(file.name)?.[1],
  }));
}
