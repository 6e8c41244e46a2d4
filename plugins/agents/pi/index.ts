import {
  definePlugin,
  shellQuote,
  type MachineVariables,
  type StatusMachine,
  type StatusProvider,
} from "fleetmeta/plugin";
import { EXTENSION } from "./hooks.js";

/** pi expands a `~` in its variables. */
const expand = (path: string, { HOME }: MachineVariables) => path.replace(/^~(?=$|\/)/, () => HOME);

const folder = (env: MachineVariables) => expand(env.PI_CODING_AGENT_DIR ?? "~/.pi/agent", env);

// pi's transcripts name no process and show no dialog, so the status comes from our extension.
async function sessions(machine: StatusMachine) {
  const { readJournals } = await import("../shared/journal.js");
  return (await readJournals(machine, `${machine.folder}/fleetmeta`)).map((session) => {
    // pi saves a session with its first message.
    const isSaved = session.task !== undefined || session.promptedAt !== undefined;
    return isSaved
      ? { ...session, resumeCommand: `pi --session ${shellQuote(session.id)}` }
      : session;
  });
}

async function list(machine: StatusMachine) {
  const { env } = machine;
  const moved = expand(env.PI_CODING_AGENT_SESSION_DIR ?? "", env);
  const roots = [`${machine.folder}/sessions`, ...(moved.startsWith("/") ? [moved] : [])];
  const lists = roots.map((root) => machine.list(root, { depth: 2, names: ["*.jsonl"] }));
  const files = new Map((await Promise.all(lists)).flat().map((file) => [file.path, file]));
  return [...files.values()].map((file) => ({
    ...file,
    session: /_(.+)\.jsonl$/.exec(file.name)?.[1],
  }));
}

const pi: StatusProvider = {
  variables: ["PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR"],
  folder,
  sessions,
  transcripts: { list, reader: () => import("./transcript.js") },
  hooks: {
    file: (env) => `${folder(env)}/extensions/fleetmeta.js`,
    content: EXTENSION,
    note: "Restart pi, or type /reload in it, for the extension to take effect.",
  },
};

export default definePlugin({
  apiVersion: 1,
  name: "pi",
  description: "The status of pi's sessions, from an extension that records it",
  setup: () => ({ statusProviders: { pi } }),
});
