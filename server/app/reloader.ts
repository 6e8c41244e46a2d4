import { unwatchFile, watchFile } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../core/base/errors.js";
import type { LocalApp } from "./app.js";

/** Polling sees a file appear, be replaced or change behind a link, on every system. */
const POLL_MS = 500;
/** An editor may empty a file before it writes it, and an empty configuration is a valid one. */
const SETTLE_MS = 100;

/** Prepares a front door for a new app, and gives the step that switches to it. It may throw. */
type Prepare = (app: LocalApp) => () => void;

/** Replaces a long-lived app when its configuration changes. A broken one leaves the old app running. */
export class Reloader {
  private readonly doors: Prepare[] = [];
  private reloading = Promise.resolve();
  /** Set while the current app's workers run. */
  private stopWorkers?: () => Promise<void>;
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

  /** Runs the workers of the current app, and then of each later one, never two apps' at once. */
  startWorkers(): Promise<void> {
    return (this.reloading = this.reloading.then(async () => {
      this.stopWorkers = await this.app.startWorkers();
    }));
  }

  async dispose(): Promise<void> {
    for (const file of this.app.configFiles) unwatchFile(file, this.onChange);
    await this.reloading;
    await this.stopWorkers?.();
    await this.app.dispose();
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
      await this.stopWorkers?.();
      this.stopWorkers &&= await started.startWorkers();
      await old.dispose();
    } catch (error) {
      old.log.error("the new configuration is broken, so the old one stays", {
        error: messageOf(error),
      });
      if (next !== this.app) await next?.dispose();
    }
  }
}
