// What may come next on a command line. It is read from the commands' own definitions, so a new
// command or flag needs nothing here.
import type { Argument, Command, Option } from "commander";
import { isAgentKey, escapeValue } from "../../../core/shapes/values.js";
import { REPORTED_STATUSES } from "../../../core/shapes/statuses.js";
import type { SharedOperations } from "../../socket/shared-operations.js";
import { addQueryCommands } from "../query-commands.js";

export interface Candidate {
  /** The whole word. */
  word: string;
  description?: string;
}

/** Where the cursor is among a command's flags and arguments. */
interface Position {
  command: Command;
  /** How many of its arguments came before. */
  argument: number;
  /** The flag whose value comes next. */
  option?: Option;
}

const DEFAULT_COMMAND = "list";

const plain = (words: readonly string[], before = ""): Candidate[] =>
  words.map((word) => ({ word: before + word }));

/** Offers the words for one command line. Anything that needs a host is left out if that fails. */
export class Candidates {
  constructor(
    private readonly program: Command,
    private readonly shared: SharedOperations,
  ) {}

  /** `words` are those between the program's name and the `current` one. */
  async for(words: readonly string[], current: string): Promise<Candidate[]> {
    const isBuiltIn = this.program.commands.some((command) => command.name() === words[0]);
    if (!isBuiltIn) await addQueryCommands(this.program, this.shared).catch(() => undefined);
    const offered = await this.offer(this.positionAfter(words), current).catch(() => []);
    return offered.filter(({ word }) => word.startsWith(current));
  }

  private positionAfter(words: readonly string[]): Position {
    let position: Position = { command: this.program, argument: 0 };
    for (const word of words) {
      const { command, argument, option } = position;
      const subcommand = command.commands.find((each) => each.name() === word);
      if (option) position = { command, argument };
      else if (word.startsWith("-")) position.option = this.optionWithValue(command, word);
      else if (subcommand && argument === 0) position = { command: subcommand, argument };
      else if (word !== "help" || command !== this.program) position.argument++;
    }
    return position;
  }

  private async offer({ command, argument, option }: Position, current: string) {
    if (option) return this.valuesOf(option, current);
    const [, flag, value = ""] = /^(--[^=]+)=(.*)$/s.exec(current) ?? [];
    if (flag !== undefined) {
      const joined = this.optionWithValue(command, flag);
      const values = joined ? await this.valuesOf(joined, value) : [];
      return plain(
        values.map(({ word }) => word),
        `${flag}=`,
      );
    }

    const help = command.createHelp();
    if (current.startsWith("-")) {
      const options = [...new Set([command, this.orDefault(command)])].flatMap((each) =>
        help.visibleOptions(each),
      );
      const described = new Map(options.map(({ long, description }) => [long, description]));
      return [...described].flatMap(([word, description]) => (word ? { word, description } : []));
    }
    if (argument === 0 && command.commands.length > 0) {
      const commands = help.visibleCommands(command);
      return commands.map((each) => ({ word: each.name(), description: each.description() }));
    }
    const taker = this.orDefault(command);
    const last = taker.registeredArguments.at(-1);
    const next = taker.registeredArguments[argument] ?? (last?.variadic ? last : undefined);
    return next ? plain(await this.choicesOf(next, taker, current)) : [];
  }

  private async choicesOf(
    argument: Argument,
    command: Command,
    typed: string,
  ): Promise<readonly string[]> {
    const name = argument.name();
    if (argument.argChoices) return argument.argChoices;
    if (name === "status") return REPORTED_STATUSES;
    if (name === "program") return this.shared.call("hookPrograms");
    if (name === "field") {
      return Object.keys(await this.shared.call("fieldValues")).filter((it) => !isAgentKey(it));
    }
    const isWorkspace = command.parent === this.program && /^(workspace|name)/.test(name);
    return isWorkspace ? this.workspaceNames(typed) : [];
  }

  /** With the short name of namesakes, or the shell would complete to another workspace that starts alike. */
  private async workspaceNames(typed: string): Promise<string[]> {
    const names = await this.shared.call("workspaceNames");
    const qualified = names.filter((name) => name.includes("/") && !name.startsWith(typed));
    return [...new Set([...names, ...qualified.map((name) => name.replace(/.*\//s, ""))])];
  }

  private async valuesOf({ long, argChoices }: Option, typed: string): Promise<Candidate[]> {
    if (argChoices) return plain(argChoices);
    if (long === "--workspace") return plain(await this.workspaceNames(typed));
    if (long !== "--fields" && long !== "--sort" && long !== "--where") return [];

    const fields = new Map(Object.entries(await this.shared.call("fieldValues")));
    const [earlier = ""] = /^(.*,)?-?/s.exec(typed) ?? [];
    if (long !== "--where") return plain([...fields.keys()], earlier);
    const [start, field] = /^([^=!]+)!?=(.*\|)?/s.exec(typed.slice(earlier.length)) ?? [];
    if (field === undefined)
      return plain(
        [...fields.keys()].map((name) => `${name}=`),
        earlier,
      );
    return plain([...(fields.get(field) ?? []).map(escapeValue), "null"], `${earlier}${start}`);
  }

  private optionWithValue(command: Command, flag: string): Option | undefined {
    const options = [this.orDefault(command), command.parent].flatMap(
      (each) => each?.options ?? [],
    );
    return options.find(({ long, required }) => required && long === flag);
  }

  /** Without a command, flags and arguments are those of the default one. */
  private orDefault(command: Command): Command {
    if (command !== this.program) return command;
    return command.commands.find((each) => each.name() === DEFAULT_COMMAND) ?? command;
  }
}
