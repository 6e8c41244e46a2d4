import {
  outputOf,
  parseOutput,
  type Field,
  type Fields,
  type Json,
  type Workspace,
} from "fleetmeta/plugin";
import { namesUsedBy, type Command, type Section } from "./commands.js";
import { FIELDS, type FieldSpec, type VariableSpec } from "./schema.js";
import { optionalFieldsOf, type Scope } from "./scope.js";
import { toScript } from "./script.js";

const DEFAULT_TTL = 60;

/** Where commands run. */
export interface Place {
  workspace: Workspace;
  /** Asked only for a command that uses a name. */
  scope(): Promise<Scope> | Scope;
}

/** A `data` section as the fields of one workspace. */
export function toFields(data: Section<FieldSpec>, place: Place): Fields {
  return Object.fromEntries(
    [...data].map(([name, command]): [string, Field | false] => {
      if (!command) return [name, false];
      const { spec, located } = command;
      const { type = "string", values, description, ttl = DEFAULT_TTL, timeout } = spec;
      const includeInList = spec.include_in_list ?? spec.includeInList;
      const origin = { file: located.file, line: located.line, command: spec.cmd };
      const read = async () => parseOutput(await run(command, place), type);
      return [name, { type, values, description, includeInList, ttl, timeout, origin, read }];
    }),
  );
}

async function run(command: Command, place: Place): Promise<string> {
  const values = await gather(namesUsedBy(command), (name) => valueOf(name, command, place));
  const { text, stdin } = toScript(command.template.evaluate((name) => values.get(name)));
  return outputOf(await place.workspace.exec("/bin/sh", ["-c", text, "sh"], { stdin }));
}

/** A variable comes before a field of the same name. */
async function valueOf(name: string, user: Command, place: Place): Promise<Json> {
  const { workspace } = place;
  if (name === FIELDS) {
    return Object.fromEntries(
      await gather(optionalFieldsOf(user), (each) => workspace.field(each)),
    );
  }
  const variable = (await place.scope()).variables.get(name);
  if (variable) return readVariable(variable, user, place);

  const value = await workspace.field(name);
  if (value !== undefined) return value;
  throw new Error(
    `${name} is not a field of this workspace; write ${FIELDS}.${name} to allow that`,
  );
}

async function readVariable(variable: Command<VariableSpec>, user: Command, place: Place) {
  const { name, spec } = variable;
  const partUsed = user.template.paths.some((path) => path[0] === name && path.length > 1);
  try {
    // An edit may give the name another command while the earlier one still runs.
    const output = await place.workspace.share(`${name} (${spec.cmd})`, () => run(variable, place));
    return parseOutput(output, spec.type ?? (partUsed ? "json" : "string"));
  } catch (error) {
    // The host must recognise this one, to serve the last known value.
    if ((error as Error).name === "UnreachableError") throw error;
    throw new Error(`variable ${name} failed: ${(error as Error).message}`, { cause: error });
  }
}

/** Reads names side by side, and leaves out those that have no value. */
async function gather(names: string[], read: (name: string) => Promise<Json | undefined>) {
  const values = await Promise.all(names.map(read));
  return new Map(names.flatMap((name, i) => (values[i] === undefined ? [] : [[name, values[i]]])));
}
