import type { HookReport, Json } from "fleetmeta/plugin";
import { JOURNAL_WRITER } from "../shared/journal-writer.js";

const string = (value: Json | undefined) => (typeof value === "string" ? value : undefined);

/** Reads the reports of a plugin that fleetmeta 0.2 installed. */
export function readHook({
  session,
  pid,
  message,
  prompt,
  ended,
}: Record<string, Json>): HookReport {
  return {
    session: string(session),
    pid: typeof pid === "number" ? pid : undefined,
    message: string(message),
    prompt: prompt === true,
    status: ended === true ? "ended" : undefined,
  };
}

const BANNER = `// Records each session's status for fleetmeta. Written by "fleetmeta init hooks opencode --install".`;

const JOURNALS = `const JOURNALS = (process.env.XDG_DATA_HOME || homedir() + "/.local/share") + "/opencode/fleetmeta";`;

/** The source of the plugin that runs inside opencode. Version 1 calls its `server`, and 2 its `setup`. */
export const PLUGIN = `${BANNER}
${JOURNAL_WRITER}
${JOURNALS}

// opencode may load this file once for each folder, and tells each copy about every session.
const shared = (globalThis[Symbol.for("fleetmeta")] ??= { journals: new Map(), handled: new Set() });
const { journals, handled } = shared;
/** By message, the requests that are under way. */
const steps = (shared.steps ??= new Map());

/** A subagent is a session of its own. Its work and its questions count as its parent's. */
function register(id, parent, folder) {
  if (journals.has(id)) return;
  const create = () => Object.assign(new Journal(id, folder), { running: new Set(), outcome: {} });
  journals.set(id, journals.get(parent) ?? create());
}

function start(journal, id) {
  if (id === journal.session && !journal.running.has(id)) journal.outcome = {};
  journal.running.add(id);
  journal.startTurn();
}

/** The turn lasts as long as any of its subagents works. */
function stop(journal, id) {
  if (journal.running.delete(id) && journal.running.size === 0) journal.endTurn(journal.outcome);
}

function permissionFor(action, details, command) {
  return command ? "Permission to run: " + command : "Permission to use " + action + ": " + details.join(", ");
}

/** For where fleetmeta cannot read opencode's database. */
function recordUsage(journal, sessionID, request) {
  const parent = sessionID === journal.session ? undefined : journal.session;
  if (request.tokens) journal.append({ type: "usage", folder: journal.folder, parent, ...request });
}

function onVersion1Event(journal, type, data) {
  const { sessionID, id, requestID, status, error, part } = data;
  const outcome = sessionID === journal.session ? journal.outcome : {};
  switch (type) {
    case "session.status":
      if (status.type === "idle") return stop(journal, sessionID);
      if (status.type === "busy") return start(journal, sessionID);
      if (status.type === "retry") return journal.retry();
      throw new Error("unknown status");
    case "session.error":
      outcome.message = undefined;
      if (error?.name !== "MessageAbortedError") outcome.error = error?.data?.message ?? error?.name ?? "Error";
      return;
    case "message.updated": {
      const { id: message, time, modelID: model, providerID: provider, tokens, summary } = data.info ?? {};
      const request = { message, created: time?.created, model, provider, tokens, summary };
      return time?.completed && recordUsage(journal, sessionID, request);
    }
    case "message.part.delta":
      return journal.progress();
    case "message.part.updated":
      // After an overflow of its context, a turn goes on from its error.
      if (part.type === "step-finish") outcome.error = undefined;
      if (part.type === "text" && part.time?.end) outcome.message = part.text;
      if (part.type !== "tool") return;
      outcome.message = undefined;
      if (part.state.status === "pending") return journal.progress();
      return part.state.status === "running" ? journal.startTool(part.callID) : journal.endTool(part.callID);
    case "permission.asked":
      return journal.ask(id, permissionFor(data.permission, data.patterns, data.metadata?.command));
    case "question.asked":
      return journal.ask(id, data.questions.map((each) => each.question).join(" "));
    case "permission.replied":
    case "question.replied":
    case "question.rejected":
      return journal.answer(requestID);
    case "session.deleted":
      if (sessionID === journal.session) journal.write({ type: "turn-end" }, { type: "exit" });
  }
}

function onVersion2Event(journal, type, data) {
  const { sessionID, id, item } = data;
  const isMain = sessionID === journal.session;
  const outcome = isMain ? journal.outcome : {};
  switch (type) {
    case "session.inbox.enqueued":
      return isMain && item.type === "user" && journal.prompt(item.payload.text);
    case "session.execution.started":
      return start(journal, sessionID);
    case "session.step.started":
      steps.set(data.assistantMessageID, { created: data.started, model: data.model?.id, provider: data.model?.providerID });
      return start(journal, sessionID);
    case "session.step.ended":
    case "session.step.failed": {
      const { assistantMessageID: message, tokens } = data;
      recordUsage(journal, sessionID, { message, tokens, ...steps.get(message) });
      return steps.delete(message);
    }
    case "session.execution.failed":
      outcome.error = data.error.message || "Error";
      return stop(journal, sessionID);
    case "session.execution.interrupted":
      outcome.message = undefined;
      return stop(journal, sessionID);
    case "session.execution.succeeded":
      return stop(journal, sessionID);
    case "session.retry.scheduled":
      return journal.retry();
    case "session.text.ended":
      outcome.message = data.text;
      return;
    case "session.tool.called":
      outcome.message = undefined;
      return journal.startTool(id);
    case "session.tool.success":
    case "session.tool.failed":
      return journal.endTool(id);
    case "permission.asked":
      return journal.ask(id, permissionFor(data.action, data.resources, data.action === "shell" && data.resources.join("; ")));
    case "form.created":
      return journal.ask(id, data.fields.map((each) => each.description ?? each.title ?? data.title).join(" "));
    case "permission.replied":
      return journal.answer(data.requestID);
    case "form.replied":
    case "form.cancelled":
      return journal.answer(id);
    case "session.moved":
      return isMain && journal.moveTo(data.location.directory);
    case "session.deleted":
      return isMain && journal.write({ type: "turn-end" }, { type: "exit" });
    default:
      if (type.startsWith("session.execution.")) throw new Error("unknown end of a turn");
      if (type.endsWith(".delta")) journal.progress();
  }
}

async function server({ directory }) {
  return {
    async "chat.message"({ sessionID }, { parts }) {
      register(sessionID, undefined, directory);
      const journal = journals.get(sessionID);
      journal.guard(() => {
        const typed = parts.find((part) => part.type === "text" && !part.synthetic);
        if (typed && journal.session === sessionID) journal.prompt(typed.text);
        start(journal, sessionID);
      });
    },
    async event({ event: { type, properties } }) {
      const { sessionID, info } = properties ?? {};
      if (!sessionID) return;
      if (/^session[.](created|updated)$/.test(type)) register(sessionID, info?.parentID, directory);
      const journal = journals.get(sessionID);
      journal?.guard(() => onVersion1Event(journal, type, properties));
    },
  };
}

function setup(context) {
  // A session that was resumed is not announced.
  async function learn(sessionID) {
    if (journals.has(sessionID)) return;
    const { parentID, location } = await context.session.get({ sessionID });
    if (parentID) await learn(parentID);
    register(sessionID, parentID, location.directory);
  }

  async function handle({ type, data }) {
    const details = data?.form ?? data;
    if (!details?.sessionID) return;
    await learn(details.sessionID);
    const journal = journals.get(details.sessionID);
    journal.guard(() => onVersion2Event(journal, type, details));
  }

  const stopped = new AbortController();
  async function listen() {
    for await (const event of context.event.subscribe({ signal: stopped.signal })) {
      if (handled.has(event.id)) continue;
      handled.add(event.id);
      if (handled.size > 10000) handled.delete(handled.values().next().value);
      shared.queue = Promise.resolve(shared.queue).then(() => handle(event)).catch(() => {});
    }
  }
  listen().catch(() => {});

  // The service lets go of a folder that is not in use. That ends a session which no terminal shows.
  return () => {
    stopped.abort();
    const names = attempt(() => fs.readdirSync(JOURNALS)) ?? [];
    for (const [id, journal] of journals) {
      if (journal.folder !== context.location.directory || journal.inTurn) continue;
      journals.delete(id);
      const isShown = names.some((name) => name.endsWith("." + id + ".terminal"));
      if (id === journal.session && !isShown) journal.write({ type: "exit" });
    }
  };
}

export default { id: "fleetmeta", server, setup };
`;

/**
 * opencode 2 runs its turns and that plugin in a service, which outlives its terminals. This one
 * runs in a terminal, and leaves an empty PID.SESSION.terminal for each session that it shows.
 */
export const TERMINAL_PLUGIN = `${BANNER}
import { mkdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";

${JOURNALS}

function setup({ ui }) {
  let shown;
  const timer = setInterval(() => {
    try {
      const { sessionID = shown } = ui.router.current();
      if (sessionID === shown) return;
      mkdirSync(JOURNALS, { recursive: true, mode: 0o700 });
      writeFileSync(JOURNALS + "/" + process.pid + "." + sessionID + ".terminal", "");
      shown = sessionID;
    } catch {}
  }, 500);
  return () => clearInterval(timer);
}

export default { id: "fleetmeta-terminal", setup };
`;
