import type { Duration } from "./duration.js";
import type { Awaitable, Json } from "./fields.js";
import type { ExecOptions, ExecResult } from "./machine.js";
import type { AgentSession } from "./status.js";
import type { Transcript } from "./transcripts.js";

/** What an agent is doing. */
export type Status = "busy" | "waiting" | "idle" | "offline" | "unknown";

/** The state of the agent that works in a workspace. */
export interface AgentState {
  /** What the agent is doing. */
  status: Status;
  /** Says more than `status` can, such as why it is `unknown`. */
  detail?: string;
  /** The agent's latest message. */
  task?: string;
  /** What a waiting agent asks; null when it is known to have asked nothing. Absent, `task` is used. */
  question?: string | null;
  /** When the agent last reported, as an ISO 8601 string. Absent if it never has. */
  reportedAt?: string;
  /** Whether its turn ended in an error, or its program died in mid-turn, with nothing since and unseen. */
  failed?: boolean;
  /**
   * Whether a session or report that may be its own could not be read, for the reason in `detail`.
   * `status` then rests on the others, so `unknown` does not mean that no agent is there.
   */
  unreadable?: boolean;
  /** Whether an agent program is or may be running in the workspace's folder, even an idle one. */
  live?: boolean;
  /** The sessions of agent programs in the workspace, most urgent first. Absent when there are none. */
  sessions?: readonly AgentSession[];
}

/** What a tree's watch leaves out. */
export interface Exclusion {
  /**
   * Returns the folders to leave out, relative to the tree. If the result depends on files outside
   * the tree, `watch` them here.
   */
  folders(): Promise<readonly string[]>;
  /**
   * Returns a test for the files and folders whose changes do not count, by their path in the tree.
   * The test runs on every file event, so it must be quick. It is asked for whenever `folders` is.
   */
  entries?(): Promise<(path: string) => boolean>;
  /** The names of files inside the tree that the results depend on, such as `.gitignore`. */
  decidedBy?: readonly string[];
  /**
   * Whether each of those files decides only about what is in or below its own folder, which often
   * saves a second call of `folders`. Leave it out if a file can exclude a folder elsewhere in the
   * tree, or a change may be missed.
   */
  decidedFromAbove?: boolean;
}

/**
 * A path to watch, absolute or relative to the workspace; it need not exist yet. `entry` is the file
 * or folder itself, `children` (the default) adds a folder's direct entries, and `tree` all below it.
 */
export type WatchTarget =
  | string
  | {
      path: string;
      depth?: "entry" | "children" | "tree";
      exclude?: Exclusion;
      /**
       * For what an agent writes all the time. While changes keep coming, listeners then see them only
       * after a rest, of ten times what the workspace's `brief` commands took. Callers still see each.
       */
      paced?: boolean;
    };

/** How a piece of work is shared; see {@link Tracker.share}. */
export interface ShareOptions {
  /** Caches the result until something that the work watched or read changes. */
  watch?: boolean;
  /** Keeps the cached result even under `forceRefresh`: for work that only sets up watches. */
  survivesRefresh?: boolean;
  /**
   * With `watch`: other shared work, and a tree's exclusion, that used this result run again only if
   * it comes out different, not whenever its files change. The result must be plain data, and is
   * compared deeply.
   */
  compare?: boolean;
  /** `machine` shares the result with the other workspaces of the same machine. */
  across?: "workspace" | "machine";
  /** A timeout for the work itself. Without one, the timeouts of its callers apply. */
  timeout?: Duration;
}

/**
 * Records what the running `collect`, `read` or `list` depends on, so that the host knows when to
 * invalidate its result. Each member refers to whichever call is running when it is used, so read
 * `signal` inside `read`, not once in `collect`, and use none from a timer that outlives the call.
 */
