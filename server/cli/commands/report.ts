import type { Command } from "commander";

export function report(program: Command): void {
  program.command("report");
}
