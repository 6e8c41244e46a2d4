import type { HookReport, Json } from "fleetmeta/plugin";
import * as z from "zod";

/** What `AfterAgent` gives in place of an answer. */
const NO_ANSWER = "[no response text]";

const string = z.string().optional().catch(undefined);

const hookInput = z.object({
  hook_event_name: string,
  session_id: string,
  prompt: string,
  prompt_response: string,
  notification_type: string,
  message: string,
  details: z
    .object({ type: string, command: string, filePath: string, toolName: string })
    .catch({}),
  tool_input: z
    .object({ questions: z.array(z.object({ question: z.string() })) })
    .catch({ questions: [] }),
});

export function readHook(json: Record<string, Json>): HookReport | undefined {
  const input = hookInput.parse(json);
  const { session_id: session, prompt_response: answer } = input;
  switch (input.hook_event_name) {
    case "BeforeAgent":
      return { session, message: input.prompt, prompt: true };
    case "BeforeTool":
      return { session, message: input.tool_input.questions.map((it) => it.question).join(" ") };
    case "Notification":
      if (!input.notification_type) throw new Error("the notification has no notification_type");
      if (input.notification_type !== "ToolPermission") return undefined;
      return { session, ...describePermission(input) };
    case "AfterAgent":
      return { session, message: answer === NO_ANSWER ? undefined : answer };
    case "SessionEnd":
      return { session, status: "ended" };
    default:
      return { session };
  }
}

function describePermission({ details, message }: z.infer<typeof hookInput>): HookReport {
  if (details.command) return { message: `Permission to run: ${details.command}` };
  if (details.filePath) return { message: `Permission to edit: ${details.filePath}` };
  if (details.toolName) return { message: `Permission to use ${details.toolName}` };
  if (details.type === "ask_user") return { message, generic: true };
  return { message: message && `Permission to proceed: ${message}` };
}
