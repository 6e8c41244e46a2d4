import { statSync } from "node:fs";
import type { ChainMap, ClientFacts, Json, ProjectFacts } from "../api/index.js";
import type { Site } from "../collection/site.js";
import { inject, service } from "../di.js";
import type { Job } from "../engine/job.js";
import { Questions, type QuestionOptions } from "../engine/questions.js";
import { Environment } from "../environment.js";
import { NotFoundError, toError } from "../errors.js";
import { Fleet, type Target } from "../fleet/fleet.js";
import { Contexts, type Subject } from "./contexts.js";
import { Libraries, WORKSPACE_FILE } from "./libraries.js";
import type { Library } from "./library.js";
import { pathHider } from "./paths.js";
import { Report } from "./report.js";

/** Who asks for content, and about which workspace. */
export interface ContentQuery extends QuestionOptions {
  /** Without one, there is only the operator's content, and no field is known. */
  workspace?: Target;
  client?: ClientFacts;
}

/** What one request for content works with. */
export interface Visit {
  library: Library;
  report: Report;
  /** Gives a function that makes contexts, for templates that use these names. */
  contexts(names: readonly string[], now?: Date): (subject: Subject) => Promise<ChainMap<Json>>;
}

/** Where every request for content begins and ends. */
@service()
export class Visits {
  constructor(
    @inject(Questions) private readonly questions: Questions,
    @inject(Fleet) private readonly fleet: Fleet,
    @inject(Libraries) private readonly libraries: Libraries,
    @inject(Contexts) private readonly contexts: Contexts,
    @inject(Environment) private readonly environment: Environment,
  ) {}

  /** Keeps one connection to the workspace for all of `answer`, and absolute paths out of its errors. */
  make<T>(query: ContentQuery, answer: (visit: Visit) => Promise<T>): Promise<T> {
    return this.questions.ask(query, async (job) => {
      const site = query.workspace ? await this.fleet.resolve(job, query.workspace) : undefined;
      const release = site?.machine.hold?.();
      try {
        return await this.run(job, site, query.client, answer);
      } finally {
        release?.();
      }
    });
  }

  private async run<T>(
    job: Job,
    site: Site | undefined,
    client: ClientFacts | undefined,
    answer: (visit: Visit) => Promise<T>,
  ): Promise<T> {
    const { library, failure } = await this.libraries.open(job, site);
    const hidePaths = pathHider(site ? [site.path] : []);
    const report = new Report((text) => hidePaths(this.environment.redact(text)));
    if (failure) report.other(WORKSPACE_FILE, failure);
    const project = projectOf(site, library);
    try {
      return await answer({
        library,
        report,
        contexts: (names, now = new Date()) =>
          this.contexts.prepare({ job, site, report, client, project, names, now }),
      });
    } catch (thrown) {
      // The name that was not found may well be in the file that could not be read.
      const error = failure && thrown instanceof NotFoundError ? failure : toError(thrown);
      error.message = report.clean(error.message);
      throw error;
    }
  }
}

function projectOf(site: Site | undefined, library: Library): ProjectFacts {
  const stats = site && !site.remote ? statSync(site.path, { throwIfNoEntry: false }) : undefined;
  return {
    name: site?.spec.project ?? site?.name,
    // Zero where the file system does not record it.
    createdAt: stats?.birthtimeMs ? stats.birthtime : undefined,
    categories: library.categories.map(({ category }) => category.name),
    collections: library.collections.map(({ name }) => name),
  };
}
