import { statSync } from "node:fs";
import type { ChainMap, ClientFacts, Json, ProjectFacts } from "../../api/index.js";
import { inject, service } from "../../base/di.js";
import { Environment } from "../../base/environment.js";
import { NotFoundError, toError } from "../../base/errors.js";
import type { Job } from "../../engine/job.js";
import { Requests, type RequestOptions } from "../../engine/requests.js";
import { holding, type WorkspaceState } from "../../workspaces/workspace-state.js";
import { WorkspaceFinder, type Target } from "../../workspaces/workspace-finder.js";
import { Contexts, type DocumentFacts } from "./contexts.js";
import { FailureReport } from "./failure-report.js";
import { Libraries, WORKSPACE_FILE } from "./libraries.js";
import type { Library } from "./library.js";
import { pathHider } from "./paths.js";

/** Who asks for content, and about which workspace. */
export interface ContentQuery extends RequestOptions {
  /** Without one, there is only the operator's content, and no field is known. */
  workspace?: Target;
  client?: ClientFacts;
}

/** What one request for content works with. */
export interface RenderSession {
  library: Library;
  report: FailureReport;
  /** Gives a function that makes contexts, for templates that use these names. */
  contexts(
    names: readonly string[],
    now?: Date,
  ): (document: DocumentFacts) => Promise<ChainMap<Json>>;
}

/** Where every request for content begins and ends. */
@service({ perClient: true })
export class RenderSessions {
  constructor(
    @inject(Requests) private readonly requests: Requests,
    @inject(WorkspaceFinder) private readonly finder: WorkspaceFinder,
    @inject(Libraries) private readonly libraries: Libraries,
    @inject(Contexts) private readonly contexts: Contexts,
    @inject(Environment) private readonly environment: Environment,
  ) {}

  /** Runs `answer` over one connection to the workspace, and removes absolute paths from its errors. */
  make<T>(query: ContentQuery, answer: (session: RenderSession) => Promise<T>): Promise<T> {
    return this.requests.run(query, async (job) => {
      const workspace = query.workspace
        ? await this.finder.resolve(job, query.workspace)
        : undefined;
      return holding(workspace?.machine, () => this.run(job, workspace, query.client, answer));
    });
  }

  private async run<T>(
    job: Job,
    workspace: WorkspaceState | undefined,
    client: ClientFacts | undefined,
    answer: (session: RenderSession) => Promise<T>,
  ): Promise<T> {
    const { library, failure } = await this.libraries.open(job, workspace);
    const hidePaths = pathHider(workspace ? [workspace.path] : []);
    const report = new FailureReport((text) => hidePaths(this.environment.redact(text)));
    if (failure) report.other(WORKSPACE_FILE, failure);
    const project = projectOf(workspace, library);
    try {
      return await answer({
        library,
        report,
        contexts: (names, now = new Date()) =>
          this.contexts.prepare({ job, workspace, report, client, project, names, now }),
      });
    } catch (thrown) {
      // The name that was not found may well be in the file that could not be read.
      const error = failure && thrown instanceof NotFoundError ? failure : toError(thrown);
      error.message = report.clean(error.message);
      throw error;
    }
  }
}

function projectOf(workspace: WorkspaceState | undefined, library: Library): ProjectFacts {
  const stats =
    workspace && !workspace.remote
      ? statSync(workspace.path, { throwIfNoEntry: false })
      : undefined;
  return {
    name: workspace?.spec.project ?? workspace?.name,
    // Zero where the file system does not record it.
    createdAt: stats?.birthtimeMs ? stats.birthtime : undefined,
    categories: library.categories.map(({ category }) => category.name),
    collections: library.collections.map(({ name }) => name),
  };
}
