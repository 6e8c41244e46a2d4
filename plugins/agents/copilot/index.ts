import { definePlugin, type MachineVariables, type StatusProvider } from "fleetmeta/plugin";
import { HOOKS_FILE, readHook } from "./hooks.js";

const folder = (env: MachineVariables) => env.COPILOT_HOME ?? `${env.HOME}/.copilot`;

const copilot: StatusProvider = {
  variables: ["COPILOT_HOME"],
  folder,
  sessions: async (machine) => (await import("./sessions.js")).readSessions(machine),
  hooks: {
    file: (env) => `${folder(env)}/hooks/fleetmeta.json`,
    content: HOOKS_FILE,
    process: /^(\S*\/)?copilot(\s|$)/,
    read: readHook,
  },
};

export default definePlugin({
  apiVersion: 1,
  name: "copilot",
  description: "The status of GitHub Copilot CLI's sessions",
  setup: () => ({ statusProviders: { copilot } }),
});
