import { FieldReader } from "../collection/field-reader.js";
import { Workspaces } from "../collection/workspaces.js";
import { inject, service } from "../di.js";
import { Questions } from "../engine/questions.js";
import { Fleet } from "../fleet/fleet.js";
import type { AgentDetail } from "../shapes.js";

/** Says how long ago the fields of a workspace were read. */
@service()
export class Ages {
  constructor(
    @inject(Questions) private readonly questions: Questions,
    @inject(Fleet) private readonly fleet: Fleet,
    @inject(Workspaces) private readonly workspaces: Workspaces,
    @inject(FieldReader) private readonly reader: FieldReader,
  ) {}

  /** An agent in detail, with the time (ISO 8601) at which each field's collector last answered. */
  async agent(
    name: string,
    forceRefresh?: boolean,
  ): Promise<{ agent: AgentDetail; read_at: Record<string, string> }> {
    const asOf = performance.now();
    const agent = await this.fleet.agent(name, { forceRefresh });
    const times = await this.questions.ask({ asOf }, async (job) => {
      const site = await this.fleet.resolve(job, agent.id);
      const { fields } = await this.workspaces.catalog(job, site);
      return [...fields].flatMap(([field, definition]): [string, string][] => {
        const { result } = this.reader.cellOf(site, definition);
        if (!result) return [];
        const time = Date.now() - (performance.now() - result.finishedAt);
        return [[field, new Date(time).toISOString()]];
      });
    });
    return { agent, read_at: Object.fromEntries(times) };
  }
}
