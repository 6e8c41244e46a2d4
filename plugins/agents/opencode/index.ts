import { definePlugin, type MachineVariables, type StatusProvider } from "fleetmeta/plugin";
import { PLUGIN, readHook, TERMINAL_PLUGIN } from "./hooks.js";

const folder = (env: MachineVariables) =>
  env.OPENCODE_CONFIG_DIR ?? `${env.XDG_CONFIG_HOME ?? `${env.HOME}/.config`}/opencode`;

const opencode: StatusProvider = {
  variables: ["OPENCODE_CONFIG_DIR"],
  folder,
  sessions: async (machine) => (await import("./sessions.js")).readSessions(machine),
  transcripts: {
    list: async (machine) => (await import("./transcript.js")).listTranscripts(machine),
    reader: () => import("./transcript.js"),
  },
  hooks: {
    file: (env) => `${folder(env)}/plugins/fleetmeta.js`,
    content: PLUGIN,
    extraFiles: { "fleetmeta-terminal/tui.js": TERMINAL_PLUGIN },
    note: "Restart opencode for the plugin to take effect.",
    read: readHook,
  },
};

export default definePlugin({
  apiVersion: 1,
  name: "opencode",
  description: "The status of opencode's sessions, from a plugin that records it",
  setup: () => ({ statusProviders: { opencode } }),
});
