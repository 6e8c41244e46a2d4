import { definePlugin, type MachineVariables, type StatusProvider } from "fleetmeta/plugin";
import { HOOK_SETTINGS, readHook } from "./hooks.js";

const folder = (env: MachineVariables) => env.CLAUDE_CONFIG_DIR ?? `${env.HOME}/.claude`;

const claude: StatusProvider = {
  variables: ["CLAUDE_CONFIG_DIR"],
  folder,
  sessions: async (machine) => (await import("./sessions.js")).readSessions(machine),
  hooks: {
    file: (env) => `${folder(env)}/settings.json`,
    content: HOOK_SETTINGS,
    default: true,
    variable: "CLAUDE_PROJECT_DIR",
    process: /^(\S*\/)?claude(\/versions\/\S+)?(\s|$)/,
    read: readHook,
  },
};

export default definePlugin({
  apiVersion: 1,
  name: "claude-code",
  description: "The status of Claude Code's sessions",
  setup: () => ({ statusProviders: { claude } }),
});
