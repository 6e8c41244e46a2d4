import * as z from "zod";
import { agentListShape } from "./fleet.js";

export const taskPageShape = z.object({
  tasks: z
    .array(
      z.object({
        state: z.string(),
        message: z.string(),
        uri: z.string().nullable(),
        created_at: z.string().describe("ISO 8601"),
      }),
    )
    .describe("Newest first"),
  total_count: z.int(),
  page: z.int(),
  page_size: z.int(),
  total_pages: z.int(),
});

export const listChangeShape = agentListShape.extend({
  removed: z.array(z.string()).optional().describe("In a change: the ids that left the list"),
});

export type ListChange = z.infer<typeof listChangeShape>;
export type TaskPage = z.infer<typeof taskPageShape>;

/** Which page of a history to give. */
export interface Paging {
  page?: number;
  page_size?: number;
}
