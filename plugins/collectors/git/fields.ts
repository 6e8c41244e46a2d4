import type { Awaitable, Field, Json } from "fleetmeta/plugin";
import { readBase } from "./base.js";
import { readConfig } from "./config.js";
import { readParent } from "./parent.js";
import { readSafeCommand } from "./programs.js";
import { readBookmarks, isPublished } from "./published.js";
import { readHead, OPERATIONS, readCheckoutTime, readOperation } from "./head.js";
import { describeHiddenWork, readLocalWork, readWorktrees } from "./hidden-work.js";
import {
  countUnpushed,
  distanceToBase,
  distanceToUpstream,
  isUpstreamGone,
  readLastCommit,
} from "./history.js";
import { isIntegrated } from "./integrated.js";
import {
  describeUncommitted,
  hasChanges,
  hasOwnChanges,
  isOperationRunning,
  requireComplete,
  requireVerified,
} from "./uncommitted.js";
import { commitsMadeOn, readBranchOrigins, readInheritedStarts, readMoves } from "./reflog.js";
import { remotesOf, remoteUrlsOf, trackingOf, upstreamOf } from "./remotes.js";
import { readGitFile, GIT_ENV, type Repository } from "./repository.js";
import { readStatus } from "./status.js";
import { watchWorktree } from "./watch.js";
import { readWork } from "./work.js";

export type GitField = Omit<Field, "read"> & {
  read(repo: Repository): Awaitable<Json | undefined>;
};

const REPOSITORY_FIELDS: Record<string, GitField> = {
  git_remote: {
    type: "string",
    description: "The URL of origin, or else of the first remote, without credentials",
    async read(repo) {
      const remotes = remotesOf(await readConfig(repo));
      return (remotes.find(({ name }) => name === "origin") ?? remotes[0])?.url;
    },
  },
  git_remotes: {
    type: "json",
    internal: true,
    read: async (repo) => remotesOf(await readConfig(repo)),
  },
  git_env: {
    type: "json",
    internal: true,
    read: () => GIT_ENV,
  },
};

export const BARE_FIELDS: Record<string, GitField> = {
  git_bare: {
    type: "boolean",
    description: "Offered only by a bare repository, which has no branch or working tree",
    read: (repo) => repo.bare,
  },
  ...REPOSITORY_FIELDS,
};

