import type { Command } from "commander";

export function trust(program: Command): void {
  program.command("trust");
}
