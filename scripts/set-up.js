// Makes a checkout ready to run: installs its dependencies if they are missing or old, and builds.
import { execSync } from "node:child_process";
import { statSync } from "node:fs";

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const installed = changedAt("node_modules/.package-lock.json") >= changedAt("package-lock.json");

// Installing builds too. Progress goes to stderr, which leaves stdout to whatever runs next.
execSync(installed ? "npm run --silent build" : "npm ci --include=dev", {
  stdio: ["ignore", 2, 2],
});
