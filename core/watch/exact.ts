import type { Folders } from "./folders.js";
import { isGarbled, toRaw } from "./raw-path.js";
import { Subscription } from "./subscription.js";
import { Tree } from "./tree.js";
import type { Watches } from "./watches.js";

/** Watches each folder by itself, which on Linux misses no change. */
export function exactWatches(folders: Folders): Watches {
  return {
    path: (path, depth, onEnd) =>
      start(new Subscription(folders, onEnd), path, (created, raw) =>
        depth === "children" ? created.followChildren(raw) : created.follow(raw, false),
      ),
    tree: (path, onEnd) => start(new Tree(folders, onEnd), path, (tree, raw) => tree.start(raw)),
  };
}

function start<S extends Subscription>(
  created: S,
  path: string,
  follow: (created: S, raw: string) => unknown,
): S {
  // A watch on a garbled path would miss changes to the file that was meant.
  if (isGarbled(path)) throw new Error("a path that it depends on is not UTF-8");
  try {
    follow(created, toRaw(path));
    return created;
  } catch (error) {
    created.end();
    throw error;
  }
}
