import type { StatusMachine, TranscriptFile } from "fleetmeta/plugin";

/** A chat is in tmp/PROJECT/chats, and a subagent's one level deeper. Neither names its folder. */
export async function listTranscripts(machine: StatusMachine): Promise<TranscriptFile[]> {
  const options = { depth: 4, names: ["*.jsonl", ".project_root"] };
  const files = await machine.list(`${machine.folder}/tmp`, options);
  const projects = files.filter(({ name }) => name === ".project_root");
  const found = projects.map(async ({ path, name }) => {
    const chats = `${path.slice(0, -name.length)}chats/`;
    const folder = (await machine.readFile(path))?.trim();
    return files.filter((it) => it.path.startsWith(chats)).map((chat) => ({ ...chat, folder }));
  });
  return (await Promise.all(found)).flat();
}
