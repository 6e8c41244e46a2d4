import type { Command } from "commander";

export function mcp(program: Command): void {
  program.command("mcp");
}
