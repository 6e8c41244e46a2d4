import type { PluginHost } from "fleetmeta/plugin";
import { createHash } from "node:crypto";
import { readFileSync, statSync } from "node:fs";
import { mkdir, readdir, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import { toError } from "./errors.js";

const VERSION = 1;
const DAY = 24 * 3_600_000;
const MAX_AGE_DAYS = 14;

const envelope = z.object({ version: z.literal(VERSION), value: z.unknown() });

const statOf = (file: string) => statSync(file, { throwIfNoEntry: false });

/** Undefined for anything else, since reading a FIFO would block for ever. */
const readRegularFile = (file: string) =>
  statOf(file)?.isFile() ? readFileSync(file, "utf8") : undefined;

/** Values that every fleetmeta process of the user shares, in a small file each. */
export class Store {
  /** Values that could not be written, so that a read-only cache folder causes no extra requests. */
  private readonly unwritten = new Map<string, string>();
  private prunedAt = 0;

  constructor(private readonly host: PluginHost) {}

  /** Undefined for a file that is missing, damaged, or of another version or shape. */
  read<T>(key: unknown, schema: z.ZodType<T>): T | undefined {
    const file = this.fileOf(key);
    try {
      const text = this.unwritten.get(file) ?? readRegularFile(file);
      if (text === undefined) return undefined;
      return schema.parse(envelope.parse(JSON.parse(text)).value);
    } catch {
      return undefined;
    }
  }

  /** Never rejects. */
  async write(key: unknown, value: unknown): Promise<void> {
    const file = this.fileOf(key);
    const text = JSON.stringify({ version: VERSION, value });
    try {
      const { default: writeAtomically } = await import("write-file-atomic");
      await mkdir(this.host.cacheDir, { recursive: true, mode: 0o700 });
      // A rename replaces anything but a folder.
      if (statOf(file)?.isDirectory()) await rm(file, { recursive: true });
      await writeAtomically(file, text, { mode: 0o600, fsync: false });
      this.unwritten.delete(file);
    } catch (thrown) {
      if (this.unwritten.size === 0) {
        this.host.log.warn("cannot write the cache", { error: toError(thrown).message });
      }
      this.unwritten.set(file, text);
    }
    // Another process may be removing the same files.
    await this.prune().catch(() => undefined);
  }

  private async prune(): Promise<void> {
    const now = Date.now();
    if (now - this.prunedAt < DAY) return;
    this.prunedAt = now;
    const { cacheDir } = this.host;
    const files = (await readdir(cacheDir)).map((name) => join(cacheDir, name));
    await Promise.all(
      files.map(async (file) => {
        if (now - (await stat(file)).mtimeMs > MAX_AGE_DAYS * DAY)
          await rm(file, { recursive: true });
      }),
    );
  }

  private fileOf(key: unknown): string {
    const digest = createHash("sha256").update(JSON.stringify(key)).digest("hex");
    return join(this.host.cacheDir, `${digest.slice(0, 32)}.json`);
  }
}
