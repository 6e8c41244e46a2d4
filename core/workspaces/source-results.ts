// Checks for what a source's functions return.
import * as z from "zod";
import type { Machine, MachineSpec, OpenSource, WorkspaceSpec } from "../api/index.js";
import { toError } from "../base/errors.js";
import { isRecord } from "../base/records.js";
import { expect, parseResult, plainData, redactStrings, type Redact } from "../plugins/results.js";
import { STATUSES } from "../shapes/statuses.js";

/** Plugins in plain JavaScript give numbers and dates where strings belong, and mean the same. */
const looseString = z.preprocess(
  (value) =>
    typeof value === "number" ? String(value) : value instanceof Date ? value.toJSON() : value,
  expect.string(),
);
const optionalString = expect.optional(looseString);

/** Its methods are not checked: an unavailable workspace needs none, and a missing one fails a field. */
const machineSchema = z.custom<Machine>(isRecord, "a machine, such as listing.machine");

const openSourceSchema = expect.object({
  label: expect.optional(expect.string()),
  list: expect.function(),
});

const agentStateSchema = z.lazy(() =>
  expect.object({
    status: z.enum(STATUSES).catch("unknown"),
    detail: optionalString,
    task: optionalString,
    question: z.string().nullish().catch(undefined),
    reportedAt: optionalString,
    failed: z.boolean().optional().catch(undefined),
    unreadable: z.boolean().optional().catch(undefined),
    live: z.boolean().optional().catch(undefined),
  }),
);

const specSchema = z.lazy(() =>
  expect.object({
    // A number is left as it is, because the workspace's id is a digest of the key's JSON.
    key: z.custom<string>((key) => typeof key === "string" || typeof key === "number", "a string"),
    names: expect
      .list(optionalString)
      .transform((names) => names.filter((name) => name !== undefined)),
    machine: machineSchema,
    path: expect.string().refine((path) => !path.includes("\0"), "free of NUL characters"),
    repository: optionalString,
    membership: z.enum(["disputed", "unproven"]).optional().catch("disputed"),
    project: optionalString,
    role: optionalString,
    trusted: z.boolean().optional().catch(undefined),
    found: z.boolean().optional().catch(true),
    unavailable: expect.optional(
      z.union(
        [
          z.string(),
          z.object({ code: z.string(), message: z.string(), remedy: z.string().optional() }),
        ],
        "a string or a failure",
      ),
    ),
    agent: expect.optional(agentStateSchema),
    revision: optionalString,
    details: expect.optional(expect.function<NonNullable<WorkspaceSpec["details"]>>()),
    history: expect.optional(expect.function<NonNullable<WorkspaceSpec["history"]>>()),
  }),
);

const machineSpecSchema = z.lazy(() =>
  expect.object({
    id: expect.string(),
    names: expect.list(expect.string()),
    path: expect.string(),
    transport: z.custom(isRecord, "an object with connect or call"),
  }),
);

/** Gives the plugin's own objects. */
export function checkMachineSpecs(given: unknown): readonly MachineSpec[] {
  parseResult(expect.list(machineSpecSchema), given, "listMachines()");
  return given as MachineSpec[];
}

/** Gives the plugin's own object, so that its methods keep their `this`. */
export function checkOpenSource(returned: unknown): OpenSource {
  parseResult(openSourceSchema, returned, "open()");
  return returned as OpenSource;
}

/** Checks each spec apart. One that is wrong gives an error in its place, and costs no other. */
export function checkSpecs(returned: unknown, redact: Redact): (WorkspaceSpec | Error)[] {
  return parseResult(expect.list(z.unknown()), returned, "list()").map((spec, index) => {
    try {
      return checkSpec(spec, `list().${index}`, redact);
    } catch (error) {
      return toError(error);
    }
  });
}

function checkSpec(given: unknown, name: string, redact: Redact): WorkspaceSpec {
  // An unavailable workspace's folder is never used, and may not be known.
  const lacksPath = isRecord(given) && given.unavailable && given.path === undefined;
  const spec = parseResult(specSchema, lacksPath ? { ...given, path: "/" } : given, name);
  const { details, history } = spec;
  return redactSpec(
    { ...spec, details: details?.bind(given), history: history?.bind(given) },
    redact,
  );
}

/** Gives a copy, in which everything that users see is redacted. Keys and paths stay exact. */
export function redactSpec(spec: WorkspaceSpec, redact: Redact): WorkspaceSpec {
  const { names, project, role, unavailable, agent } = spec;
  return { ...spec, ...redactStrings({ names, project, role, unavailable, agent }, redact) };
}

const stringOrNull = () => expect.string().nullable().default(null);

export const checkDetails = () =>
  plainData("details()", expect.object({ workspaceId: stringOrNull(), spec: stringOrNull() }));

export const checkHistory = () =>
  plainData(
    "history()",
    expect.list(
      expect.object({
        state: expect.string(),
        message: stringOrNull().transform((message) => message ?? ""),
        uri: stringOrNull(),
        created_at: expect.string(),
      }),
    ),
  );
