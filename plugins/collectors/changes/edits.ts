const RAW = /^\n?:(\d+) (\d+) (\w+) (\w+) (\w)/;
const NUMSTAT = /^(\d+|-)\t(\d+|-)\t(.*)$/s;
const ESCAPES: Record<string, string> = {
  a: "\x07",
  b: "\b",
  f: "\f",
  n: "\n",
  r: "\r",
  t: "\t",
  v: "\v",
};

/** A file in a commit or in the working tree. */
export interface Version {
  path: string;
  mode: string;
  /** Undefined for a working file that git has not hashed. */
  oid: string | undefined;
}

/** What happened to one file. An added file has no `from`, and a deleted one no `to`. */
export interface Edit {
  from: Version | undefined;
  to: Version | undefined;
  /** Set where lines were counted. */
  lines?: { added: number; deleted: number } | "binary";
}

/** The edit's path: its new one, if it has two. */
export const pathOf = ({ from, to }: Edit): string => (to ?? from)?.path ?? "";

/** The edit's path, or both paths of a rename. */
export function pathsOf({ from, to }: Edit): string[] {
  return from && to && from.path !== to.path ? [from.path, to.path] : [pathOf({ from, to })];
}

/** The edits that have one of these paths. */
export function within(edits: readonly Edit[], paths: readonly string[]): Edit[] {
  const wanted = new Set(paths);
  return edits.filter((edit) => pathsOf(edit).some((path) => wanted.has(path)));
}

/** Parses a record of `--raw -z`, taking its paths from `rest`. Undefined for any other record. */
export function parseRaw(record: string, rest: Iterator<string, undefined>): Edit | undefined {
  const [, oldMode, newMode = "", oldOid = "", newOid = "", status] = RAW.exec(record) ?? [];
  if (oldMode === undefined) return undefined;
  const version = (path: string, mode: string, oid: string) =>
    mode === "000000" ? undefined : { path, mode, oid: /^0+$/.test(oid) ? undefined : oid };
  const oldPath = rest.next().value ?? "";
  const newPath = status === "R" ? (rest.next().value ?? "") : oldPath;
  return { from: version(oldPath, oldMode, oldOid), to: version(newPath, newMode, newOid) };
}

/** Parses the output of `--raw -z`, with or without `--numstat`. */
export function parseEdits(output: string): Edit[] {
  const edits: Edit[] = [];
  const counts = new Map<string, Edit["lines"]>();
  const records = output.split("\0").values();
  for (const record of records) {
    const edit = parseRaw(record, records);
    if (edit) edits.push(edit);
    const [, added, deleted, given] = NUMSTAT.exec(record) ?? [];
    if (given === undefined) continue;
    // A rename has no path here, and is followed by its two.
    const path = given || [records.next(), records.next()][1]?.value;
    const lines = added === "-" ? "binary" : { added: Number(added), deleted: Number(deleted) };
    counts.set(path ?? "", lines);
  }
  return edits.map((edit) => ({ ...edit, lines: counts.get(pathOf(edit)) }));
}

/** The folders that hold a path, innermost last. */
export function foldersOf(path: string): string[] {
  const folders: string[] = [];
  for (let end = path.indexOf("/"); end >= 0; end = path.indexOf("/", end + 1)) {
    folders.push(path.slice(0, end));
  }
  return folders;
}

/** Replaces the old file's lines from `start`, counted from 0. Lines keep their line breaks. */
export interface Hunk {
  start: number;
  removed: string[];
  added: string[];
}

/** How one file's content changed. */
export interface Patch {
  /** The new content's object id. Undefined if only the name or mode changed. */
  oid: string | undefined;
  /** Undefined if git did not compare the lines, because the file is binary or too large. */
  hunks: Hunk[] | undefined;
}

/** Parses the output of `--patch --full-index --no-prefix`, by each file's new path. */
export function parsePatches(output: string): Map<string, Patch> {
  const sections = `\n${output}`.split("\ndiff --git ").slice(1);
  return new Map(sections.map((section) => parseSection(section.split("\n"))));
}

function parseSection([names = "", ...lines]: string[]): [string, Patch] {
  const firstHunk = lines.findIndex((line) => line.startsWith("@@"));
  const headers = firstHunk < 0 ? lines : lines.slice(0, firstHunk);
  const header = (start: string) =>
    headers.find((line) => line.startsWith(start))?.slice(start.length);
  // Unless the file was renamed, the first line has the same name twice.
  const path = unquote(header("rename to ") ?? names.slice(0, (names.length - 1) / 2));
  const oid = /\.\.(\w+)/.exec(header("index ") ?? "")?.[1];
  const compared = header("Binary files ") === undefined;
  return [path, { oid, hunks: compared ? parseHunks(lines.slice(headers.length)) : undefined }];
}

function parseHunks(lines: readonly string[]): Hunk[] {
  const hunks: Hunk[] = [];
  let position = 0;
  let open: Hunk | undefined;
  for (const [index, line] of lines.entries()) {
    const [mark] = line;
    if (mark === "-" || mark === "+") {
      if (!open) hunks.push((open = { start: position, removed: [], added: [] }));
      // A line that starts with a backslash says that the one before it has no line break.
      const text = line.slice(1) + (lines[index + 1]?.startsWith("\\") ? "" : "\n");
      (mark === "-" ? open.removed : open.added).push(text);
    } else if (mark !== "\\") open = undefined;
    if (mark === "-" || mark === " ") position++;
    if (mark === "@") position = Math.max(0, parseInt(line.slice("@@ -".length)) - 1);
  }
  return hunks;
}

/** Undoes git's C-style quoting of a path. */
function unquote(name: string): string {
  if (!name.startsWith('"')) return name;
  const bytes = name
    .slice(1, -1)
    .replace(/\\([0-7]{3}|.)/g, (_, code: string) =>
      code.length === 3 ? String.fromCharCode(parseInt(code, 8)) : (ESCAPES[code] ?? code),
    );
  return Buffer.from(bytes, "latin1").toString();
}
