import * as z from "zod";
import { UsageError } from "../../core/errors.js";

/** An argument from a caller whom no compiler may have checked. */
export function checked<T>(shape: z.ZodType<T>, given: unknown): T {
  const { data, error } = shape.safeParse(given);
  if (error) throw new UsageError(z.prettifyError(error));
  return data;
}
