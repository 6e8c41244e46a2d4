import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Awaitable, WorkspaceSpec } from "../api/index.js";
import { Clock } from "../base/clock.js";
import { inject, service } from "../base/di.js";
import { digest } from "../base/digest.js";
import type { Setting } from "../config/settings.js";
import type { Job } from "../engine/job.js";
import { Trackers } from "../engine/trackers.js";
import { Registry } from "../plugins/registry.js";
import { renew, type ChangeToken } from "../watch/change-token.js";
import { assignNames, sortByName } from "./names.js";
import { SourceOpener, type SourceEntry } from "./source-entry.js";
import { SourceLister } from "./source-lister.js";
import { WorkspaceState, type ListedWorkspace } from "./workspace-state.js";

const ID_LENGTH = 8;

/** A workspace's id. Reports are stored under it, so it must never change. */
export function idOf({ key }: Pick<WorkspaceSpec, "key">): string {
  return digest(key).slice(0, ID_LENGTH);
}

/** A workspace that two entries list is trusted if either trusts it, and chosen if either names it. */
const standingOf = ({ trusted, found }: WorkspaceSpec) => (trusted ? 2 : 0) + (found ? 0 : 1);

/** Says which workspaces make up a fleet. */
export class FleetDefinition {
  constructor(
    /** The `workspaces` setting, or the folders on the command line. */
    readonly workspaces: Setting | undefined,
    /** Where relative paths start. Without `workspaces`, it decides the fleet. */
    readonly cwd: string,
    /** Whether the workspaces where agents are found are added, as with `--all`. */
    readonly all = false,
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
  /** The entries for what the operator or a client named, or else for the current directory. */
  chosen: readonly SourceEntry[] = [];
  /** The entry that `all` adds. */
  protected added: readonly SourceEntry[] = [];
  /** When nothing is named: the entry for what is found, once it has been needed. */
  protected fallback?: { entry?: Promise<SourceEntry> };
  /** The entries that make up the fleet at present. */
  private opened: readonly SourceEntry[] = [];
  /** Changes when the entries are replaced. */
  private token: ChangeToken = { changedAt: Infinity };
  private workspaces: readonly WorkspaceState[] = [];
  private here?: WorkspaceState;
  private owners = new Map<WorkspaceState, SourceEntry>();
  /** What `sourcesOfState` gave when `workspaces` was built. */
  private builtFrom: readonly unknown[] = [];

  constructor(
    @inject(SourceOpener) private readonly opener: SourceOpener,
    @inject(SourceLister) protected readonly lister: SourceLister,
    @inject(FleetDefinition) readonly definition: FleetDefinition,
    @inject(Trackers) protected readonly trackers: Trackers,
    @inject(Clock) private readonly clock: Clock,
    @inject(Registry) private readonly registry: Registry,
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
    const { workspaces, all } = this.definition;
    if (all) this.added = [await this.opener.openFound()];
    if (!workspaces) return this.useRoots([]);
    await this.openConfigured(workspaces);
    this.opened = [...this.chosen, ...this.added];
  }

  protected async openConfigured({ located, dir }: Setting): Promise<void> {
    for (const index of (located.value as unknown[]).keys()) {
      this.chosen = [...this.chosen, await this.opener.open({ located: located.at(index), dir })];
    }
  }

  /** Makes the repositories or folders around these paths the fleet, unless the operator named one. */
  async useRoots(paths: readonly string[]): Promise<void> {
    if (this.configured) return;
    const roots = paths.length > 0 ? paths : [this.definition.cwd];
    const entries = await Promise.all(
      roots.map((path) => this.opener.openPath(path, { around: true, worktrees: true })),
    );
    this.trackers.release(this.chosen);
    this.chosen = entries;
    this.fallback = paths.length > 0 ? undefined : (this.fallback ?? {});
    this.opened = [...entries, ...this.added];
    this.token = renew(this.token, this.clock);
  }

  /** Every workspace, sorted by name. Entries that `only` rejects keep their last list. */
  async list(
    job: Job,
    only: (entry: SourceEntry) => boolean = () => true,
  ): Promise<readonly WorkspaceState[]> {
    job.freshness.dependOn(this.token);
    if (this.fallback) await this.chooseDefault(job, this.fallback);
    await Promise.all(this.opened.filter(only).map((entry) => this.lister.refresh(job, entry)));
    const sources = this.sourcesOfState();
    const unchanged =
      this.builtFrom.length === sources.length &&
      sources.every((source, index) => source === this.builtFrom[index]);
    if (!unchanged) this.rebuild(sources);
    return this.workspaces;
  }

  /**
   * The current directory, where it is a plain folder that the latest list left out. An agent that
   * works there needs it to make its first report.
   */
  async leftOut(job: Job): Promise<WorkspaceState[]> {
    const [entry] = this.chosen;
    const spec = entry?.specs[0];
    if (!entry || !spec || this.opened.includes(entry)) return [];
    const named = { id: idOf(spec), name: spec.names[0] ?? "", spec, entry };
    return [(this.here ??= await this.unlisted(job, named))];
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
    await Promise.all(this.chosen.map((entry) => this.opener.close(entry)));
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

  /** In a repository, that is the fleet. Elsewhere it is what is found, and a folder that defines fields. */
  private async chooseDefault(job: Job, fallback: { entry?: Promise<SourceEntry> }): Promise<void> {
    const { chosen } = this;
    const here = chosen[0] as SourceEntry;
    await this.lister.refresh(job, here);
    const [spec] = here.specs;
    let entries = [here, ...this.added];
    if (spec && spec.repository === undefined && spec.unavailable === undefined) {
      const found = await (fallback.entry ??= this.opener.openFound(spec.path));
      const files = this.registry.collectors
        .flatMap(({ collector }) => collector.onlyWithFiles ?? [])
        .map((name) => ({ path: join(spec.path, name), depth: "entry" as const }));
      void this.trackers.watch(job, here, files);
      entries = files.some(({ path }) => existsSync(path)) ? [here, found] : [found];
    }
    // A client's roots may have taken the default's place meanwhile.
    if (chosen === this.chosen) this.opened = entries;
  }

  private rebuild(sources: readonly unknown[]): void {
    const unique = new Map<string, { spec: ListedWorkspace; entry: SourceEntry }>();
    for (const entry of this.opened) {
      for (const spec of entry.specs) {
        const other = unique.get(spec.key)?.spec;
        if (!other || standingOf(spec) > standingOf(other)) unique.set(spec.key, { spec, entry });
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