export interface Tracker {
  /** Aborted when the running call times out, or no request needs its result any more. */
  readonly signal: AbortSignal;
  /** Whether the caller asked to bypass every cache, a plugin's own included. */
  readonly forceRefresh: boolean;
  /** Whether this host is watching the workspace's files, which it may begin after its first answer. */
  readonly watching: boolean;
  /** Whether this host keeps running, so that work done to keep a value can pay off. */
  readonly longLived: boolean;
  /** Makes the result depend on these paths. Await it before reading them. */
  watch(...targets: WatchTarget[]): Promise<void>;
  /**
   * Expires the cached result at this time, in milliseconds since the epoch. Listeners get the next
   * one within half a minute or, with `promptly`, at once: for a value that changes at that time.
   */
  expireAt(time: number, options?: { promptly?: boolean }): void;
  /**
   * Runs `work` at most once per collection, however many fields call it, and makes each of them
   * depend on what it read. Use this instead of keeping a promise, which hides those dependencies.
   * The key is private to the plugin, and must include every input of the work.
   */
  share<T>(key: string, work: () => Awaitable<T>, options?: ShareOptions): Promise<T>;
}

/** Commands that a workspace defines, and the file contents that an approval of them covers. */
export interface TrustRequest {
  /** The file to name in messages, relative to the workspace. */
  file: string;
  /** Every file that decides what runs, by path; undefined for one that is absent. */
  contents: Record<string, string | undefined>;
  /**
   * For some files of `contents`, the part that decides what runs; empty where nothing does. An
   * approval survives edits that leave these as they are. They are stored with it, to show what has
   * changed, so give none for a file of secrets.
   */
  excerpts?: Record<string, string>;
  /** A sentence for `fleetmeta trust` to show, such as why a file counts whole. */
  note?: string;
  /** What `fleetmeta trust` shows before it asks. */
  commands: readonly { name: string; command: string }[];
  /**
   * Set it when `contents` cannot pin down what runs, as with a file that is chosen at run time,
   * and say why. `fleetmeta trust` then gives this reason and approves nothing, so that only
   * `trust: true` or `--trust` runs the commands.
   */
  unapprovable?: string;
}

/** A process that works in a workspace; see {@link Workspace.processes}. */
export interface WorkspaceProcess {
  /** Its id on the workspace's machine. */
  pid: number;
  /** The name of its program, without arguments, which may hold secrets. */
  program: string;
  /** The real path of its working folder: the workspace's, or one below it. */
  folder: string;
  /** The device of its controlling terminal, such as `/dev/pts/3`, if it has one. */
  terminal?: string;
}

/**
 * A collector's only way into a workspace: the same on every machine. One object serves every call,
 * and its members work only while the `collect`, `read` or `extract` that uses them is running.
 */
