// Parts of the schemas for agent programs' records. An optional key of another type counts as absent.
import * as z from "zod";

export const optionalString = z.string().optional().catch(undefined);

export const absolutePath = z.string().startsWith("/");
export const optionalPath = absolutePath.optional().catch(undefined);

/** Gives milliseconds since the epoch. */
export const timestamp = z.iso.datetime().transform(Date.parse);

/** Takes seconds since the epoch, and gives milliseconds. */
export const unixTime = z
  .number()
  .min(0)
  .max(8.64e12)
  .transform((seconds) => seconds * 1000);

/** The questions of a tool that asks the user, joined into one text. */
export const questions = z
  .array(z.object({ question: z.string() }))
  .transform((all) => all.map(({ question }) => question).join(" "))
  .optional()
  .catch(undefined);
