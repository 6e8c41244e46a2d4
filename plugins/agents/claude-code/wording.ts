import * as z from "zod";

const optionalString = z.string().optional().catch(undefined);

/** The arguments of a tool call that say what it is about. */
export const toolInput = z
  .object({
    command: optionalString,
    file_path: optionalString,
    url: optionalString,
    questions: z
      .array(z.object({ question: z.string() }))
      .optional()
      .catch(undefined),
  })
  .catch({});

/** What a tool call asks of the user. */
export function questionOf(tool: string, input: z.infer<typeof toolInput>): string | undefined {
  if (tool === "AskUserQuestion") return input.questions?.map((it) => it.question).join(" ");
  if (tool === "ExitPlanMode") return "Approve the plan?";
  if (input.command) return `Permission to run: ${input.command}`;
  const target = input.file_path ?? input.url;
  return `Permission to use ${tool}${target ? `: ${target}` : ""}`;
}

/** Claude Code wraps its own prompts in a tag such as `<task-notification>`. No HTML tag has a dash. */
export const isMachineMade = (prompt: string): boolean => /^<[a-z]+(-[a-z]+)+[ >]/.test(prompt);
