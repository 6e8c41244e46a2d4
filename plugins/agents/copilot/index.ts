import {
  definePlugin,
  type MachineVariables,
  type ReportedStatus,
  type StatusProvider,
} from "fleetmeta/plugin";

const report = (status: ReportedStatus) => [
  { type: "command", bash: `fleetmeta report ${status} --hook --program copilot`, timeoutSec: 10 },
];

const hooks = {
  userPromptSubmitted: report("busy"),
  notification: report("waiting"),
  postToolUse: report("busy"),
  agentStop: report("idle"),
  errorOccurred: report("failed"),
  sessionEnd: report("idle"),
};

const HOOKS_FILE = `${JSON.stringify({ version: 1, hooks }, null, 2)}\n`;

const folder = (env: MachineVariables) => env.COPILOT_HOME ?? `${env.HOME}/.copilot`;

const copilot: StatusProvider = {
  variables: ["COPILOT_HOME"],
  folder,
  sessions: async (machine) => (await import("./sessions.js")).readSessions(machine),
  transcripts: {
    list: async (machine) => (await import("./usage.js")).listTranscripts(machine),
    reader: () => import("./transcript.js"),
  },
  hooks: {
    file: (env) => `${folder(env)}/hooks/fleetmeta.json`,
    content: HOOKS_FILE,
    process: /^(\S*\/)?copilot(\s|$)/,
    read: async (...args) => (await import("./hooks.js")).readHook(...args),
  },
};

export default definePlugin({
  apiVersion: 1,
  name: "copilot",
  description: "The status of GitHub Copilot CLI's sessions",
  setup: () => ({ statusProviders: { copilot } }),
});
