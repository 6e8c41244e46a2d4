// Reports are reached through standard programs: `readFile` cannot list a folder, and stops at 1 MiB.
import type { Workspace } from "fleetmeta/plugin";

const MAX_BYTES = 64 * 1024 * 1024;

/** The files of the first place that has any: the place itself, or its entries that match. */
export async function findReports(
  workspace: Workspace,
  places: string[],
  pattern: string,
): Promise<string[]> {
  for (const place of places) {
    await workspace.watch(place);
    const start = `./${place}`;
    const wanted = ["(", "-path", start, "-o", "-iname", pattern, ")"];
    const args = [start, "-maxdepth", "1", "-type", "f", ...wanted, "-print0"];
    const { stdout, stderr, exitCode } = await workspace.exec("find", args, {
      brief: true,
      env: { LC_ALL: "C" },
    });
    const absent = /No such file|Not a directory/.test(stderr);
    if (exitCode !== 0 && !absent) throw new Error(stderr.trim());
    const files = stdout.split("\0").filter(Boolean);
    if (files.length > 0) return files.sort();
  }
  return [];
}

export async function readReport(workspace: Workspace, file: string): Promise<string> {
  return (await run(workspace, "cat", [file])).trim();
}

/** When the oldest of the files was written, as ISO 8601 text. */
export async function writtenAt(workspace: Workspace, files: string[]): Promise<string> {
  const times = await Promise.all(files.map((file) => run(workspace, "date", ["-r", file, "+%s"])));
  return new Date(Math.min(...times.map(Number)) * 1000).toISOString();
}

async function run(workspace: Workspace, program: string, args: string[]): Promise<string> {
  const { stdout, stderr, exitCode } = await workspace.exec(program, args, {
    brief: true,
    maxOutput: MAX_BYTES,
  });
  if (exitCode !== 0) throw new Error(stderr.trim());
  return stdout;
}
