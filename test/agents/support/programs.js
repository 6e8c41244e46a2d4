// How to run each agent program offline, and what its tools and prompts are called.
import { existsSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

const CACHE = join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "fleetmeta-ci");
export const INSTALL_FOLDER = join(CACHE, "agents");
/** Where .ci/run puts Node 24, which some of the programs need. */
export const NODE_FOLDER = join(CACHE, "node-lts/bin");

/** While /proc is hidden from fleetmeta: the folder of the programs that still see it. */
export const WITHOUT_PROC = process.env.FLEETMETA_TEST_WITHOUT_PROC;

const installed = (path) => join(INSTALL_FOLDER, "node_modules", path);
export const CCUSAGE = installed(`@ccusage/ccusage-linux-${process.arch}/bin/ccusage`);
const KEY = "not-a-real-key";
const OPTIONS = [
  { label: "Postgres", description: "A server" },
  { label: "SQLite", description: "A file" },
];

export const claude = {
  name: "claude",
  path: installed(`@anthropic-ai/claude-code-linux-${process.arch}/claude`),
  env: (url) => ({
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_API_KEY: KEY,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: "1",
    CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION: "false",
  }),
  files: (_url, folder) => ({
    ".claude/settings.json": { permissions: { defaultMode: "default" } },
    ".claude.json": {
      hasCompletedOnboarding: true,
      hasSeenAutoDefaultNudge: true,
      customApiKeyResponses: { approved: [KEY] },
      projects: { [folder]: { hasTrustDialogAccepted: true } },
    },
  }),
  ready: "for shortcuts",
  permissionPrompt: "Do you want to proceed",
  shell: (command) => ({ tool: "Bash", input: { command } }),
  ask: (question) => ({
    tool: "AskUserQuestion",
    input: { questions: [{ question, header: "Store", multiSelect: false, options: OPTIONS }] },
  }),
};

export const codex = {
  name: "codex",
  path: installed("@openai/codex/bin/codex.js"),
  env: () => ({ MODEL_KEY: KEY }),
  files: (url, folder) => ({
    ".codex/app-server-daemon/settings.json": { updater: { autoUpdateEnabled: false } },
    ".codex/config.toml": `
      model = "gpt-6.2-sol"
      model_provider = "scripted"
      approval_policy = "on-request"
      sandbox_mode = "read-only"
      check_for_update_on_startup = false
      analytics.enabled = false
      features = { plugins = false, apps = false }
      projects."${folder}".trust_level = "trusted"

      [model_providers.scripted]
      name = "scripted"
      base_url = "${url}/v1"
      wire_api = "responses"
      env_key = "MODEL_KEY"
    `,
  }),
  /** Kills the daemon, which outlives its terminals, and removes its socket from /tmp. */
  stop(home) {
    const socket = `${home}/.codex/app-server-control/app-server-control.sock`;
    if (!existsSync(socket)) return;
    const { pid } = JSON.parse(readFileSync(`${home}/.codex/app-server-daemon/daemon.pid`, "utf8"));
    process.kill(pid, "SIGKILL");
    rmSync(realpathSync(socket));
  },
  ready: /GPT-6\.2-Sol.*·/,
  permissionPrompt: "Would you like to run",
  /** Like nearly every model in its catalogue, this one calls tools from a script. */
  shell: (cmd, permissions = "require_escalated") => ({
    tool: "exec",
    input: `// @exec: {"yield_time_ms": 60000}
      const { output } = await tools.exec_command({
        cmd: ${JSON.stringify(cmd)},
        yield_time_ms: 30000,
        sandbox_permissions: "${permissions}",
        ${permissions === "require_escalated" ? 'justification: "It writes a file",' : ""}
      });
      text(output);`,
  }),
  /** Its question does not hold up the turn, so Codex's own tests ask it. */
  askLater: (title) => ({
    tool: "request_user_input_async",
    input: { questions: [{ title, options: OPTIONS.map(({ label }) => label) }] },
  }),
};

