import {
  includeInList,
  type Collector,
  type Fields,
  type KnownFields,
  type PluginHost,
  type Workspace,
  type Located,
} from "fleetmeta/plugin";
import { LRUCache } from "lru-cache";
import { commandsOf, parseSection, Scope, type Section } from "./commands.js";
import { toFields } from "./run.js";
import {
  workspaceFileSchema,
  type FieldSpec,
  type VariableSpec,
  type DataEntry,
} from "./schema.js";

/**
 * An internal field that lists a workspace's own variables. The operator's commands read it to learn
 * whether the variables are trusted, which also invalidates their cached values when that changes.
 */
const OWN_VARIABLES = "(variables)";

interface WorkspaceFile {
  variables: Section<VariableSpec>;
  data: Section<FieldSpec>;
  listings: Fields;
  /** The operator's definitions with the file's on top. */
  scope: Scope;
  /** What an approval covers. */
  excerpt: string;
}

/** The operator's `variables` and `data`, and each workspace's overrides. */
export class Definitions {
  /** Cached by content, because parsing is slow and most worktrees have the same file. */
  private readonly parsed = new LRUCache<string, Promise<WorkspaceFile>>({ max: 64 });
  /** Only ever holds trusted content, so a later edit to the file cannot change what runs. */
  private readonly trusted = new WeakMap<Workspace, Scope>();

  private constructor(
    private readonly host: PluginHost,
    private readonly scope: Scope,
    /** The `data` of each of the operator's files, lowest first. */
    private readonly sections: readonly Section<FieldSpec>[],
  ) {}

  static async load(host: PluginHost): Promise<Definitions> {
    const parseAll = <Spec extends { cmd: string }>(key: string) =>
      Promise.all(host.settings(key).map((section) => parseSection<Spec>(section, host)));
    const variables = await parseAll<VariableSpec>("variables");
    const data = await parseAll<FieldSpec>("data");
    return new Definitions(host, new Scope().with(variables, data), data);
  }

  /** Throws if one of the operator's commands uses an unknown name or is part of a cycle. */
  check({ names, complete }: KnownFields): void {
    const commands = this.scope.commands();
    if (complete) this.scope.rejectUnknownNames(commands, names);
    this.scope.rejectCycles(commands);
  }

  /** One collector for each operator file, so that `explain` can show overridden definitions. */
  collectors(): Collector[] {
    const listings = this.host.settings("data").map(listingsOf);
    return this.sections.map((data, index) => ({
      layer: "operator",
      names: commandsOf(data).map(({ name }) => name),
      watch: true,
      collect: (workspace) => ({
        ...listings[index],
        ...toFields(data, {
          workspace,
          variables: this.scope.variables,
          scope: () => this.scopeIn(workspace),
        }),
      }),
    }));
  }

  async workspaceFields(
    workspace: Workspace,
    { file, text }: { file: string; text: string },
    knownFields: readonly string[],
  ): Promise<Fields | undefined> {
    const parsing = this.parsed.get(text) ?? this.parse(file, text);
    this.parsed.set(text, parsing);
    const { variables, data, listings, scope, excerpt } = await parsing;
    if (variables.size + data.size + Object.keys(listings).length === 0) return undefined;

    const own = [...commandsOf(variables), ...commandsOf(data)];
    if (own.some(({ template }) => template.names.length > 0)) {
      scope.rejectUnknownNames(own, [...knownFields, ...(await workspace.fieldNames())]);
    }
    const commands = own.map(({ name, spec }) => ({ name, command: spec.cmd }));
    const request = { file, contents: { [file]: text }, excerpts: { [file]: excerpt }, commands };
    if (await workspace.requireTrust(request)) this.trusted.set(workspace, scope);

    const context = { workspace, variables: scope.variables, scope: () => scope };
    const fields = { ...listings, ...toFields(data, context) };
    if (variables.size === 0) return fields;
    const read = () => [...variables].map(([name, each]) => [name, each && each.spec]);
    return { ...fields, [OWN_VARIABLES]: { type: "json", internal: true, watch: true, read } };
  }

  private async parse(file: string, text: string): Promise<WorkspaceFile> {
    const document = await this.host.parseYaml(text, file);
    // Check the version first: for another version, any other error would be misleading.
    await document.at("version").parse(workspaceFileSchema.unwrap().shape.version);
    const located = await document.parse(workspaceFileSchema);
    const variables = await parseSection<VariableSpec>(located.at("variables"), this.host);
    const data = await parseSection<FieldSpec>(located.at("data"), this.host);
    const scope = this.scope.with([variables], [data]);
    scope.rejectCycles([...commandsOf(variables), ...commandsOf(data)]);
    const listings = listingsOf(located.at("data"));
    return { variables, data, listings, scope, excerpt: excerptOf(located.value) };
  }

  /** Ignores a workspace file that is untrusted or invalid; `meta.errors` reports those. */
  private async scopeIn(workspace: Workspace): Promise<Scope> {
    const own = await workspace.field(OWN_VARIABLES, { from: "yaml" }).catch(() => undefined);
    return (own ? this.trusted.get(workspace) : undefined) ?? this.scope;
  }
}

type Entries = Record<string, object | false>;

/**
 * What an approval of a workspace's file covers: its variables and fields, without descriptions.
 * Approvals are named by this text's digest, so a change to its layout would withdraw them all.
 */
function excerptOf(file: { variables?: Entries; data?: Entries }): string {
  const lines = (["variables", "data"] as const).flatMap((section) =>
    sortedEntries(file[section] ?? {}).flatMap(([name, spec]) =>
      spec === false
        ? [`${section}.${name}: false`]
        : [`${section}.${name}:`, ...sortedEntries(spec as object).flatMap(linesOf)],
    ),
  );
  return lines.map((line) => `${line}\n`).join("");
}

function linesOf([key, value]: [string, unknown]): string[] {
  if (key === "description" || value === undefined) return [];
  if (typeof value !== "string") return [`  ${key}: ${JSON.stringify(value)}`];
  return [`  ${key}:`, ...value.split("\n").map((line) => `    ${line}`)];
}

function sortedEntries(map: object): [string, unknown][] {
  return Object.entries(map).sort(([a], [b]) => (a < b ? -1 : 1));
}

/** The entries of a `data` section that only say whether lists show an existing field. */
function listingsOf(data: Located): Fields {
  const entries = Object.entries((data.value ?? {}) as Record<string, DataEntry | false>);
  return Object.fromEntries(
    entries.flatMap(([name, entry]) =>
      entry && entry.cmd === undefined
        ? [[name, includeInList(entry.include_in_list ?? entry.includeInList ?? false)]]
        : [],
    ),
  );
}
