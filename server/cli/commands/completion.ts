import { Argument, Option, type Command } from "commander";
import type { Shell } from "../completion/shells.js";

const SHELLS: readonly Shell[] = ["bash", "zsh", "fish"];

export function completion(program: Command): void {
  program
    .command("completion")
    .description("print a script that completes commands, flags, fields and names")
    .addArgument(new Argument("<shell>", "the shell that will read the script").choices(SHELLS))
    .addOption(new Option("--line <text>", "complete this command line instead").hideHelp())
    .addOption(new Option("--replace <text>", "the end of it that bash replaces").hideHelp())
    .action(async (shell: Shell, { line, replace }: { line?: string; replace?: string }) => {
      const { complete, SCRIPTS } = await import("../completion/shells.js");
      const text =
        line === undefined ? SCRIPTS[shell] : await complete(program, shell, line, replace);
      process.stdout.write(text);
    });
}
