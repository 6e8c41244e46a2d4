// opencode's database cannot tell a prompt from work, so the status comes from our plugin's journals.
import {
  shellQuote,
  type FileEntry,
  type ObservedSession,
  type StatusMachine,
} from "fleetmeta/plugin";
import { readJournals } from "../shared/journal.js";

export const dataFolder = ({ env }: StatusMachine) =>
  `${env.XDG_DATA_HOME ?? `${env.HOME}/.local/share`}/opencode`;

export async function readSessions(machine: StatusMachine): Promise<ObservedSession[]> {
  const folder = `${dataFolder(machine)}/fleetmeta`;
  const [sessions, terminals] = await Promise.all([
    readJournals(machine, folder),
    machine.list(folder, { names: ["*.terminal"] }),
  ]);
  return Promise.all(
    sessions.map(async (session) => {
      const own = terminals.filter(({ name }) => name.endsWith(`.${session.id}.terminal`));
      const resumeCommand = `opencode --session ${shellQuote(session.id)}`;
      return { ...session, resumeCommand, ...(await inTerminal(machine, session, own)) };
    }),
  );
}

/**
 * A session of opencode 2 works in a service, whatever becomes of its terminal. Once it stops, it is
 * in the terminal that shows it, and an idle one has ended if all of those have.
 */
async function inTerminal(
  machine: StatusMachine,
  { status, process: service }: ObservedSession,
  files: FileEntry[],
): Promise<Partial<ObservedSession>> {
  if (files.length === 0 || status === "busy" || !service) return {};
  if (status === "waiting" && !(await machine.isRunning(service))) return {};
  for (const { name, modifiedAt } of files) {
    const process = { ...service, pid: Number.parseInt(name), seenAt: modifiedAt };
    if (process.pid > 0 && (await machine.isRunning(process))) return { process };
  }
  return status === "idle" ? { status: "offline" } : {};
}
