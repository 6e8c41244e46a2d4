import type { SchemaIssue } from "../api/index.js";
import { childOf, isRecord } from "../base/records.js";
import { didYouMean } from "../base/format.js";
import { type Path } from "./located.js";
import { describeLookAlike } from "./look-alikes.js";
import { keysOf, shapeAt, type Shape } from "./tidy.js";

/** What zod adds to a Standard Schema issue. */
interface DetailedIssue extends SchemaIssue {
  code?: string;
  keys?: string[];
  values?: unknown[];
  expected?: string;
  errors?: DetailedIssue[][];
  issues?: DetailedIssue[];
}

interface Finding {
  issue: DetailedIssue;
  path: Path;
}

const KINDS: Record<string, string> = {
  string: "text",
  number: "a number",
  boolean: "true or false",
  array: "a list",
  object: "a map of keys",
  record: "a map of keys",
};

/** Picks the issue to fix first, and rephrases it for the person who typed the file. */
export function explainIssues(
  issues: readonly DetailedIssue[],
  root: unknown,
  shape: Shape | undefined,
): { path: Path; message: string } {
  const findings = issues.flatMap((issue) => flattenIssue(issue, []));
  // A misspelt key also shows as a missing one, but only the unknown key points to the fix.
  const finding = findings.find(({ issue }) => issue.code === "unrecognized_keys") ?? findings[0];
  if (!finding) return { path: [], message: "is not valid" };
  const { issue, path } = finding;

  const [unknownKey] = issue.keys ?? [];
  if (unknownKey === undefined) {
    const value = path.reduce(childOf, root);
    const lookAlike = typeof value === "string" ? describeLookAlike(value) : undefined;
    return { path, message: describe(issue, value) + (lookAlike ? `. It ${lookAlike}` : "") };
  }
  const known = keysOf(path.reduce(shapeAt, shape));
  return { path: [...path, unknownKey], message: describeUnknownKey(unknownKey, known) };
}

export function describeUnknownKey(key: string, known: readonly string[]): string {
  const lookAlike = describeLookAlike(key);
  if (lookAlike) return `unknown key: it ${lookAlike}`;
  const listing = known.length > 0 ? `; use one of ${known.join(", ")}` : "; remove it";
  return `unknown key${didYouMean(key, known) || listing}`;
}

/** Replaces a union's issue by those of the one alternative that the value resembles. */
function flattenIssue(issue: DetailedIssue, base: Path): Finding[] {
  const path = [...base, ...(issue.path ?? []).map(stepOf)];
  const resembles = (branch: DetailedIssue[]) =>
    branch.some(
      ({ path = [], code }) =>
        path.length > 0 || (code !== "invalid_type" && code !== "invalid_value"),
    );
  const inner = issue.errors?.find(resembles) ?? issue.issues;
  return inner ? inner.flatMap((each) => flattenIssue(each, path)) : [{ issue, path }];
}

function stepOf(step: PropertyKey | { key: PropertyKey }): string | number {
  const key = typeof step === "object" ? step.key : step;
  return typeof key === "number" ? key : String(key);
}

function describe(issue: DetailedIssue, value: unknown): string {
  // Keep a message that the schema's author wrote; only zod's defaults are rephrased.
  if (!issue.message.startsWith("Invalid ")) return issue.message;
  const branches = issue.errors?.flat() ?? [issue];
  const wanted = branches.flatMap(
    ({ expected, values }) =>
      values?.map(String) ?? (expected ? (KINDS[expected] ?? expected) : []),
  );
  if (wanted.length === 0) return issue.message;
  const expected = issue.values ? `one of ${wanted.join(", ")}` : wanted.join(" or ");
  if (value === undefined) return `is missing; give ${expected}`;
  if (issue.values && typeof value === "string") {
    return `must be ${expected}${didYouMean(value, wanted)}`;
  }
  const needsQuotes = issue.expected === "string" && !Array.isArray(value) && value !== null;
  return `must be ${expected}, not ${kindOf(value)}${needsQuotes ? "; put it in quotes" : ""}`;
}

/** Names a value's kind without showing it, since an option may be a secret. */
function kindOf(value: unknown): string {
  if (value === null) return "empty";
  if (Array.isArray(value)) return "a list";
  return isRecord(value) ? "a map of keys" : (KINDS[typeof value] ?? typeof value);
}
