import { execSync } from "node:child_process";
import { chromium } from "playwright-core";

/** Starts the `chromium` on the PATH, with its own use of the network turned off. */
export function launch() {
  const args = ["gpu", "quic", "background-networking", "component-update", "sync"];
  return chromium.launch({
    executablePath: execSync("command -v chromium", { encoding: "utf8" }).trim(),
    args: [...args.map((feature) => `--disable-${feature}`), "--no-first-run"],
  });
}
