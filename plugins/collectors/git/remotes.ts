import { shellQuote, type Json } from "fleetmeta/plugin";
import { Config } from "./config.js";

export interface Remote extends Record<string, Json> {
  name: string;
  url: string;
  push_url: string;
}

export interface Upstream {
  /** Such as `origin/feat`. */
  name: string;
  /** Such as `origin`; `.` for a local branch. */
  remote: string;
  /** Its remote-tracking ref. A single-branch or bare clone may have none. */
  ref: string | undefined;
}

export function remotesOf(config: Config): Remote[] {
  return config.once(listRemotes);
}

function listRemotes(config: Config): Remote[] {
  const names = new Set(config.matching(/^remote\.(.+)\.url$/s).map(({ name }) => name));
  return [...names].map((name) => {
    const [given = ""] = config.all(`remote.${name}.url`);
    const [givenPush] = config.all(`remote.${name}.pushurl`);
    const pushUrl = givenPush === undefined ? rewrite(config, given, "pushinsteadof") : undefined;
    return {
      name,
      url: shownUrl(config, given),
      push_url:
        pushUrl === undefined ? shownUrl(config, givenPush ?? given) : withoutCredentials(pushUrl),
    };
  });
}

const RESOLVED = /^remote\.(.+)\.[a-z]+-resolved$/s;

/** Each remote's URLs, as `insteadOf` rewrites them and then as written: either may be a mirror's. */
export function remoteUrlsOf(config: Config): Json {
  const written = remotesOf(new Config(config.matching(/^remote\./)));
  return remotesOf(config).map(({ name, url, push_url }, index) => ({
    name,
    urls: [...new Set([url, written[index]?.url ?? url])],
    push_urls: [...new Set([push_url, written[index]?.push_url ?? push_url])],
    resolved: Object.fromEntries(
      config
        .matching(RESOLVED)
        .filter((entry) => entry.name === name)
        .map(({ key, value }) => [key.slice(key.lastIndexOf(".") + 1), value]),
    ),
  }));
}

/** The branch's pull and push settings. */
export function trackingOf(config: Config, branch: string): Json {
  const remote = (given: string | undefined) => {
    if (given === undefined) return null;
    return config.get(`remote.${given}.url`) === undefined ? shownUrl(config, given) : given;
  };
  return {
    remote: remote(config.get(`branch.${branch}.remote`)),
    merge: config.all(`branch.${branch}.merge`)[0] ?? null,
    push_remote: remote(
      config.get(`branch.${branch}.pushremote`) ?? config.get("remote.pushdefault"),
    ),
    push_default: config.get("push.default") ?? null,
  };
}

export function upstreamOf(config: Config, branch: string | null): Upstream | undefined {
  if (branch === null) return undefined;
  const remote = config.get(`branch.${branch}.remote`);
  const [merge] = config.all(`branch.${branch}.merge`);
  if (remote === undefined || !merge?.startsWith("refs/")) return undefined;
  if (remote === ".") return { name: shortName(merge), remote, ref: merge };
  if (config.get(`remote.${remote}.url`) === undefined) return undefined;
  const ref = trackingRefOf(config, remote, merge);
  if (ref !== undefined) return { name: shortName(ref), remote, ref };
  // A ref such as `refs/pull/1/head` counts as an upstream only if a refspec fetches it.
  return merge.startsWith("refs/heads/")
    ? { name: `${remote}/${shortName(merge)}`, remote, ref }
    : undefined;
}

/** The ref in which this clone would keep its copy of a remote's branch, if it fetches that one. */
export function trackingRefOf(config: Config, remote: string, ref: string): string | undefined {
  return config
    .all(`remote.${remote}.fetch`)
    .map((refspec) => applyRefspec(refspec, ref))
    .find(Boolean);
}

export function shortName(ref: string): string {
  return ref.replace(/^refs\/(heads|remotes)\//, "");
}

function applyRefspec(refspec: string, ref: string): string | undefined {
  const [from = "", to] = refspec.replace(/^\+/, "").split(":");
  const [prefix = "", suffix] = from.split("*");
  if (suffix === undefined) return from === ref ? to : undefined;
  if (!ref.startsWith(prefix) || !ref.endsWith(suffix)) return undefined;
  return to?.split("*").join(ref.slice(prefix.length, ref.length - suffix.length));
}

function shownUrl(config: Config, url: string): string {
  return withoutCredentials(rewrite(config, url, "insteadof") ?? url);
}

/** Applies the longest matching `url.<base>.insteadOf` or `pushInsteadOf`. */
function rewrite(config: Config, url: string, rule: string): string | undefined {
  const [longest] = config
    .matching(new RegExp(`^url\\.(.+)\\.${rule}$`, "s"))
    .filter(({ value }) => url.startsWith(value))
    .sort((a, b) => b.value.length - a.value.length);
  return longest && longest.name + url.slice(longest.value.length);
}

/** An HTTP URL may hold a token in its user name or query. An SSH user name is not secret. */
function withoutCredentials(url: string): string {
  if (/^[^/]*https?:\/\//i.test(url)) return url.replace(/\/\/[^/]*@/, "//").replace(/\?.*/s, "");
  return url.replace(/(\/\/[^/:@]*):[^/]*@/, "$1@");
}

/** Makes a bare or single-branch clone keep a copy of every branch of the remote. */
export function fetchAllCommand(remote: string): string {
  const name = shellQuote(remote);
  // Without --add, set-branches fails in a bare clone, which has no refspec to replace.
  return `git remote set-branches --add ${name} '*' && git fetch ${name}`;
}
