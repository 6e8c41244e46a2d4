/**
 * Notices when the kernel's event queue may have overflowed, which Node does not report. An event
 * loop has one such queue, whatever the number of hosts, so this state belongs to the module.
 */
const alarms = new Map<() => void, number>();
let events = 0;

/** Calls `alarm` after any turn of the event loop that takes more than half of `capacity` events. */
export function onOverflow(capacity: number, alarm: () => void): () => void {
  alarms.set(alarm, capacity / 2);
  return () => void alarms.delete(alarm);
}

/** Counts an event that took a place in the queue. */
export function countEvent(): void {
  // Node drains the whole queue in one turn. The count lasts two, to span that turn wherever it starts.
  if (events++ === 0) setImmediate(() => setImmediate(() => (events = 0)));
  for (const [alarm, threshold] of alarms) if (events === Math.ceil(threshold)) alarm();
}
