import type { Plugin } from "../../core/api/index.js";
import type { TokenRules } from "../../core/base/environment.js";

export { forgeSupport } from "../../plugins/forges/shared/index.js";

/**
 * The plugins that ship with fleetmeta, in the order in which they are set up. A report needs only
 * the sources, which find its workspace, and the agent programs, which read its hook.
 */
export async function loadBuiltIns({ reportOnly = false } = {}): Promise<Plugin[]> {
  const modules: Promise<{ default: Plugin | Plugin[] }>[] = [
    import("../../plugins/sources/local/index.js"),
    import("../../plugins/sources/ssh/index.js"),
    import("../../plugins/sources/docker/index.js"),
    import("../../plugins/sources/coder/index.js"),
    import("../../plugins/agents/claude-code/index.js"),
    import("../../plugins/agents/codex/index.js"),
    import("../../plugins/agents/copilot/index.js"),
    import("../../plugins/agents/gemini/index.js"),
    import("../../plugins/agents/opencode/index.js"),
    import("../../plugins/agents/pi/index.js"),
  ];
  if (!reportOnly) {
    modules.push(
      import("../../plugins/collectors/git/index.js"),
      import("../../plugins/forges/github/index.js"),
      import("../../plugins/forges/gitlab/index.js"),
      import("../../plugins/forges/gitea/index.js"),
      import("../../plugins/collectors/attention/index.js"),
      import("../../plugins/collectors/changes/index.js"),
      import("../../plugins/collectors/sessions/index.js"),
      import("../../plugins/collectors/processes/index.js"),
      import("../../plugins/collectors/usage/index.js"),
      import("../../plugins/collectors/taskfile/index.js"),
      import("../../plugins/collectors/yaml/index.js"),
      import("../../plugins/extractors/index.js"),
      import("../../plugins/features/log/index.js"),
      import("../../plugins/features/notify/index.js"),
    );
  }
  return (await Promise.all(modules)).flatMap((module) => module.default);
}

/**
 * Where the tokens of the services behind the built-in plugins may go. The rules are not the
 * plugins' own, because a token is as secret when its plugin is masked or not configured.
 */
export const TOKEN_RULES: TokenRules = {
  withheld: ["CODER_SESSION_TOKEN"],
  // git gets its credentials with this in a Coder workspace.
  perMachine: ["CODER_AGENT_TOKEN"],
  localOnly: [
    ...["GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"],
    ...["GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN", "OAUTH_TOKEN", "GITEA_TOKEN", "FORGEJO_TOKEN"],
  ],
};
