import type { HookReport, Json, ReportedStatus } from "fleetmeta/plugin";
import { questionOf, toolInput } from "./transcript.js";

const string = (value: Json | undefined) => (typeof value === "string" ? value : undefined);

export function readHook(input: Record<string, Json>, status: ReportedStatus): HookReport {
  const session = string(input.session_id);
  const tool = string(input.tool_name);
  if (input.hook_event_name === "SessionEnd") return { session, status: "ended" };
  if (input.hook_event_name === "UserPromptSubmit" && input.agent_id === undefined) {
    return { session, message: string(input.prompt), prompt: true };
  }
  if (status === "waiting" && tool) {
    return { session, message: questionOf(tool, toolInput.parse(input.tool_input)) };
  }
  return { session, message: string(input.last_assistant_message) };
}
