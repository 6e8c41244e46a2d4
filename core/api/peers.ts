import type { Awaitable } from "./fields.js";
import type { ShareOptions, Workspace } from "./workspace.js";

/** What makes workspaces peers, besides a source giving them the same `repository`. */
export interface PeerOptions {
  /**
   * A field whose value is a string or a list of strings, such as a remote's address. Workspaces
   * that have one in common are peers. It is read in the whole fleet; where it cannot be read,
   * its last known value counts.
   */
  by?: { field: string; from?: string };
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
