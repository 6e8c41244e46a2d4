import type { Site } from "../collection/site.js";
import { inject, service } from "../di.js";
import { Questions } from "../engine/questions.js";
import { UnreachableError, UsageError } from "../errors.js";
import { Fleet, type Target } from "../fleet/fleet.js";
import type { ReportedStatus } from "./report-files.js";
import { Reports } from "./reports.js";
import type { Paging, TaskPage } from "./shapes.js";

const DEFAULT_PAGE_SIZE = 20;
const LARGEST_PAGE_SIZE = 100;

/** Takes agents' reports and gives their history, wherever that is kept. */
@service()
export class Statuses {
  constructor(
    @inject(Questions) private readonly questions: Questions,
    @inject(Fleet) private readonly fleet: Fleet,
    @inject(Reports) private readonly reports: Reports,
  ) {}

  /** Gives the workspace's name. */
  async report(target: Target, status: ReportedStatus, message?: string): Promise<string> {
    const { id, name, source, spec } = await this.find(target);
    if (spec.history) {
      throw new UsageError(
        `The status of '${name}' comes from ${source}, so its agent must report there; a report here would never show`,
      );
    }
    if (spec.agent) {
      throw new UsageError(
        `'${name}' cannot take a report: ${spec.unavailable ?? `its status comes from ${source}`}`,
      );
    }
    await this.reports.record(id, status, message);
    return name;
  }

  /** Newest first. */
  async history(target: Target, paging: Paging = {}): Promise<TaskPage> {
    const { page = 1, page_size: wanted = DEFAULT_PAGE_SIZE } = paging;
    const size = Math.min(Math.max(wanted, 1), LARGEST_PAGE_SIZE);
    const { id, spec } = await this.find(target);
    const tasks = spec.history ? await spec.history() : this.reports.history(id);
    // A source that could not be listed may be one that keeps the history itself.
    if (tasks.length === 0 && spec.agent && !spec.history && spec.unavailable !== undefined) {
      throw new UnreachableError(spec.unavailable);
    }
    return {
      tasks: tasks.slice((page - 1) * size, page * size),
      total_count: tasks.length,
      page,
      page_size: size,
      total_pages: Math.ceil(tasks.length / size),
    };
  }

  private find(target: Target): Promise<Site> {
    return this.questions.ask({}, (job) => this.fleet.resolve(job, target));
  }
}
