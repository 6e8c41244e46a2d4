import type { HookReport, Json } from "fleetmeta/plugin";
import * as z from "zod";
import { optionalString, questions } from "../shared/schemas.js";

/** What `AfterAgent` gives in place of an answer. */
const NO_ANSWER = "[no response text]";

const hookInput = z.object({
  hook_event_name: optionalString,
  session_id: optionalString,
  prompt: optionalString,
  prompt_response: optionalString,
  notification_type: optionalString,
  message: optionalString,
  details: z
    .object({
      type: optionalString,
      command: optionalString,
      filePath: optionalString,
      toolName: optionalString,
    })
    .catch({}),
  tool_input: z.object({ questions }).catch({}),
});

export function readHook(json: Record<string, Json>): HookReport | undefined {
  const input = hookInput.parse(json);
  const { session_id: session, prompt_response: answer } = input;
  switch (input.hook_event_name) {
    case "BeforeAgent":
      return { session, message: input.prompt, prompt: true };
    case "BeforeTool":
      return { session, message: input.tool_input.questions };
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
