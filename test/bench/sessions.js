import { spawn } from "node:child_process";
import { append, fullClaudeReply } from "../support/usage-records.js";

/** Records a running Claude Code session in a workspace, with a transcript of 1 MB. */
export function startSession(t, box, cwd) {
  const child = spawn("sleep", ["3600"]);
  t.teardown(() => child.kill());
  const { pid } = child;
  const sessionId = `session-${pid}`;
  const transcript = `.claude/projects/${cwd.replace(/[^a-zA-Z0-9]/g, "-")}/${sessionId}.jsonl`;
  let replies = 0;
  const reply = () =>
    fullClaudeReply(cwd, `${pid}-${replies}`, {
      sessionId,
      second: replies++,
      text: `Step ${replies}. ${"It goes on. ".repeat(80)}`,
    });
  const prompt = { type: "user", origin: { kind: "human" }, message: { content: "Fix the form" } };
  append(box, transcript, [...Array.from({ length: 550 }, reply), prompt]);

  const session = { pid, sessionId, cwd, kind: "interactive", startedAt: Date.now() };
  function set(status) {
    const state = { ...session, status, statusUpdatedAt: Date.now() };
    box.write("home/.claude/sessions", { [`${pid}.json`]: JSON.stringify(state) });
  }
  set("busy");
  return { set, say: () => append(box, transcript, [reply()]), kill: () => child.kill("SIGKILL") };
}
