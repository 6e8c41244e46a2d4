import type { Duration } from "./duration.js";
import type { RecordSchema } from "./documents.js";

/** What a {@link Store} holds, and for how long. */
export interface StoreOptions<T> {
  /** Its folder, below the plugin's `cacheDir` or `stateDir`. Give each store its own. */
  folder: string;
  /** Written into each file, under the key `version`. Raise it when the format changes. */
  version: number;
  /** Checks what is read from disk. */
  schema: RecordSchema<T>;
  /**
   * For data that must last: it goes below `stateDir`, and a write that fails rejects. Otherwise the
   * store is a cache below `cacheDir`: a failed write is logged once, and kept in memory.
   */
  lasting?: boolean;
  /** Removes a document this long after its last write. By default 90 days, or never if `lasting`. */
  maxAge?: Duration;
  /** Removes the oldest documents beyond this number. By default 10,000, or none if `lasting`. */
  maxEntries?: number;
  /** Called by `read` for a file that exists, but is damaged or has another version. */
  onUnreadable?(file: string): void;
}

/**
 * JSON objects by key, one to a file, which all of the user's fleetmeta processes share and no other
 * user can read. A key is any text. Writes are atomic, and the last one wins. A document may take
 * 32 MiB. Nothing is redacted, so store no secrets.
 */
export interface Store<T extends object> {
  /** Undefined when the document is missing, damaged, of another version or not of the schema. */
  read(key: string): T | undefined;
  /** Replaces whatever the key holds. */
  write(key: string, value: T): Promise<void>;
  /** Removes the document, if there is one. */
  remove(key: string): void;
  /** The path of the key's file, which may not exist. */
  fileOf(key: string): string;
}
