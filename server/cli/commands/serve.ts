import type { Command } from "commander";

export function serve(program: Command): void {
  program.command("serve");
}
