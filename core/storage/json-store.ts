// These calls are synchronous on purpose: for small files that is cheaper than the thread pool.
import { LRUCache } from "lru-cache";
import { chmodSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { toMilliseconds, type Logger, type Store, type StoreOptions } from "../api/index.js";
import { inject, service } from "../base/di.js";
import { digest } from "../base/digest.js";
import { Environment } from "../base/environment.js";
import { hasCode, messageOf } from "../base/errors.js";
import { formatBytes } from "../base/format.js";
import { MEBIBYTE } from "../base/limits.js";
import { Log } from "../config/log.js";

const MAX_BYTES = 32 * MEBIBYTE;
const CACHE_LIMITS = { maxAge: "90d", maxEntries: 10_000 };
const LASTING_LIMITS = { maxAge: Infinity, maxEntries: Infinity };
const WRITES_PER_PRUNE = 1000;
/** A key that is its own file name, also where names ignore letter case. */
const PLAIN_KEY = /^[a-z0-9][a-z0-9_-]{0,99}$/;

const statOf = (file: string) => statSync(file, { throwIfNoEntry: false });

/** Opens stores below the user's cache and state folders. */
@service()
export class Stores {
  constructor(
    @inject(Environment) private readonly environment: Environment,
    @inject(Log) private readonly log: Log,
  ) {}

  open<T extends object>(options: StoreOptions<T>, log: Logger = this.log): Store<T> {
    const { cacheDir, stateDir } = this.environment;
    return new JsonStore(join(options.lasting ? stateDir : cacheDir, options.folder), options, log);
  }
}

class JsonStore<T extends object> implements Store<T> {
  /** By file, the text that a cache could not write, so that a read-only folder costs no rework. */
  private readonly unwritten = new LRUCache<string, string>({
    maxSize: MAX_BYTES,
    sizeCalculation: (text) => text.length,
  });
  private writes = 0;
  private warned = false;

  constructor(
    private readonly dir: string,
    private readonly options: StoreOptions<T>,
    private readonly log: Logger,
  ) {}

  fileOf(key: string): string {
    return join(this.dir, `${PLAIN_KEY.test(key) ? key : `_${digest(key).slice(0, 32)}`}.json`);
  }

  read(key: string): T | undefined {
    const file = this.fileOf(key);
    try {
      const text = this.unwritten.get(file) ?? readDocument(file);
      if (text === undefined) return undefined;
      const { version, ...value } = JSON.parse(text) as Record<string, unknown>;
      const result = version === this.options.version && this.options.schema.safeParse(value);
      if (result && result.success) return result.data;
    } catch (error) {
      if (hasCode(error, "ENOENT")) return undefined;
    }
    this.options.onUnreadable?.(file);
    return undefined;
  }

  async write(key: string, value: T): Promise<void> {
    const { version, lasting = false } = this.options;
    if ("version" in value) throw new Error("a stored document cannot have the key 'version'");
    const file = this.fileOf(key);
    const text = JSON.stringify({ version, ...value });
    const { default: writeAtomically } = await import("write-file-atomic");
    try {
      if (Buffer.byteLength(text) > MAX_BYTES) {
        throw new Error(`${file} would be larger than ${formatBytes(MAX_BYTES)}`);
      }
      mkdirSync(this.dir, { recursive: true, mode: 0o700 });
      chmodSync(this.dir, 0o700);
      // A rename replaces anything but a folder.
      if (statOf(file)?.isDirectory()) rmSync(file, { recursive: true });
      writeAtomically.sync(file, text, { mode: 0o600, fsync: lasting });
      this.unwritten.delete(file);
      if (this.writes++ % WRITES_PER_PRUNE === 0) this.prune();
    } catch (error) {
      this.fail(error);
      this.unwritten.set(file, text);
    }
  }

  remove(key: string): void {
    const file = this.fileOf(key);
    this.unwritten.delete(file);
    try {
      rmSync(file, { force: true, recursive: true });
    } catch (error) {
      this.fail(error);
    }
  }

  private prune(): void {
    const limits = this.options.lasting ? LASTING_LIMITS : CACHE_LIMITS;
    const { maxAge = limits.maxAge, maxEntries = limits.maxEntries } = this.options;
    const oldestKept = Date.now() - toMilliseconds(maxAge);
    const newestFirst = readdirSync(this.dir, { withFileTypes: true })
      .filter((entry) => !entry.isDirectory())
      .map(({ name }) => join(this.dir, name))
      .map((file) => ({ file, writtenAt: statOf(file)?.mtimeMs ?? 0 }))
      .sort((a, b) => b.writtenAt - a.writtenAt);
    newestFirst.forEach(({ file, writtenAt }, rank) => {
      if (rank >= maxEntries || writtenAt < oldestKept) rmSync(file, { force: true });
    });
  }

  /** A cache warns once, since a full or read-only folder fails every change. */
  private fail(error: unknown): void {
    if (this.options.lasting) throw error;
    if (!this.warned) this.log.warn("cannot write the cache", { error: messageOf(error) });
    this.warned = true;
  }
}

function readDocument(file: string): string | undefined {
  const stats = statOf(file);
  if (!stats) return undefined;
  // Reading a FIFO would block for ever.
  if (!stats.isFile() || stats.size > MAX_BYTES) throw new Error(`${file} is not a document`);
  return readFileSync(file, "utf8");
}
