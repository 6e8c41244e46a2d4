import type { StatusMachine, TranscriptFile } from "fleetmeta/plugin";

/** A workflow's subagents are deepest: PROJECT/SESSION/subagents/workflows/RUN/FILE. */
const DEPTH = 8;

export async function listTranscripts(machine: StatusMachine): Promise<TranscriptFile[]> {
  const projects = `${machine.folder}/projects`;
  const files = await machine.list(projects, { depth: DEPTH, names: ["*.jsonl"] });
  return files.map((file) => ({
    ...file,
    session: /^\/[^/]+\/(?!agent-)([^/]+)\.jsonl$/.exec(file.path.slice(projects.length))?.[1],
  }));
}
