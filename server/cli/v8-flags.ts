// Tunes V8 for one list, or for a server.

/** V8 may always have this much room for young objects, since less costs many more collections. */
const YOUNG_BYTES = 7_500_000;
const SAMPLE_MS = 250;
/** A list that waits for git uses about half of this share of a core. */
const BUSY_SHARE = 0.8;

/**
 * V8 optimises and collects garbage on other threads, for speed and short pauses later on. Most lists
 * gain neither, and those threads take the cores from their git processes. One that turns out to
 * compute, as when it first reads every transcript, gets the optimiser back.
 */
export function leaveCoresToGit(): void {
  const v8 = process.getBuiltinModule("node:v8");
  v8.setFlagsFromString("--no-opt --no-incremental-marking");
  let before = process.cpuUsage();
  const timer = setInterval(() => {
    const { user, system } = process.cpuUsage(before);
    before = process.cpuUsage();
    if ((user + system) / 1000 < BUSY_SHARE * SAMPLE_MS) return;
    v8.setFlagsFromString("--opt");
    clearInterval(timer);
  }, SAMPLE_MS).unref();
}

/** Left alone, V8 lets garbage grow to several times a server's live data on a machine with memory to spare. */
export function limitGarbage(): void {
  const v8 = process.getBuiltinModule("node:v8");
  v8.setFlagsFromString("--heap-growing-percent=20");
  // Helper threads would take the cores from git, and save little with so few young objects.
  v8.setFlagsFromString("--no-parallel-scavenge");

  // The room for young objects can be limited only on Node's command line, but its growth can be paused.
  let grows = true;
  function letGrow(wanted: boolean): void {
    if (wanted !== grows) v8.setFlagsFromString(`--semi-space-growth-factor=${wanted ? 2 : 1}`);
    grows = wanted;
  }
  new PerformanceObserver(() => {
    const spaces = v8.getHeapSpaceStatistics();
    const sizeOf = (name: string) => spaces.find((it) => it.space_name === name)?.space_size ?? 0;
    letGrow(sizeOf("new_space") < Math.max(YOUNG_BYTES, sizeOf("old_space") / 5));
  }).observe({ type: "gc" });
  // The compiled code that is saved at exit holds only under the flags that the next start has.
  process.prependOnceListener("exit", () => letGrow(true));
}
