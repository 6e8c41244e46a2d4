import { unwatchFile, watchFile } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../core/base/errors.js";
import type { RunningWorkers } from "../../core/features/workers/workers.js";
import type { LocalApp } from "./app.js";

/** Polling sees a file appear, be replaced or change behind a link, on every system. */
const POLL_MS = 500;
/** An editor may empty a file before it writes it, and an empty configuration is a valid one. */
const SETTLE_MS = 100;
/** How long a replaced app is kept for a worker that is finishing something, such as a delivery. */
const LONGEST_RETIREMENT_MS = 5 * 60_000;

/** Prepares a front door for a new app, and gives the step that switches to it. It may throw. */
type Prepare = (app: LocalApp) => () => void;

/** Replaces a long-lived app when its configuration changes. A broken one leaves the old app running. */
export class Reloader {
  private readonly doors: Prepare[] = [];
  private reloading = Promise.resolve();
  private workers?: RunningWorkers;
  private readonly retiring = new Set<LocalApp>();
  private readonly onChange = () =>
    void (this.reloading = this.reloading.then(() => this.reload()));

  constructor(
    private app: LocalApp,
    private readonly start: () => Promise<LocalApp>,
  ) {
    for (const file of app.configFiles)
      watchFile(file, { interval: POLL_MS, persistent: false }, this.onChange);
    // A file may have been saved while the app was starting.
    if (app.isOutdated()) this.onChange();
  }

  get current(): LocalApp {
    return this.app;
  }

  /** Calls `prepare` for the current app, and for each later one. */
  attach(prepare: Prepare): void {
    prepare(this.app)();
    this.doors.push(prepare);
  }

  /** Runs the workers of the current app, and then of each later one. */
  startWorkers(): Promise<void> {
    return (this.reloading = this.reloading.then(async () => {
      this.workers = await this.app.startWorkers();
    }));
  }

  async dispose(): Promise<void> {
    for (const file of this.app.configFiles) unwatchFile(file, this.onChange);
    await this.reloading;
    await this.workers?.stop();
    await Promise.all([this.app, ...this.retiring].map((app) => app.dispose()));
  }

  /** Never rejects. */
  private async reload(): Promise<void> {
    await sleep(SETTLE_MS);
    const old = this.app;
    if (!old.isOutdated()) return;
    let next: LocalApp | undefined;
    try {
      const started = (next = await this.start());
      for (const switchOver of this.doors.map((prepare) => prepare(started))) switchOver();
      this.app = started;
      started.log.info("the configuration was reloaded");
      await this.workers?.stop();
      void this.retire(old, this.workers);
      this.workers &&= await started.startWorkers();
    } catch (error) {
      old.log.error("the new configuration is broken, so the old one stays", {
        error: messageOf(error),
      });
      if (next !== this.app) await next?.dispose();
    }
  }

  private async retire(app: LocalApp, workers: RunningWorkers | undefined): Promise<void> {
    app.close();
    this.retiring.add(app);
    await Promise.race([workers?.returned, sleep(LONGEST_RETIREMENT_MS, null, { ref: false })]);
    await app.dispose().catch((error: unknown) => app.log.warn(messageOf(error)));
    this.retiring.delete(app);
  }
}
