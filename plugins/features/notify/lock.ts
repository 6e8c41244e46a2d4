import { mkdir, readFile, rm, stat, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const POLL_MS = 100;

const hasCode = (error: unknown, code: string) => (error as NodeJS.ErrnoException).code === code;

/**
 * Waits until it can create a lock file, and gives the function that removes it. A lock is taken
 * over when its process is gone, or after `timeout` milliseconds. Where no file can be made, it
 * goes ahead without one.
 */
export async function lock(
  file: string,
  timeout: number,
  signal: AbortSignal,
): Promise<() => Promise<void>> {
  const unlock = () => rm(file, { force: true, recursive: true }).catch(() => undefined);
  await mkdir(dirname(file), { recursive: true, mode: 0o700 }).catch(() => undefined);
  for (;;) {
    try {
      await writeFile(file, String(process.pid), { flag: "wx", mode: 0o600 });
      return unlock;
    } catch (error) {
      if (!hasCode(error, "EEXIST")) return unlock;
    }
    if (await isAbandoned(file, timeout)) await unlock();
    await sleep(POLL_MS, null, { signal });
  }
}

async function isAbandoned(file: string, timeout: number): Promise<boolean> {
  try {
    if (Math.abs(Date.now() - (await stat(file)).mtimeMs) > timeout) return true;
    const pid = Number(await readFile(file, "utf8"));
    // Signal 0 only tests that the process exists.
    if (pid > 0) process.kill(pid, 0);
    return false;
  } catch (error) {
    return hasCode(error, "ESRCH");
  }
}
