import type { PluginHost } from "fleetmeta/plugin";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { GitHubHost } from "./hosts.js";

export interface Token {
  secret: string;
  /** Where it was found, for messages. */
  source: string;
}

/** Looks where gh looks, in the same order. Throws, saying what to do, when there is no token. */
export async function findToken(github: GitHubHost, host: PluginHost): Promise<Token> {
  const { name, tokenVariables, usesLogin } = github;
  const token =
    fromVariables(github, host) ?? (usesLogin ? await fromLogin(name, host) : undefined);
  if (!token) {
    const login = usesLogin ? `, or run \`gh auth login --hostname ${name}\`` : "";
    throw new Error(`no token for ${name}: set ${tokenVariables.join(" or ")}${login}`);
  }
  host.hideSecret(token.secret);
  // fetch would refuse it with a message that quotes it.
  if (/[^!-~]/.test(token.secret)) {
    throw new Error(`the token from ${token.source} holds a space or an unprintable character`);
  }
  return token;
}

function toToken(text: unknown, source: string): Token | undefined {
  return typeof text === "string" && text.trim() ? { secret: text.trim(), source } : undefined;
}

function fromVariables({ tokenVariables }: GitHubHost, { env }: PluginHost): Token | undefined {
  return tokenVariables.map((name) => toToken(env[name], name)).find(Boolean);
}

async function fromLogin(name: string, host: PluginHost): Promise<Token | undefined> {
  // A missing or broken file is left to gh, and its text is kept out of every message.
  const saved = await fromHostsFile(name, host).catch(() => undefined);
  if (saved) return saved;
  const { stdout, exitCode } = await host
    .exec("gh", ["auth", "token", "--hostname", name])
    .catch((cause: unknown) => {
      throw new Error(`no token for ${name}: \`gh auth token\` did not finish`, { cause });
    });
  return exitCode === 0 ? toToken(stdout, "`gh auth token`") : undefined;
}

async function fromHostsFile(name: string, host: PluginHost): Promise<Token | undefined> {
  const { GH_CONFIG_DIR, XDG_CONFIG_HOME, HOME = "/" } = host.env;
  const folder = GH_CONFIG_DIR || join(XDG_CONFIG_HOME || join(HOME, ".config"), "gh");
  const file = join(folder, "hosts.yml");
  const hosts = await host.parseYaml(await readFile(file, "utf8"), file);
  return toToken(hosts.at(name, "oauth_token").value, file);
}
