import type { HookReport, Json } from "fleetmeta/plugin";

const string = (value: Json | undefined) => (typeof value === "string" ? value : undefined);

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

/** The source of the plugin that runs inside opencode. */
export const REPORTER = `// Reports each session's status to fleetmeta. Written by "fleetmeta init hooks opencode --install".
import { execFile } from "node:child_process";

export const Fleetmeta = async ({ directory }) => {
  const parents = new Map();
  const sessions = new Map();
  let queue = Promise.resolve();

  // A subagent is a session of its own. Its questions count as its parent's.
  const rootOf = (id) => (parents.has(id) ? rootOf(parents.get(id)) : id);

  function sessionOf(id) {
    if (!sessions.has(id)) sessions.set(id, { id, questions: new Map() });
    return sessions.get(id);
  }

  // Reports go one at a time, to stay in order, and opencode does not wait for them.
  function report(session, status, details) {
    session.status = status;
    const input = JSON.stringify({ session: session.id, pid: process.pid, ...details });
    const args = ["report", status, "--hook", "--program", "opencode"];
    const send = (done) =>
      execFile("fleetmeta", args, { cwd: directory, timeout: 10000 }, done)
        .stdin.on("error", () => {})
        .end(input);
    queue = queue.then(() => new Promise(send)).catch(() => {});
  }

  function reportQuestions(session) {
    const [message] = session.questions.values();
    report(session, message ? "waiting" : "busy", { message });
  }

  function questionOf({ questions, permission, patterns = [], metadata }) {
    if (questions) return questions.map((each) => each.question).join(" ");
    if (metadata?.command) return "Permission to run: " + metadata.command;
    return "Permission to use " + permission + ": " + patterns.join(", ");
  }

  function onTurnEvent(session, type, { status, error, part }) {
    if (type === "message.part.updated" && part.type === "text" && part.time?.end) {
      session.answer = part.text;
    } else if (type === "session.error" && error?.name !== "MessageAbortedError") {
      session.error = error?.data?.message ?? error?.name ?? "Error";
    } else if (type === "session.deleted") {
      report(session, "idle", { ended: true });
    } else if (type === "session.status" && status.type !== "idle") {
      session.error = undefined;
      if (!isInTurn(session)) report(session, "busy");
    } else if (type === "session.status" && isInTurn(session)) {
      session.questions.clear();
      const message = session.error ?? session.answer;
      report(session, session.error ? "failed" : "idle", { message });
    }
  }

  const isInTurn = ({ status }) => status === "busy" || status === "waiting";

  return {
    async "chat.message"({ sessionID }, { parts }) {
      const typed = parts.find((part) => part.type === "text" && !part.synthetic);
      if (!typed || parents.has(sessionID)) return;
      const session = sessionOf(sessionID);
      session.answer = session.error = undefined;
      report(session, "busy", { message: typed.text.slice(0, 4000), prompt: true });
      if (session.questions.size > 0) reportQuestions(session);
    },

    async event({ event: { type, properties } }) {
      const { sessionID, info, id, requestID } = properties ?? {};
      if (!sessionID) return;
      if (/^session[.](created|updated)$/.test(type) && info.parentID) {
        parents.set(sessionID, info.parentID);
      }
      const session = sessionOf(rootOf(sessionID));
      if (/^(permission|question)[.]asked$/.test(type)) {
        session.questions.set(id, questionOf(properties));
        reportQuestions(session);
      } else if (/^(permission|question)[.](replied|rejected)$/.test(type)) {
        if (session.questions.delete(requestID)) reportQuestions(session);
      } else if (session.id === sessionID) {
        onTurnEvent(session, type, properties);
      }
    },
  };
};
`;
