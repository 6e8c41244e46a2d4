import * as z from "zod";

export const PHASES = ["model", "tool", "retry"] as const;

const name = () => z.string().max(200).optional();

/** What a report says about the hook that sent it. */
export const hookShape = () =>
  z.object({
    program: name().describe("The agent program"),
    session: name().describe("The program's id for the session"),
    prompt: z.boolean().optional().describe("Whether a person has just prompted the agent"),
    generic: z.boolean().optional().describe("Whether the message is a stock phrase"),
    phase: z.enum(PHASES).optional().describe("What the turn is waiting for"),
    ended: z.boolean().optional().describe("Whether the session is over"),
  });

/** A hook's process is recorded only on its own machine, where the id means something. */
export const storedHookShape = z.lazy(() =>
  hookShape().extend({
    process: z
      .object({
        pid: z.int().positive(),
        startTicks: z.string().optional(),
        pidNamespace: z.string().optional(),
      })
      .optional(),
  }),
);

export interface Hook extends z.infer<typeof storedHookShape> {
  /** When the hook began to run, in milliseconds since the epoch. It is not stored. */
  startedAt?: number;
}
