import { definePlugin, type MachineVariables, type StatusProvider } from "fleetmeta/plugin";
import { commandHooks } from "../shared/command-hooks.js";

const report = commandHooks("gemini");

export const GEMINI_COMMAND = /^(\S*\/)?node .*\/gemini(\.js)?(\s|$)/;

/** Only this hook shows a retry. It gets the whole conversation each time, so no Node starts. */
const NOTE_REQUEST = [
  'cat >/dev/null; cd "${GEMINI_CLI_HOME:-$HOME}/.gemini"',
  "mkdir -p fleetmeta",
  "date +%s >>fleetmeta/$GEMINI_SESSION_ID.requests",
  "find fleetmeta -name '*.requests' -mtime +7 -delete; true",
].join(" && ");

const HOOK_SETTINGS = {
  hooks: {
    SessionStart: report("idle"),
    BeforeAgent: report("busy"),
    BeforeModel: [{ hooks: [{ name: "fleetmeta", type: "command", command: NOTE_REQUEST }] }],
    BeforeTool: report("waiting", "ask_user"),
    Notification: report("waiting"),
    AfterTool: report("busy"),
    AfterAgent: report("idle"),
    SessionEnd: report("idle"),
  },
};

const folder = (env: MachineVariables) => `${env.GEMINI_CLI_HOME ?? env.HOME}/.gemini`;

const gemini: StatusProvider = {
  variables: ["GEMINI_CLI_HOME"],
  folder,
  sessions: async (machine) => (await import("./sessions.js")).readSessions(machine),
  transcripts: {
    list: async (machine) => (await import("./usage.js")).listTranscripts(machine),
    reader: () => import("./transcript.js"),
  },
  hooks: {
    file: (env) => `${folder(env)}/settings.json`,
    content: HOOK_SETTINGS,
    note: "Restart Gemini CLI for the hooks to take effect.",
    process: GEMINI_COMMAND,
    read: async (input) => (await import("./hooks.js")).readHook(input),
  },
};

export default definePlugin({
  apiVersion: 1,
  name: "gemini",
  description: "The status of Gemini CLI's sessions, from its hooks and chat files",
  setup: () => ({ statusProviders: { gemini } }),
});
