// The built-in plugins that a report needs: they find its workspace, and read its hook.
import type { Plugin } from "../../core/api/index.js";
import coder from "../../plugins/sources/coder/index.js";
import docker from "../../plugins/sources/docker/index.js";
import local from "../../plugins/sources/local/index.js";
import ssh from "../../plugins/sources/ssh/index.js";
import claudeCode from "../../plugins/agents/claude-code/index.js";
import codex from "../../plugins/agents/codex/index.js";
import copilot from "../../plugins/agents/copilot/index.js";
import gemini from "../../plugins/agents/gemini/index.js";
import opencode from "../../plugins/agents/opencode/index.js";

export const SOURCES: readonly Plugin[] = [local, ssh, docker, coder];

export const STATUS_PROVIDERS: readonly Plugin[] = [claudeCode, codex, copilot, gemini, opencode];
