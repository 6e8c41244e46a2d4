import { inject, service } from "../base/di.js";
import { Requests } from "../engine/requests.js";
import { WorkspaceFinder } from "../workspaces/workspace-finder.js";
import { WorkspaceIndex } from "../workspaces/workspace-index.js";

/** Chooses the workspace for a client that names none. */
@service({ perClient: true })
export class DefaultWorkspace {
  constructor(
    @inject(Requests) private readonly requests: Requests,
    @inject(WorkspaceIndex) private readonly index: WorkspaceIndex,
    @inject(WorkspaceFinder) private readonly finder: WorkspaceFinder,
  ) {}

  /** The id of the workspace around the first folder that has one or, with `orOnly`, of the only one. */
  idFor(folders: readonly string[], { orOnly }: { orOnly: boolean }): Promise<string | undefined> {
    return this.requests.run({}, async (job) => {
      for (const folder of folders) {
        const workspace = await this.finder.containing(job, folder);
        if (workspace) return workspace.id;
      }
      if (!orOnly) return undefined;
      const workspaces = await this.index.list(job);
      return workspaces.length === 1 ? workspaces[0]?.id : undefined;
    });
  }
}
