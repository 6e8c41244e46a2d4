// Stored approvals: reading them, and comparing a request with them.
import { structuredPatch } from "diff";
import * as z from "zod";
import type { CoveredFile, StoredApproval } from "../../workspaces/approvals.js";

/** A stored approval of any version. */
export interface ApprovalRecord {
  /** Where it is stored. */
  path: string;
  repository: string;
  /** The file that defines the commands. */
  file: string;
  /** That file, and the others that it depends on. */
  files: string[];
  /** Version 1 stored neither of these. */
  covers?: CoveredFile[];
  commands?: string[];
  approvedAt: string;
}

const common = { repository: z.string(), approved_at: z.string() };

const recordSchema = z.discriminatedUnion("version", [
  z.object({ ...common, version: z.literal(1), files: z.array(z.string()) }),
  z.object({
    ...common,
    version: z.literal(2),
    file: z.string(),
    covers: z.array(
      z.union([
        z.object({ path: z.string(), excerpt: z.string() }),
        z.object({ path: z.string(), digest: z.string() }),
      ]),
    ),
    commands: z.array(z.string()),
  }),
]);

/** Undefined for a file that is damaged, or in a later version. */
export function parseRecord({ path, text }: StoredApproval): ApprovalRecord | undefined {
  let record;
  try {
    record = recordSchema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
  const shared = { path, repository: record.repository, approvedAt: record.approved_at };
  if (record.version === 1) return { ...shared, file: record.files[0] ?? "", files: record.files };
  const { file, covers, commands } = record;
  return { ...shared, file, files: covers.map((covered) => covered.path), covers, commands };
}

/** Comparing takes quadratic time, and nobody reads a longer difference. */
const MAX_CHANGED_LINES = 1000;

/** How one file differs from an earlier approval. */
interface FileDifference {
  path: string;
  change: "added" | "removed" | "changed";
  /**
   * Runs of lines that start with `+`, `-` or a space. Undefined where the text is not stored, or
   * too much has changed.
   */
  hunks?: string[][];
}

/** How a request differs from an earlier approval of the same file. */
export interface Differences {
  approvedAt: string;
  /** Undefined for an approval in version 1, which has nothing to compare. */
  files?: FileDifference[];
}

/**
 * Compares with the most similar earlier approval. The latest may be for another worktree's branch,
 * whose changes would all show up as undone.
 */
export function differencesFrom(
  earlier: readonly ApprovalRecord[],
  current: readonly CoveredFile[],
): Differences | undefined {
  const currentLines = linesOf(current);
  const [closest] = earlier
    .toSorted((a, b) => b.approvedAt.localeCompare(a.approvedAt))
    .map((record) => ({
      record,
      distance: record.covers ? distance(linesOf(record.covers), currentLines) : Number.MAX_VALUE,
    }))
    .sort((a, b) => a.distance - b.distance);
  if (!closest) return undefined;
  const { approvedAt, covers } = closest.record;
  return { approvedAt, files: covers && compare(covers, current) };
}

function linesOf(files: readonly CoveredFile[]): Set<string> {
  return new Set(files.flatMap((file) => contentOf(file).split("\n")));
}

function distance(a: ReadonlySet<string>, b: ReadonlySet<string>): number {
  return a.size + b.size - 2 * [...a].filter((line) => b.has(line)).length;
}

function compare(before: readonly CoveredFile[], after: readonly CoveredFile[]): FileDifference[] {
  const paths = new Set([...before, ...after].map(({ path }) => path));
  return [...paths].sort().flatMap((path) => {
    const [old, current] = [before, after].map((files) => files.find((file) => file.path === path));
    if (old && current && contentOf(old) === contentOf(current)) return [];
    const change = old && current ? "changed" : old ? "removed" : "added";
    return { path, change, hunks: hunksBetween(old, current) };
  });
}

function hunksBetween(...versions: (CoveredFile | undefined)[]): string[][] | undefined {
  if (versions.some((file) => file && "digest" in file)) return undefined;
  const [before = "", after = ""] = versions.map((file) => file && contentOf(file));
  const options = { context: 3, maxEditLength: MAX_CHANGED_LINES };
  const patch = structuredPatch("", "", before, after, "", "", options);
  return patch?.hunks.map(({ lines }) => lines.filter((line) => !line.startsWith("\\")));
}

function contentOf(file: CoveredFile): string {
  return "excerpt" in file ? file.excerpt : file.digest;
}
