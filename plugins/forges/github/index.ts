import { join } from "node:path";
import {
  definePlugin,
  type ForgeResponse,
  type ForgeLogin,
  type ForgeServer,
  type PluginHost,
} from "fleetmeta/plugin";
import { forgeOptions, type Hosts } from "../shared/options.js";

type Env = PluginHost["env"];

/** github.com and the hosts that the operator named. A remote's URL never adds one. */
export function knownHosts(configured: Hosts, env: Env): ForgeServer[] {
  const named = ["github.com", env.GH_HOST].flatMap((name) =>
    name ? toHost(name, null, env) : [],
  );
  const own = Object.entries(configured).map(([name, options]) => toHost(name, options, env));
  return [...new Map([...named, ...own].map((host) => [host.name, host])).values()];
}

function toHost(given: string, own: Hosts[string], env: Env): ForgeServer {
  const { api_url, token_env } = own ?? {};
  const name = given.toLowerCase();
  const cloud = name === "github.com" || name.endsWith(".ghe.com");
  const usual = cloud
    ? ["GH_TOKEN", "GITHUB_TOKEN"]
    : ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];
  return {
    name,
    aliases: name === "github.com" ? ["ssh.github.com", "www.github.com"] : [],
    apiUrl: api_url ?? (cloud ? `https://api.${name}/graphql` : `https://${name}/api/graphql`),
    tokenVariables: token_env ? [token_env] : usual,
    login: token_env ? undefined : ghLogin(name, env),
  };
}

function ghLogin(name: string, { GH_CONFIG_DIR, XDG_CONFIG_HOME, HOME = "/" }: Env): ForgeLogin {
  const folder = GH_CONFIG_DIR || join(XDG_CONFIG_HOME || join(HOME, ".config"), "gh");
  return {
    files: [join(folder, "hosts.yml")],
    keys: [name, "oauth_token"],
    program: "gh",
    args: ["auth", "token", "--hostname", name],
    remedy: `gh auth login --hostname ${name}`,
  };
}

/** GitHub may refuse a request with HTTP 200. */
function isRateLimited({ body, headers }: ForgeResponse): boolean {
  const { data, errors, message } = (body ?? {}) as Record<string, unknown>;
  if (/RATE_LIMIT|rate limit/.test(JSON.stringify([message, errors]))) return true;
  return !data && (headers.has("retry-after") || headers.get("x-ratelimit-remaining") === "0");
}

export default definePlugin({
  apiVersion: 1,
  name: "github-pr",
  description: "The branch's pull request on GitHub, with its checks and reviews",
  reads: {
    variables: ["GH_*", "GITHUB_TOKEN", "GITHUB_ENTERPRISE_TOKEN"],
    programs: ["gh", "ssh"],
  },
  config: forgeOptions("GitHub"),
  setup: ({ hosts, ttl, reserve }, host) =>
    host.forge({
      title: "GitHub",
      servers: knownHosts(hosts, host.env),
      headRef: "refs/pull/N/head",
      resolvedKey: "gh-resolved",
      ttl,
      reserve,
      repositoryAt: ({ path }) => (path.split("/").length === 2 ? path : undefined),
      isRateLimited,
      connect: async (github, connection) =>
        (await import("./client.js")).createClient(github, connection),
    }),
});
