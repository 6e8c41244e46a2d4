// Keeps a machine's usage on disk. One document has the totals of each batch of files, and a batch's
// own document, with its requests, is read only when one of its files changes.
import type { PluginHost, Store, Transcript } from "fleetmeta/plugin";
import pLimit from "p-limit";
import * as z from "zod";
import { BATCH_SIZE, hasAny, inBatches, packTies, sizeOf, tiesOf } from "./batches.js";
import { count, NO_COUNTS, stampOf, type CountedFile, type Counts } from "./counts.js";
import { gapsOf, type Gap } from "./gaps.js";
import type { Prices } from "./prices.js";
import { hash } from "./rows.js";
import { latestOf, midnightOf, newest, sharesOf, type Latest, type Share } from "./totals.js";

/** On another machine, each reading waits for the network. */
const REMOTE_READINGS = 8;
/** A long count is stored in parts, so that it takes little memory and can go on where it stopped. */
const PART = { size: 30 * BATCH_SIZE, milliseconds: 4000 };

interface Batch extends Latest {
  /** Of its own document. */
  key: string;
  /** Of its files. */
  stamps: number[];
  size: number;
  /** Packed. */
  ties: string;
  shares: Share[];
  gaps: Gap[];
}

/** What a machine's transcripts say. */
export interface Tally extends Latest {
  gaps: Gap[];
  /** The requests since a time, each counted once. It may have to read transcripts. */
  shares(since?: number): Promise<Share[]>;
}

export interface Counting {
  signal?: AbortSignal;
  progress?: (done: number, total: number) => void;
}

/** Checking every value would take longer than all else that a report does. */
const withLists = <T>(...keys: (keyof T)[]) =>
  z.custom<T>((it) => it instanceof Object && keys.every((key) => Array.isArray((it as T)[key])));

const totalsDocument = z.object({
  /** All that the totals depend on, besides the files. */
  basis: z.string(),
  batches: z.array(withLists<Batch>("stamps", "shares", "gaps", "contexts", "quotas")),
});

const countsDocument = z.object({
  /** Another version of fleetmeta may count differently. */
  writtenBy: z.string(),
  files: z.record(z.string(), withLists<Counts>("labels", "rows", "quotas")),
});

export class Ledger {
  private readonly totals: Store<z.infer<typeof totalsDocument>>;
  private readonly counts: Store<z.infer<typeof countsDocument>>;
  private readonly basis: string;

  constructor(
    private readonly host: PluginHost,
    private readonly prices: Prices,
  ) {
    this.totals = host.store({ folder: "totals", version: 2, schema: totalsDocument });
    this.counts = host.store({ folder: "counts", version: 3, schema: countsDocument });
    this.basis = `${host.version} ${prices.basis}`;
  }

  /** Reads what is new in a machine's transcripts, and forgets those that are gone. */
  async update(
    machineId: string,
    transcripts: readonly Transcript[],
    { signal, progress }: Counting = {},
  ): Promise<Tally> {
    const byStamp = new Map(transcripts.map((it) => [stampOf(it), it]));
    const stored = this.totals.read(machineId);
    let saved = stored?.batches ?? [];
    const isIntact = ({ stamps }: Batch) => stamps.every((stamp) => byStamp.has(stamp));
    let batches = stored?.basis === this.basis ? saved.filter(isIntact) : [];
    const earlier = this.countsIn(saved.filter((batch) => !batches.includes(batch)));
    const loose = new Map(byStamp);
    for (const { stamps } of batches) for (const stamp of stamps) loose.delete(stamp);

    const limit = pLimit(machineId === "local" ? 1 : REMOTE_READINGS);
    const open = (batch: Batch) => {
      const counts = this.countsIn([batch]);
      const own = batch.stamps.flatMap((stamp) => byStamp.get(stamp) ?? []);
      return limit.map(own, (it) => count(it, counts.get(it.path)));
    };

    const unread: CountedFile[] = [];
    const queue = [...loose.values()].reverse();
    let done = byStamp.size - queue.length;
    const readNext = async (next: Transcript) => {
      const file = await count(next, earlier.get(next.path));
      progress?.(++done, byStamp.size);
      return file;
    };
    do {
      const part = await readPart(queue, readNext, limit.concurrency, signal);
      // A file that was never read is in no batch, which would otherwise be opened at every try.
      const files = part.filter(({ counts }) => counts !== NO_COUNTS);
      unread.push(...part.filter(({ counts }) => counts === NO_COUNTS));
      if (files.length > 0) batches = await this.add(machineId, files, batches, open);
      if (files.length > 0 || batches.length < saved.length) {
        await this.save(machineId, batches, saved);
      }
      saved = batches;
      signal?.throwIfAborted();
    } while (queue.length > 0);

    const sharesIn = async (batch: Batch, since: number) =>
      batch.shares.some((share) => isCut(share, since))
        ? sharesOf(await open(batch), this.prices, since)
        : batch.shares.filter(({ firstAt }) => firstAt >= since);
    return {
      ...newest(batches),
      gaps: [...gapsOf(unread), ...batches.flatMap(({ gaps }) => gaps)],
      async shares(since = 0) {
        const all: Share[][] = [];
        for (const batch of batches) all.push(await sharesIn(batch, since));
        return all.flat();
      },
    };
  }

