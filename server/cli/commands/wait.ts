import type { Command } from "commander";

export function wait(program: Command): void {
  program.command("wait");
}
