import { join } from "node:path";
import { definePlugin, type ForgeLogin, type ForgeServer, type PluginHost } from "fleetmeta/plugin";
import { forgeOptions, type Hosts } from "../shared/options.js";

type Env = PluginHost["env"];

const CLOUD = "gitlab.com";
const TOKEN_VARIABLES = ["GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN", "OAUTH_TOKEN"];
const HOST_OR_URL = /^(?<scheme>https?:\/\/)?(?<name>[\w.-]+(:\d+)?)(?<prefix>\/[\w./-]*?)?\/*$/;

/**
 * gitlab.com and the hosts that the operator named. A remote's URL never adds one. glab would send
 * the usual variables' token to any host, but here it goes only to glab's default host.
 */
export function knownHosts(configured: Hosts, env: Env): ForgeServer[] {
  const usual = defaultHost(env);
  const own = new Map(Object.entries(configured).map(([name, each]) => [name.toLowerCase(), each]));
  const claimed = [...own.values()].map((each) => each?.token_env);
  const unclaimed = TOKEN_VARIABLES.filter((variable) => !claimed.includes(variable));

  return [...new Set([CLOUD, usual?.name ?? CLOUD, ...own.keys()])].map((name) => {
    const { api_url, token_env } = own.get(name) ?? {};
    const isUsual = name === usual?.name;
    const root =
      api_url?.replace(/\/api\/graphql\/?$/, "") ?? (isUsual ? usual.root : `https://${name}`);
    const variables = isUsual ? unclaimed : [];
    return {
      name,
      aliases: name === CLOUD ? ["altssh.gitlab.com", "www.gitlab.com"] : [],
      apiUrl: `${root}/api`,
      urlPrefix: root.replace(/^\w+:\/\/[^/]*/, ""),
      tokenVariables: token_env ? [token_env] : variables,
      login: token_env ? undefined : glabLogin(name, env),
    };
  });
}

/** Undefined when a variable names it unreadably, since the token is then not gitlab.com's either. */
function defaultHost({ GITLAB_HOST, GITLAB_URI, GL_HOST }: Env) {
  const given = (GITLAB_HOST || GITLAB_URI || GL_HOST || CLOUD).trim();
  const { scheme = "https://", name, prefix = "" } = HOST_OR_URL.exec(given)?.groups ?? {};
  if (!name) return undefined;
  return { name: name.toLowerCase(), root: `${scheme}${name}${prefix}`.replace(/\/$/, "") };
}

function glabLogin(
  name: string,
  { GLAB_CONFIG_DIR, XDG_CONFIG_HOME, HOME = "/" }: Env,
): ForgeLogin {
  const homes = [join(HOME, ".config"), XDG_CONFIG_HOME ?? ""].filter(Boolean);
  const folders = GLAB_CONFIG_DIR ? [GLAB_CONFIG_DIR] : homes.map((home) => join(home, "glab-cli"));
  return {
    files: folders.map((folder) => join(folder, "config.yml")),
    keys: ["hosts", name, "token"],
    program: "glab",
    args: ["config", "get", "token", "--host", name],
    env: Object.fromEntries(TOKEN_VARIABLES.map((variable) => [variable, undefined])),
    remedy: `glab auth login --hostname ${name}`,
  };
}

export default definePlugin({
  apiVersion: 1,
  name: "gitlab-mr",
  description: "The branch's merge request on GitLab, with its pipeline and reviews",
  reads: {
    variables: ["GITLAB_*", "GL_HOST", "GLAB_CONFIG_DIR", "OAUTH_TOKEN"],
    programs: ["glab", "ssh"],
  },
  config: forgeOptions("GitLab", "/api/graphql"),
  setup: ({ hosts, ttl, reserve }, host) =>
    host.forge({
      title: "GitLab",
      servers: knownHosts(hosts, host.env),
      headRef: "refs/merge-requests/N/head",
      resolvedKey: "glab-resolved",
      ttl,
      reserve,
      connect: async (server, connection) =>
        (await import("./client.js")).createClient(server, connection),
    }),
});
