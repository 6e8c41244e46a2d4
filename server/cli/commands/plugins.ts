import type { Command } from "commander";

export function plugins(program: Command): void {
  program.command("plugins");
}
