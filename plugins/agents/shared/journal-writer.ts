import { REDACT_SOURCE } from "fleetmeta/plugin";

/**
 * The first part of a plugin that runs inside an agent program, whose own files name no process or
 * miss its dialogs. It writes each session's transcript events to a journal, which journal.ts reads.
 * The rest of the plugin defines `JOURNALS`, the folder to keep them in.
 */
export const JOURNAL_WRITER = `import * as fs from "node:fs";
import { homedir } from "node:os";

const KEPT_FOR_MS = 7 * 86400000;
const HEARTBEAT_MS = 60000;

/** Nothing here may fail the agent. */
function attempt(action) {
  try {
    return action();
  } catch {}
}

const redact = ${REDACT_SOURCE};

/** Secrets go first, since half of one would be missed. A message's end is kept, as that is where it asks. */
function textToStore({ type, text }) {
  if (typeof text !== "string") return undefined;
  const clean = redact(text);
  if (type === "prompt" || type === "task") return clean.slice(0, 500);
  return clean.length > 16000 ? clean.slice(0, 4000) + " … " + clean.slice(-12000) : clean;
}

function removeOldJournals() {
  for (const name of fs.readdirSync(JOURNALS)) {
    const isOld = fs.statSync(JOURNALS + "/" + name).mtimeMs < Date.now() - KEPT_FOR_MS;
    const isRunning = () => attempt(() => process.kill(Number(name.split(".")[0]), 0));
    if (isOld && !isRunning()) fs.rmSync(JOURNALS + "/" + name);
  }
}

class Journal {
  calls = new Set();
  questions = new Set();
  inTurn = false;

  constructor(session, folder) {
    const name = [process.pid, Math.round(performance.timeOrigin), encodeURIComponent(session)];
    Object.assign(this, { session, folder, path: JOURNALS + "/" + name.join(".") + ".jsonl" });
    attempt(removeOldJournals);
  }

  write(...events) {
    this.last = { ...events.at(-1), at: Date.now() };
    this.append(...events);
  }

  append(...events) {
    const at = Date.now();
    attempt(() => {
      if (!fs.existsSync(this.path)) {
        fs.mkdirSync(JOURNALS, { recursive: true, mode: 0o700 });
        const { session, folder } = this;
        const pidNamespace = attempt(() => fs.readlinkSync("/proc/self/ns/pid"));
        events.unshift({ version: 1, type: "settings", session, folder, pidNamespace });
      }
      const lines = events.map((it) => JSON.stringify({ ...it, text: textToStore(it), at }) + "\\n");
      fs.appendFileSync(this.path, lines.join(""), { mode: 0o600 });
    });
  }

  /** An event of a shape that its handler does not expect makes the status unknown. */
  guard(handle) {
    try {
      handle();
    } catch {
      this.inTurn = false;
      this.write({ type: "unknown" });
    }
  }

  moveTo(folder) {
    if (folder === this.folder) return;
    this.folder = folder;
    this.write({ type: "settings", folder });
  }

  /** A prompt may be queued while tools run. The folder is repeated for a reader of the file's end. */
  prompt(text) {
    this.write(
      { type: "settings", folder: this.folder },
      { type: "prompt", text },
      ...[...this.calls].map((id) => ({ type: "tool-start", id })),
    );
  }

  startTurn() {
    if (!this.inTurn) this.write({ type: "turn-start" });
    this.inTurn = true;
  }

  /** The model is answering, which ends any retries. */
  progress() {
    const isKnown = this.last?.type === "turn-start" && this.last.at > Date.now() - HEARTBEAT_MS;
    if (this.inTurn && !isKnown) this.write({ type: "turn-start" });
  }

  retry() {
    this.write({ type: "attempt" });
  }

  startTool(id) {
    if (!this.inTurn || this.calls.has(id)) return;
    this.calls.add(id);
    this.write({ type: "tool-start", id });
  }

  endTool(id) {
    if (this.calls.delete(id)) this.write({ type: "tool-end", id });
  }

  ask(id, text) {
    this.questions.add(id);
    this.write({ type: "question", id, text });
  }

  answer(id) {
    if (!this.questions.delete(id)) return;
    const goesOn = this.inTurn || this.questions.size > 0;
    this.write(goesOn ? { type: "answer", id } : { type: "turn-end" });
  }

  /** With neither an error nor a last message, the turn was interrupted. */
  endTurn({ error, message } = {}) {
    this.inTurn = false;
    this.calls.clear();
    this.questions.clear();
    if (error) return this.write({ type: "error", text: error });
    const reply = message ? [{ type: "message", text: message }, { type: "reply-end" }] : [];
    this.write(...reply, { type: "turn-end" });
  }
}
`;
