import { JOURNAL_WRITER } from "../shared/journal-writer.js";

/** The source of the extension that runs inside pi. */
export const EXTENSION = `// Records each session's status for fleetmeta. Written by "fleetmeta init hooks pi --install".
${JOURNAL_WRITER}
const AGENT_FOLDER = process.env.PI_CODING_AGENT_DIR || "~/.pi/agent";
const JOURNALS = AGENT_FOLDER.replace(/^~(?=$|[/])/, homedir()) + "/fleetmeta";

function textOf(content) {
  if (typeof content === "string") return content;
  return content.flatMap((block) => (block.type === "text" ? block.text : [])).join("\\n");
}

function outcomeOf({ stopReason, errorMessage, content }) {
  if (stopReason === "error") return { error: errorMessage || "Error" };
  if (stopReason === "stop" || stopReason === "length") return { message: textOf(content) };
  if (stopReason === "aborted" || stopReason === "toolUse") return {};
  throw new Error("unknown stopReason");
}

export default function (pi) {
  let journal;
  let reply;
  const on = (type, handle) => pi.on(type, (event) => void journal?.guard(() => handle(event)));

  pi.on("session_start", ({ reason }, { sessionManager, cwd }) => {
    journal = new Journal(sessionManager.getSessionId(), cwd);
    if (reason === "reload" && fs.existsSync(journal.path)) return;
    journal.guard(() => {
      const asked = sessionManager.getBranch().findLast(({ message }) => message?.role === "user");
      if (asked) journal.write({ type: "task", text: textOf(asked.message.content) });
      journal.endTurn();
    });
  });
  on("session_shutdown", ({ reason }) => reason === "reload" || journal.write({ type: "exit" }));

  on("input", ({ text, source }) => source === "extension" || journal.prompt(text));
  on("agent_start", () => journal.startTurn());
  on("message_update", () => journal.progress());
  on("session_before_compact", () => journal.progress());
  on("message_end", ({ message }) => {
    if (message.role !== "assistant") return;
    reply = message;
    if (message.stopReason === "error") journal.retry();
  });
  // Unlike agent_end, this comes after the last retry.
  on("agent_settled", ({ aborted }) => {
    journal.endTurn(aborted || !reply ? {} : outcomeOf(reply));
    reply = undefined;
  });

  on("tool_execution_start", ({ toolCallId }) => journal.startTool(toolCallId));
  on("tool_execution_end", ({ toolCallId }) => journal.endTool(toolCallId));
  on("ui_prompt_start", ({ title }) => journal.ask("dialog", title));
  on("ui_prompt_end", () => journal.answer("dialog"));
}
`;
