// The text that makes the system's service manager run `fleetmeta serve` for the user.
import { homedir } from "node:os";
import { join } from "node:path";
import { parseEnv } from "node:util";
import { Environment } from "../../../core/base/environment.js";
import { readText } from "../../../core/base/files.js";
import { PACKAGE_ROOT } from "../../../core/base/package.js";
import { checkPaths } from "../arguments.js";
import { withHost, type HostFlags } from "../host.js";

/** The unit or job for this system, which serves these folders, or else the configured workspaces. */
export async function describeService(
  paths: string[],
  { config = process.env.FLEETMETA_CONFIG, all }: HostFlags,
) {
  const environment = new Environment(process.env);
  const named = checkPaths(paths);
  const { configured, variables } = await withHost({ config }, {}, async ({ operations }) => ({
    ...operations.fleetSettings(),
    variables: await operations.serviceVariables(process.env),
  }));
  // With nothing named or configured, the current directory decides the fleet.
  const directory = named.length > 0 || configured ? undefined : environment.cwd;
  const words = [
    ...[process.execPath, join(PACKAGE_ROOT, "dist/bin/fleetmeta.js"), "serve"],
    ...(config ? ["--config", environment.resolvePath(config)] : []),
    ...(all ? ["--all"] : []),
    ...named.map((folder) => environment.resolvePath(folder)),
  ];
  return (process.platform === "darwin" ? launchdJob : systemdUnit)({
    words,
    variables,
    directory,
  });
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
  /** Where it runs, if that matters. */
  directory?: string;
  /** Copied from the terminal, so that its commands can use the server. Never a secret. */
  variables: readonly (readonly [name: string, value: string])[];
}

function systemdUnit({ words, variables, directory }: ServiceCommand): string {
  // systemd reads C-style escapes, expands % everywhere, and expands $ in a command line.
  const quote = (text: string) => JSON.stringify(text).replaceAll("%", "%%");
  const command = words.map((word) => quote(word).replaceAll("$", "$$$$")).join(" ");
  // This setting takes no quotes or escapes, and a final slash keeps a space or backslash at its end.
  const folder = directory?.replaceAll("%", "%%").replace(/[\r\n]/g, " ");
  return `# Save as ~/.config/systemd/user/fleetmeta.service, and run:
#   systemctl --user enable --now fleetmeta
#   loginctl enable-linger   (so that it also runs while you are logged out)
[Unit]
Description=fleetmeta

[Service]
ExecStart=${command}
${folder ? `WorkingDirectory=${folder}/\n` : ""}\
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

export function launchdJob({ words, variables, directory }: ServiceCommand): string {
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
${directory ? `  <key>WorkingDirectory</key>${string(directory)}\n` : ""}\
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
