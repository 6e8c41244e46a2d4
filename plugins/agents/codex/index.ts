import { definePlugin, type MachineVariables, type StatusProvider } from "fleetmeta/plugin";
import { commandHooks } from "../shared/command-hooks.js";

const report = commandHooks("codex");

const HOOK_SETTINGS = {
  hooks: {
    UserPromptSubmit: report("busy"),
    PreToolUse: report("waiting", "request_user_input"),
    PermissionRequest: report("waiting"),
    PostToolUse: report("busy"),
    Interrupt: report("idle"),
    Stop: report("idle"),
    SessionEnd: report("idle"),
  },
};

const folder = (env: MachineVariables) => env.CODEX_HOME ?? `${env.HOME}/.codex`;

const codex: StatusProvider = {
  variables: ["CODEX_HOME"],
  folder,
  sessions: async (machine) => (await import("./sessions.js")).readSessions(machine),
  transcripts: {
    list: async (machine) => (await import("./usage.js")).listTranscripts(machine),
    reader: () => import("./transcript.js"),
  },
  hooks: {
    file: (env) => `${folder(env)}/hooks.json`,
    content: HOOK_SETTINGS,
    note: "Codex asks you to review the hooks when it next starts, and runs them once you trust them.",
    process: /^(\S*\/)?codex(\s|$)/,
    read: async (...args) => (await import("./hooks.js")).readHook(...args),
  },
};

export default definePlugin({
  apiVersion: 1,
  name: "codex",
  description: "The status of Codex's threads",
  setup: () => ({ statusProviders: { codex } }),
});
