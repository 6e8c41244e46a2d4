// What is kept of one transcript, and how its new lines are added to that.
import type { ModelRequest, Transcript, TranscriptPosition, UsageEvent } from "fleetmeta/plugin";
import { hash, type Label, type Row } from "./rows.js";

export type Context = Omit<Extract<UsageEvent, { type: "context" }>, "type">;
export type Quota = Omit<Extract<UsageEvent, { type: "quota" }>, "type">;

export interface Counts {
  /** The {@link stampOf} the file when it was read. */
  stamp: number;
  /** The {@link identityOf} the file that the position is in. */
  identity?: string;
  position?: TranscriptPosition;
  damagedLines: number;
  /** Where the session works, while it has requests whose tokens are not recorded. */
  unrecorded?: { folder?: string };
  labels: Label[];
  rows: Row[];
  context?: Context;
  /** The last reading of each. */
  quotas: Quota[];
}

export interface CountedFile {
  transcript: Transcript;
  counts: Counts;
  /** Why it could not be read now. Its counts are then the earlier ones, or {@link NO_COUNTS}. */
  error?: string;
}

export const NO_COUNTS: Counts = { stamp: 0, damagedLines: 0, labels: [], rows: [], quotas: [] };

/** Changes when a file is replaced, or its program tells of another folder for it. */
const identityOf = ({ createdAt, folder = "" }: Transcript) => `${createdAt} ${folder}`;

/** Differs between any two files, and changes when one is written. */
export const stampOf = (file: Transcript): number =>
  hash(`${file.path} ${file.size} ${file.modifiedAt} ${identityOf(file)}`);

/** Reads only what the earlier counts lack. */
export async function count(transcript: Transcript, before = NO_COUNTS): Promise<CountedFile> {
  const stamp = stampOf(transcript);
  if (stamp === before.stamp) return { transcript, counts: before };
  const identity = identityOf(transcript);
  // A file that has changed without growing was rewritten, even if it ends as it did.
  const hasGrown = identity === before.identity && transcript.size > (before.position?.offset ?? 0);
  try {
    for (let counts = hasGrown ? before : NO_COUNTS; ;) {
      const reading = await transcript.usage(counts.position);
      const { events, continued, damaged, position } = reading;
      const earlier = continued ? counts : NO_COUNTS;
      const damagedLines = earlier.damagedLines + damaged;
      const added = add(earlier, events, transcript.folder);
      counts = { stamp, identity, position, damagedLines, ...added };
      if (reading.done) return { transcript, counts };
    }
  } catch (error) {
    if (!(error instanceof Error) || error.name === "UnreachableError") throw error;
    return { transcript, counts: before, error: error.message };
  }
}

function add(earlier: Counts, events: readonly UsageEvent[], defaultFolder?: string) {
  const labels = [...earlier.labels];
  const rows = [...earlier.rows];
  const quotas = new Map(earlier.quotas.map((quota) => [quota.name, quota]));
  let { context, unrecorded } = earlier;
  let last: ModelRequest | undefined;

  for (const event of events) {
    if (event.type === "quota") quotas.set(event.name, event);
    else if (event.type === "context") context = event;
    else if (event.type === "unrecorded") unrecorded = { folder: event.folder };
    else if (event.type === "compaction")
      context &&= { ...context, at: event.at, tokens: undefined };
    else {
      unrecorded = undefined;
      const { at, group, requests = 1, input, output, cacheRead, cacheWrite } = event;
      if (input + output + cacheRead + cacheWrite === 0) continue;
      // This only saves work. Other copies meet when the rows are added up.
      if (event.id === last?.id && output <= last.output) continue;
      last = event;
      rows.push([
        hash(event.id),
        group === undefined ? 0 : hash(group),
        at,
        indexOfLabel(labels, event, defaultFolder),
        requests,
        input,
        output,
        cacheRead,
        cacheWrite,
        Math.min(event.cacheWriteHour ?? 0, cacheWrite),
      ]);
    }
  }
  if (context) {
    const { at, model, tokens, window, folder = defaultFolder } = context;
    context = { at, model, tokens, window, folder };
  }
  return { labels, rows, context, quotas: [...quotas.values()], unrecorded };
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
