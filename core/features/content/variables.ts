// What may leave in an answer: plain data, without secrets or absolute paths.
import { readdirSync } from "node:fs";
import type { Json } from "../../api/index.js";
import { messageOf } from "../../base/errors.js";
import { LIMITS } from "../../base/limits.js";
import type { Failures } from "../../shapes/content.js";

type Clean = (text: string) => string;

function isPlain(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || prototype === Object.prototype;
}

/** Copies variables into plain JSON for a template. Throws, naming the key, at anything that is not plain data. */
export function toVariables(given: unknown, clean: Clean = String): Map<string, Json> {
  if (!isPlain(given)) throw new Error("the variables must be a plain object");

  function entriesOf(map: Record<string, unknown>, path: string[]): [string, Json][] {
    return Object.entries(map)
      .filter(([, value]) => value !== undefined && value !== null)
      .map(([key, value]) => [clean(key), convert(value, [...path, key])]);
  }

  function convert(value: unknown, path: string[]): Json {
    if (typeof value === "string") return clean(value);
    if (typeof value === "boolean" || Number.isFinite(value)) return value as Json;
    if (value instanceof Date && !Number.isNaN(value.getTime())) return value.toISOString();
    if (path.length > LIMITS.nesting) {
      throw new Error(`${path[0]}: holds itself, or nests deeper than ${LIMITS.nesting} levels`);
    }
    if (isPlain(value)) return Object.fromEntries(entriesOf(value, path));
    if (!Array.isArray(value)) {
      throw new Error(
        `${path.join(".")}: must be text, a number, a boolean, a date, a list or a map`,
      );
    }
    // Missing items become null, so that the others keep their indexes.
    return Array.from(value, (item: unknown, index) =>
      item === undefined || item === null ? null : convert(item, [...path, String(index)]),
    );
  }

  return new Map(entriesOf(given, []));
}

const escape = (text: string) => text.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&");

/** Where a path may begin: not inside a word, a relative path or a URL. */
const START = String.raw`(?:file://|(?<![\w.~/…-]))`;
const SEGMENT = String.raw`[^\s/'"\x60:,;()<>]+`;

let topFolders: string[] | undefined;

/**
 * Makes a function that takes absolute paths out of text. One below a `base` becomes relative to it,
 * and any other keeps its last segment. Text such as `/api/users` names no folder, and stays.
 */
export function pathHider(bases: readonly string[]): (text: string) => string {
  const known = bases.filter((base) => /^\/./.test(base)).sort((a, b) => b.length - a.length);
  topFolders ??= readdirSync("/");
  const tops = [...topFolders, "home", "Users", ...known.map((base) => base.split("/")[1] ?? "")];
  const anyOf = (texts: string[]) => `(?:${texts.map(escape).join("|") || "(?!)"})`;
  const belowBase = new RegExp(
    `${START}${anyOf(known)}(?:(/)(?=${SEGMENT})|(?![\\w-]|\\.\\w))`,
    "g",
  );
  const elsewhere = new RegExp(`${START}/${anyOf(tops)}(/${SEGMENT})+`, "g");
  return (text) =>
    text.includes("/")
      ? text.replace(belowBase, (_, slash) => (slash ? "" : ".")).replace(elsewhere, "…$1")
      : text;
}

/** Collects the errors that do not fail the whole request. */
export class FailureReport {
  private readonly fields = new Map<string, string>();
  private readonly others = new Map<string, string>();

  constructor(
    /** Removes secrets and absolute paths from a string. */
    readonly clean: (text: string) => string,
  ) {}

  field(name: string, problem: string): void {
    this.fields.set(name, this.clean(problem));
  }

  other(source: string, problem: unknown): void {
    this.others.set(source, this.clean(messageOf(problem)));
  }

  get failures(): Failures {
    const { fields, others } = this;
    return {
      ...(fields.size > 0 && { metadata_errors: Object.fromEntries(fields) }),
      ...(others.size > 0 && { errors: Object.fromEntries(others) }),
    };
  }
}
