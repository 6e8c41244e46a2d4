import type { Workspace } from "fleetmeta/plugin";
import { gitFact, type AnyForge, type Context } from "./context.js";
import type { Remote, Repository } from "./remotes.js";

/** A branch on the forge that a pull request may have been opened from. */
export interface Head {
  branch: string;
  /** The repositories that the local branch is pushed to. */
  repositories: string[];
  /** The other remotes, which may be other people's: a pull request must match by its commits. */
  others: string[];
  /** Its remote-tracking ref, if it may merely be the branch that the local one started from. */
  inheritedFrom?: string;
  /**
   * Whether it is in `origin` or the base repository, whose default branch is only a starting
   * point.
   */
  home: boolean;
}

/** Where to look for a local branch's pull request. */
export interface Target {
  branch: string;
  base: Repository;
  /** Whether the branch is a bookmark at a detached HEAD. */
  detached?: boolean;
  /** Set when the branch tracks the head ref of a pull request. */
  number?: number;
  /** The likeliest first. */
  heads: Head[];
}

type Tracking = Record<"remote" | "merge" | "push_remote" | "push_default", string | null>;

interface Checkout {
  workspace: Workspace;
  context: Context;
  remotes: Remote[];
  base: Repository;
}

const NO_TRACKING: Tracking = { remote: null, merge: null, push_remote: null, push_default: null };

/** Undefined on a detached HEAD, unless it is at a bookmark. */
export async function targetOf(
  workspace: Workspace,
  context: Context,
): Promise<Target | undefined> {
  const { forge } = context;
  const [branch, tracking, remotes] = await Promise.all([
    gitFact<string | null>(workspace, "git_branch"),
    gitFact<Tracking | null>(workspace, "git_tracking"),
    context.remotes.on(forge, workspace),
  ]);
  const base = baseOf(remotes, forge);
  if (!base) return undefined;
  const checkout = { workspace, context, remotes, base };
  if (branch) return branchTarget(branch, tracking ?? NO_TRACKING, checkout);

  const bookmarks = await gitFact<string[]>(workspace, "git_bookmarks");
  const targets = await Promise.all(
    bookmarks.map((name) => branchTarget(name, NO_TRACKING, checkout)),
  );
  const heads = targets.flatMap((target) => target.heads);
  return targets[0] && { ...targets[0], heads, detached: true };
}

async function branchTarget(
  branch: string,
  tracking: Tracking,
  { workspace, context, remotes, base }: Checkout,
): Promise<Target> {
  const { forge } = context;
  const locate = async (nameOrUrl: string | null, side: "fetch" | "push") =>
    remotes.find(({ name }) => name === nameOrUrl)?.[side] ??
    context.remotes.repositoryAt([nameOrUrl ?? ""], forge, workspace);
  const tracked = await locate(tracking.remote, "fetch");
  const number = /\/(\d{1,9})(\/|$)/.exec(tracking.merge ?? "")?.[1];
  if (number && tracking.merge === forge.headRef.replace("N", number)) {
    return { branch, base: tracked ?? base, number: Number(number), heads: [] };
  }

  const names = (...repositories: (Repository | undefined)[]) => [
    ...new Set(repositories.flatMap((each) => (each?.server === base.server ? each.name : []))),
  ];
  const trackedBranch = tracked && /^refs\/heads\/(.+)/.exec(tracking.merge ?? "")?.[1];
  const origin = await locate("origin", "push");
  const pushed = await locate(tracking.push_remote ?? tracking.remote, "push");
  // A branch cut from `upstream/main` tracks upstream, and is still pushed to origin.
  const repositories =
    trackedBranch === branch
      ? names(pushed, tracked)
      : names(pushed, tracking.push_remote ? undefined : (origin ?? base));
  const others = names(...remotes.map(({ push }) => push)).filter(
    (name) => !repositories.includes(name),
  );
  const own: Head = { branch, repositories, others, home: false };
  if (!trackedBranch || trackedBranch === branch) return { branch, base, heads: [own] };

  const home = tracking.remote === "origin" || tracked.name === base.name;
  if (home && (await isBaseBranch(trackedBranch, workspace, remotes))) {
    return { branch, base, heads: [own] };
  }
  const pushesThere = /^(upstream|tracking)$/.test(tracking.push_default ?? "");
  const other: Head = {
    branch: trackedBranch,
    repositories: names(tracked, pushed),
    others: [],
    inheritedFrom:
      home && !pushesThere ? `refs/remotes/${tracking.remote}/${trackedBranch}` : undefined,
    home,
  };
  return { branch, base, heads: pushesThere ? [other, own] : [own, other] };
}

/** The repository that pull requests go to: the one that the user chose, or else the likeliest. */
function baseOf(remotes: readonly Remote[], { title }: AnyForge): Repository | undefined {
  const usualNames = ["upstream", title.toLowerCase(), "origin"];
  const ranked = [
    ...usualNames.flatMap((wanted) => remotes.filter(({ name }) => name === wanted)),
    ...remotes,
  ];
  const chosen = ranked.find(({ resolved }) => resolved) ?? ranked[0];
  const named = chosen?.resolved?.includes("/") ? chosen.resolved.toLowerCase() : undefined;
  if (!chosen || !named) return chosen?.fetch;
  // The setting may start with `base:` or with the server's name.
  const { server } = chosen.fetch;
  return { server, name: named.replace(/^base:/, "").replace(`${server.name}/`, "") };
}

/** Saves a request when git knows the default branch. Otherwise the forge's response names it. */
async function isBaseBranch(
  branch: string,
  workspace: Workspace,
  remotes: readonly Remote[],
): Promise<boolean> {
  const base = await gitFact<string | null>(workspace, "git_base").catch(() => null);
  return base === branch || remotes.some(({ name }) => base === `${name}/${branch}`);
}
