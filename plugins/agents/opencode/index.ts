import { definePlugin, type MachineVariables, type StatusProvider } from "fleetmeta/plugin";
import { readHook, REPORTER } from "./hooks.js";

const folder = (env: MachineVariables) =>
  env.OPENCODE_CONFIG_DIR ?? `${env.XDG_CONFIG_HOME ?? `${env.HOME}/.config`}/opencode`;

// opencode's own store is a database that cannot tell a prompt from work, so nothing is observed.
const opencode: StatusProvider = {
  variables: ["OPENCODE_CONFIG_DIR"],
  folder,
  hooks: {
    file: (env) => `${folder(env)}/plugins/fleetmeta.js`,
    content: REPORTER,
    note: "Restart opencode for the plugin to take effect.",
    read: readHook,
  },
};

export default definePlugin({
  apiVersion: 1,
  name: "opencode",
  description: "The status of opencode's sessions, from a plugin that reports it",
  setup: () => ({ statusProviders: { opencode } }),
});
