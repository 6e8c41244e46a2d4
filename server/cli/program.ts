import { Command, CommanderError } from "commander";
import { realFolder } from "../../core/base/files.js";
import { VERSION } from "../../core/base/package.js";
import { attach } from "./commands/attach.js";
import { clean } from "./commands/clean.js";
import { completion } from "./commands/completion.js";
import { doctor, plugins } from "./commands/doctor.js";
import { explain, path, show } from "./commands/show.js";
import { init } from "./commands/init.js";
import { list } from "./commands/list.js";
import { mcp, serve } from "./commands/serve.js";
import { render } from "./commands/render.js";
import { report } from "./commands/report.js";
import { seen } from "./commands/seen.js";
import { trust } from "./commands/trust.js";
import { wait } from "./commands/wait.js";
import { isMistake, printError } from "./host.js";
import { printable } from "./output/terminal.js";

const COMMANDS = [
  list,
  show,
  attach,
  path,
  serve,
  mcp,
  render,
  trust,
  explain,
  report,
  seen,
  wait,
  clean,
  init,
  doctor,
  plugins,
  completion,
];

/** Like any other built-in command, these come before a folder of the same name. */
const BUILT_IN_QUERIES = ["log", "overlaps"];

/** Runs one command line, and returns its exit code. */
export async function run(args: readonly string[]): Promise<number> {
  const program = new Command("fleetmeta")
    .description(
      "What each coding agent is on, whether its pull request is green, and which needs you",
    )
    .version(VERSION)
    .helpCommand(true)
    .configureOutput({
      outputError: (text, write) => write(text.split("\n").map(printable).join("\n")),
    })
    .exitOverride();
  for (const define of COMMANDS) define(program);

  try {
    await parse(args, program);
    return Number(process.exitCode ?? 0);
  } catch (error) {
    if (error instanceof CommanderError)
      return error.exitCode === 0 ? Number(process.exitCode ?? 0) : 2;
    printError(error);
    return isMistake(error) ? 2 : 1;
  }
}

/** Plugins are loaded first only when the command may be one of theirs, or help must list those. */
async function parse(args: readonly string[], program: Command): Promise<unknown> {
  const parseNow = () => program.parseAsync(commandFirst(args, program), { from: "user" });
  const word = args[indexOfCommand(args, program)];
  if (program.commands.some((command) => command.name() === word)) return parseNow();
  const wantsHelp =
    word === undefined ? args.includes("--help") || args.includes("-h") : word === "help";
  const mayBeQuery =
    word !== undefined &&
    /^[a-z][a-z0-9-]*$/.test(word) &&
    (BUILT_IN_QUERIES.includes(word) || !realFolder(word));
  if (!wantsHelp && !mayBeQuery) return parseNow();

  const { withQueryCommands } = await import("./query-commands.js");
  return withQueryCommands(program, args, parseNow).catch((error: unknown) => {
    // Help is most needed when the configuration is broken.
    if (wantsHelp && !(error instanceof CommanderError)) return parseNow();
    throw error;
  });
}

/** The first argument that is neither a flag nor a flag's value; -1 if there is none. */
function indexOfCommand(args: readonly string[], { commands }: Command): number {
  const takesValue = (flag?: string) =>
    commands.some(({ options }) => options.some(({ long, required }) => required && long === flag));
  return args.findIndex(
    (arg, index) => arg === "--" || !(arg.startsWith("-") || takesValue(args[index - 1])),
  );
}

/** Moves the command to the front, so that `fleetmeta --config fleet.yaml show` works. */
function commandFirst(args: readonly string[], program: Command): readonly string[] {
  const at = indexOfCommand(args, program);
  const command = program.commands.find((each) => each.name() === args[at]);
  return command ? [command.name(), ...args.toSpliced(at, 1)] : args;
}
