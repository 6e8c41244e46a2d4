// The fields that are taken from Coder's responses. A workspace object also holds tokens and scripts,
// and parsing drops every key that is not named here. Enums are strings, since Coder adds to them.
import * as z from "zod";

/** Coder sends null, or omits the key, for an empty list or string. */
const list = <T extends z.ZodType>(item: T) =>
  z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);
const text = z
  .string()
  .nullish()
  .transform((value) => value ?? "");
const flag = z.boolean().catch(false);

/** Normalises a timestamp: offsets and precision vary, even within one response. */
const time = z.iso.datetime({ offset: true }).transform((value) => new Date(value).toISOString());

const report = z.object({
  id: z.string(),
  agent_id: text,
  state: z.string(),
  message: text,
  uri: text,
  created_at: time,
});

const agent = z.object({
  id: z.string(),
  parent_id: text,
  name: z.string(),
  status: z.string(),
  lifecycle_state: text,
  directory: text,
  expanded_directory: text,
  apps: list(z.object({ statuses: list(report) })),
});

export const buildShape = z.object({
  id: z.string(),
  status: z.string(),
  transition: text,
  template_version_id: z.string(),
  template_version_preset_id: text,
  job: z.object({ error: text }).nullish(),
  resources: list(z.object({ agents: list(agent) })),
});

export const workspaceShape = z.object({
  id: z.string(),
  name: z.string(),
  owner_name: z.string(),
  template_name: text,
  template_display_name: text,
  template_active_version_id: text,
  template_require_active_version: flag,
  automatic_updates: text,
  latest_app_status: report.nullish(),
  latest_build: buildShape,
});

export const pageShape = z.object({ workspaces: list(workspaceShape), count: z.number() });

export const templatesShape = list(
  z.object({
    id: z.string(),
    name: z.string(),
    display_name: text,
    description: text,
    organization_id: text,
    organization_name: text,
    active_version_id: z.string(),
    deprecated: flag,
  }),
);

export const presetsShape = list(
  z.object({
    ID: z.string(),
    Name: z.string(),
    Description: text,
    Default: flag,
    Parameters: list(z.object({ Name: z.string() })),
  }),
);

/** A build's parameters have a `value`, and a template version's have `required`. */
export const parametersShape = list(z.object({ name: z.string(), value: text, required: flag }));

const chatFields = z.object({
  id: z.string(),
  workspace_id: text,
  parent_chat_id: text,
  title: text,
  status: z.string(),
  plan_mode: text,
  last_turn_summary: text,
  // A string in the first versions that had chats.
  last_error: z.union([text, z.object({ message: text }).transform(({ message }) => message)]),
  created_at: time,
  updated_at: time,
});

/** Subagents' chats are nested in their parent, or in the first versions listed beside it. */
export const chatsShape = list(chatFields.extend({ children: list(chatFields) }));

export const createdChatShape = z.object({ id: z.string() });

/** Keeps only what was said. Reasoning, files, and tools' arguments and results are dropped. */
const spokenText = list(z.object({ type: z.string(), text })).transform((parts) =>
  parts.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n"),
);

const message = z.object({
  id: z.number(),
  role: z.string(),
  content: spokenText,
  created_at: time,
});

export const messagesShape = z.object({ messages: list(message), has_more: flag });

/** Of a tool's arguments, keeps only the questions for the user. */
const toolPart = z.object({
  type: z.string(),
  tool_name: text,
  is_error: flag,
  args: z.object({ questions: list(z.object({ question: text })) }).catch({ questions: [] }),
});

export const stepsShape = z.object({
  messages: list(z.object({ id: z.number(), role: z.string(), content: list(toolPart) })),
});

export const modelsShape = z.object({ models: list(z.object({ enabled: flag })) });

export const errorShape = z.object({
  message: z.string(),
  detail: text,
  validations: list(z.object({ field: text, detail: text })),
});

export type Agent = z.infer<typeof agent>;
export type Build = z.infer<typeof buildShape>;
/** `question` is added from its messages. */
export type Chat = z.infer<typeof chatFields> & { question?: string };
export type Step = z.infer<typeof stepsShape>["messages"][number];
export type Message = z.infer<typeof message>;
export type Report = z.infer<typeof report>;
export type Workspace = z.infer<typeof workspaceShape>;
export type Template = z.infer<typeof templatesShape>[number];
export type Preset = z.infer<typeof presetsShape>[number];

/** Sorted by name, because Coder's order is not stable. */
export function agentsOf(build: Build): Agent[] {
  return build.resources
    .flatMap(({ agents }) => agents)
    .sort((a, b) => a.name.localeCompare(b.name, "en"));
}
