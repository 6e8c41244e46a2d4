import { definePlugin, type MachineVariables, type StatusProvider } from "fleetmeta/plugin";
import { HOOK_SETTINGS, readHook } from "./hooks.js";

const folder = (env: MachineVariables) => env.CODEX_HOME ?? `${env.HOME}/.codex`;

const codex: StatusProvider = {
  variables: ["CODEX_HOME"],
  folder,
  sessions: async (machine) => (await import("./sessions.js")).readSessions(machine),
  hooks: {
    file: (env) => `${folder(env)}/hooks.json`,
    content: HOOK_SETTINGS,
    note: "Codex asks you to review the hooks when it next starts, and runs them once you trust them.",
    process: /^(\S*\/)?codex(\s|$)/,
    read: readHook,
  },
};

export default definePlugin({
  apiVersion: 1,
  name: "codex",
  description: "The status of Codex's threads",
  setup: () => ({ statusProviders: { codex } }),
});
