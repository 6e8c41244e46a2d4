// Tells, without starting git, that a change to a path cannot alter `git status`. It knows only the
// common forms of a rule, and any doubt makes the answer no, which costs one more status.
import { lstatSync, readFileSync, statSync } from "node:fs";
import { posix } from "node:path";
import { crc32 } from "node:zlib";
import { isGarbled } from "./repository.js";

/** A line of an ignore file. Its pattern is for a path below that file's folder. */
interface Rule {
  pattern: RegExp;
  negated: boolean;
  foldersOnly: boolean;
}

/** Stands for a negated rule, or a whole file, that is not understood. */
const MAY_KEEP_ANYTHING: Rule = { pattern: /^/, negated: true, foldersOnly: false };
const MAX_FILE_BYTES = 1024 * 1024;
/** With more, a pattern could take very long to match. */
const MAX_STARS = 2;
/** A literal, a wildcard, or a class that means the same whether or not git ignores case. */
const GLOB_PART = /\[(?:a-z|0-9|[a-z0-9])+\]|[^[\\\0]/g;
/** Git reads these whether or not they are ignored. */
const READ_BY_GIT = /(^|\/)\.git(\/|[^/]*$)/i;

/** The paths of the index and their folders, as checksums, since a fleet has millions. */
export class TrackedPaths {
  private readonly sums: Uint32Array;

  constructor(files: Iterable<string>) {
    const paths = new Set<string>();
    for (const file of files) {
      for (let path = file; !paths.has(path); path = posix.dirname(path)) paths.add(path);
    }
    this.sums = Uint32Array.from(paths, checksumOf).sort();
  }

  mayHave(path: string): boolean {
    const sum = checksumOf(path);
    let [low, high] = [0, this.sums.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.sums[middle] as number) < sum) low = middle + 1;
      else high = middle;
    }
    return this.sums[low] === sum;
  }
}

const checksumOf = (path: string) => crc32(path.toLowerCase());

/** The rules of a local checkout. Each file is read once, when it is first needed. */
export class IgnoreRules {
  private readonly inFolders = new Map<string, Rule[]>();
  private readonly folders = new Map<string, boolean>();

  /** `outsideFiles` are the ignore files outside the tree, highest precedence first. */
  constructor(
    private readonly top: string,
    private readonly outsideFiles: readonly string[],
    private readonly tracked: TrackedPaths,
  ) {}

  /** Whether git is certain to pass over whatever is at this path, be it a file or a folder. */
  ignores(path: string): boolean {
    if (isGarbled(path) || READ_BY_GIT.test(path)) return false;
    return this.excludes(path, false) && !this.tracked.mayHave(path);
  }

  /** Whether the rules name this path or a folder above it. */
  private excludes(path: string, isFolder: boolean): boolean {
    const parent = posix.dirname(path);
    if (parent !== "." && this.excludesFolder(parent)) return true;
    for (let folder = parent; ; folder = posix.dirname(folder)) {
      const below = folder === "." ? path : path.slice(folder.length + 1);
      // Git compares bytes.
      const bytes = /^[ -~]*$/.test(below) ? below : Buffer.from(below).toString("latin1");
      const rule = this.rulesIn(folder).find(
        ({ pattern, negated, foldersOnly }) =>
          (negated || isFolder || !foldersOnly) && pattern.test(bytes),
      );
      if (rule || folder === ".") return rule?.negated === false;
    }
  }

  private excludesFolder(folder: string): boolean {
    const excluded = this.folders.get(folder) ?? this.excludes(folder, true);
    this.folders.set(folder, excluded);
    return excluded;
  }

  private rulesIn(folder: string): Rule[] {
    let rules = this.inFolders.get(folder);
    if (!rules) {
      const file = folder === "." ? ".gitignore" : `${folder}/.gitignore`;
      // Git may take a missing file from the index, and its version decides whether it follows a link.
      rules =
        readRules(`${this.top}/${file}`, lstatSync) ??
        (this.tracked.mayHave(file) ? [MAY_KEEP_ANYTHING] : []);
      if (folder === ".")
        rules = rules.concat(this.outsideFiles.flatMap((path) => readRules(path, statSync) ?? []));
      this.inFolders.set(folder, rules);
    }
    return rules;
  }
}

/** The last line comes first, since it wins. Undefined when there is no such file. */
function readRules(file: string, stat: typeof statSync): Rule[] | undefined {
  try {
    const stats = stat(file, { throwIfNoEntry: false });
    if (!stats) return undefined;
    if (!stats.isFile() || stats.size > MAX_FILE_BYTES) return [MAY_KEEP_ANYTHING];
    const text = readFileSync(file, "latin1").replace(/^\xef\xbb\xbf/, "");
    return text
      .split(/\r?\n|\r$/)
      .flatMap(parseRule)
      .reverse();
  } catch {
    return [MAY_KEEP_ANYTHING];
  }
}

function parseRule(line: string): Rule | [] {
  if (line.startsWith("#")) return [];
  const negated = line.startsWith("!");
  const text = line.slice(negated ? 1 : 0).replace(/(?<! ) +$/, "");
  const glob = text.replace(/\/$/, "");
  if (glob === "") return [];

  const anyDepth = !glob.includes("/") || glob.startsWith("**/");
  // What is deeper below a final `**` is excluded with its folder, unless a rule keeps that.
  const rest = glob.replace(/^(\*\*)?\//, "").replace(/\/\*\*$/, negated ? "$&" : "/*");
  const parts: string[] = rest.match(GLOB_PART) ?? [];
  if (parts.join("") !== rest) return negated ? MAY_KEEP_ANYTHING : [];
  const ruleOf = (start: string, wanted: string[]): Rule => ({
    // Git may ignore case, which matters only where it would keep more.
    pattern: new RegExp(`${start}${wanted.map(sourceOf).join("")}$`, negated ? "i" : ""),
    negated,
    foldersOnly: glob !== text,
  });
  if (!rest.includes("**") && parts.filter((part) => part === "*").length <= MAX_STARS)
    return ruleOf(anyDepth ? "(?:^|/)" : "^", parts);
  // Whatever it keeps ends as the rule does.
  const ending = parts.slice(Math.max(parts.lastIndexOf("*"), parts.lastIndexOf("/")) + 1);
  return negated ? ruleOf("", ending) : [];
}

function sourceOf(part: string): string {
  if (part === "*") return "[^/]*";
  if (part === "?") return "[^/]";
  return part.startsWith("[") ? part : part.replace(/\W/, "\\$&");
}