export const CHECKOUT_FIELDS: Record<string, GitField> = {
  git_branch: {
    type: "string",
    description: "The current branch, or the one being rebased; null when detached",
    includeInList: true,
    anchor: true,
    read: async (repo) => (await readHead(repo)).branch,
  },
  git_sha: {
    type: "string",
    description: "The current commit, in 7 characters",
    includeInList: true,
    read: async (repo) => (await readHead(repo)).commit?.slice(0, 7),
  },
  git_commit: {
    type: "string",
    description: "The current commit, in full; null before the first commit",
    anchor: true,
    read: async (repo) => (await readHead(repo)).commit,
  },
  git_subject: {
    type: "string",
    description: "The current commit's subject",
    read: async (repo) => (await readLastCommit(repo))?.subject,
  },
  git_committed_at: {
    type: "string",
    description: "When the current commit was made, in UTC",
    read: async (repo) => (await readLastCommit(repo))?.at,
  },
  git_dirty: {
    type: "boolean",
    description: "Whether anything is uncommitted, untracked files included",
    read: hasChanges,
  },
  git_staged: {
    type: "number",
    description: "Entries with staged changes",
    read: async (repo) => (await readStatus(repo)).staged,
  },
  git_modified: {
    type: "number",
    description: "Entries with unstaged changes",
    read: async (repo) => requireVerified(requireComplete(await readStatus(repo))).modified,
  },
  git_untracked: {
    type: "number",
    description: "Untracked entries; a new folder is one",
    read: async (repo) => requireComplete(await readStatus(repo)).untracked,
  },
  git_conflicted: {
    type: "number",
    description: "Entries with unresolved conflicts",
    read: async (repo) => (await readStatus(repo)).conflicted,
  },
  git_operation: {
    type: "enum",
    values: OPERATIONS,
    description: "The operation that is under way",
    read: readOperation,
  },
  git_upstream: {
    type: "string",
    description: "The branch that this one tracks",
    async read(repo) {
      const [config, { branch }] = await Promise.all([readConfig(repo), readHead(repo)]);
      return upstreamOf(config, branch)?.name;
    },
  },
  git_upstream_gone: {
    type: "boolean",
    description: "Whether the upstream has been deleted",
    read: isUpstreamGone,
  },
  git_ahead: {
    type: "number",
    description: "Commits that the upstream lacks; null without one, or when it is gone",
    read: async (repo) => (await distanceToUpstream(repo))?.ahead,
  },
  git_behind: {
    type: "number",
    description: "The upstream's commits that this branch lacks",
    read: async (repo) => (await distanceToUpstream(repo))?.behind,
  },
  git_unpushed: {
    type: "number",
    description: "Commits that are on no remote; null without a remote",
    read: countUnpushed,
  },
  git_base: {
    type: "string",
    description: "The default branch that work is compared with",
    read: async (repo) => (await readBase(repo))?.name,
  },
  git_base_ahead: {
    type: "number",
    description: "Commits that the base lacks",
    read: async (repo) => (await distanceToBase(repo))?.ahead,
  },
  git_base_behind: {
    type: "number",
    description: "The base's commits that this branch lacks",
    read: async (repo) => (await distanceToBase(repo))?.behind,
  },
  git_integrated: {
    type: "boolean",
    description: "Whether its own commits are in the base, by merge, rebase or squash",
    read: isIntegrated,
  },
  git_remote_urls: {
    type: "json",
    internal: true,
    read: async (repo) => (await readConfig(repo)).once(remoteUrlsOf),
  },
  git_bookmarks: { type: "json", internal: true, read: readBookmarks },
  git_locked: {
    type: "boolean",
    description: "Whether git worktree lock protects it from removal",
    read: async (repo) => (await readGitFile(repo, repo.gitDir, "locked")) !== undefined,
  },
  git_linked: {
    type: "boolean",
    internal: true,
    read: ({ gitDir, commonDir, top, workspace }) => gitDir !== commonDir && top === workspace.path,
  },
  git_own_changes: { type: "boolean", internal: true, read: hasOwnChanges },
  git_own_work: { type: "json", internal: true, read: readWork },
  git_hidden_work: { type: "json", internal: true, read: describeHiddenWork },
  git_local_work: { type: "json", internal: true, read: readLocalWork },
  git_worktrees: { type: "json", internal: true, read: readWorktrees },
  git_checked_out_at: { type: "number", internal: true, read: readCheckoutTime },
  git_operation_running: { type: "boolean", internal: true, read: isOperationRunning },
  git_published: { type: "boolean", internal: true, read: isPublished },
  git_fingerprint: {
    type: "string",
    internal: true,
    read: async (repo) => (await import("./fingerprint.js")).readFingerprint(repo),
  },
  git_tracking: {
    type: "json",
    internal: true,
    async read(repo) {
      const [config, { branch }] = await Promise.all([readConfig(repo), readHead(repo)]);
      return branch === null ? null : trackingOf(config, branch);
    },
  },
  git_folders: {
    type: "json",
    internal: true,
    read: ({ top, gitDir, commonDir }) => ({ top, git_dir: gitDir, common_dir: commonDir }),
  },
  git_command: {
    type: "json",
    internal: true,
    read: readSafeCommand,
  },
  git_base_commit: {
    type: "string",
    internal: true,
    read: async (repo) => (await readBase(repo))?.commit,
  },
  git_worktree_watch: {
    type: "json",
    internal: true,
    read: (repo) => watchWorktree(repo).then(() => null),
  },
  git_reflog: { type: "json", internal: true, read: readMoves },
  git_made_commits: { type: "json", internal: true, read: (repo) => commitsMadeOn(repo, null) },
  git_inherited_starts: { type: "json", internal: true, read: readInheritedStarts },
  git_parent: { type: "json", internal: true, read: readParent },
  git_uncommitted: { type: "json", internal: true, read: describeUncommitted },
  git_branch_origins: { type: "json", internal: true, read: readBranchOrigins },
  ...REPOSITORY_FIELDS,
};
