// Works out a session's state from the end of its events.jsonl.
import { parseRecords, type ObservedSession } from "fleetmeta/plugin";
import * as z from "zod";

const optionalString = z.string().optional().catch(undefined);

export const timestamp = z.iso.datetime().transform(Date.parse);

const permissionRequest = z.object({
  kind: z.string(),
  fullCommandText: optionalString,
  fileName: optionalString,
  path: optionalString,
  url: optionalString,
  toolName: optionalString,
});

const event = z.object({
  type: z.string(),
  timestamp,
  /** Set on a subagent's events. */
  agentId: optionalString,
  data: z.object({
    content: optionalString,
    message: optionalString,
    source: optionalString,
    isAutopilotContinuation: z.boolean().optional(),
    requestId: optionalString,
    resolvedByHook: z.boolean().optional(),
    permissionRequest: permissionRequest.optional(),
    toolCallId: optionalString,
    toolName: optionalString,
    toolRequests: z.array(z.unknown()).optional(),
    arguments: z
      .object({ message: optionalString, question: optionalString })
      .optional()
      .catch(undefined),
  }),
});

type Event = z.infer<typeof event>;

export type State = Pick<
  ObservedSession,
  "status" | "since" | "activeAt" | "failed" | "prompts" | "promptedAt" | "question" | "lastMessage"
>;

/** Undefined when no event shows a status. */
export function stateOf(lines: readonly string[]): State | undefined {
  const log = new EventLog();
  for (const each of parseRecords(lines, event)) log.add(each);
  return log.state();
}

class EventLog {
  private turn?: Pick<State, "status" | "since" | "failed">;
  private readonly prompts: string[] = [];
  private promptedAt?: number;
  private activeAt?: number;
  private lastMessage?: string;
  /** Whether the model's latest message called no tool. Each call of the model is a "turn". */
  private isFinalMessage = false;
  private readonly questions = new Map<string | undefined, Pick<State, "question" | "since">>();

  add(event: Event): void {
    this.activeAt = event.timestamp;
    this.trackQuestions(event);
    if (event.agentId === undefined) this.trackTurn(event);
  }

  state(): State | undefined {
    const { turn, prompts, promptedAt, activeAt, lastMessage } = this;
    const [open] = this.questions.values();
    const status = open ? { ...open, status: "waiting" as const } : turn;
    return status && { ...status, prompts, promptedAt, activeAt, lastMessage };
  }

  private trackQuestions({ type, timestamp: since, data }: Event): void {
    if (type === "permission.requested" && !data.resolvedByHook) {
      this.questions.set(data.requestId, { since, question: describe(data.permissionRequest) });
    } else if (type === "tool.execution_start" && data.toolName === "ask_user") {
      const question = data.arguments?.message ?? data.arguments?.question;
      this.questions.set(data.toolCallId, { since, question });
    } else if (type === "tool.execution_start" && data.toolName === "exit_plan_mode") {
      this.questions.set(data.toolCallId, { since, question: "Approve the plan?" });
    } else if (type === "permission.completed" || type === "tool.execution_complete") {
      const wasOpen = this.questions.delete(data.requestId ?? data.toolCallId);
      if (wasOpen) this.turn = { status: "busy", since };
    }
  }

  private trackTurn({ type, timestamp: since, data }: Event): void {
    switch (type) {
      case "user.message":
        if (data.content && (data.source ?? "user") === "user" && !data.isAutopilotContinuation) {
          this.prompts.push(data.content);
          this.promptedAt = since;
        }
        this.work(since);
        break;
      case "assistant.message":
        if (data.content) this.lastMessage = data.content;
        this.isFinalMessage = !data.toolRequests?.length;
        this.work(since);
        break;
      case "assistant.turn_start":
        this.isFinalMessage = false;
        this.work(since);
        break;
      case "assistant.turn_end":
        if (this.isFinalMessage) this.turn = { status: "idle", since };
        break;
      case "session.error":
        this.lastMessage = data.message;
        this.stop({ status: "idle", since, failed: true });
        break;
      case "session.shutdown":
        this.stop({ status: "offline", since, failed: this.turn?.failed });
        break;
      case "abort":
      case "session.start":
      case "session.resume":
        this.stop({ status: "idle", since });
        break;
    }
  }

  private work(since: number): void {
    if (this.turn?.status !== "busy") this.turn = { status: "busy", since };
  }

  private stop(turn: typeof this.turn): void {
    this.turn = turn;
    this.questions.clear();
  }
}

function describe(request: z.infer<typeof permissionRequest> | undefined): string | undefined {
  if (!request) return undefined;
  const { kind, fullCommandText, fileName, path, url, toolName } = request;
  if (fullCommandText) return `Permission to run: ${fullCommandText}`;
  if (fileName ?? path) return `Permission to ${kind}: ${fileName ?? path}`;
  return url ? `Permission to fetch: ${url}` : `Permission to use ${toolName ?? kind}`;
}
