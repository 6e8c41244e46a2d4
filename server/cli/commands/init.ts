import type { Command } from "commander";

export function init(program: Command): void {
  program.command("init");
}
