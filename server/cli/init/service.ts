// The text that makes the system's service manager run `fleetmeta serve` for the user.
import { homedir } from "node:os";
import { join } from "node:path";
import { parseEnv } from "node:util";
import { Environment } from "../../../core/base/environment.js";
import { readText } from "../../../core/base/files.js";
import { PACKAGE_ROOT } from "../../../core/base/package.js";
import { checkPaths } from "../arguments.js";
import { withHost } from "../host.js";

/** The unit or job for this system, which serves these folders, or else the configured workspaces. */
export async function describeService(paths: string[], config = process.env.FLEETMETA_CONFIG) {
  const environment = new Environment(process.env);
  const named = checkPaths(paths);
  const { configured, variables } = await withHost({ config }, {}, async ({ operations }) => ({
    ...operations.fleetSettings(),
    variables: await operations.serviceVariables(process.env),
  }));
  // A service has no current directory of the user's, so with nothing configured this one is named.
  const folders = named.length > 0 || configured ? named : ["."];
  const words = [
    ...[process.execPath, join(PACKAGE_ROOT, "dist/bin/fleetmeta.js"), "serve"],
    ...(config ? ["--config", environment.resolvePath(config)] : []),
    ...folders.map((folder) => environment.resolvePath(folder)),
  ];
  return (process.platform === "darwin" ? launchdJob : systemdUnit)({ words, variables });
}

/** Adds the variables of `service.env` to this process's, as systemd would and launchd cannot. */
export function loadServiceVariables(): void {
  const file = join(new Environment(process.env).configDir, "service.env");
  Object.assign(process.env, parseEnv(readText(file, file) ?? ""));
}

/** What the service runs. */
interface ServiceCommand {
  /** Absolute paths, since a service manager has its own PATH and working directory. */
  words: readonly string[];
  /** Copied from the terminal, so that its commands can use the server. Never a secret. */
  variables: readonly (readonly [name: string, value: string])[];
}

function systemdUnit({ words, variables }: ServiceCommand): string {
  // systemd reads C-style escapes, expands % everywhere, and expands $ in a command line.
  const quote = (text: string) => JSON.stringify(text).replaceAll("%", "%%");
  const command = words.map((word) => quote(word).replaceAll("$", "$$$$")).join(" ");
  return `# Save as ~/.config/systemd/user/fleetmeta.service, and run:
#   systemctl --user enable --now fleetmeta
#   loginctl enable-linger   (so that it also runs while you are logged out)
[Unit]
Description=fleetmeta

[Service]
ExecStart=${command}
${variables.map(([name, value]) => `Environment=${quote(`${name}=${value}`)}\n`).join("")}\
# Put tokens that you would export in a terminal, such as GH_TOKEN=..., in this file.
EnvironmentFile=-%E/fleetmeta/service.env
Restart=on-failure
# Exit 2 is a mistake in the configuration, which a restart cannot mend.
RestartPreventExitStatus=2

[Install]
WantedBy=default.target
`;
}

export function launchdJob({ words, variables }: ServiceCommand): string {
  const escape = (text: string) =>
    text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
  const string = (text: string) => `<string>${escape(text)}</string>`;
  return `<?xml version="1.0" encoding="UTF-8"?>
<!-- Save as ~/Library/LaunchAgents/fleetmeta.plist, and run:
     launchctl bootstrap gui/$(id -u) ~/Library/LaunchAgents/fleetmeta.plist
     Put tokens that you would export in a terminal in ~/.config/fleetmeta/service.env. -->
<plist version="1.0">
<dict>
  <key>Label</key><string>fleetmeta</string>
  <key>ProgramArguments</key>
  <array>
${[...words, "--launchd"].map((word) => `    ${string(word)}\n`).join("")}\
  </array>
  <key>EnvironmentVariables</key>
  <dict>
${variables.map(([name, value]) => `    <key>${escape(name)}</key>${string(value)}\n`).join("")}\
  </dict>
  <key>StandardErrorPath</key>${string(join(homedir(), "Library/Logs/fleetmeta.log"))}
  <key>ProcessType</key><string>Interactive</string>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
</dict>
</plist>
`;
}
