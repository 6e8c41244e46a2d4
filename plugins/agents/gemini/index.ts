import { definePlugin, type MachineVariables, type StatusProvider } from "fleetmeta/plugin";
import { HOOK_SETTINGS, readHook } from "./hooks.js";

const folder = (env: MachineVariables) => `${env.GEMINI_CLI_HOME ?? env.HOME}/.gemini`;

const gemini: StatusProvider = {
  variables: ["GEMINI_CLI_HOME"],
  folder,
  sessions: async (machine) => (await import("./sessions.js")).readSessions(machine),
  hooks: {
    file: (env) => `${folder(env)}/settings.json`,
    content: HOOK_SETTINGS,
    note: "Restart Gemini CLI for the hooks to take effect.",
    process: /^(\S*\/)?node .*\/gemini(\.js)?(\s|$)/,
    read: readHook,
  },
};

export default definePlugin({
  apiVersion: 1,
  name: "gemini",
  description: "The status of Gemini CLI's sessions, from its hooks and chat files",
  setup: () => ({ statusProviders: { gemini } }),
});
