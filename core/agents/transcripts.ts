// Lists the transcripts of a machine's agent programs, and reads them line by line for plugins.
import { basename } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { crc32 } from "node:zlib";
import type {
  Machine,
  StatusMachine,
  Transcript,
  TranscriptEvent,
  TranscriptFile,
  TranscriptPosition,
  TranscriptReader,
  TranscriptSource,
  UsageEvent,
  UsageReading,
} from "../api/index.js";
import { inject, service } from "../base/di.js";
import { MEBIBYTE } from "../base/limits.js";
import type { Job } from "../engine/job.js";
import { Runner } from "../engine/runner.js";
import { Registry, type RegisteredProvider } from "../plugins/registry.js";
import { Inspections } from "./inspections.js";
import type { Inspector } from "./inspector.js";
import { checkPath, createStatusMachine } from "./providers.js";

const CHUNK_BYTES = MEBIBYTE;
const MAX_SPARE_CHUNKS = 8;
/** A longer line is cut to this length, so that its reader finds it damaged. */
const MAX_LINE_BYTES = 64 * MEBIBYTE;
const USAGE_READING_BYTES = 16 * MEBIBYTE;
const CHECKED_BYTES = 256;
const START_BYTES = 512;
/** Reading this machine's files never waits, so it pauses this often for a server's other requests. */
const PAUSE_EVERY_MS = 10;
const LINE_FEED = 10;
/** Listeners follow the transcripts no more closely than this, since every line adds to one. */
const REST_MS = 5000;

@service()
export class Transcripts {
  constructor(
    @inject(Registry) private readonly registry: Registry,
    @inject(Runner) private readonly runner: Runner,
    @inject(Inspections) private readonly inspections: Inspections,
  ) {}

  list(job: Job, machine: Machine): Promise<Transcript[]> {
    const list = async (own: Job) => {
      const providers = [...this.registry.statusProviders.values()];
      return (await Promise.all(providers.map((it) => this.listOf(own, machine, it)))).flat();
    };
    return this.inspections.share(job, machine, "transcripts", list, () => REST_MS);
  }

  private async listOf(job: Job, machine: Machine, { program, provider }: RegisteredProvider) {
    const { inspections } = this;
    const source = provider.transcripts;
    if (!source) return [];
    const env = await inspections.variables(job, machine);
    const inspector = inspections.open(job, machine);
    const folder = checkPath("folder()")(provider.folder(env), (path) => path);
    if (!(await inspector.isFolder(folder))) return [];

    const call = { job, machine, inspector, env, local: machine === inspections.local };
    const files = await listFiles(
      source,
      createStatusMachine(call, folder, () => undefined),
    );
    // The list outlives its job, so each reading is that of whichever job calls.
    const inspectors = new WeakMap<Job, Inspector>();
    const open = (file: TranscriptFile) => {
      const reading = this.runner.currentJob();
      const own = inspectors.get(reading) ?? inspections.open(reading, machine);
      inspectors.set(reading, own);
      return new LineReader(file, own, reading.signal);
    };
    let reader: Promise<TranscriptReader> | undefined;
    const load = () => (reader ??= Promise.resolve(source.reader()));
    return files.map((file): Transcript => ({
      program,
      ...file,
      events: (offset = 0, options) => readEvents(open(file), load(), Math.max(0, offset), options),
      usage: (since) => readUsage(open(file), load(), since),
    }));
  }
}

/** A folder that cannot be listed costs only itself: it comes as a transcript that cannot be read. */
async function listFiles(source: TranscriptSource, machine: StatusMachine) {
  const unreadable: TranscriptFile[] = [];
  function onUnreadable(path: string, error: Error) {
    const lines = () => Promise.reject(error);
    unreadable.push({ path, name: basename(path), size: 0, modifiedAt: Date.now(), lines });
  }
  const list: StatusMachine["list"] = (path, options) =>
    machine.list(path, { ...options, onUnreadable });
  return [...(await source.list({ ...machine, list })), ...unreadable];
}