export const copilot = {
  name: "copilot",
  path: installed(".bin/copilot"),
  env: (url) => ({
    COPILOT_OFFLINE: "true",
    COPILOT_AUTO_UPDATE: "false",
    COPILOT_MODEL: "scripted",
    COPILOT_PROVIDER_BASE_URL: `${url}/v1`,
    COPILOT_PROVIDER_API_KEY: KEY,
  }),
  files: (_url, folder) => ({
    ".copilot/config.json": { trusted_folders: [folder], banner: "never" },
  }),
  ready: /commands.*help/,
  permissionPrompt: "Do you want to run",
  interruptsOnSecondEscape: true,
  /** How it shows an interrupted prompt, which it puts back for editing. */
  restored: (text) => new RegExp(`^❯ ${text}`, "m"),
  shell: (command) => ({ tool: "bash", input: { command, description: "Build" } }),
  ask: (message) => ({
    tool: "ask_user",
    input: {
      message,
      requestedSchema: {
        properties: { store: { type: "string", enum: OPTIONS.map(({ label }) => label) } },
      },
    },
  }),
};

export const gemini = {
  name: "gemini",
  path: installed(".bin/gemini"),
  env: (url) => ({ GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: KEY }),
  files: () => ({
    ".gemini/settings.json": {
      general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
      model: { name: "gemini-2.5-flash" },
      privacy: { usageStatisticsEnabled: false },
      security: { auth: { selectedType: "gemini-api-key" }, folderTrust: { enabled: false } },
    },
  }),
  ready: "Type your message",
  permissionPrompt: "Allow execution",
  shell: (command) => ({ tool: "run_shell_command", input: { command } }),
  ask: (question) => ({
    tool: "ask_user",
    input: { questions: [{ question, header: "Store", type: "choice", options: OPTIONS }] },
  }),
};

export const opencode = {
  name: "opencode",
  path: installed(`opencode-linux-${process.arch}/bin/opencode`),
  env: () => ({
    OPENCODE_DISABLE_AUTOUPDATE: "1",
    OPENCODE_DISABLE_CLAUDE_CODE: "1",
    OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
    OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
    OPENCODE_DISABLE_MODELS_FETCH: "1",
    npm_config_offline: "true",
  }),
  files: (url) => ({
    ".config/opencode/opencode.json": {
      model: "scripted/scripted",
      enabled_providers: ["scripted"],
      permission: { bash: "ask" },
      provider: {
        scripted: {
          npm: "@ai-sdk/openai-compatible",
          options: { baseURL: `${url}/v1`, apiKey: KEY },
          models: { scripted: {} },
        },
      },
    },
  }),
  ready: "Ask anything",
  permissionPrompt: "Permission required",
  interruptsOnSecondEscape: true,
  shell: (command) => ({ tool: "bash", input: { command, description: "Build" } }),
  ask: (question) => ({
    tool: "question",
    input: { questions: [{ question, header: "Store", options: OPTIONS }] },
  }),
};

export const opencode2 = {
  ...opencode,
  path: installed(`@opencode/cli-linux-${process.arch}/bin/opencode`),
  shell: (command) => ({ tool: "shell", input: { command } }),
  /** Kills the service, which outlives its terminals. */
  stop(home) {
    const file = `${home}/.local/state/opencode/service.json`;
    if (!existsSync(file)) return;
    const { pid } = JSON.parse(readFileSync(file, "utf8"));
    rmSync(file);
    process.kill(pid, "SIGKILL");
  },
};

export const pi = {
  name: "pi",
  path: installed(".bin/pi"),
  env: () => ({ PI_OFFLINE: "1" }),
  files: (url) => ({
    ".pi/agent/settings.json": { defaultProvider: "scripted", defaultModel: "scripted" },
    ".pi/agent/models.json": {
      providers: {
        scripted: {
          baseUrl: `${url}/v1`,
          api: "openai-completions",
          apiKey: KEY,
          models: [{ id: "scripted" }],
        },
      },
    },
    // pi asks nothing by itself: its users add such dialogs with extensions.
    ".pi/agent/extensions/ask.js": `
      export default (pi) => pi.on("tool_call", async ({ toolName, input }, { ui, abort }) => {
        if (toolName === "read") await ui.select(input.path, ["Postgres", "SQLite"]);
        else if (!(await ui.confirm("Permission to run: " + input.command, "Go ahead?"))) {
          abort();
          return { block: true };
        }
      });
    `,
  }),
  ready: /scripted/,
  permissionPrompt: "Go ahead?",
  shell: (command) => ({ tool: "bash", input: { command } }),
  ask: (question) => ({ tool: "read", input: { path: question } }),
};
