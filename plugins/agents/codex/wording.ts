import * as z from "zod";

const optionalString = z.string().optional().catch(undefined);

/** The arguments of a tool call that say what it is about. */
export const toolInput = z
  .object({
    cmd: optionalString,
    command: optionalString,
    sandbox_permissions: optionalString,
    questions: z
      .array(z.object({ question: z.string() }))
      .optional()
      .catch(undefined),
  })
  .catch({});

export type ToolInput = z.infer<typeof toolInput>;

export const QUESTION_TOOL = "request_user_input";

/** What a tool call asks of the user. */
export function questionOf(tool: string, input: ToolInput): string | undefined {
  if (tool === QUESTION_TOOL) return input.questions?.map((it) => it.question).join(" ");
  const command = tool === "apply_patch" ? undefined : (input.cmd ?? input.command);
  return command ? `Permission to run: ${command}` : `Permission to use ${tool}`;
}
