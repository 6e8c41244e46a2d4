import { constants, copyFileSync, lstatSync, mkdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { applyEdits, modify, parse, type JSONPath, type ParseError } from "jsonc-parser";
import writeFileAtomic from "write-file-atomic";
import { shellQuote } from "../../../core/api/index.js";
import { ConfigError, messageOf, UsageError } from "../../../core/base/errors.js";
import { readText } from "../../../core/base/files.js";
import { isRecord } from "../../../core/base/records.js";
import type { HookSettings } from "../../app/operations.js";

/** The hooks as the text of a file that holds nothing else. */
export function formatHooks({ content }: HookSettings): string {
  return typeof content === "string" ? content : formatJson(content);
}

/** Puts the hooks into the program's file, and returns lines that say what was done. */
export function installHooks({ file, content, extraFiles = {} }: HookSettings): string[] {
  const extra = ([path, text]: [string, string]) => install(join(dirname(file), path), text);
  return [...install(file, content), ...Object.entries(extraFiles).flatMap(extra)];
}

function install(file: string, content: HookSettings["content"]): string[] {
  const before = readText(file, file);
  const after = typeof content === "string" ? content : mergedText(file, before ?? "", content);
  if (after === before) return [`Kept ${file}, which has the hooks already`];

  const done = [`Wrote ${file}`];
  if (before !== undefined) {
    refuseIfReadOnly(file);
    const backup = `${file}.${new Date().toISOString().replace(/\D/g, "")}.bak`;
    copyFileSync(file, backup, constants.COPYFILE_EXCL);
    done.push(`Its earlier contents are in ${backup}`);
  } else if (lstatSync(file, { throwIfNoEntry: false })?.isSymbolicLink()) {
    throw new ConfigError(`${file}: is a link to a file that does not exist; nothing was changed`);
  }
  mkdirSync(dirname(file), { recursive: true });
  writeFileAtomic.sync(file, after);
  return done;
}

const scriptOf = ({ file }: HookSettings) => join(dirname(file), "fleetmeta/status-line.sh");

/** Empty when there is none. */
function statusLineCommand({ file }: HookSettings): string {
  const { statusLine } = Object(parse(readText(file, file) ?? "")) as Record<string, unknown>;
  const command = isRecord(statusLine) && statusLine.command;
  return typeof command === "string" ? command : "";
}

export const hasStatusLine = (settings: HookSettings): boolean =>
  statusLineCommand(settings).includes("fleetmeta/status-line.sh");

/** Adds a status line that runs the program's script, and then whatever the user had there. */
export function withStatusLine(settings: HookSettings): HookSettings {
  const { program, content, statusLine } = settings;
  if (statusLine === undefined || typeof content === "string") {
    throw new UsageError(`${program} needs no status line; leave out --status-line`);
  }
  if (hasStatusLine(settings)) return settings;
  const own = statusLineCommand(settings);
  // The line break ends a comment in the user's command.
  const rest = own.trim() === "" ? ">/dev/null" : `| ( ${own}\n)`;
  const command = `sh ${shellQuote(scriptOf(settings))} ${rest}`;
  return { ...settings, content: { ...content, statusLine: { type: "command", command } } };
}

export function installStatusLineScript(settings: HookSettings): void {
  mkdirSync(dirname(scriptOf(settings)), { recursive: true });
  writeFileAtomic.sync(scriptOf(settings), settings.statusLine ?? "");
}

/** An atomic write replaces the file, and so would not notice. */
function refuseIfReadOnly(file: string): void {
  const isWritable = (statSync(file).mode & constants.S_IWUSR) !== 0;
  if (!isWritable) throw new ConfigError(`${file}: is read-only; nothing was changed`);
}

/** Edits the user's text in place, so that its comments and layout stay. */
function mergedText(file: string, text: string, hooks: object): string {
  const refuse = (place: string, reason: string) =>
    new ConfigError(`${place}: ${reason}; nothing was changed`);
  if (text.trim() === "") return formatJson(hooks);
  const errors: ParseError[] = [];
  const settings: unknown = parse(text, errors);
  if (errors[0]) {
    const line = text.slice(0, errors[0].offset).split("\n").length;
    throw refuse(`${file}:${line}`, "is not valid JSON");
  }
  if (!isRecord(settings)) throw refuse(`${file}:1`, "must hold an object");

  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  const formattingOptions = { insertSpaces: !indent.includes("\t"), tabSize: indent.length };
  try {
    const merged = merge(withoutOwnHooks(settings) ?? {}, hooks, []);
    return differences(settings, merged, []).reduce(
      (edited, [path, value]) =>
        applyEdits(edited, modify(edited, path, value, { formattingOptions })),
      text,
    );
  } catch (error) {
    throw refuse(file, messageOf(error));
  }
}

const formatJson = (value: unknown) => `${JSON.stringify(value, undefined, 2)}\n`;

/** The values to set so that `before` becomes `after`. Undefined removes a key. */
function differences(before: unknown, after: unknown, path: JSONPath): [JSONPath, unknown][] {
  if (isDeepStrictEqual(before, after)) return [];
  if (isRecord(before) && isRecord(after)) {
    const keys = Object.keys({ ...before, ...after });
    return keys.flatMap((key) => differences(before[key], after[key], [...path, key]));
  }
  if (Array.isArray(before) && Array.isArray(after) && before.length <= after.length) {
    return after.flatMap((item, index) => differences(before[index], item, [...path, index]));
  }
  return [[path, after]];
}

/** A command as any version of fleetmeta installs it. One that the user wrote or changed is theirs. */
const OWN_COMMAND = /^fleetmeta report (busy|waiting|idle|failed)( --hook( --program [\w-]+)?)?$/;

/** Undefined when the value held nothing but fleetmeta's hooks. */
function withoutOwnHooks(value: unknown): unknown {
  if (Array.isArray(value)) {
    const kept = value.map(withoutOwnHooks).filter((item) => item !== undefined);
    return kept.length === 0 && value.length > 0 ? undefined : kept;
  }
  if (!isRecord(value)) return value;
  if (typeof value.command === "string" && OWN_COMMAND.test(value.command)) return undefined;
  const entries = Object.entries(value).map(([key, item]) => [key, withoutOwnHooks(item)] as const);
  const kept = entries.filter(([, item]) => item !== undefined);
  // A group's matcher means nothing once its hooks are gone.
  const emptied = kept.length < entries.length && kept.every(([key]) => key === "matcher");
  return emptied ? undefined : Object.fromEntries(kept);
}

function merge(base: unknown, added: unknown, path: string[]): unknown {
  if (base === undefined || base === null || typeof added !== "object") return added;
  if (Array.isArray(base) && Array.isArray(added)) {
    const isNew = (item: unknown) => !base.some((other) => isDeepStrictEqual(item, other));
    return [...(base as unknown[]), ...(added as unknown[]).filter(isNew)];
  }
  if (isRecord(base) && isRecord(added)) {
    const merged = Object.keys(added).map(
      (key) => [key, merge(base[key], added[key], [...path, key])] as const,
    );
    return { ...base, ...Object.fromEntries(merged) };
  }
  throw new Error(`${path.join(".")} must be ${Array.isArray(added) ? "a list" : "an object"}`);
}
