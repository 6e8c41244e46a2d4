import { toMilliseconds, type Field, type Origin } from "../../api/index.js";
import { inject, service } from "../../base/di.js";
import { Environment } from "../../base/environment.js";
import { UsageError } from "../../base/errors.js";
import { formatDuration, didYouMean } from "../../base/format.js";
import { Requests, type RequestOptions } from "../../engine/requests.js";
import { Runner } from "../../engine/runner.js";
import type { JobResult } from "../../engine/job.js";
import { CollectionRunner, type Collection } from "../../fields/collection-runner.js";
import {
  isReservedName,
  untrustedError,
  type Definition,
  type CollectorResult,
} from "../../fields/field-set.js";
import { FieldReader } from "../../fields/field-reader.js";
import { isStored } from "../../fields/slow-field.js";
import { toMetadata } from "../../fleet/present.js";
import type { FieldValue } from "../../shapes/fleet.js";
import { WorkspaceFinder, type Target } from "../../workspaces/workspace-finder.js";
import type { WorkspaceState } from "../../workspaces/workspace-state.js";

/** How one collector defines or masks a field. */
export interface Claim extends Origin {
  layer: string;
  plugin: string;
  /** The first that is not `ignored` decides. An untrusted one is ignored while it would hide another. */
  effect: "defines" | "masks" | "hidden" | "ignored";
  /** Why it may not run yet. */
  awaits?: string;
}

/** How a running server gets the value when it is asked again. */
export interface Reuse {
  mode: "watch" | "ttl" | "always";
  reason: string;
}

export interface Explanation {
  field: string;
  workspace: string;
  /** Highest first. */
  definitions: Claim[];
  /** Null when the field is masked. */
  reading: FieldValue | null;
  /** Null when it did not run. */
  milliseconds: number | null;
  cache: Reuse | null;
}

/** Says where a field comes from, and what reading it costs. It needs a host that watches files. */
@service({ perClient: true })
export class Explainer {
  constructor(
    @inject(Requests) private readonly requests: Requests,
    @inject(Runner) private readonly runner: Runner,
    @inject(WorkspaceFinder) private readonly finder: WorkspaceFinder,
    @inject(CollectionRunner) private readonly collections: CollectionRunner,
    @inject(FieldReader) private readonly reader: FieldReader,
    @inject(Environment) private readonly environment: Environment,
  ) {}

  async explain(name: string, target: Target, options: RequestOptions = {}): Promise<Explanation> {
    if (isReservedName(name)) {
      throw new UsageError(
        `'${name}' is no collector's field; see fleetmeta list --fields ${name}`,
      );
    }
    const collection = await this.requests.run({ ...options, oneShot: true }, async (job) => {
      const workspace = await this.finder.resolve(job, target);
      return this.runner.once(
        job,
        this.collections.work(
          workspace,
          () => [name],
          (all) => all,
        ),
      );
    });
    const { workspace, fieldSet } = collection;
    const definitions = this.claims(name, collection);
    if (definitions.length === 0) throw noSuchField(name, collection);

    const definition = fieldSet.fields.get(name);
    const result = definition && this.reader.slotOf(workspace, definition).result;
    const run = definition && this.reader.lastRun(workspace, definition);
    const read = new Set(run?.inputs.map((input) => input.name));
    for (const anchor of fieldSet.anchors()) read.delete(anchor.name);
    const reuse = result && reuseOf(definition, result, [...read]);
    return {
      field: name,
      workspace: workspace.name,
      definitions,
      reading: definition ? (toMetadata(collection).data[name] ?? null) : null,
      milliseconds: run ? Math.round(run.finishedAt - run.startedAt) : null,
      cache: reuse ? { ...reuse, reason: this.environment.redact(reuse.reason) } : null,
    };
  }

  private claims(name: string, { workspace, fieldSet }: Collection): Claim[] {
    const trace = fieldSet.layers.trace(name);
    const layered = (collected: CollectorResult, field: Field | false) =>
      field
        ? trace.some((supplier) => !supplier.masked && supplier.value.collected === collected)
        : collected.trust?.granted !== false;

    let decided = false;
    return fieldSet.results.toReversed().flatMap((collected) => {
      const field = collected.fields.get(name);
      if (field === undefined || (field && field.internal)) return [];
      if (!layered(collected, field)) return this.claim(workspace, collected, field, "ignored");
      const effect = decided ? "hidden" : field ? "defines" : "masks";
      decided = true;
      return this.claim(workspace, collected, field, effect);
    });
  }

  private claim(
    workspace: WorkspaceState,
    collected: CollectorResult,
    field: Field | false,
    effect: Claim["effect"],
  ): Claim {
    const { layer, plugin } = collected.collector;
    const { file = collected.trust?.request.file, line, command } = (field && field.origin) || {};
    return {
      effect,
      layer,
      plugin,
      file,
      line,
      command: command && this.environment.redact(command),
      awaits: untrustedError(collected, workspace)?.message,
    };
  }
}

function reuseOf(
  { field }: Definition,
  result: JobResult<{ error?: Error }>,
  read: string[],
): Reuse {
  if (result.error ?? result.value.error) {
    const reason = field.background
      ? "a server retries a failure in the background, after a pause or a change"
      : "a failure is never kept";
    return { mode: "always", reason };
  }
  const { mode, reason } = reuseOfValue(field, result, read);
  const notes = [
    reason,
    isStored(field) && "stored on disk, so commands share it",
    field.background && "a server reruns it in the background, and gives the last value as stale",
  ];
  return { mode, reason: notes.filter(Boolean).join("; ") };
}

/** `read` names the fields that it depends on, apart from the branch and the commit. */
function reuseOfValue(field: Field, result: JobResult<unknown>, read: string[]): Reuse {
  const ttl = toMilliseconds(field.ttl ?? 0);
  const files = field.fingerprint ? ["a file that it watches"] : [];
  if (ttl > 0 && !field.watch) {
    const causes = [...files, "the branch", "the commit", ...read];
    const unless = `unless ${causes.join(", ")} or its definition changes`;
    return { mode: "ttl", reason: `kept for ${formatDuration(ttl)}, ${unless}` };
  }
  if (field.fingerprint) {
    const reason =
      "kept until a file that it watches, a field that it read or its definition changes";
    return { mode: "watch", reason };
  }
  const { unwatched, expiresAt } = result.freshness;
  if (!field.watch) return { mode: "always", reason: "the field has neither ttl nor watch" };
  if (unwatched !== undefined) return { mode: "always", reason: `no file watching: ${unwatched}` };
  if (expiresAt <= result.finishedAt) {
    return { mode: "always", reason: "it uses something that is itself read each time" };
  }
  const left = Math.ceil((expiresAt - result.finishedAt) / 1000);
  return {
    mode: "watch",
    reason: `kept until a file that it depends on changes, and for ${left} s at most`,
  };
}

/** Where a collector failed, the field may exist after all, so that is not a usage error. */
function noSuchField(name: string, { workspace, fieldSet, problems }: Collection): Error {
  const message = `Workspace '${workspace.name}' does not offer the field '${name}'`;
  if (!fieldSet.incomplete)
    return new UsageError(message + didYouMean(name, fieldSet.fields.keys()));
  const causes = problems.map((problem) => `${problem.source}: ${problem.message}`);
  return new Error(`${message}, perhaps because of this: ${causes.join("; ")}`);
}
