// Keeps the totals of a machine's files in batches, so that a new turn is added up with few others.
// No request is in two batches: files that share one are always together.
import type { PluginHost, Store } from "fleetmeta/plugin";
import * as z from "zod";
import type { OwnPrices } from "./index.js";
import type { CountedFile } from "./ledger.js";
import { digestOfPrices, loadPrices } from "./prices.js";
import { keysOf } from "./rows.js";
import { madeAt, midnightOf, sharesOf, type Share } from "./totals.js";

/** Of packed rows: about a thousand requests. */
const BATCH_LENGTH = 100_000;

interface Batch {
  files: CountedFile[];
  shares: Share[];
}

const document = z.object({
  /** All that the totals depend on, besides the files. */
  basis: z.string(),
  batches: z.array(
    z.object({ stamps: z.array(z.string()), shares: z.custom<Share[]>(Array.isArray) }),
  ),
});

export class Batches {
  private readonly store: Store<z.infer<typeof document>>;
  private basis?: string;

  constructor(
    private readonly host: PluginHost,
    private readonly ownPrices: OwnPrices,
  ) {
    this.store = host.store({ folder: "totals", version: 1, schema: document });
  }

  /** The requests since a time, each counted once. Give it all of the machine's files. */
  async shares(machineId: string, all: readonly CountedFile[], since = 0): Promise<Share[]> {
    const files = all.filter(({ counts }) => counts.rows !== "");
    if (files.length === 0) return [];
    const pricerOf = await loadPrices(this.ownPrices);
    const basis = (this.basis ??= `${this.host.version} ${await digestOfPrices(this.ownPrices)}`);

    const { kept, loose } = untouched(this.load(machineId, basis, files), files);
    const added = inBatches(loose).map((files) => ({ files, shares: sharesOf(files, pricerOf) }));
    const batches = [...kept, ...added];
    if (added.length > 0) await this.save(machineId, basis, batches);

    // A share spans two days if it was added up in another time zone.
    const isCut = ({ firstAt, lastAt }: Share) =>
      (firstAt < since && since <= lastAt) || midnightOf(firstAt) !== midnightOf(lastAt);
    return batches.flatMap(({ files, shares }) =>
      shares.some(isCut)
        ? sharesOf(files, pricerOf, since)
        : shares.filter(({ firstAt }) => firstAt >= since),
    );
  }

  /** The stored batches whose files are all as they were. */
  private load(machineId: string, basis: string, files: CountedFile[]): Batch[] {
    const stored = this.store.read(machineId);
    if (stored?.basis !== basis) return [];
    const byStamp = new Map(files.map((file) => [file.counts.stamp, file]));
    return stored.batches.flatMap(({ stamps, shares }) => {
      const files = stamps.map((stamp) => byStamp.get(stamp));
      return files.every((file) => file !== undefined) ? { files, shares } : [];
    });
  }

  private save(machineId: string, basis: string, batches: Batch[]): Promise<void> {
    const stored = batches.map(({ files, shares }) => ({
      stamps: files.map(({ counts }) => counts.stamp),
      shares,
    }));
    return this.store.write(machineId, { basis, batches: stored });
  }
}

/** Keeps the batches that share no request with a file outside them. The other files are loose. */
function untouched(batches: Batch[], files: CountedFile[]) {
  const outside = (some: Batch[]) => {
    const inside = new Set(some.flatMap((batch) => batch.files));
    return files.filter((file) => !inside.has(file));
  };
  const keys = new Set<number>();
  if (batches.length > 0) {
    for (const { counts } of outside(batches)) for (const key of keysOf(counts.rows)) keys.add(key);
  }
  const isTouched = ({ counts }: CountedFile) => keysOf(counts.rows).some((key) => keys.has(key));
  const kept = keys.size > 0 ? batches.filter((batch) => !batch.files.some(isTouched)) : batches;
  return { kept, loose: outside(kept) };
}

/** In order of age, so that the sessions which still grow are in few batches. */
function inBatches(files: CountedFile[]): CountedFile[][] {
  const batches: CountedFile[][] = [];
  let length = Infinity;
  for (const family of familiesOf(files.toSorted((a, b) => madeAt(a) - madeAt(b)))) {
    if (length >= BATCH_LENGTH) {
      batches.push([]);
      length = 0;
    }
    for (const file of family) {
      batches.at(-1)?.push(file);
      length += file.counts.rows.length;
    }
  }
  return batches;
}

/** Joins the files that share a request, directly or through others. */
function familiesOf(files: CountedFile[]): Set<CountedFile[]> {
  const families = new Map<CountedFile, CountedFile[]>();
  const firstWith = new Map<number, CountedFile>();
  for (const file of files) {
    const family = [file];
    families.set(file, family);
    for (const key of keysOf(file.counts.rows)) {
      const first = firstWith.get(key);
      if (!first) firstWith.set(key, file);
      else if (families.get(first) !== family) {
        for (const relative of families.get(first) ?? []) {
          family.push(relative);
          families.set(relative, family);
        }
      }
    }
  }
  return new Set(families.values());
}
