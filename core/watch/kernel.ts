import { readFileSync, statfsSync } from "node:fs";

/** File systems on which every change goes through this kernel, by `statfs` type. */
const RELIABLE = new Set([
  0xef53, // ext2, ext3, ext4
  0x58465342, // XFS
  0x9123683e, // Btrfs
  0xf2f52010, // F2FS
  0x2fc12fc1, // ZFS
  0xca451a4e, // bcachefs
  0x01021994, // tmpfs
  0x794c7630, // overlayfs
]);

export interface KernelLimits {
  /** How many folders this user may watch, across all programs. */
  watches: number;
  /** How many events the kernel holds before it silently drops the rest. */
  queuedEvents: number;
}

/** Undefined on a system without inotify. Freshness relies on the order of its events. */
export function readKernelLimits(): KernelLimits | undefined {
  if (process.platform !== "linux") return undefined;
  const read = (name: string) => Number(readFileSync(`/proc/sys/fs/inotify/${name}`, "utf8"));
  try {
    return { watches: read("max_user_watches"), queuedEvents: read("max_queued_events") };
  } catch {
    return undefined;
  }
}

/** False on network and shared-folder file systems, where another machine's writes raise no event. */
export function reportsChanges(path: Buffer): boolean {
  return RELIABLE.has(statfsSync(path).type);
}

/**
 * Detects a possible overflow of the inotify event queue, which Node does not report. All hosts
 * in a process share one queue, so this state belongs to the module.
 */
const thresholds = new Map<() => void, number>();
let events = 0;
/** So few may stay counted from earlier turns, which saves a trickle of events a turn for each. */
const CARRIED_EVENTS = 64;

/** Calls `callback` after any turn of the event loop that delivers half of `capacity` events or more. */
export function onOverflow(capacity: number, callback: () => void): () => void {
  thresholds.set(callback, capacity / 2);
  return () => void thresholds.delete(callback);
}

/** Counts one event read from the queue. */
export function countEvent(): void {
  // Node drains the whole queue in one turn, so the count may start over between any two.
  if (++events === CARRIED_EVENTS) setImmediate(() => (events = 0));
  for (const [callback, threshold] of thresholds) if (events === Math.ceil(threshold)) callback();
}