async function readEvents(
  lines: LineReader,
  reader: Promise<TranscriptReader>,
  offset: number,
  { skipBulk = false } = {},
) {
  const { eventsOf, bulk } = await reader;
  const isSkipped = (line: Buffer) =>
    skipBulk && bulk?.test(line.toString("latin1", 0, START_BYTES));
  const events: TranscriptEvent[] = [];
  // The byte before the offset ends a line, or is part of one that began earlier.
  let isWanted = offset === 0 || lines.isWhole;
  await lines.read(Math.max(0, offset - 1), (line) => {
    if (isWanted && line.length > 0 && !isSkipped(line)) events.push(...eventsOf(line.toString()));
    isWanted = true;
  });
  return events;
}

async function readUsage(
  lines: LineReader,
  loading: Promise<TranscriptReader>,
  since?: TranscriptPosition,
): Promise<UsageReading> {
  const reader = await loading;
  const continued =
    since !== undefined &&
    !lines.isWhole &&
    since.checksum === (await lines.checksum(since.offset));
  const memory = continued ? structuredClone(since.memory) : {};
  const events: UsageEvent[] = [];
  let damaged = 0;
  const use = (line: Buffer) => {
    try {
      if (line.length > 0) for (const it of reader.usageOf?.(line, memory) ?? []) events.push(it);
    } catch {
      damaged++;
    }
  };
  const { offset, done } = await lines.read(continued ? since.offset : 0, use, USAGE_READING_BYTES);
  const position = { offset, checksum: await lines.checksum(offset), memory };
  return { events, continued, damaged, done, position };
}

/** Reading gigabytes into fresh buffers would take memory faster than it is given back. */
const spareChunks: Buffer[] = [];
let pausedAt = 0;

class LineReader {
  /** The checksum at the end of the last reading, if its bytes were at hand. */
  private last?: { offset: number; checksum: string };

  constructor(
    private readonly file: TranscriptFile,
    private readonly inspector: Inspector,
    private readonly signal: AbortSignal,
  ) {}

  /** Whether it has no offsets, and is always read from its first line. */
  get isWhole(): boolean {
    return this.file.lines !== undefined;
  }

  async checksum(offset: number): Promise<string> {
    if (offset === 0) return "";
    if (offset === this.last?.offset) return this.last.checksum;
    const before = Buffer.alloc(Math.min(offset, CHECKED_BYTES));
    await this.inspector.readInto(before, this.file.path, offset - before.length);
    return String(crc32(before));
  }

  /**
   * Passes on each whole line without its line break, until there are none or they fill `enough`
   * bytes. Gives the offset after the last.
   */
  async read(from: number, use: (line: Buffer) => void, enough = Infinity) {
    const { path, size, lines } = this.file;
    if (lines) {
      for (const line of await lines()) use(Buffer.from(line));
      return { offset: 0, done: true };
    }
    const chunk = spareChunks.pop() ?? Buffer.allocUnsafe(CHUNK_BYTES);
    let unfinished: Buffer[] = [];
    let end = from;
    for (let offset = from; offset < size && end - from < enough;) {
      if (performance.now() - pausedAt > PAUSE_EVERY_MS) {
        await nextTurn();
        pausedAt = performance.now();
      }
      this.signal.throwIfAborted();
      const room = chunk.subarray(0, size - offset);
      const bytes = room.subarray(0, await this.inspector.readInto(room, path, offset));
      if (bytes.length === 0) break;
      let start = 0;
      for (let stop; (stop = bytes.indexOf(LINE_FEED, start)) >= 0; start = stop + 1) {
        const part = bytes.subarray(start, stop);
        use(trimmed(unfinished.length > 0 ? Buffer.concat([...unfinished, part]) : part));
        if (unfinished.length > 0) unfinished = [];
        end = offset + stop + 1;
      }
      if (start >= CHECKED_BYTES) {
        const checksum = String(crc32(bytes.subarray(start - CHECKED_BYTES, start)));
        this.last = { offset: end, checksum };
      }
      offset += bytes.length;
      if (offset > end && offset - end <= MAX_LINE_BYTES) {
        unfinished.push(Buffer.from(bytes.subarray(start)));
      }
    }
    if (spareChunks.length < MAX_SPARE_CHUNKS) spareChunks.push(chunk);
    return { offset: end, done: end - from < enough };
  }
}

/** Without the carriage return and the byte-order mark that an editor may have added. */
function trimmed(line: Buffer): Buffer {
  const start = line[0] === 0xef ? 3 : 0;
  const end = line[line.length - 1] === 13 ? -1 : undefined;
  return start || end ? line.subarray(start, end) : line;
}
