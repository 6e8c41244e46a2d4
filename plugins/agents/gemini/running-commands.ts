import type { StatusMachine } from "fleetmeta/plugin";

/** No file changes when a command is approved. */
const POLL_MS = 500;

/** Prints the folder and the command line of each process that names Gemini CLI. */
const SCRIPT = String.raw`
for file in $(grep -ls '/gemin[i]' /proc/[0-9]*/cmdline); do
  printf '%s\0' "$(readlink "$(dirname "$file")/cwd")" "$(tr '\0' ' ' <"$file")"
done`;

/** Whether Gemini CLI is running a shell command in a project. Only Linux can tell. */
export async function isRunningCommand(machine: StatusMachine, project: string, command: string) {
  const { stdout } = await machine.exec("sh", ["-c", SCRIPT], { brief: true, cacheable: true });
  const commandLines = [...stdout.matchAll(/([^\0]*)\0([^\0]*)\0/g)].flatMap(
    ([, cwd, line = ""]) => (`${cwd}/`.startsWith(`${project}/`) ? line : []),
  );
  if (commandLines.length > 0) machine.expireAt(Date.now() + POLL_MS);
  // Each command is wrapped in a script that names a temporary folder, gemini-shell-XXXXXX.
  return commandLines.some(
    (line) => line.includes("/gemini-shell-") && line.includes(command.trim()),
  );
}
