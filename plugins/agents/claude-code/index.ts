import {
  definePlugin,
  type MachineVariables,
  type ReportedStatus,
  type StatusProvider,
} from "fleetmeta/plugin";

const report = (status: ReportedStatus, matcher?: string) => ({
  ...(matcher && { matcher }),
  hooks: [
    { type: "command", command: `fleetmeta report ${status} --hook --program claude`, timeout: 10 },
  ],
});

const HOOK_SETTINGS = {
  hooks: {
    SessionStart: [report("idle", "startup|resume|clear")],
    UserPromptSubmit: [report("busy")],
    PermissionRequest: [report("waiting")],
    PostToolUse: [report("busy")],
    PostToolUseFailure: [report("busy")],
    Notification: [report("waiting", "elicitation_dialog"), report("idle", "idle_prompt")],
    Stop: [report("idle")],
    StopFailure: [report("failed")],
    SessionEnd: [report("idle")],
  },
};

/** Only the status line is told the quota and the context's size. It must be quick, so no Node starts. */
const STATUS_LINE = String.raw`# Saves what Claude Code tells its status line, for "fleetmeta usage", and passes it on.
input=$(tr -d '\n')
folder=$(dirname "$0")/status-lines
session=$(printf '%s\n' "$input" | sed -n 's/.*"session_id": *"\([0-9A-Za-z_-]*\)".*/\1/p')
file=$folder/$session.jsonl
if [ -n "$session" ]; then
  umask 077
  [ -e "$file" ] || { mkdir -p "$folder" && find "$folder" -type f -mtime +30 -exec rm -f {} +; }
  printf '{"type":"status-line","at":%s,"input":%s}\n' "$(date +%s)" "$input" >"$file.$$" &&
    mv -f "$file.$$" "$file"
fi 2>/dev/null
printf '%s\n' "$input"
`;

const folder = (env: MachineVariables) => env.CLAUDE_CONFIG_DIR ?? `${env.HOME}/.claude`;

const claude: StatusProvider = {
  variables: ["CLAUDE_CONFIG_DIR"],
  folder,
  sessions: async (machine) => (await import("./sessions.js")).readSessions(machine),
  transcripts: {
    list: async (machine) => (await import("./usage.js")).listTranscripts(machine),
    reader: () => import("./transcript.js"),
  },
  hooks: {
    file: (env) => `${folder(env)}/settings.json`,
    content: HOOK_SETTINGS,
    statusLine: STATUS_LINE,
    default: true,
    process: /^(\S*\/)?claude(\/versions\/\S+)?(\s|$)/,
    read: async (...args) => (await import("./hooks.js")).readHook(...args),
  },
};

export default definePlugin({
  apiVersion: 1,
  name: "claude-code",
  description: "The status of Claude Code's sessions",
  setup: () => ({ statusProviders: { claude } }),
});
