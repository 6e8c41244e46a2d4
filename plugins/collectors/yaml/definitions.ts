import type { Collector, Fields, KnownFields, PluginHost, Workspace } from "fleetmeta/plugin";
import { LRUCache } from "lru-cache";
import { commandsOf, parseSection, type Section } from "./commands.js";
import { toFields } from "./run.js";
import { workspaceFileSchema, type FieldSpec, type VariableSpec } from "./schema.js";
import { Scope } from "./scope.js";

/**
 * An internal field that lists a workspace's own variables. The operator's commands read it, so the
 * host tells them whether those are trusted, and drops their cached values when that changes.
 */
const OWN_VARIABLES = "(variables)";

interface WorkspaceFile {
  variables: Section<VariableSpec>;
  data: Section<FieldSpec>;
  /** The operator's definitions with the file's on top. */
  scope: Scope;
}

/** The operator's `variables` and `data`, and those that workspaces lay over them. */
export class Definitions {
  /** A fleet's worktrees mostly hold the same text, and parsing it is the costly part. */
  private readonly parsed = new LRUCache<string, Promise<WorkspaceFile>>({ max: 64 });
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

  /** Throws unless every name in the operator's commands leads somewhere. */
  check({ names, complete }: KnownFields): void {
    const commands = this.scope.commands();
    if (complete) this.scope.refuseUnknownNames(commands, names);
    this.scope.refuseCycles(commands);
  }

  /** One for each of the operator's files, so that `explain` can show what a higher one hides. */
  collectors(): Collector[] {
    return this.sections.map((data) => ({
      layer: "operator",
      names: commandsOf(data).map(({ name }) => name),
      watch: true,
      collect: (workspace) => toFields(data, { workspace, scope: () => this.scopeIn(workspace) }),
    }));
  }

  async workspaceFields(
    workspace: Workspace,
    { file, text }: { file: string; text: string },
    knownFields: readonly string[],
  ): Promise<Fields | undefined> {
    const parsing = this.parsed.get(text) ?? this.parse(file, text);
    this.parsed.set(text, parsing);
    const { variables, data, scope } = await parsing;
    if (variables.size + data.size === 0) return undefined;

    const own = [...commandsOf(variables), ...commandsOf(data)];
    if (own.some(({ template }) => template.names.length > 0)) {
      scope.refuseUnknownNames(own, [...knownFields, ...(await workspace.fieldNames())]);
    }
    const commands = own.map(({ name, spec }) => ({ name, command: spec.cmd }));
    if (await workspace.requireTrust({ file, contents: { [file]: text }, commands })) {
      this.trusted.set(workspace, scope);
    }

    const fields = toFields(data, { workspace, scope: () => scope });
    if (variables.size === 0) return fields;
    const read = () => [...variables].map(([name, each]) => [name, each && each.spec]);
    return { ...fields, [OWN_VARIABLES]: { type: "json", internal: true, watch: true, read } };
  }

  private async parse(file: string, text: string): Promise<WorkspaceFile> {
    const document = await this.host.parseYaml(text, file);
    // A file of another version may differ in any way, so that is the first thing to say about it.
    await document.at("version").parse(workspaceFileSchema.shape.version);
    const located = await document.parse(workspaceFileSchema);
    const variables = await parseSection<VariableSpec>(located.at("variables"), this.host);
    const data = await parseSection<FieldSpec>(located.at("data"), this.host);
    const scope = this.scope.with([variables], [data]);
    scope.refuseCycles([...commandsOf(variables), ...commandsOf(data)]);
    return { variables, data, scope };
  }

  /** A workspace's file that is untrusted or broken has no say; `meta.errors` tells of it. */
  private async scopeIn(workspace: Workspace): Promise<Scope> {
    const own = await workspace.field(OWN_VARIABLES, { from: "yaml" }).catch(() => undefined);
    return (own ? this.trusted.get(workspace) : undefined) ?? this.scope;
  }
}
