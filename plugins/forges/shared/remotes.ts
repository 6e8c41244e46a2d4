import type { ForgeServer, RemoteAddress, Workspace } from "fleetmeta/plugin";
import { gitFact, type AnyForge } from "./context.js";

/** A repository on a known server. */
export interface Repository {
  server: ForgeServer;
  /** Its path, in lower case. */
  name: string;
}

/** A git remote that fetches from a known server. */
export interface Remote {
  name: string;
  fetch: Repository;
  push: Repository;
  /** The remote's setting under the forge's `resolvedKey`: `base`, or a repository. */
  resolved: string | undefined;
  /** Its place in git's configuration, among the remotes of every forge. */
  index: number;
}

interface RemoteUrls {
  name: string;
  /** As `insteadOf` rewrites it, and then as written. */
  urls: string[];
  push_urls: string[];
  resolved: Record<string, string>;
}

/** Finds which of a host's forges each git remote is on. */
export class Remotes {
  private readonly forges: AnyForge[] = [];
  private readonly aliases = new SshAliases();

  add(forge: AnyForge): void {
    if (forge.servers.length > 0) this.forges.push(forge);
  }

  /** The remotes of a checkout that are on the forge, in the order of its configuration. */
  async on(forge: AnyForge, workspace: Workspace): Promise<Remote[]> {
    return this.among(await gitFact<RemoteUrls[]>(workspace, "git_remote_urls"), forge, workspace);
  }

  /** Like {@link on}, but none where they only mirror another forge's, or outside a checkout. */
  async ifChosen(forge: AnyForge, workspace: Workspace): Promise<Remote[]> {
    const all = (await gitFact<RemoteUrls[] | undefined>(workspace, "git_remote_urls")) ?? [];
    const own = await this.among(all, forge, workspace);
    if (own.length === 0 || own.length === all.length) return own;

    const best = Math.min(...own.map(rankOf));
    for (const other of this.forges.filter((each) => each !== forge)) {
      const rivals = await this.among(all, other, workspace);
      if (rivals.some((remote) => rankOf(remote) < best)) return [];
    }
    return own;
  }

  /** The repository behind the first of the URLs that is on one of the forge's servers. */
  async repositoryAt(
    urls: readonly string[],
    forge: AnyForge,
    workspace: Workspace,
  ): Promise<Repository | undefined> {
    for (const address of urls.flatMap((url) => parseRemoteUrl(url) ?? [])) {
      const hostname = this.mayBeAlias(address)
        ? await this.aliases.resolve(address.hostname, workspace)
        : address.hostname;
      const server = serverAt({ ...address, hostname }, forge.servers);
      if (!server) continue;
      const within = { ...address, path: pathWithin(server, address) };
      const name = forge.repositoryAt ? forge.repositoryAt(within, server) : within.path;
      if (name) return { server, name };
    }
    return undefined;
  }

  private async among(all: RemoteUrls[], forge: AnyForge, workspace: Workspace): Promise<Remote[]> {
    const remotes: Remote[] = [];
    for (const [index, { name, urls, push_urls, resolved }] of all.entries()) {
      const fetch = await this.repositoryAt(urls, forge, workspace);
      if (!fetch) continue;
      const push = (await this.repositoryAt(push_urls, forge, workspace)) ?? fetch;
      remotes.push({ name, fetch, push, resolved: resolved[forge.resolvedKey ?? ""], index });
    }
    return remotes;
  }

  private mayBeAlias(address: RemoteAddress): boolean {
    return address.ssh && !this.forges.some(({ servers }) => serverAt(address, servers));
  }
}

/** Lowest for the remote that the user chose, then `origin`, `upstream` and the rest in order. */
function rankOf({ name, resolved, index }: Remote): number {
  const marks = [resolved !== undefined, name === "origin", name === "upstream"];
  return marks.includes(true) ? marks.indexOf(true) : marks.length + index;
}

const WITH_SCHEME =
  /^(?<scheme>[\w+]+):\/\/([^/]*@)?(?<hostname>\w[\w.-]*)(:(?<port>\d*))?\/(?<path>.*)/;
const SCP_LIKE = /^([^/:]*@)?(?<hostname>\w[\w.-]*):\/?(?!\/)(?<path>.*)/;
/** At least an owner and a name. No segment is `.` or `..`, since a plugin may put them in a URL. */
const REPOSITORY_PATH =
  /^(?!(?:.*\/)?\.\.?(?:\.git)?(?:\/|$))([\w.-]+(?:\/[\w.-]+?)+?)(?:\.git)?\/*$/;

/** Splits any form of URL that git takes for a repository on a server. */
export function parseRemoteUrl(url: string): RemoteAddress | undefined {
  const match = WITH_SCHEME.exec(url) ?? SCP_LIKE.exec(url);
  const { scheme = "ssh", hostname, port, path: given = "" } = match?.groups ?? {};
  const path = REPOSITORY_PATH.exec(given)?.[1]?.toLowerCase();
  if (!hostname || !path) return undefined;
  return { hostname, ...(port && { port: Number(port) }), path, ssh: /ssh/i.test(scheme) };
}

/** A server's name may carry its HTTP port, which says nothing about its SSH remotes. */
function serverAt(
  { hostname, port, ssh }: RemoteAddress,
  servers: readonly ForgeServer[],
): ForgeServer | undefined {
  const host = hostname.toLowerCase();
  const named = (matches: (name: string) => boolean) =>
    servers.find(({ name, aliases = [] }) => [name, ...aliases].some(matches));
  const bare = named((name) => name === host);
  if (ssh) return bare ?? named((name) => name.startsWith(`${host}:`));
  return named((name) => name === `${host}:${port}`) ?? bare;
}

/** An address's path without the server's URL prefix, which SSH remotes do not have. */
function pathWithin({ urlPrefix = "" }: ForgeServer, { path, ssh }: RemoteAddress): string {
  const prefix = `${urlPrefix.toLowerCase()}/`;
  return !ssh && `/${path}`.startsWith(prefix) ? path.slice(prefix.length - 1) : path;
}

interface Resolution {
  hostname: string;
  expiresAt: number;
}

const LIFETIME = 10 * 60_000;

/** Resolves host aliases with `ssh -G`, since ssh's files have wildcards, includes and conditions. */
class SshAliases {
  /** Shared work is private to a plugin, so this spares each further forge a process of its own. */
  private readonly known = new Map<string, Resolution>();

  async resolve(alias: string, workspace: Workspace): Promise<string> {
    const key = `${alias} ${workspace.machineId}`;
    let resolution = workspace.forceRefresh ? undefined : this.known.get(key);
    if (!resolution || resolution.expiresAt <= Date.now()) {
      const options = { across: "machine", watch: true } as const;
      resolution = await workspace.share(`ssh -G ${alias}`, () => ask(alias, workspace), options);
      this.known.set(key, resolution);
    }
    workspace.expireAt(resolution.expiresAt);
    return resolution.hostname;
  }
}

/** If ssh is missing or rejects its files, git cannot use an alias either, so there is none. */
async function ask(alias: string, workspace: Workspace): Promise<Resolution> {
  const expiresAt = Date.now() + LIFETIME;
  workspace.expireAt(expiresAt);
  const { stdout } = await workspace.exec("ssh", ["-G", "--", alias]);
  return { hostname: /^hostname (\S+)/m.exec(stdout)?.[1] ?? alias, expiresAt };
}
