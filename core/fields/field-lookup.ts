import { unreachable, type FieldError, type Json, type Workspace } from "../api/index.js";
import { failureOf, isUnreachable, messageOf } from "../base/errors.js";
import type { Job } from "../engine/job.js";
import type { WorkspaceState } from "../workspaces/workspace-state.js";
import type { Definition } from "./definitions.js";
import type { FieldDiscovery } from "./field-discovery.js";
import type { FieldReader, OtherFields } from "./field-reader.js";
import type { FieldSet } from "./field-set.js";
import type { FieldResult } from "./values.js";

/** Finds and reads the fields of one workspace, for the host and for plugins. */
export class FieldLookup implements OtherFields {
  constructor(
    private readonly workspace: WorkspaceState,
    /** What collectors are given. */
    readonly handle: Workspace,
    private readonly discovery: FieldDiscovery,
    private readonly reader: FieldReader,
  ) {}

  fieldSet(job: Job): Promise<FieldSet> {
    return this.discovery.fieldSet(job, this.workspace, this.handle);
  }

  /** Never rejects. */
  read(job: Job, definition: Definition): Promise<FieldResult> {
    return this.reader.read(job, this.workspace, definition, this);
  }

  /** Implements `workspace.field`. */
  async field(job: Job, name: string, from?: string): Promise<Json | undefined> {
    const result = await this.readByName(job, name, from);
    if (!result?.error) return result?.value;
    throw fieldError(name, result.error, result);
  }

  async anchors(job: Job): Promise<Definition[]> {
    return (await this.fieldSet(job)).anchors();
  }

  async observe(job: Job, name: string, from: string | undefined): Promise<string> {
    return summarise(await this.readByName(job, name, from));
  }

  /** Records the field as an input of the job. Undefined when the workspace has no such field. */
  private async readByName(
    job: Job,
    name: string,
    from?: string,
  ): Promise<FieldResult | undefined> {
    const found = await (from === undefined ? this.find(job, name) : this.findIn(job, name, from));
    const result =
      found instanceof Error
        ? { value: null, error: found }
        : found && (await this.read(job, found));
    job.inputs.push({ kind: "field", name, from, seen: summarise(result) });
    return result;
  }

  private async find(job: Job, name: string): Promise<Definition | Error | undefined> {
    const { fields, results } = await this.fieldSet(job);
    return results.find(({ failure }) => isUnreachable(failure))?.failure ?? fields.get(name);
  }

  /** One plugin's own definition, whatever overrides it. */
  private async findIn(job: Job, name: string, plugin: string) {
    const results = await this.discovery.resultsOf(job, this.workspace, this.handle, plugin);
    for (const collected of results.toReversed()) {
      if (collected.failure) return collected.failure;
      const field = collected.fields.get(name);
      if (field) return { name, field, collected };
    }
    return undefined;
  }
}

function fieldError(name: string, error: Error, { value, staleSince }: FieldResult): FieldError {
  const isStale = staleSince !== undefined;
  // Still unreachable, so that the field that asked falls back on its own last known value.
  const passed = isUnreachable(error)
    ? unreachable(error.message)
    : new Error(`${name} ${isStale ? "is stale" : "failed"}: ${messageOf(error)}`);
  return Object.assign(passed, { failure: failureOf(error) }, isStale && { value, staleSince });
}

/** A string that differs whenever the result does. */
function summarise(result: FieldResult | undefined): string {
  if (!result) return "absent";
  return result.error ? "failed" : JSON.stringify(result.value);
}