export interface Workspace extends Tracker {
  /** A stable id, derived from the workspace's {@link WorkspaceSpec.key}. */
  readonly id: string;
  /** The name that lists show. It can change when another workspace has the same name. */
  readonly name: string;
  /** The workspace's folder on its own machine. */
  readonly path: string;
  /** The {@link Machine.id} of its machine. */
  readonly machineId: string;
  /**
   * Identifies an absolute path of its machine. The string is the same on every machine that has
   * that very file or folder, as a container has through a bind mount.
   */
  locationOf(path: string): string;
  /**
   * Whether its folder, or a part of it, is mounted on another machine of the fleet, or mounted from
   * a workspace there. Also true while an entry that uses mounts cannot be listed. Call it in a
   * field's `read`, not in `collect`.
   */
  isShared(): Promise<boolean>;
  /** Whether the operator trusts it outright, through `trust: true` or `--trust`. */
  readonly trusted: boolean;
  /**
   * Reads a regular file of at most 1 MiB inside the workspace; undefined when absent. `anywhere`
   * allows a path outside it that the plugin itself chose, such as a linked worktree's git folder.
   */
  readFile(path: string, options?: { anywhere?: boolean }): Promise<string | undefined>;
  /** Runs a program in the workspace's folder, without a shell. A missing program exits 127. */
  exec(program: string, args?: readonly string[], options?: ExecOptions): Promise<ExecResult>;
  /**
   * Reads another field. Returns undefined when the workspace has no such field, and rejects with a
   * {@link FieldError} when the field failed, is stale or depends on the caller. `from` reads the
   * named plugin's own definition, ignoring overrides. Inside `collect`, only lower collectors'
   * fields can be read.
   */
  field(name: string, options?: { from?: string }): Promise<Json | undefined>;
  /** The names that `field` can read, without reading any. */
  fieldNames(): Promise<string[]>;
  /**
   * The plugin that fills a role here, for use as `from`; undefined when none does. A role is a
   * list of fields, of which the first is essential. The highest plugin that has the first and at
   * least one more fills it, and the user's own fields do only when no plugin does. Rejects when a
   * collector that might have filled it failed.
   */
  providerOf(role: readonly string[]): Promise<string | undefined>;
  /**
   * Calls `use` with the checkouts of this workspace's repository, and keeps their machines
   * connected meanwhile. The result also depends on peers coming and going. Call it in a field's
   * `read`, not in `collect`.
   */
  withPeers<T>(use: (peers: PeerGroup) => Awaitable<T>, options?: PeerOptions): Promise<T>;
  /**
   * The processes whose working folder is in the workspace, without fleetmeta's own. Those of other
   * users are seen only by root. A request scans each machine once, and a result that used the scan
   * is not cached by `watch`. Rejects where processes cannot be seen, as from a sandbox. For a
   * workspace with a {@link WorkspaceSpec.revision}, it also rejects unless the request forces a
   * refresh. `openFiles` adds those that run a program from it or have one of its files open, at a
   * higher cost; `folder` may then be that file.
   */
  processes(options?: { openFiles?: boolean }): Promise<WorkspaceProcess[]>;
  /**
   * The transcripts of every agent program on the workspace's whole machine, each program's newest
   * first. With `watch`, the result holds until one of them changes. Like `processes`, it rejects for
   * a workspace with a {@link WorkspaceSpec.revision} unless the request forces a refresh.
   */
  transcripts(): Promise<Transcript[]>;
  /**
   * Those of these absolute paths that are the workspace's own: they lead into its folder, and into no
   * other workspace, removed worktree or checkout there but a submodule. They need not exist any more.
   */
  ownFolders(folders: readonly string[]): Promise<string[]>;
  /** The state of the workspace's agent. */
  agent(): Promise<AgentState>;
  /**
   * Call it in `collect` when the fields come from the workspace's own files. Until they are
   * trusted, the host reads none of this collector's fields and applies none of its masks.
   *
   * In `read`, run the text that you passed, as with `sh -c`, and never the file: an agent may edit
   * that while the command waits for its turn. If a program must open the files itself, compare
   * their digests in the same `exec`, which narrows that gap to the program's start-up.
   */
  requireTrust(request: TrustRequest): Promise<boolean>;
}

/** What makes workspaces peers, besides a source giving them the same `repository`. */
export interface PeerOptions {
  /**
   * A field whose value is a string or a list of strings, such as a remote's address. Workspaces
   * that have one in common are peers. It is read in the whole fleet; where it cannot be read,
   * its last known value counts.
   */
  by?: { field: string; from?: string };
  /**
   * After a change in any peer, a list first calls `use` again, and keeps the fields that used its
   * result if that is the same (`===`). It must then have no other effect.
   */
  compare?: boolean;
}

/** The checkouts of one repository; see {@link Workspace.withPeers}. */
export interface PeerGroup {
  /**
   * All of them by name, the asking workspace included: find that one by its `id`. Whatever is read
   * through a member is tracked like any other read. A member may be unreachable.
   */
  readonly members: readonly Workspace[];
  /**
   * Like {@link Tracker.share}, but shared by the whole group. Read every member in here, so that
   * each is read once, not once for each of its peers.
   */
  share<T>(
    key: string,
    work: () => Awaitable<T>,
    options?: Pick<ShareOptions, "watch" | "timeout">,
  ): Promise<T>;
}
