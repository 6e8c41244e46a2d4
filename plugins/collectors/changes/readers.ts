import { createHash } from "node:crypto";
import { posix } from "node:path";
import type { Json, PeerGroup, PluginHost, Workspace } from "fleetmeta/plugin";
import picomatch from "picomatch";
import { baseConflicts } from "./base-conflicts.js";
import { changedPaths, readBaseName, readChange, type Change } from "./change.js";
import { Checkout, gitField, type Folders } from "./checkout.js";
import { ownPaths, renamesOf } from "./claims.js";
import { CommittedConflicts } from "./committed.js";
import { OverlapFinder, Overlaps } from "./overlaps.js";
import { Pairs } from "./pair.js";
import { Surveyor } from "./survey.js";

const SAME_REPOSITORY = { by: { field: "change_peer_keys", from: "changes" } };
/** Comparing a fleet may take this many times as long as collecting one workspace. */
const COMPARING_FACTOR = 10;
/** The host and path of `scheme://user@host:port/path` or `user@host:path`. */
const ADDRESS = /^(?:[a-z+]+:\/\/(?:[^/]*@)?([^/:]+)(?::\d*)?|(?:[^/]*@)?([^/:]+):(?!\/\/))(.*)$/i;

export type Readers = ReturnType<typeof createReaders>;

/** The function that reads each field. */
export function createReaders(host: PluginHost, ignore: readonly string[]) {
  const isIgnored = matcherOf(ignore);
  const surveyor = new Surveyor(host, isIgnored);
  const pairs = new Pairs(host, isIgnored);
  const finder = new OverlapFinder(pairs);
  const committed = new CommittedConflicts(host, pairs);

  /** A field that is null where there is no change to measure. */
  const ofChange =
    (read: (change: Change, workspace: Workspace) => Json | Promise<Json>) =>
    async (workspace: Workspace) => {
      const change = await workspace.share("change", () => readChange(workspace), { watch: true });
      return change && read(change, workspace);
    };

  /** All that it reads has a timeout of its own, so this one need only allow for waiting its turn. */
  function amongPeers<T>(
    workspace: Workspace,
    key: string,
    use: (peers: PeerGroup) => Promise<T>,
    compare = false,
  ) {
    const options = { watch: true, timeout: (COMPARING_FACTOR * host.timeouts.collection) / 1000 };
    return workspace.share(
      key,
      () => workspace.withPeers(use, { ...SAME_REPOSITORY, compare }),
      options,
    );
  }

  const ofOverlaps = (read: (overlaps: Overlaps) => Json) =>
    ofChange(async ({ diff, history }, workspace) => {
      if (diff.edits.length === 0 && history.commits.size === 0) return read(Overlaps.NONE);
      const find = async (peers: PeerGroup) =>
        finder.find(workspace, await surveyor.surveyOf(peers));
      return read(await amongPeers(workspace, "overlaps", find, true));
    });

  return {
    change_base: readBaseName,
    change_files: ofChange(({ diff }) => diff.edits.length),
    change_additions: ofChange(({ diff }) => diff.countLines("added")),
    change_deletions: ofChange(({ diff }) => diff.countLines("deleted")),
    change_paths: ofChange(changedPaths),
    change_renames: ofChange(renamesOf),
    async change_prefix(workspace: Workspace) {
      const folders = await gitField<Folders>(workspace, "git_folders");
      return (folders && posix.relative(folders.top, workspace.path)) || null;
    },
    async change_checkout(workspace: Workspace) {
      const checkout = await Checkout.of(workspace);
      return checkout && createHash("sha256").update(checkout.location).digest("hex").slice(0, 8);
    },
    change_base_conflicts: ofChange(baseConflicts),
    change_overlaps: ofOverlaps((overlaps) => overlaps.list()),
    change_overlap_summary: ofOverlaps(({ summary }) => summary),
    change_conflict_count: ofOverlaps(({ conflictCount }) => conflictCount),
    change_own_paths: ofChange(async (change, workspace) => {
      if (change.history.commits.size === 0) return changedPaths(change);
      const read = async (peers: PeerGroup) => {
        const survey = await surveyor.surveyOf(peers);
        return ownPaths(survey.claimOf(workspace), [...survey.claims.values()]);
      };
      return workspace.withPeers(read, SAME_REPOSITORY);
    }),
    change_group: (workspace: Workspace) =>
      workspace.withPeers(({ members }) => members[0]?.id, SAME_REPOSITORY),
    change_peer_keys: peerKeys,
    change_committed_base_conflicts: (workspace: Workspace) => committed.withBase(workspace),
    change_parent: (workspace: Workspace) => committed.parentOf(workspace),
    change_committed_peer_conflicts: (workspace: Workspace) =>
      amongPeers(workspace, "rivals", (peers) => committed.withPeers(workspace, peers)),
  };
}

/** As in `.gitignore`, a glob without a slash matches at any depth, and a folder covers its files. */
function matcherOf(globs: readonly string[]): (path: string) => boolean {
  const patterns = globs.flatMap((given) => {
    const glob = given.replace(/\/$/, "");
    const anchored = glob.includes("/") ? glob.replace(/^\.?\//, "") : `**/${glob}`;
    return [anchored, `${anchored}/**`];
  });
  return picomatch(patterns, { dot: true, nonegate: true });
}

/** What the checkouts of one repository have in common: its git folder, or a remote's address. */
async function peerKeys(workspace: Workspace): Promise<string[]> {
  const [folders, remotes = []] = await Promise.all([
    gitField<Folders>(workspace, "git_folders"),
    gitField<{ name: string; url: string }[]>(workspace, "git_remotes"),
  ]);
  if (!folders) return [];
  const onThisMachine = (path: string) => withoutSuffix(workspace.locationOf(path));
  // Any other remote may be another project, such as the source of a subtree.
  const usual = remotes.filter(({ name }) => name === "origin" || name === "upstream");
  const keys = (usual.length > 0 ? usual : remotes.slice(0, 1)).flatMap(({ url }) => {
    const [, urlHost, scpHost, path = ""] = ADDRESS.exec(url) ?? [];
    const host = urlHost ?? scpHost;
    if (host) return posix.join(host, withoutSuffix(path)).toLowerCase();
    const folder = posix.resolve(folders.top, url.replace(/^file:\/\//, ""));
    // The same path on another machine is most likely the same shared folder.
    return [onThisMachine(folder), withoutSuffix(folder)];
  });
  return [onThisMachine(folders.common_dir), ...keys];
}

const withoutSuffix = (path: string) => path.replace(/\/?(\.git)?\/*$/, "");
