import {
  fingerprintFiles,
  parseOutput,
  type Field,
  type Fields,
  type FieldType,
  type Json,
  type Workspace,
} from "fleetmeta/plugin";
import {
  namesUsedBy,
  optionalFieldsOf,
  type Command,
  type Section,
  type Scope,
} from "./commands.js";
import { FIELDS, type FieldSpec, type VariableSpec } from "./schema.js";
import { runScript, toScript } from "./script.js";

/** In seconds. Unlike a `ttl` that the user set, it ends when the workspace's files change. */
const DEFAULT_TTL = 60;

/** What is needed to run commands in one workspace. */
interface Context {
  workspace: Workspace;
  /** The variables that this section's commands can see, apart from those that they read as a field. */
  variables: Scope["variables"];
  /** Called only for a command that uses a variable or field. */
  scope(): Promise<Scope> | Scope;
}

/** A `data` section as the fields of one workspace. */
export function toFields(data: Section<FieldSpec>, context: Context): Fields {
  return Object.fromEntries(
    [...data].map(([name, command]) => [name, command && toField(command, context)]),
  );
}

function toField(command: Command<FieldSpec>, context: Context): Field {
  const { spec, located } = command;
  const { type = "string", values, description, ttl, timeout, background } = spec;
  const { workspace } = context;
  const keptByDefault = ttl === undefined && !spec.watch && workspace.longLived;
  // A fingerprint also notices a command that changes the files itself, which would run for ever.
  const watch = keptByDefault && background ? true : spec.watch;
  return {
    type,
    values,
    description,
    includeInList: spec.include_in_list ?? spec.includeInList,
    timeout,
    background,
    ttl: keptByDefault ? DEFAULT_TTL : ttl,
    // Only a ttl that the user chose holds across processes.
    cacheKey: ttl ? cacheKeyOf(spec, context) : undefined,
    fingerprint: watch ? () => fingerprintOf(workspace, watch) : undefined,
    origin: { file: located.file, line: located.line, command: spec.cmd },
    async read() {
      if (keptByDefault && !watch) await dependOnFiles(workspace);
      return parseOutput(await run(command, context), type);
    },
  };
}

/** Where a change could not be noticed, the value is not kept. */
async function dependOnFiles(workspace: Workspace): Promise<void> {
  await workspace
    .field("workspace_files", { from: "yaml" })
    .catch(() => workspace.expireAt(Date.now()));
}

function cacheKeyOf(spec: FieldSpec, { variables }: Context): string {
  return JSON.stringify([spec, [...variables.flatten()].map(([name, each]) => [name, each.spec])]);
}

/** `true` means the files that git does not ignore or, outside a repository, every file. */
async function fingerprintOf(workspace: Workspace, watch: true | string[]): Promise<string> {
  if (watch !== true) return fingerprintFiles(workspace, watch);
  const unignored = await workspace.field("git_fingerprint", { from: "git" });
  return typeof unignored === "string" ? unignored : fingerprintFiles(workspace, ["."]);
}

async function run(command: Command, context: Context): Promise<string> {
  const values = await readAll(namesUsedBy(command), (name) => valueOf(name, command, context));
  const segments = command.template.evaluate((name) => values.get(name));
  return runScript(context.workspace, toScript(segments));
}

/** A variable takes precedence over a field of the same name. */
async function valueOf(name: string, caller: Command, context: Context): Promise<Json> {
  const { workspace } = context;
  if (name === FIELDS) {
    return Object.fromEntries(
      await readAll(optionalFieldsOf(caller), (each) => workspace.field(each)),
    );
  }
  const variable = (await context.scope()).variables.get(name);
  if (variable) return readVariable(variable, caller, context);

  const value = await workspace.field(name);
  if (value !== undefined) return value;
  throw new Error(
    `${name} is not a field of this workspace; write ${FIELDS}.${name} to allow that`,
  );
}

async function readVariable(variable: Command<VariableSpec>, caller: Command, context: Context) {
  const { name, spec } = variable;
  try {
    // The key includes the command, because an edit can change it while the old one is running.
    // The shared run has no timeout of its own, so each waiting field's timeout applies.
    const output = await context.workspace.share(`${name} (${spec.cmd})`, () =>
      run(variable, context),
    );
    return parseOutput(output, spec.type ?? impliedType(name, output, caller));
  } catch (error) {
    // Rethrow unwrapped: the host serves the last known value for this error.
    if ((error as Error).name === "UnreachableError") throw error;
    throw new Error(`variable ${name} failed: ${(error as Error).message}`, { cause: error });
  }
}

/** As text, `false` and `0` would pass a condition, and a loop would go over a list's characters. */
function impliedType(name: string, output: string, { template, spec }: Command): FieldType {
  const usesPart = template.paths.some((path) => path[0] === name && path.length > 1);
  const isAfter = (words: string) =>
    new RegExp(String.raw`\b(${words})\s+${name}\s*(-?[%}]\}|\s(and|or|else)\b)`).test(spec.cmd);
  const isTested = /^(false|0|null|\[\]|\{\})$/.test(output) && isAfter("if|elif|not|and|or");
  return usesPart || isTested || isAfter(String.raw`for\s[\w\s,]+\sin`) ? "json" : "string";
}

/** Reads the names in parallel, and omits those that have no value. */
async function readAll(names: string[], read: (name: string) => Promise<Json | undefined>) {
  const values = await Promise.all(names.map(read));
  return new Map(names.flatMap((name, i) => (values[i] === undefined ? [] : [[name, values[i]]])));
}