  /** Makes new batches of the files, and of the batches that they are tied to or that have room. */
  private async add(
    machineId: string,
    files: CountedFile[],
    batches: Batch[],
    open: (batch: Batch) => Promise<CountedFile[]>,
  ): Promise<Batch[]> {
    const ties = new Set(batches.length > 0 ? tiesOf(files) : []);
    const result: Batch[] = [];
    const loose = [files];
    for (const batch of batches) {
      if (batch.size < BATCH_SIZE / 4 || hasAny(batch.ties, ties)) loose.push(await open(batch));
      else result.push(batch);
    }
    for (const own of inBatches(loose.flat())) result.push(await this.close(machineId, own));
    return result;
  }

  private async close(machineId: string, files: CountedFile[]): Promise<Batch> {
    const stamps = files.map(({ counts }) => counts.stamp);
    const key = hash(`${machineId} ${stamps.join()}`).toString(36);
    const byPath = files.map(({ transcript, counts }) => [transcript.path, counts] as const);
    const writtenBy = this.host.version;
    await this.counts.write(key, { writtenBy, files: Object.fromEntries(byPath) });
    return {
      ...{ key, stamps, size: sizeOf(files), ties: packTies(tiesOf(files)) },
      ...{ shares: sharesOf(files, this.prices), gaps: gapsOf(files), ...latestOf(files) },
    };
  }

  private async save(machineId: string, batches: Batch[], before: Batch[]): Promise<void> {
    await this.totals.write(machineId, { basis: this.basis, batches });
    await this.prices.save();
    const keys = new Set(batches.map(({ key }) => key));
    for (const { key } of before) if (!keys.has(key)) this.counts.remove(key);
  }

  /** By path. A batch's document may be gone, and its files are then read again. */
  private countsIn(batches: Batch[]): Map<string, Counts> {
    return new Map(
      batches.flatMap(({ key }) => {
        const stored = this.counts.read(key);
        return stored?.writtenBy === this.host.version ? Object.entries(stored.files) : [];
      }),
    );
  }
}

/** Takes transcripts off the queue until they make a part. */
async function readPart(
  queue: Transcript[],
  read: (transcript: Transcript) => Promise<CountedFile>,
  atOnce: number,
  signal?: AbortSignal,
): Promise<CountedFile[]> {
  const files: CountedFile[] = [];
  const endsAt = performance.now() + PART.milliseconds;
  let size = 0;
  const hasRoom = () => size < PART.size && performance.now() < endsAt && !signal?.aborted;
  async function keepReading() {
    for (let next; hasRoom() && (next = queue.pop());) {
      const file = await read(next);
      files.push(file);
      size += sizeOf([file]);
    }
  }
  await Promise.all(Array.from({ length: atOnce }, keepReading));
  return files;
}

/** A share spans two days if it was added up in another time zone. */
const isCut = ({ firstAt, lastAt }: Share, since: number) =>
  (firstAt < since && since <= lastAt) || midnightOf(firstAt) !== midnightOf(lastAt);
