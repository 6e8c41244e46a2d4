import type { FieldType, Json } from "./fields.js";
import type { ExecResult } from "./machine.js";
import type { Workspace } from "./workspace.js";

const DECIMAL = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;

/** Cuts between words: the host redacts the message later, and would not know half a secret. */
function excerpt(text: string, length: number): string {
  if (text.length <= length) return text;
  return `${/^[^]*(?=[\s"'])/.exec(text.slice(0, length + 1))?.[0] ?? ""}…`;
}

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"?|-?\d[\d.eE+-]*/g;

/** An id that is silently rounded is another id. */
const isRounded = (number: string) =>
  /^[+-]?\d+$/.test(number) && !Number.isSafeInteger(Number(number));
const quoteIfRounded = (token: string) => (isRounded(token) ? `"${token}"` : token);

/** Quotes text as one bare word of a POSIX shell script. */
export function shellQuote(text: string): string {
  return `'${text.replaceAll("'", `'\\''`)}'`;
}

/** A command's trimmed output. Throws, with the exit code and the last error lines, if it failed. */
export function outputOf({ stdout, stderr, exitCode }: ExecResult): string {
  if (exitCode === 0) return stdout.trim();
  const cause = excerpt(stderr.trim().split(/\r?\n/).slice(-3).join(" "), 300);
  throw new Error(cause ? `exit ${exitCode}: ${cause}` : `exit ${exitCode}`);
}

/**
 * Reads a command's output as a value of the given type. Empty output is null. Within JSON, an
 * integer that a number would round becomes text.
 */
export function parseOutput(output: string, type: FieldType): Json {
  const text = output.trim();
  if (text === "") return null;
  const mismatch = (expected: string) =>
    new Error(`expected ${expected}, got ${JSON.stringify(excerpt(text, 60))}`);

  switch (type) {
    case "string":
    case "enum":
      return text;
    case "number":
      if (text === "null") return null;
      if (!DECIMAL.test(text)) throw mismatch("a number");
      if (isRounded(text)) {
        throw new Error(
          `${text.length > 60 ? "the output" : text} is too large for a number; use the type string`,
        );
      }
      return Number(text);
    case "boolean":
      if (text === "null") return null;
      if (!/^(true|false)$/i.test(text)) throw mismatch("true or false");
      return text.toLowerCase() === "true";
    case "json":
      try {
        return JSON.parse(text.replace(STRING_OR_NUMBER, quoteIfRounded)) as Json;
      } catch {
        throw mismatch("JSON");
      }
  }
}

/** Prints a line for each file and link at or below the arguments, and another for an executable. */
const LIST_FILES = `for path; do
  [ -e "$path" ] || continue
  find -H "$path" -name .git -prune -o -type f -exec cksum {} + -perm -100 -print \\
    -o -type l -print -exec readlink {} \\;
done`;

const MAX_OUTPUT = 256 * 1024 * 1024;

/**
 * A string that changes when the name, content or executable bit of a file at or below these paths
 * does, for a field's `fingerprint`. The paths are absolute or relative to the workspace, and need
 * not exist.
 */
export function fingerprintFiles(workspace: Workspace, paths: readonly string[]): Promise<string> {
  const work = async () => {
    const exclude = { folders: () => Promise.resolve([".git"]) };
    await workspace.watch(...paths.map((path) => ({ path, depth: "tree" as const, exclude })));
    const args = paths.map((path) => (path.startsWith("/") ? path : `./${path}`));
    const result = await workspace.exec("/bin/sh", ["-c", LIST_FILES, "sh", ...args], {
      env: { LC_ALL: "C" },
      maxOutput: MAX_OUTPUT,
    });
    // A file may be deleted between being found and being read, which is no failure.
    const errors = result.stderr.split("\n").filter((line) => line && !/No such file/.test(line));
    const lines = outputOf({ ...result, exitCode: errors.length > 0 ? 1 : 0 }).split("\n");
    const digest = await crypto.subtle.digest("SHA-256", Buffer.from(lines.sort().join("\n")));
    return Buffer.from(digest).toString("hex");
  };
  return workspace.share(`fingerprint of ${JSON.stringify(paths)}`, work, { watch: true });
}
