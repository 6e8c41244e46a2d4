// The commands that plugins add. They are known only once a host has loaded its plugins.
import { InvalidArgumentError, Option, type Command } from "commander";
import { parseArgs } from "node:util";
import type { QueryParameter } from "../../core/api/index.js";
import { currentDirectory } from "../../core/base/environment.js";
import type { QueryCall, QueryDescription } from "../app/operations.js";
import type { SharedOperations } from "../socket/shared-operations.js";
import { withHostFlags, withSharedHost, type HostFlags } from "./host.js";
import { withProgress, print, printable, printJson, printNotes } from "./output/terminal.js";

/** Adds a command for each query of the plugins, and then calls `parse`. */
export function withQueryCommands(
  program: Command,
  args: readonly string[],
  parse: () => Promise<unknown>,
): Promise<unknown> {
  return withSharedHost(hostFlagsIn(args), {}, async (shared) => {
    await addQueryCommands(program, shared);
    return parse();
  });
}

export async function addQueryCommands(program: Command, shared: SharedOperations): Promise<void> {
  const taken = ["help", ...program.commands.map((command) => command.name())];
  for (const query of await shared.call("describeQueries")) {
    if (!taken.includes(query.name)) addCommand(program, query, shared);
  }
}

/** Read ahead of the real parse, because the configuration decides which commands exist. */
export function hostFlagsIn(args: readonly string[]): HostFlags {
  const options = {
    config: { type: "string" },
    trust: { type: "boolean" },
    all: { type: "boolean" },
  } as const;
  const { config, trust, all } = parseArgs({ args: [...args], options, strict: false }).values;
  return {
    config: typeof config === "string" ? config : undefined,
    trust: trust === true,
    all: all === true,
  };
}

function addCommand(program: Command, query: QueryDescription, shared: SharedOperations): void {
  const command = program.command(query.name).description(printable(lowerFirst(query.summary)));
  if (query.workspace !== undefined) {
    const argument = query.manyWorkspaces ? "[workspace...]" : "[workspace]";
    command.argument(argument, printable(lowerFirst(query.workspace)));
  }
  const options = Object.entries(query.parameters).map(([name, parameter]) => {
    const option = optionFor(name, parameter);
    command.addOption(option);
    return [name, option.attributeName()] as const;
  });

  withHostFlags(command)
    .option("--json", "print JSON")
    .option("--refresh", "bypass every cache")
    .action(async () => {
      const flags = command.opts<QueryCall["parameters"]>();
      const result = await withProgress((onProgress) =>
        shared.call(
          "runQuery",
          {
            name: query.name,
            parameters: Object.fromEntries(options.map(([name, key]) => [name, flags[key]])),
            workspaces: command.args.map((nameOrPath) => ({ nameOrPath })),
            directory: currentDirectory(),
            forceRefresh: flags.refresh === true,
          },
          { onProgress },
        ),
      );
      const lines = flags.json
        ? undefined
        : await shared.call("formatQuery", { name: query.name, result });
      if (lines) print(lines.map(printable));
      else printJson(result);
      if (command.args.length === 0) printNotes(await shared.call("advice"));
    });
}

function optionFor(name: string, { type, description }: QueryParameter): Option {
  const flag = `--${name.replaceAll("_", "-")}`;
  const help = printable(lowerFirst(description));
  if (type === "boolean") return new Option(flag, help);
  const option = new Option(`${flag} <${type}>`, help);
  return type === "number" ? option.argParser(parseNumber) : option;
}

function parseNumber(text: string): number {
  if (text.trim() !== "" && Number.isFinite(Number(text))) return Number(text);
  throw new InvalidArgumentError("Give a number.");
}

/** Help text starts in lower case, like that of the built-in commands. */
const lowerFirst = (text: string) =>
  text.replace(/^[A-Z](?![A-Z])/, (letter) => letter.toLowerCase());
