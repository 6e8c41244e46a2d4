import { inject, service } from "../base/di.js";
import { Environment } from "../base/environment.js";
import { Requests, type RequestOptions } from "../engine/requests.js";
import { CollectionRunner } from "../fields/collection-runner.js";
import { Registry } from "../plugins/registry.js";
import { AGENT_KEYS } from "../shapes/values.js";
import { STATUSES } from "../shapes/statuses.js";
import { shownPath, type WorkspaceState } from "../workspaces/workspace-state.js";
import { WorkspaceFinder, type Target } from "../workspaces/workspace-finder.js";
import { WorkspaceIndex } from "../workspaces/workspace-index.js";
import { FIELD_SET } from "./present.js";

/** Where a workspace is. */
export interface Location {
  id: string;
  name: string;
  /** Null if its source could not say. */
  path: string | null;
  remote: boolean;
  /** Why it cannot be used, if so. */
  unavailable?: string;
}

/** Finds workspaces for clients, and the words that the command line completes. */
@service({ perClient: true })
export class Locator {
  constructor(
    @inject(Requests) private readonly requests: Requests,
    @inject(WorkspaceFinder) private readonly finder: WorkspaceFinder,
    @inject(WorkspaceIndex) private readonly index: WorkspaceIndex,
    @inject(CollectionRunner) private readonly collections: CollectionRunner,
    @inject(Registry) private readonly registry: Registry,
    @inject(Environment) private readonly environment: Environment,
  ) {}

  one(target: Target, options: RequestOptions): Promise<Location> {
    return this.requests.run(options, async (job) => {
      const workspace = await this.finder.resolve(job, target);
      // Until then, its path may start with a `~` that means the home of another machine.
      if (!workspace.located) await this.collections.answer(job, workspace, FIELD_SET);
      return this.locationOf(workspace);
    });
  }

  /** Every workspace that has this name or branch, or else the one whose name starts with it. */
  all(word: string, options: RequestOptions): Promise<Location[]> {
    return this.requests.run(options, async (job) =>
      (await this.finder.search(job, word)).map((workspace) => this.locationOf(workspace)),
    );
  }

  /** For a client that names none: the workspace around the first folder that has one or, with `orOnly`, the only one. */
  defaultId(
    folders: readonly string[],
    { orOnly }: { orOnly: boolean },
  ): Promise<string | undefined> {
    return this.requests.run({}, async (job) => {
      for (const folder of folders) {
        const workspace =
          (await this.finder.containing(job, folder)) ??
          (await this.index.leftOut(job)).find(({ path }) => path === folder);
        if (workspace) return workspace.id;
      }
      if (!orOnly) return undefined;
      const listed = await this.index.list(job);
      const [only, other] = listed.length > 0 ? listed : await this.index.leftOut(job);
      // One that was only found is some other agent's.
      return other || only?.found ? undefined : only?.id;
    });
  }

  every(options: RequestOptions): Promise<Location[]> {
    return this.requests.run(options, async (job) =>
      (await this.index.list(job)).map((workspace) => this.locationOf(workspace)),
    );
  }

  names(options: RequestOptions): Promise<string[]> {
    return this.requests.run(options, async (job) =>
      (await this.index.list(job)).map(({ name }) => name),
    );
  }

  /** Every key and field, with the values that it can have where those are few. It enters no other machine. */
  fields(options: RequestOptions): Promise<Record<string, readonly string[]>> {
    return this.requests.run(options, async (job) => {
      const listed = await this.index.list(job, ({ listsFolders }) => listsFolders);
      const local = listed.filter(({ remote }) => !remote);
      const fieldSets = await Promise.all(
        local.map((workspace) => this.collections.answer(job, workspace, FIELD_SET)),
      );
      const declared = [...AGENT_KEYS, ...this.registry.knownFields().names];
      const values = new Map<string, readonly string[]>(declared.map((name) => [name, []]))
        .set("status", STATUSES)
        .set(
          "name",
          listed.map(({ name }) => name),
        )
        .set("project", [...new Set(listed.flatMap(({ spec }) => spec.project ?? []))]);
      for (const { name, field } of fieldSets.flatMap(({ fields }) => [...fields.values()])) {
        values.set(name, field.type === "boolean" ? ["true", "false"] : (field.values ?? []));
      }
      return Object.fromEntries(values);
    });
  }

  private locationOf(workspace: WorkspaceState): Location {
    const { id, name, remote } = workspace;
    const path = shownPath(workspace, this.environment);
    return { id, name, path, remote, unavailable: workspace.unavailableError()?.message };
  }
}
