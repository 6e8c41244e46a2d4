import type { FileEntry, StatusMachine } from "fleetmeta/plugin";
import { LRUCache } from "lru-cache";

/** File times are coarse, so a younger file could be written again and look the same. */
const SETTLING_MS = 2000;

/**
 * Keeps what was read from each listed file until that changes, so that one busy session does not
 * have every transcript parsed again. `read` must go by that file alone, and its result is shared.
 */
export function untilChanged<T>(
  read: (machine: StatusMachine, file: FileEntry) => Promise<T>,
  maxFiles = 500,
) {
  const known = new LRUCache<string, { version: string; value: T }>({ max: maxFiles });
  return async (machine: StatusMachine, file: FileEntry): Promise<T> => {
    const { path, size, createdAt, modifiedAt } = file;
    const version = `${size} ${createdAt} ${modifiedAt}`;
    const earlier = known.get(path);
    if (earlier?.version === version) return earlier.value;
    const hasSettled = modifiedAt < Date.now() - SETTLING_MS;
    const value = await read(machine, file);
    if (hasSettled) known.set(path, { version, value });
    return value;
  };
}
