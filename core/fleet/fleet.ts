import { inject, service } from "../base/di.js";
import { Environment } from "../base/environment.js";
import { failureOf, messageOf, toError, UsageError } from "../base/errors.js";
import type { Job } from "../engine/job.js";
import { Requests, type RequestOptions } from "../engine/requests.js";
import { CollectionRunner, type Selection } from "../fields/collection-runner.js";
import type { FieldSet } from "../fields/field-set.js";
import type { AgentDetail, AgentList, Metadata } from "../shapes/fleet.js";
import { shownPath } from "../workspaces/workspace-state.js";
import { SourceLister } from "../workspaces/source-lister.js";
import { WorkspaceFinder, type Target } from "../workspaces/workspace-finder.js";
import { Lists, type ListQuery } from "./lists.js";
import { Notes } from "./notes.js";
import { toAgentDetail, toMetadata } from "./present.js";

export interface MetadataQuery extends RequestOptions {
  /** By default all of them. */
  fields?: readonly string[];
}

export interface AgentQuery extends MetadataQuery {
  /** Without `fields`: only those that lists show, and these wherever they are offered. */
  extraFields?: readonly string[];
}

const everyField: Selection = ({ usual }) => usual.map(({ name }) => name);

/**
 * Answers the three main requests: the list, a workspace's metadata, and an agent in detail. A
 * cached answer is the very same object as before, so callers must not change it.
 */
@service({ perClient: true })
export class Fleet {
  constructor(
    @inject(Requests) private readonly requests: Requests,
    @inject(Lists) private readonly lists: Lists,
    @inject(WorkspaceFinder) private readonly finder: WorkspaceFinder,
    @inject(SourceLister) private readonly lister: SourceLister,
    @inject(CollectionRunner) private readonly collections: CollectionRunner,
    @inject(Notes) private readonly notes: Notes,
    @inject(Environment) private readonly environment: Environment,
  ) {}

  list(query: ListQuery = {}): Promise<AgentList> {
    return this.lists.get(query);
  }

  advice(options?: RequestOptions): Promise<string[]> {
    return this.requests.run({ ...options, background: true }, (job) => this.notes.onFleet(job));
  }

  metadata(target: Target, query: MetadataQuery = {}): Promise<Metadata> {
    const { fields } = query;
    return this.requests.run(query, async (job) => {
      const workspace = await this.finder.resolve(job, target);
      const { metadata, fieldSet } = await this.collections.answer(job, workspace, {
        key: JSON.stringify(["metadata", fields]),
        select: fields ? () => fields : everyField,
        present: (collection) => ({
          metadata: toMetadata(collection),
          fieldSet: collection.fieldSet,
        }),
      });
      await this.refuseTypos(job, fields, fieldSet);
      return metadata;
    });
  }

  agent(target: Target, query: AgentQuery = {}): Promise<AgentDetail> {
    const { fields, extraFields } = query;
    const usual: Selection = extraFields
      ? ({ listedNames }) => [...listedNames, ...extraFields]
      : everyField;
    return this.requests.run(query, async (job) => {
      const workspace = await this.finder.resolve(job, target);
      const [{ collected, fieldSet }, details] = await Promise.all([
        this.collections.answer(job, workspace, {
          key: JSON.stringify(["detail", fields, extraFields]),
          select: fields ? () => fields : usual,
          present: (collection) => ({
            collected: toAgentDetail(collection),
            fieldSet: collection.fieldSet,
          }),
        }),
        this.lister.details(workspace).catch(toError),
      ]);
      await this.refuseTypos(job, fields, fieldSet);
      const agent = { ...collected, path: shownPath(workspace, this.environment) };
      if (details instanceof Error) {
        return {
          ...agent,
          errors: { ...agent.errors, spec: messageOf(details) },
          failures: { ...agent.failures, spec: failureOf(details) },
          workspace_id: null,
          spec: null,
        };
      }
      return { ...agent, workspace_id: details?.workspaceId ?? null, spec: details?.spec ?? null };
    });
  }

  private async refuseTypos(job: Job, fields: readonly string[] | undefined, fieldSet: FieldSet) {
    const missing = fields?.filter((name) => !fieldSet.fields.has(name)) ?? [];
    const mistake =
      missing.length > 0 && (await this.notes.findUnknownField(job, missing, [fieldSet], false));
    if (mistake && mistake.certain) throw new UsageError(mistake.message);
  }
}
