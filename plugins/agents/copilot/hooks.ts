import type { HookReport, Json, ReportedStatus } from "fleetmeta/plugin";

const string = (value: Json | undefined) => (typeof value === "string" ? value : undefined);

function permission(message: string): string {
  const [, command] = /^Run command: (.*)/s.exec(message) ?? [];
  return command ? `Permission to run: ${command}` : `Permission to proceed: ${message}`;
}

/** Most inputs do not name their event, so it is told from their keys. */
export function readHook(
  input: Record<string, Json>,
  status: ReportedStatus,
): HookReport | undefined {
  const session = string(input.sessionId);
  if (status === "waiting") {
    const type = input.notification_type;
    if (typeof type !== "string") throw new Error("the notification has no notification_type");
    const message = string(input.message);
    if (type === "permission_prompt") return { session, message: message && permission(message) };
    return type === "elicitation_dialog" ? { session, message } : undefined;
  }
  if (status === "idle" && "reason" in input) return { session, status: "ended" };
  const prompt = string(input.prompt);
  const isTyped = prompt !== undefined && !prompt.startsWith("<system_notification>");
  return isTyped ? { session, message: prompt, prompt: true } : { session };
}
