import {
  definePlugin,
  type HookReport,
  type Json,
  type MachineVariables,
  type StatusProvider,
} from "fleetmeta/plugin";
import { REPORTER } from "./reporter.js";

const folder = (env: MachineVariables) =>
  env.OPENCODE_CONFIG_DIR ?? `${env.XDG_CONFIG_HOME ?? `${env.HOME}/.config`}/opencode`;

const string = (value: Json | undefined) => (typeof value === "string" ? value : undefined);

function read({ session, pid, message, prompt, ended }: Record<string, Json>): HookReport {
  return {
    session: string(session),
    pid: typeof pid === "number" ? pid : undefined,
    message: string(message),
    prompt: prompt === true,
    status: ended === true ? "ended" : undefined,
  };
}

// opencode's own store is a database that cannot tell a prompt from work, so nothing is observed.
const opencode: StatusProvider = {
  variables: ["OPENCODE_CONFIG_DIR"],
  folder,
  hooks: {
    file: (env) => `${folder(env)}/plugins/fleetmeta.js`,
    content: REPORTER,
    note: "Restart opencode for the plugin to take effect.",
    read,
  },
};

export default definePlugin({
  apiVersion: 1,
  name: "opencode",
  description: "The status of opencode's sessions, from a plugin that reports it",
  setup: () => ({ statusProviders: { opencode } }),
});
