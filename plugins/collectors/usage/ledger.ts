// The counts of each transcript on a machine, kept on disk so that only new lines are ever read.
import { createHash } from "node:crypto";
import type {
  ModelRequest,
  PluginHost,
  Store,
  Transcript,
  TranscriptPosition,
  UsageEvent,
} from "fleetmeta/plugin";
import pLimit from "p-limit";
import * as z from "zod";
import { hash, merged, pack, unpack, type Label, type Row } from "./rows.js";

/** A machine's files are spread over this many documents, so that a new turn rewrites little. */
const PARTS = 64;
/** On another machine, each reading waits for the network. */
const READINGS_AT_ONCE = 8;

export type Context = Omit<Extract<UsageEvent, { type: "context" }>, "type">;
export type Quota = Omit<Extract<UsageEvent, { type: "quota" }>, "type">;

/** What is kept of one transcript. */
export interface Counts {
  size: number;
  modifiedAt: number;
  position?: TranscriptPosition;
  damagedLines: number;
  labels: Label[];
  /** Packed. */
  rows: string;
  /** Differs between any two files, and changes with the requests. */
  stamp: string;
  context?: Context;
  /** The last reading of each. */
  quotas: Quota[];
}

export interface CountedFile {
  transcript: Transcript;
  counts: Counts;
  /** Why it could not be read now. Its counts are then the earlier ones, or none. */
  error?: string;
}

type Part = Record<string, Counts>;
type Progress = (done: number, total: number) => void;

/** Checking every value of every file would take longer than all else that a report does. */
const isCounts = (it: Partial<Counts> | null) =>
  typeof it?.rows === "string" && Array.isArray(it.labels) && Array.isArray(it.quotas);
const document = z.object({
  writtenBy: z.string(),
  files: z.custom<Part>(
    (files) => files instanceof Object && Object.values(files as Part).every(isCounts),
  ),
});

export class Ledger {
  private readonly store: Store<z.infer<typeof document>>;
  private readonly parts = new Map<string, Part>();

  constructor(private readonly host: PluginHost) {
    this.store = host.store({ folder: "counts", version: 2, schema: document });
  }

  /** Reads what is new in a machine's transcripts, and forgets those that are gone. */
  async update(machineId: string, transcripts: readonly Transcript[], progress?: Progress) {
    const parts = Array.from({ length: PARTS }, () => new Array<Transcript>());
    for (const transcript of transcripts) parts[hash(transcript.path) % PARTS]?.push(transcript);

    const limit = pLimit(READINGS_AT_ONCE);
    let done = 0;
    const count = async (transcript: Transcript, before?: Counts): Promise<CountedFile> => {
      const { size, modifiedAt } = transcript;
      const file =
        before?.size === size && before.modifiedAt === modifiedAt
          ? { transcript, counts: before }
          : await limit(() => read(transcript, before));
      progress?.(++done, transcripts.length);
      return file;
    };
    // Each part is stored once it is complete, so an interrupted count goes on where it stopped.
    const counted = parts.map(async (part, index) => {
      const key = `${machineId} ${index}`;
      const before = this.load(key);
      const files = await Promise.all(part.map((it) => count(it, before[it.path])));
      await this.save(key, before, files);
      return files;
    });
    return (await Promise.all(counted)).flat();
  }

  private load(key: string): Part {
    const loaded = this.parts.get(key);
    if (loaded) return loaded;
    const stored = this.store.read(key);
    // Another version of fleetmeta may count differently.
    return stored?.writtenBy === this.host.version ? stored.files : {};
  }

  private async save(key: string, before: Part, counted: CountedFile[]): Promise<void> {
    const kept = counted.filter(({ counts }) => counts !== NO_COUNTS);
    const files = Object.fromEntries(kept.map((it) => [it.transcript.path, it.counts]));
    this.parts.set(key, files);
    const isSame = kept.every(({ transcript, counts }) => before[transcript.path] === counts);
    if (isSame && kept.length === Object.keys(before).length) return;
    await this.store.write(key, { writtenBy: this.host.version, files });
  }
}

const NO_COUNTS: Counts = {
  size: -1,
  modifiedAt: 0,
  damagedLines: 0,
  labels: [],
  rows: "",
  stamp: "",
  quotas: [],
};

async function read(transcript: Transcript, before = NO_COUNTS): Promise<CountedFile> {
  try {
    const { events, continued, damaged, position } = await transcript.usage(before.position);
    const { path, size, createdAt, modifiedAt, folder } = transcript;
    const earlier = continued ? before : NO_COUNTS;
    const damagedLines = earlier.damagedLines + damaged;
    const added = add(earlier, events, folder);
    const stamp = createHash("sha256")
      .update(JSON.stringify([path, createdAt || modifiedAt, added.labels]))
      .update(added.rows)
      .digest("base64url")
      .slice(0, 12);
    return { transcript, counts: { size, modifiedAt, position, damagedLines, stamp, ...added } };
  } catch (error) {
    if (!(error instanceof Error) || error.name === "UnreachableError") throw error;
    return { transcript, counts: before, error: error.message };
  }
}

function add(earlier: Counts, events: readonly UsageEvent[], defaultFolder?: string) {
  const labels = [...earlier.labels];
  const rows = new Map(unpack(earlier.rows).map((row) => [row[0], row]));
  const quotas = new Map(earlier.quotas.map((quota) => [quota.name, quota]));
  let { context } = earlier;

  for (const event of events) {
    if (event.type === "quota") quotas.set(event.name, event);
    else if (event.type === "context") context = event;
    else if (event.type === "compaction")
      context &&= { ...context, at: event.at, tokens: undefined };
    else {
      const { at, group, requests = 1, input, output, cacheRead, cacheWrite } = event;
      if (input + output + cacheRead + cacheWrite === 0) continue;
      const id = hash(event.id);
      const row: Row = [
        id,
        group === undefined ? 0 : hash(group),
        at,
        indexOfLabel(labels, event, defaultFolder),
        requests,
        input,
        output,
        cacheRead,
        cacheWrite,
        Math.min(event.cacheWriteHour ?? 0, cacheWrite),
      ];
      const first = rows.get(id);
      rows.set(id, first ? merged(first, row) : row);
    }
  }
  context &&= { ...context, folder: context.folder ?? defaultFolder };
  return { labels, rows: pack([...rows.values()]), context, quotas: [...quotas.values()] };
}

function indexOfLabel(labels: Label[], request: ModelRequest, defaultFolder?: string): number {
  const { folder = defaultFolder, branch, model, provider, tier, secondary } = request;
  const index = labels.findLastIndex(
    (it) =>
      it.folder === folder &&
      it.branch === branch &&
      it.model === model &&
      it.provider === provider &&
      it.tier === tier &&
      it.secondary === secondary,
  );
  return index >= 0 ? index : labels.push({ folder, branch, model, provider, tier, secondary }) - 1;
}
