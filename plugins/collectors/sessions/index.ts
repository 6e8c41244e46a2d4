import { defineFields, definePlugin, type AgentSession, type Workspace } from "fleetmeta/plugin";

const toJson = (session: AgentSession) => ({
  program: session.program ?? null,
  id: session.id ?? null,
  status: session.status,
  since: session.since,
  question: session.question ?? null,
  pid: session.pid ?? null,
  tmux_pane: session.tmuxPane ?? null,
  resume_command: session.resumeCommand ?? null,
});

const sessionsOf = async (workspace: Workspace) => (await workspace.agent()).sessions ?? [];

const FIELDS = defineFields({
  agent_program: {
    type: "string",
    description: "The agent program of the most urgent session",
    watch: true,
    read: async (workspace) => (await sessionsOf(workspace))[0]?.program,
  },
  agent_last_message: {
    type: "string",
    description: "What the agent of the most urgent session said last, in one line",
    watch: true,
    read: async (workspace) => (await sessionsOf(workspace))[0]?.lastMessage,
  },
  agent_sessions: {
    type: "json",
    description: "The sessions of agent programs in the workspace, most urgent first",
    watch: true,
    read: async (workspace) => (await sessionsOf(workspace)).map(toJson),
  },
});

const collect = async (workspace: Workspace) =>
  (await workspace.agent()).sessions?.length ? FIELDS : undefined;

export default definePlugin({
  apiVersion: 1,
  name: "sessions",
  description: "The sessions of agent programs in each workspace",
  setup: () => ({
    collectors: [{ names: Object.keys(FIELDS), watch: true, collect }],
  }),
});
