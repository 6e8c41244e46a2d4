import type { Command } from "commander";
import { currentDirectory, Environment } from "../../../core/base/environment.js";
import { withHost } from "../host.js";
import type { Starter } from "../init/starters.js";
import { print, printable, printNotes } from "../output/terminal.js";

const starters = () => import("../init/starters.js");
const environment = () => new Environment(process.env);

export function init(program: Command): void {
  const command = program
    .command("init")
    .usage("[options] [config | workspace | hooks [program] | service | plugin <name>]")
    .description("write starter files; never overwrites one")
    .option("--config <file>", "the configuration file to write, in place of the user's own");
  const configFile = () => command.opts<{ config?: string }>().config;

  command.action(async () => {
    const { configStarter, workspaceStarter } = await starters();
    await write([configStarter(environment(), configFile()), workspaceStarter(currentDirectory())]);
  });
  command
    .command("config")
    .description("only your configuration file")
    .action(async () => write([(await starters()).configStarter(environment(), configFile())]));
  command
    .command("workspace")
    .description("only a .fleetmeta.yaml in the current directory")
    .action(async () => write([(await starters()).workspaceStarter(currentDirectory())]));
  command
    .command("hooks")
    .description("print or install the hooks that make an agent program report its status")
    .argument("[program]", "the agent program; an unknown name lists those that have hooks")
    .option("--install", "merge them into the program's settings, and keep a backup")
    .option(
      "--status-line",
      "also save the quota that Claude Code tells its status line; yours stays",
    )
    .action((name: string | undefined, flags: HookFlags) => hooks(name, flags, configFile()));
  command
    .command("service")
    .description("print a systemd user unit, or on macOS a launchd job, for fleetmeta serve")
    .argument("[path...]", "folders or globs, in place of the configured workspaces")
    .option("--all", "add the workspaces where this machine's agents are found")
    .action(async (paths: string[], { all }: { all?: boolean }) => {
      const { describeService } = await import("../init/service.js");
      process.stdout.write(await describeService(paths, { config: configFile(), all }));
    });
  command
    .command("plugin")
    .description("a typed plugin package with a passing test, in a new folder")
    .argument("<name>", "such as docker, or @acme/fleetmeta-plugin-docker")
    .action(async (name: string) => {
      const { files, next } = await (await starters()).pluginStarter(name, currentDirectory());
      await write(files);
      print(["", printable(`Next: ${next}`)]);
    });
}

interface HookFlags {
  install?: boolean;
  statusLine?: boolean;
}

async function hooks(program: string | undefined, flags: HookFlags, config?: string) {
  const files = await import("../init/hooks.js");
  const plain = await withHost({ config }, {}, ({ operations }) =>
    operations.hookSettings({ program }),
  );
  const settings = flags.statusLine ? files.withStatusLine(plain) : plain;
  if (!flags.install) return void process.stdout.write(files.formatHooks(settings));

  const done = files.installHooks(settings);
  const isWrapped = settings.statusLine !== undefined && files.hasStatusLine(settings);
  if (isWrapped) files.installStatusLineScript(settings);
  print([...done, ...(settings.note ? [settings.note] : [])].map(printable));
  if (settings.statusLine !== undefined && !isWrapped) {
    printNotes([
      "to see your quota too, run this again with --status-line, which keeps your own status line",
    ]);
  }
}

async function write(files: Starter[]): Promise<void> {
  const { writeStarter } = await starters();
  const written = files.filter(writeStarter);
  if (written.length === 0) {
    throw new Error(
      `Nothing was written: ${files.map(({ path }) => `${path} exists`).join(", and ")}`,
    );
  }
  print(
    files.map((file) =>
      printable(written.includes(file) ? `Wrote ${file.path}` : `Kept ${file.path}, which exists`),
    ),
  );
}
