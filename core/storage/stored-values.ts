import * as z from "zod";
import type { Store } from "../api/index.js";
import type { Stores } from "./json-store.js";

const storedValue = z.lazy(() =>
  z.object({
    value: z.custom<unknown>((value) => value !== undefined),
    /** The fields that it was made from, each with a digest of its value. */
    inputs: z.array(z.object({ name: z.string(), from: z.string().optional(), seen: z.string() })),
    fingerprint: z.string().optional(),
    /** When its run ended, in milliseconds since the epoch. */
    readAt: z.number().min(0),
    /** How long that run took. */
    milliseconds: z.number().min(0),
  }),
);

export type StoredValue = z.infer<typeof storedValue>;

/** Field values that all of a user's processes share. */
export type StoredValues = Store<StoredValue>;

export const openStoredValues = (stores: Stores): StoredValues =>
  stores.open({ folder: "values", version: 1, schema: storedValue });
