import { closest, distance } from "fastest-levenshtein";
import {
  ChainMap,
  type Located,
  type PluginHost,
  type Template,
  type TemplateError,
  type TemplateOptions,
} from "fleetmeta/plugin";
import { FIELDS, type FieldSpec, type VariableSpec } from "./schema.js";
import { toScript } from "./script.js";

/** A variable's or a field's entry, with its `cmd` parsed. */
export interface Command<Spec = VariableSpec | FieldSpec> {
  name: string;
  spec: Spec;
  template: Template;
  /** The file and line of its `cmd`. */
  located: Located;
}

/** One file's `variables` or `data`. `false` masks a lower layer's entry. */
export type Section<Spec> = ReadonlyMap<string, Command<Spec> | false>;

const TEMPLATE_OPTIONS: TemplateOptions = {
  // A no-op: values are always safe, but commands written for other tools use this filter.
  filters: { shell_escape: (value) => value ?? null },
  comments: false,
};

/** A Go template, which docker, gh and kubectl take as a format, such as `{{.Names}}`. */
const GO_TEMPLATE = /\{\{-?\s*(\w+\s+)?\./;
const RAW_ADVICE = "; put braces that are meant for the command in {% raw %}…{% endraw %}";

/** Parses a section's commands, and throws at the first invalid one. Skips entries without a `cmd`. */
export async function parseSection<Spec extends { cmd: string }>(
  section: Located,
  host: PluginHost,
): Promise<Section<Spec>> {
  const allowed = host.settings("allowed_commands").at(-1)?.value as string[] | undefined;
  const commands = new Map<string, Command<Spec> | false>();
  for (const [name, spec] of Object.entries(
    (section.value ?? {}) as Record<string, Spec | false>,
  )) {
    if (spec && !("cmd" in spec)) continue;
    const located = section.at(name, "cmd");
    try {
      commands.set(
        name,
        spec && { name, spec, located, template: await parseCommand(spec.cmd, host, allowed) },
      );
    } catch (error) {
      const { message, line = 1 } = error as Error & Partial<TemplateError>;
      throw located.error(line > 1 ? `on its line ${line}, ${message}` : message);
    }
  }
  return commands;
}

async function parseCommand(cmd: string, host: PluginHost, allowed?: string[]): Promise<Template> {
  const template = await host.parseTemplate(cmd, TEMPLATE_OPTIONS).catch((error: unknown) => {
    if (GO_TEMPLATE.test(cmd) && !cmd.includes("endraw")) (error as Error).message += RAW_ADVICE;
    throw error;
  });
  if (template.names.includes(FIELDS)) {
    throw new Error(`${FIELDS} cannot be used whole; name one, as in ${FIELDS}.git_branch`);
  }
  // Reject a misplaced placeholder at load time, not when the field is first read.
  toScript(template.outline());

  const word = firstWord(cmd);
  if (allowed && !allowed.includes(word)) {
    throw new Error(`"${word}" is not in allowed_commands; add it there, or use another command`);
  }
  return template;
}

/** The command's first word, skipping comments, template tags and opening brackets. */
function firstWord(cmd: string): string {
  const [, word = ""] = /^(?:\s|#.*|\{%[^]*?%\}|\(|\{\s)*([^\s;&|<>()]*)/.exec(cmd) ?? [];
  return word.replace(/\{%.*|['"]/g, "");
}

/** The entries of a section that are not masks. */
export function commandsOf<Spec>(section: Section<Spec>): Command<Spec>[] {
  return [...section.values()].filter((command) => command !== false);
}

/** The top-level names that a command's template uses: `a` for `{{ a.b }}`. */
export function namesUsedBy({ template }: Command): string[] {
  return [...new Set(template.paths.flatMap((path) => path.slice(0, 1)))];
}

/** The `variables` and `data` of some files, layered by name. */
export class Scope {
  constructor(
    readonly variables = new ChainMap<Command<VariableSpec>>("none"),
    readonly data = new ChainMap<Command<FieldSpec>>("none"),
    /** Fields of other collectors that `data` masks. */
    private readonly masked: ReadonlySet<string> = new Set(),
  ) {}

  /** A new scope with more files' sections on top, lowest first. */
  with(variables: readonly Section<VariableSpec>[], data: readonly Section<FieldSpec>[]): Scope {
    const masks = data.flatMap((section) => [...section.keys()].filter((key) => !section.get(key)));
    return new Scope(
      variables.reduce(addLayer, this.variables),
      data.reduce(addLayer, this.data),
      new Set([...this.masked, ...masks]),
    );
  }

  /** Throws at the first command that uses a name which is neither a variable nor a field. */
  rejectUnknownNames(commands: readonly Command[], otherFields: readonly string[]): void {
    const known = new Set([
      FIELDS,
      ...this.variables.flatten().keys(),
      ...this.data.flatten().keys(),
      ...otherFields.filter((name) => !this.masked.has(name)),
    ]);
    for (const command of commands) {
      const name = namesUsedBy(command).find((used) => !known.has(used));
      if (name === undefined) continue;
      const nearest = closest(name, [...known]);
      const fix =
        distance(name, nearest) <= Math.max(2, name.length / 3)
          ? `did you mean "${nearest}"?`
          : `define it under variables, or write ${FIELDS}.${name} for a field that only some workspaces have`;
      throw command.located.error(`unknown variable "${name}"; ${fix}`);
    }
  }

  /** Throws if the dependencies of any of the commands form a cycle. */
  rejectCycles(commands: readonly Command[]): void {
    const checked = new Set<Command>();
    const visit = (command: Command, path: Command[]) => {
      if (checked.has(command)) return;
      if (path.includes(command)) {
        const names = [...path.slice(path.indexOf(command)), command].map(({ name }) => name);
        throw command.located.error(`cycle: ${names.join(" -> ")}; remove one of these uses`);
      }
      for (const used of this.usedBy(command)) visit(used, [...path, command]);
      checked.add(command);
    };
    for (const command of commands) visit(command, []);
  }

  /** The commands that are not overridden or masked. */
  commands(): Command[] {
    return [...this.variables.flatten().values(), ...this.data.flatten().values()];
  }

  private usedBy(command: Command): Command[] {
    return [
      ...namesUsedBy(command).map((name) => this.variables.get(name) ?? this.data.get(name)),
      ...optionalFieldsOf(command).map((name) => this.data.get(name)),
    ].filter((used) => used !== undefined);
  }
}

/** The fields that a command reads as `fields.NAME`. */
export function optionalFieldsOf({ template }: Command): string[] {
  return template.paths.flatMap(([first, name]) => (first === FIELDS ? (name ?? []) : []));
}

function addLayer<Spec>(below: ChainMap<Command<Spec>>, section: Section<Spec>) {
  const layers = below.child("file");
  for (const [name, command] of section) {
    if (command) layers.set(name, command);
    else layers.softDelete(name);
  }
  return layers;
}
