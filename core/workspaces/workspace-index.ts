import type { Awaitable, WorkspaceSpec } from "../api/index.js";
import { Clock } from "../base/clock.js";
import { inject, service } from "../base/di.js";
import { digest } from "../base/digest.js";
import type { Setting } from "../config/settings.js";
import type { Job } from "../engine/job.js";
import { Trackers } from "../engine/trackers.js";
import { renew, type ChangeToken } from "../watch/change-token.js";
import { assignNames, sortByName } from "./names.js";
import { SourceOpener, type SourceEntry } from "./source-entry.js";
import { SourceLister } from "./source-lister.js";
import { WorkspaceState, type ListedWorkspace } from "./workspace-state.js";

const ID_LENGTH = 8;

/** A workspace's id. Reports are stored under it, so it must never change. */
export function idOf({ key }: WorkspaceSpec): string {
  return digest(key).slice(0, ID_LENGTH);
}

/** Says which workspaces make up a fleet. */
export class FleetDefinition {
  constructor(
    /** The `workspaces` setting, or the folders on the command line. */
    readonly workspaces: Setting | undefined,
    /** Where relative paths start. Without `workspaces`, the fleet is the repository around it. */
    readonly cwd: string,
  ) {}
}

/** A listed workspace with its id and unique name. */
export interface NamedWorkspace {
  id: string;
  name: string;
  spec: ListedWorkspace;
  entry: SourceEntry;
}

/** The fleet: every source entry, and the workspaces that they list, each with a unique name. */
@service()
export class WorkspaceIndex {
  protected opened: readonly SourceEntry[] = [];
  /** Changes when the entries are replaced. */
  private token: ChangeToken = { changedAt: Infinity };
  private workspaces: readonly WorkspaceState[] = [];
  private owners = new Map<WorkspaceState, SourceEntry>();
  /** What `sourcesOfState` gave when `workspaces` was built. */
  private builtFrom: readonly unknown[] = [];

  constructor(
    @inject(SourceOpener) private readonly opener: SourceOpener,
    @inject(SourceLister) protected readonly lister: SourceLister,
    @inject(FleetDefinition) readonly definition: FleetDefinition,
    @inject(Trackers) protected readonly trackers: Trackers,
    @inject(Clock) private readonly clock: Clock,
  ) {}

  get entries(): readonly SourceEntry[] {
    return this.opened;
  }

  /** The workspaces of the latest list, which may be out of date. */
  get lastListed(): readonly WorkspaceState[] {
    return this.workspaces;
  }

  /** Whether the operator named the workspaces. */
  get configured(): boolean {
    return this.definition.workspaces !== undefined;
  }

  /** Opens the configured entries, or else one for the current directory. */
  async open(): Promise<void> {
    const setting = this.definition.workspaces;
    if (!setting) return this.useRoots([]);
    const { located, dir } = setting;
    for (const index of (located.value as unknown[]).keys()) {
      this.opened = [...this.opened, await this.opener.open({ located: located.at(index), dir })];
    }
  }

  /** Makes the repositories or folders around these paths the fleet, unless the operator named one. */
  async useRoots(paths: readonly string[]): Promise<void> {
    if (this.configured) return;
    const roots = paths.length > 0 ? paths : [this.definition.cwd];
    const entries = await Promise.all(
      roots.map((path) => this.opener.openPath(path, { around: true, worktrees: true })),
    );
    this.trackers.release(this.opened);
    this.opened = entries;
    this.token = renew(this.token, this.clock);
  }

  /** Every workspace, sorted by name. Entries that `only` rejects keep their last list. */
  async list(
    job: Job,
    only: (entry: SourceEntry) => boolean = () => true,
  ): Promise<readonly WorkspaceState[]> {
    job.freshness.dependOn(this.token);
    await Promise.all(this.opened.filter(only).map((entry) => this.lister.refresh(job, entry)));
    const sources = this.sourcesOfState();
    const unchanged =
      this.builtFrom.length === sources.length &&
      sources.every((source, index) => source === this.builtFrom[index]);
    if (!unchanged) this.rebuild(sources);
    return this.workspaces;
  }

  /** The entry that lists a workspace. */
  entryOf(workspace: WorkspaceState): SourceEntry | undefined {
    return this.owners.get(workspace);
  }

  /** The state for a workspace that was found by its folder, and that may not be listed. */
  unlisted(_job: Job, { id, name, spec, entry }: NamedWorkspace): Awaitable<WorkspaceState> {
    return new WorkspaceState(id, name, entry.plugin, spec);
  }

  async dispose(): Promise<void> {
    await Promise.all(this.opened.map((entry) => this.opener.close(entry)));
  }

  /** The list is built again whenever one of these is no longer the same object. */
  protected sourcesOfState(): readonly unknown[] {
    return this.opened.map((entry) => entry.specs);
  }

  /** A state for each workspace. One whose description has not changed keeps its state and caches. */
  protected statesFor(named: readonly NamedWorkspace[]): WorkspaceState[] {
    const unused = new Map(this.workspaces.map((workspace) => [workspace.id, workspace]));
    const states = named.map(({ id, name, spec, entry }) => {
      const earlier = unused.get(id);
      if (earlier?.spec.key !== spec.key || !earlier.matches(name, spec)) {
        return new WorkspaceState(id, name, entry.plugin, spec);
      }
      unused.delete(id);
      earlier.spec = spec;
      return earlier;
    });
    this.trackers.release([...unused.values()]);
    return states;
  }

  private rebuild(sources: readonly unknown[]): void {
    const unique = new Map<string, { spec: ListedWorkspace; entry: SourceEntry }>();
    for (const entry of this.opened) {
      for (const spec of entry.specs) {
        // A workspace that two entries list is trusted if either trusts it.
        if (spec.trusted || !unique.has(spec.key)) unique.set(spec.key, { spec, entry });
      }
    }
    const ids = new Map(this.workspaces.map(({ spec, id }) => [spec.key, id]));
    const listed = [...unique.values()].map(({ spec, entry }) => {
      return { spec, entry, id: ids.get(spec.key) ?? idOf(spec), names: spec.names };
    });
    const names = assignNames(listed);
    const named = listed.map((each, index) => ({ ...each, name: names[index] ?? each.id }));
    const states = this.statesFor(named);
    this.owners = new Map(
      named.map(({ entry }, index) => [states[index] as WorkspaceState, entry]),
    );
    this.workspaces = sortByName(states);
    this.builtFrom = sources;
  }
}
