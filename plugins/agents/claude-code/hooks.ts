import type { HookReport, Json, ReportedStatus } from "fleetmeta/plugin";
import * as z from "zod";
import { optionalString } from "../shared/schemas.js";
import { isMachineMade, questionOf, toolInput } from "./transcript.js";

/** A key of another type is left out alone, so that the report keeps its session. */
const hookInput = z.object({
  hook_event_name: optionalString,
  session_id: optionalString,
  transcript_path: z.string().nullish().catch(undefined),
  prompt: optionalString,
  message: optionalString,
  notification_type: optionalString,
  tool_name: optionalString,
  tool_input: toolInput,
  last_assistant_message: optionalString,
  background_tasks: z.array(z.object({ type: optionalString, status: optionalString })).catch([]),
});

type HookInput = z.infer<typeof hookInput>;

/** Other programs run these hooks too, so any part of the input may be missing. */
export function readHook(json: Record<string, Json>, status: ReportedStatus): HookReport {
  const input = hookInput.parse(json);
  const { session_id: session, transcript_path: transcript } = input;
  // Another program does not pass its session to every hook, so that session would never go idle.
  const isForeign = transcript !== undefined && !transcript?.endsWith(`/${session}.jsonl`);
  return { ...(!isForeign && { session }), ...meaningOf(input, status) };
}

function meaningOf(input: HookInput, status: ReportedStatus): HookReport {
  const { hook_event_name: event, prompt, tool_name: tool, tool_input } = input;
  const message = input.last_assistant_message;
  if (event === "SessionEnd") return { status: "ended" };
  if (event === "StopFailure") return { status: "failed", message };
  if (event === "Stop") {
    const running = input.background_tasks.filter((task) => task.status === "running");
    if (running.some(({ type }) => type === "subagent")) return { status: "busy" };
    return { message, ...(running.length > 0 && { phase: "tool" }) };
  }
  if (prompt !== undefined) return isMachineMade(prompt) ? {} : { message: prompt, prompt: true };
  if (input.notification_type === "idle_prompt") return {};
  if (input.message !== undefined) return { message: input.message, generic: true };
  if (status !== "waiting") return {};
  const asked = tool ?? (tool_input.questions && "AskUserQuestion");
  return { message: asked && questionOf(asked, tool_input) };
}
