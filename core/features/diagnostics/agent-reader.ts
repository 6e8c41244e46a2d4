import { Clock } from "../../base/clock.js";
import { inject, service } from "../../base/di.js";
import { messageOf } from "../../base/errors.js";
import type { Job } from "../../engine/job.js";
import { Requests } from "../../engine/requests.js";
import { Runner } from "../../engine/runner.js";
import { CollectionRunner, type Collection } from "../../fields/collection-runner.js";
import { FieldReader } from "../../fields/field-reader.js";
import { toFieldValue } from "../../fleet/present.js";
import type { AgentUpdate, FieldReading } from "../../shapes/fleet.js";
import { holding, type WorkspaceState } from "../../workspaces/workspace-state.js";
import { SourceLister } from "../../workspaces/source-lister.js";
import { WorkspaceFinder } from "../../workspaces/workspace-finder.js";

export interface AgentReadOptions {
  forceRefresh?: boolean;
  /** Fields to leave unread. The outline still names them. */
  skip?: readonly string[];
  onUpdate: (update: AgentUpdate) => void;
}

/** Reads one agent in detail, and hands over each field when it is ready, so none waits for another. */
@service()
export class AgentReader {
  constructor(
    @inject(Requests) private readonly requests: Requests,
    @inject(Runner) private readonly runner: Runner,
    @inject(WorkspaceFinder) private readonly finder: WorkspaceFinder,
    @inject(CollectionRunner) private readonly collections: CollectionRunner,
    @inject(SourceLister) private readonly lister: SourceLister,
    @inject(FieldReader) private readonly reader: FieldReader,
    @inject(Clock) private readonly clock: Clock,
  ) {}

  read(target: string, { forceRefresh, skip = [], onUpdate }: AgentReadOptions): Promise<void> {
    return this.requests.run({ forceRefresh }, async (job) => {
      const workspace = await this.finder.resolve(job, target);
      await holding(workspace.machine, async () => {
        const { fieldSet } = await this.collect(job, workspace, []);
        const fields = fieldSet.usual.map(({ name, field }) => ({
          name,
          description: field.description ?? "",
        }));
        onUpdate({ name: "outline", data: { fields } });

        const readField = async ({ name }: { name: string }) => {
          const collection = await this.collect(job, workspace, [name]);
          for (const data of this.readingsOf(collection)) onUpdate({ name: "field", data });
        };
        await Promise.all([
          ...fields.filter(({ name }) => !skip.includes(name)).map(readField),
          this.specOf(workspace).then((data) => onUpdate({ name: "spec", data })),
        ]);
      });
    });
  }

  /** The fields are cached, but not the collection: one for each field would evict lists' rows. */
  private collect(job: Job, workspace: WorkspaceState, names: string[]): Promise<Collection> {
    const select = () => names;
    const work = this.collections.work(workspace, select, (collection) => collection);
    return this.runner.once(job, work);
  }

  private readingsOf({ workspace, readings, fieldSet }: Collection): FieldReading[] {
    return [...readings].map(([name, reading]) => {
      const run = this.reader.lastRun(workspace, reading.definition);
      const readAt = run && new Date(this.clock.toEpoch(run.finishedAt)).toISOString();
      return { name, ...toFieldValue(reading, fieldSet), read_at: readAt };
    });
  }

  private specOf(workspace: WorkspaceState) {
    return this.lister.details(workspace).then(
      (details) => ({ spec: details?.spec ?? null }),
      (error: unknown) => ({ spec: null, error: messageOf(error) }),
    );
  }
}
