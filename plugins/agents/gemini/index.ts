import { definePlugin, type MachineVariables, type StatusProvider } from "fleetmeta/plugin";
import { commandHooks } from "../shared/command-hooks.js";

const report = commandHooks("gemini");

const HOOK_SETTINGS = {
  hooks: {
    SessionStart: report("idle"),
    BeforeAgent: report("busy"),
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
    process: /^(\S*\/)?node .*\/gemini(\.js)?(\s|$)/,
    read: async (input) => (await import("./hooks.js")).readHook(input),
  },
};

export default definePlugin({
  apiVersion: 1,
  name: "gemini",
  description: "The status of Gemini CLI's sessions, from its hooks and chat files",
  setup: () => ({ statusProviders: { gemini } }),
});
