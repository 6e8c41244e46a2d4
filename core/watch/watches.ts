// What the engine asks of a way to watch files.
import type { ChangeToken } from "./change-token.js";

export interface Watch {
  /** The workspaces and sources that need it. */
  readonly owners: Set<object>;
  readonly token: ChangeToken;
  end(): void;
}

/** Whether a walk added a watch, and whether it added one on the way to an excluded folder. */
export interface NewWatches {
  any: boolean;
  aboveExcluded: boolean;
}

/** It outlasts changes below its path. */
export interface TreeWatch extends Watch {
  /** Starts a new token for what is excluded, which a change to a file with one of these names invalidates. */
  resetLayout(decidedBy: readonly string[]): ChangeToken;
  /** A token for the tree's current content. It also brings the layout's token up to date. */
  renew(): ChangeToken;
  /** From now on, leaves out these folders and passes over the ignored entries. */
  walk(excluded: ReadonlySet<string>, isIgnored?: (path: string) => boolean): NewWatches;
}

/** Each method throws when it cannot watch. */
export interface Watches {
  /** A watch that ends at the first change. */
  path(path: string, depth: "entry" | "children", onEnd: () => void): Watch;
  tree(path: string, onEnd: () => void): TreeWatch;
}
