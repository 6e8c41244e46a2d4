// Coder's routes for chats, as each version has them.
import Router from "@koa/router";
import { USER } from "./model.js";
import { HIDDEN, refuse } from "./rest.js";

const DEFAULT_LIMIT = 50;
const MOST_MESSAGES = 200;
const LARGEST_BODY = 256 * 1024;

export function chatRoutes(coder) {
  const { model } = coder;
  const minor = () => Number(coder.version.split(".")[1]);
  const isServed = { v2: () => minor() >= 37, experimental: () => minor() >= 31 && minor() <= 37 };
  const router = new Router({ prefix: "/api" });
  const route = (method, path, status, answer) =>
    router[method](path, (ctx) => {
      if (!isServed[ctx.params.api ?? "v2"]?.()) refuse(404, "Route not found.");
      if (minor() <= 32 && !coder.agentsExperiment) {
        refuse(403, "Agents functionality requires enabling the 'agents' experiment.");
      }
      ctx.body = answer({ ...ctx.params, query: ctx.query, body: ctx.state.body });
      ctx.status = status;
    });

  // The first versions list subagents beside their parents, and give an error as a string.
  const isEarly = () => minor() <= 32;
  const view = (chat) => ({
    id: chat.id,
    workspace_id: chat.workspace?.id,
    parent_chat_id: chat.parent?.id,
    title: chat.title,
    status: chat.status,
    plan_mode: chat.plan_mode,
    archived: chat.archived ?? false,
    created_at: chat.created_at,
    updated_at: chat.updated_at,
    ...(isEarly()
      ? { last_error: chat.error ?? null }
      : {
          last_error: chat.error && { message: chat.error, kind: "generic", retryable: false },
          last_turn_summary: chat.summary ?? null,
          children: model.chats.filter(({ parent }) => parent === chat).map(view),
        }),
  });

  route("get", "/:api/chats", 200, ({ query }) => {
    const listed = model.chats
      .filter(
        ({ owner, archived, parent }) => owner === USER && !archived && (isEarly() || !parent),
      )
      .sort((a, b) => Date.parse(b.updated_at) - Date.parse(a.updated_at));
    const start = listed.findIndex(({ id }) => id === query.after_id) + 1;
    return listed.slice(start, start + (Number(query.limit) || DEFAULT_LIMIT)).map(view);
  });
  route("post", "/:api/chats", 201, ({ body }) => view(create(model, body)));
  route("get", "/:api/chats/:id/messages", 200, ({ id, query }) =>
    messagesOf(model.chats.find((chat) => chat.id === id) ?? refuse(404, HIDDEN), query),
  );
  route("post", "/:api/chats/:id/interrupt", 200, ({ id }) => {
    const chat = model.chats.find((each) => each.id === id) ?? refuse(404, HIDDEN);
    model.updateChat(chat, { status: "waiting" });
    return view(chat);
  });
  route("get", "/v2/organizations/:id/chats/models", 200, ({ id }) =>
    id === model.organization.id ? { models: model.organization.models } : refuse(404, HIDDEN),
  );
  return router.routes();
}

function messagesOf(chat, { limit = DEFAULT_LIMIT, before_id = Infinity }) {
  if (limit < 1 || limit > MOST_MESSAGES) refuse(400, "Invalid limit parameter (1-200).");
  const older = chat.messages.filter(({ id }) => id < Number(before_id)).reverse();
  return { messages: older.slice(0, limit), queued_messages: [], has_more: older.length > limit };
}

function create(model, body) {
  const { organization_id, workspace_id, content: [part] = [] } = body;
  if (Buffer.byteLength(JSON.stringify(body)) > LARGEST_BODY) refuse(413, "Body too large.");
  if (!organization_id) refuse(400, "organization_id is required.");
  if (organization_id !== model.organization.id) refuse(403, "You are not a member.");
  if (part?.type !== "text" || !part.text.trim()) refuse(400, "Content is required.");
  const workspace = model.live.find(({ id }) => id === workspace_id);
  if (workspace_id && !workspace) refuse(400, "Workspace not found.");
  if (!model.organization.models.some(({ enabled }) => enabled)) refuse(400, "No model is set up.");
  return model.addChat(workspace, part.text);
}
