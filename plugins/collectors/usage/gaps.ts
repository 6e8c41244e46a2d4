// What could not be counted, and which workspaces that may concern.
import type { CountedFile } from "./counts.js";
import { compact } from "./format.js";
import { groupBy, sessionOf, sum, tokensOf, type Share } from "./totals.js";

export interface Gap {
  /** A sentence without its full stop. */
  problem: string;
  /** Where its session is known to have worked. Without any, it may concern every workspace. */
  folders: string[];
  /** For a file that could not be read. One that is no session's log holds all of its program's. */
  unread?: { program: string; session?: string; holdsAll: boolean };
}

/** Give it all of a session's files. */
export function gapsOf(files: readonly CountedFile[]): Gap[] {
  let sessions: Map<string, CountedFile[]> | undefined;
  return files.flatMap((file) => {
    const problem = problemOf(file);
    if (problem === undefined) return [];
    sessions ??= groupBy(files, sessionOf);
    const places = (sessions.get(sessionOf(file)) ?? []).flatMap(({ transcript, counts }) => [
      transcript,
      counts.unrecorded,
      ...counts.labels,
    ]);
    const folders = [...new Set(places.flatMap((place) => place?.folder ?? []))];
    const { program, session, name } = file.transcript;
    const unread = { program, session, holdsAll: !name.includes(".json") };
    return { problem, folders, ...(file.error !== undefined && { unread }) };
  });
}

function problemOf({ transcript: { path }, counts, error }: CountedFile): string | undefined {
  const { damagedLines, unrecorded } = counts;
  if (error !== undefined) return `${path} could not be read: ${error}`;
  if (unrecorded) return `${path} has replies whose tokens its program records only when it exits`;
  if (damagedLines === 1) return `${path} has a damaged line, which is not counted`;
  if (damagedLines > 1) return `${path} has ${damagedLines} damaged lines, which are not counted`;
  return undefined;
}

/** For the requests that can be given to no workspace. */
export function gapsAmong(shares: readonly Share[]): Gap[] {
  const tokens = tokensOf(sum(shares.filter(({ label }) => !label.folder)));
  const problem = `${compact(tokens)} tokens are left out: their sessions name no folder`;
  return tokens > 0 ? [{ problem, folders: [] }] : [];
}

export const mayConcern = ({ folders }: Gap, isOwn: (folder: string) => boolean): boolean =>
  folders.length === 0 || folders.some(isOwn);
