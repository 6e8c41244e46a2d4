import { durationSchema } from "fleetmeta/plugin/schemas";
import * as z from "zod";

const watchedPath = z
  .string()
  .regex(/^[^~*\0][^*\0]*$/, "must be the path of a file or folder, without * or a leading ~");

/** What a task's `meta` key holds. */
export const metaSchema = z
  .strictObject({
    include_in_list: z.boolean().optional(),
    type: z.enum(["string", "number", "boolean", "enum", "json"]).optional(),
    values: z.array(z.string()).min(1, "needs at least one value").optional(),
    ttl: durationSchema.optional(),
    timeout: durationSchema.optional(),
    watch: z
      .union([z.boolean(), z.array(watchedPath).min(1, "needs at least one path")])
      .optional(),
    background: z.boolean().optional(),
  })
  .refine(({ watch, ttl }) => !watch || ttl === undefined || !/^[0.]+[a-z]*$/.test(`${ttl}`), {
    path: ["ttl"],
    error: "is 0, so watch could keep nothing; remove one of the two",
  })
  .refine(({ type, values }) => (type === "enum") === (values !== undefined), {
    error: "type: enum and a list of values go together; give both or neither",
  });

export type Meta = z.infer<typeof metaSchema>;

// The rest describes Task's own format: only the keys that fleetmeta reads, as leniently as Task does.
const text = z.union([z.string(), z.number(), z.boolean()]).transform(String);
const texts = z.array(text).nullish();
const steps = z.array(z.unknown()).nullish();

const task = z.looseObject({
  desc: text.nullish(),
  aliases: texts,
  dir: text.nullish(),
  dotenv: texts,
  cmds: steps,
  deps: steps,
  preconditions: steps,
  sources: steps,
  status: steps,
});

const include = z.looseObject({
  taskfile: z.string(),
  dir: text.nullish(),
  optional: z.boolean().nullish(),
  flatten: z.boolean().nullish(),
  excludes: texts,
});

export const taskfileSchema = z.looseObject({
  includes: z.record(z.string(), z.union([z.string(), include])).nullish(),
  dotenv: texts,
  tasks: z.record(z.string(), z.union([task, text, steps])).nullish(),
});

export type TaskBody = z.infer<typeof task>;
export type Include = z.infer<typeof include>;
export type Taskfile = z.infer<typeof taskfileSchema>;
