import { chromium } from "playwright-core";
import { findProgram, MACHINE_PATH } from "../../support/find-program.js";

/** Starts the `chromium` on the PATH, with its own use of the network turned off. */
export function launch() {
  const args = ["gpu", "quic", "background-networking", "component-update", "sync"];
  return chromium.launch({
    executablePath: findProgram("chromium"),
    env: { ...process.env, PATH: MACHINE_PATH },
    args: [...args.map((feature) => `--disable-${feature}`), "--no-first-run"],
  });
}
