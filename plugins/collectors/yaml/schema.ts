import { durationSchema } from "fleetmeta/plugin/schemas";
import * as z from "zod";

const MAX_ENTRIES = 1000;

const withinLimit = (section: object) => Object.keys(section).length <= MAX_ENTRIES;

/** The template name for reading any field, as in `fields.x`, even one that a workspace lacks. */
export const FIELDS = "fields";

const cmd = z
  .string()
  .regex(/\S/, "is empty; give a shell command")
  .describe("A shell command. {{ name }} stands for a variable or a field, and is always data");

const watchedPath = z
  .string()
  .regex(/^[^~*\0][^*\0]*$/, "must be the path of a file or folder, without * or a leading ~");

const listed = z.boolean().describe("Whether lists show the field unasked").optional();

function onlyLists(entry: object): boolean {
  const keys = Object.keys(entry);
  return keys.length > 0 && keys.every((key) => ["include_in_list", "includeInList"].includes(key));
}

const variable = z.lazy(() =>
  z.strictObject({
    cmd,
    type: z
      .enum(["string", "number", "boolean", "json"])
      .describe(
        "How templates see the output; string by default, and json where a part is used, looped over or tested",
      )
      .optional(),
  }),
);

const field = z.lazy(() =>
  z
    .strictObject({
      cmd: cmd.optional(),
      type: z
        .enum(["string", "number", "boolean", "enum", "json"])
        .describe("What the output must be; string by default")
        .optional(),
      values: z
        .array(z.string())
        .min(1, "needs at least one value")
        .describe("What an enum may be")
        .optional(),
      description: z.string().describe("What the field means").optional(),
      include_in_list: listed,
      includeInList: listed,
      ttl: durationSchema
        .describe(
          "How long a value is reused, unless the branch, commit or definition changes; 0 for never. With neither ttl nor watch, a server reuses it for 60 s, or until a file changes that git does not ignore",
        )
        .optional(),
      watch: z
        .union([z.boolean(), z.array(watchedPath).min(1, "needs at least one path")])
        .describe(
          "Keeps the value until the content of these files or folders changes, ignored or not; a link counts by its text. true means all that git does not ignore, submodules included, or outside git every file",
        )
        .optional(),
      background: z
        .boolean()
        .describe(
          "Whether a server reruns it aside, and meanwhile gives the last value as stale. A run starts once a request has asked and its files have been the same for 2 s; one runs at a time for every four cores, under nice. A failure is kept until a change, or for five times the run's length and at least a minute",
        )
        .optional(),
      timeout: durationSchema.describe("Replaces timeouts.field for this field").optional(),
    })
    .refine((each) => each.cmd !== undefined || onlyLists(each), {
      path: ["cmd"],
      error: "is missing; without one, an entry can only set include_in_list of an existing field",
    })
    .refine(({ type, values }) => type !== "enum" || values, {
      path: ["values"],
      error: "is missing; list what the enum may be, such as values: [open, closed]",
    })
    .refine(({ type, values }) => type === "enum" || !values, {
      path: ["values"],
      error: "belongs to an enum; add type: enum",
    })
    .refine(({ watch, ttl }) => !watch || ttl === undefined || !/^[0.]+[a-z]*$/.test(`${ttl}`), {
      path: ["ttl"],
      error: "is 0, so watch could keep nothing; remove one of the two",
    })
    .refine((each) => each.include_in_list === undefined || each.includeInList === undefined, {
      path: ["includeInList"],
      error: "repeats include_in_list; remove one of the two",
    }),
);

const variableName = z
  .string()
  .regex(/^[A-Za-z_]\w*$/, "cannot be used in a template; name it with letters, digits and _")
  .refine((name) => name !== FIELDS, "is reserved; choose another name");

const fieldName = z
  .string()
  .regex(/^[^\s,=!|\\]+$/, "needs a name without spaces or any of , = ! | \\")
  .regex(/^(?!(name|status|project|role)$)/, "is reserved; choose another name");

const variables = z.lazy(() =>
  z
    .record(variableName, z.union([variable, z.literal(false)]))
    .refine(withinLimit, `holds more than ${MAX_ENTRIES} variables`)
    .describe("Commands whose output other commands use; false masks a lower file's variable"),
);

const data = z.lazy(() =>
  z
    .record(fieldName, z.union([field, z.literal(false)]))
    .refine(withinLimit, `holds more than ${MAX_ENTRIES} fields`)
    .describe("Fields, each the output of a command; false masks a field of a lower layer"),
);

/** The keys that this plugin adds to the operator's files. */
export const operatorSettings = {
  variables,
  data,
  allowed_commands: z
    .array(z.string())
    .describe("The first words that a cmd may have. It catches mistakes, and is no sandbox"),
};

/** A workspace's own `.fleetmeta.yaml`. */
export const workspaceFileSchema = z.lazy(() =>
  z.strictObject({
    version: z
      .literal(1, "is not supported: this fleetmeta reads version 1")
      .describe("The version of this file's format")
      .optional(),
    variables: variables.optional(),
    data: data.optional(),
    content: z.unknown().describe("Guidance documents inside this workspace").optional(),
  }),
);

export type VariableSpec = z.infer<typeof variable>;
export type DataEntry = z.infer<typeof field>;
export type FieldSpec = DataEntry & { cmd: string };
