// From the counts of a machine's files to totals, in which each request is counted once.
import type { Failure } from "fleetmeta/plugin";
import type { Context, CountedFile, Quota } from "./counts.js";
import type { Prices } from "./prices.js";
import { merged, type Label, type Row } from "./rows.js";

export interface Total {
  requests: number;
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
  /** Of the requests that have a price. */
  dollars: number;
  /** The names of the prices that are missing. */
  unpriced: string[];
  /** The time of the earliest request. */
  firstAt: number;
}

/** Requests that have the same label, on one local day. */
export interface Share extends Total {
  label: Label;
  /** The time of the latest request. */
  lastAt: number;
}

/** Give it every file that has a copy of these files' requests. */
export function sharesOf(
  files: readonly CountedFile[],
  prices: Pick<Prices, "pricerOf">,
  since = 0,
): Share[] {
  const shares = new Map<string, Share>();
  for (const [label, rows] of distinctRequests(files)) {
    const price = prices.pricerOf(label);
    const name = JSON.stringify(label);
    let share: Share | undefined;
    for (const row of rows) {
      const [, , at, , requests, input, output, cacheRead, cacheWrite] = row;
      if (at < since) continue;
      if (!share || midnightOf(at) !== midnightOf(share.firstAt)) {
        const key = `${midnightOf(at)} ${name}`;
        shares.set(key, (share = shares.get(key) ?? { ...sum([]), label, lastAt: at }));
      }
      share.requests += requests;
      share.input += input;
      share.output += output;
      share.cacheRead += cacheRead;
      share.cacheWrite += cacheWrite;
      share.firstAt = Math.min(share.firstAt, at);
      share.lastAt = Math.max(share.lastAt, at);
      const dollars = price(row);
      if (typeof dollars === "number") share.dollars += dollars;
      else if (!share.unpriced.includes(dollars)) share.unpriced.push(dollars);
    }
  }
  return [...shares.values()];
}

/** The day that was last asked about, since asking the time zone is slow. */
let day = { start: 0, end: 0 };

/** When the local day began. */
export function midnightOf(time: number): number {
  if (time < day.start || time >= day.end) {
    day = { start: new Date(time).setHours(0, 0, 0, 0), end: new Date(time).setHours(24, 0, 0, 0) };
  }
  return day.start;
}

export const madeAt = ({ transcript }: CountedFile): number =>
  transcript.createdAt || transcript.modifiedAt;

/**
 * Resuming and forking copy requests. Each goes to its earliest record that has a folder, and then
 * to the oldest file.
 */
function distinctRequests(files: readonly CountedFile[]): Map<Label, Row[]> {
  const oldestFirst = files
    .toSorted((a, b) => madeAt(a) - madeAt(b) || (a.transcript.path < b.transcript.path ? -1 : 1))
    .map(({ counts }) => counts);
  const hasSecondary = oldestFirst.some(({ labels }) => labels.some((it) => it.secondary));
  const primaryGroups = new Set<number>();
  for (const { rows, labels } of hasSecondary ? oldestFirst : []) {
    for (const row of rows) if (row[1] && !labels[row[3]]?.secondary) primaryGroups.add(row[1]);
  }

  const requests = new Map<number, { label: Label; row: Row }>();
  for (const { rows, labels } of oldestFirst) {
    for (const row of rows) {
      const { 0: id, 1: group, 2: at, 3: index } = row;
      const label = labels[index] ?? {};
      if (label.secondary && primaryGroups.has(group)) continue;
      const known = requests.get(id);
      if (!known) requests.set(id, { label, row });
      else if (!label.folder === !known.label.folder ? at < known.row[2] : label.folder)
        requests.set(id, { label, row: merged(row, known.row) });
      else known.row = merged(known.row, row);
    }
  }
  const byLabel = new Map<Label, Row[]>();
  for (const { label, row } of requests.values()) {
    if (!byLabel.get(label)?.push(row)) byLabel.set(label, [row]);
  }
  return byLabel;
}

export function sum(parts: readonly Total[]): Total {
  const total: Total = {
    requests: 0,
    input: 0,
    output: 0,
    cacheRead: 0,
    cacheWrite: 0,
    dollars: 0,
    unpriced: [],
    firstAt: Infinity,
  };
  for (const part of parts) {
    total.requests += part.requests;
    total.input += part.input;
    total.output += part.output;
    total.cacheRead += part.cacheRead;
    total.cacheWrite += part.cacheWrite;
    total.dollars += part.dollars;
    total.firstAt = Math.min(total.firstAt, part.firstAt);
    for (const name of part.unpriced) if (!total.unpriced.includes(name)) total.unpriced.push(name);
  }
  return total;
}

export const tokensOf = ({ input, output, cacheRead, cacheWrite }: Total): number =>
  input + output + cacheRead + cacheWrite;

/** To a millionth of a dollar, or why it is not known. */
export function costOf({ dollars, unpriced }: Total): number | Failure {
  if (unpriced.length === 0) return Math.round(dollars * 1e6) / 1e6;
  const message = `no price is known for ${unpriced.toSorted().join(", ")}`;
  return { code: "unpriced", message, remedy: "set it under plugins.usage.prices" };
}

export const sessionOf = ({ transcript: { program, session, path } }: CountedFile): string =>
  `${program} ${session ?? path}`;

export interface Latest {
  /** Of the last main session of each program in each folder, newest first. */
  contexts: (Context & { program: string })[];
  /** A quota is the account's, so only its newest reading counts. It may have reset since. */
  quotas: (Quota & { program: string })[];
}

/** Give it all of a session's files. */
export const latestOf = (files: readonly CountedFile[]): Latest =>
  newest([{ contexts: contextsOf(files), quotas: quotasOf(files) }]);

export function newest(parts: readonly Latest[]): Latest {
  const lastOfEach = <T extends { at: number }>(all: T[], keyOf: (item: T) => string) => [
    ...new Map(all.sort((a, b) => a.at - b.at).map((it) => [keyOf(it), it])).values(),
  ];
  const contexts = parts.flatMap((it) => it.contexts);
  const quotas = parts.flatMap((it) => it.quotas);
  const nameOf = ({ program, name }: Latest["quotas"][number]) => `${program} ${name}`;
  return {
    contexts: lastOfEach(contexts, (it) => `${it.program} ${it.folder}`).sort(
      (a, b) => b.at - a.at,
    ),
    quotas: lastOfEach(quotas, nameOf).sort((a, b) => (nameOf(a) < nameOf(b) ? -1 : 1)),
  };
}

function contextsOf(files: readonly CountedFile[]): Latest["contexts"] {
  const windows = new Map(
    files.flatMap((file) => {
      const { folder, window } = file.counts.context ?? {};
      return window && !folder ? [[sessionOf(file), window]] : [];
    }),
  );
  return files.flatMap((file) => {
    const { context } = file.counts;
    if (!context?.folder) return [];
    const { at, folder, model, tokens } = context;
    const window = context.window || windows.get(sessionOf(file));
    return { at, folder, model, tokens, window, program: file.transcript.program };
  });
}

function quotasOf(files: readonly CountedFile[]): Latest["quotas"] {
  const askedAt = new Map(
    files.flatMap((file) =>
      file.counts.context?.folder ? [[sessionOf(file), file.counts.context.at]] : [],
    ),
  );
  return files.flatMap((file) => {
    const { context, quotas } = file.counts;
    // A file beside the transcript, such as a status line's, repeats what the last request brought.
    const latest = context && !context.folder ? askedAt.get(sessionOf(file)) : Infinity;
    // That was another session's request, at an unknown time, if this one has made none.
    if (latest === undefined) return [];
    const { program } = file.transcript;
    return quotas.map((quota) => ({ ...quota, program, at: Math.min(quota.at, latest) }));
  });
}

export function groupBy<T>(
  items: readonly T[],
  keyOf: (item: T) => string,
): Map<string, [T, ...T[]]> {
  const groups = new Map<string, [T, ...T[]]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}
