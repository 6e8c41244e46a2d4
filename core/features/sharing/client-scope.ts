import { Clock } from "../../base/clock.js";
import type { Service, Services } from "../../base/di.js";
import { digest } from "../../base/digest.js";
import { LocatedValue } from "../../config/located.js";
import { Settings, type Setting } from "../../config/settings.js";
import type { Job } from "../../engine/job.js";
import { Trackers } from "../../engine/trackers.js";
import { CollectionRunner } from "../../fields/collection-runner.js";
import { Registry } from "../../plugins/registry.js";
import { SourceOpener, type SourceEntry } from "../../workspaces/source-entry.js";
import { SourceLister } from "../../workspaces/source-lister.js";
import {
  FleetDefinition,
  WorkspaceIndex,
  type NamedWorkspace,
} from "../../workspaces/workspace-index.js";
import type { WorkspaceState } from "../../workspaces/workspace-state.js";
import { ClientCollections } from "./client-collections.js";

/** What sets one client's answers apart from the server's own. */
export interface ClientFleet {
  cwd: string;
  /** The folders or globs on its command line. */
  paths: readonly string[];
  all: boolean;
  /** A variable that it has otherwise than the server, and that no plugin declares. */
  otherVariable: string | undefined;
}

/** A server's services, answering as one client would have alone. */
export class ClientScope {
  private readonly declining = new AbortController();
  /** Aborts, with the reason, once an answer may differ from the client's own. Discard any answer then. */
  readonly declined: AbortSignal = this.declining.signal;
  private readonly services: Services;
  private readonly index: BorrowedIndex;

  constructor(server: Services, client: ClientFleet) {
    const decline = (reason: string): never => {
      this.declining.abort(new Error(reason));
      throw this.declined.reason;
    };
    this.index = new BorrowedIndex(server, definitionFor(server, client), decline);
    this.services = server
      .forClient()
      .provide(WorkspaceIndex, this.index)
      .provide(
        CollectionRunner,
        new ClientCollections(server, this.index, client.otherVariable, decline),
      );
  }

  open(): Promise<void> {
    return this.index.open();
  }

  get<T>(service: Service<T>): T {
    return this.services.get(service);
  }

  async dispose(): Promise<void> {
    await Promise.all([this.services.dispose(), this.index.dispose()]);
  }
}

function definitionFor(server: Services, { cwd, paths, all }: ClientFleet): FleetDefinition {
  if (paths.length > 0) {
    const located = LocatedValue.from({ workspaces: paths }, "command line").at("workspaces");
    return new FleetDefinition({ located, dir: cwd }, cwd, all);
  }
  const [configured] = server
    .get(Settings)
    .layers.trace("workspaces")
    .flatMap((supplier) => (supplier.masked || supplier.layer === "flags" ? [] : supplier.value));
  if (configured && configured !== server.get(FleetDefinition).workspaces) {
    throw new Error(
      "the server lists the folders on its command line, not the configured workspaces",
    );
  }
  return new FleetDefinition(configured, cwd, all);
}

const listsFolders = (entry: SourceEntry) => entry.listsFolders;

/**
 * A client's fleet, inside a server. It lists and names workspaces as the client would alone, and
 * then uses the server's state for each, caches included. It declines a workspace that the server
 * does not have, or has under another name or with other trust.
 */
export class BorrowedIndex extends WorkspaceIndex {
  /** Tells this part of the server's fleet from other parts. Empty when it is all of it. */
  part = "not listed";
  private readonly server: WorkspaceIndex;

  constructor(
    services: Services,
    definition: FleetDefinition,
    private readonly decline: (reason: string) => never,
  ) {
    super(
      services.get(SourceOpener),
      services.get(SourceLister),
      definition,
      services.get(Trackers),
      services.get(Clock),
      services.get(Registry),
    );
    this.server = services.get(WorkspaceIndex);
  }

  /** Whether both fleets come from the same setting, so that the server's open entries serve. */
  private get sharesEntries(): boolean {
    return this.configured && this.definition.workspaces === this.server.definition.workspaces;
  }

  protected override async openConfigured(setting: Setting): Promise<void> {
    if (this.sharesEntries) this.chosen = this.server.chosen;
    else await super.openConfigured(setting);
  }

  override async list(job: Job, only?: (entry: SourceEntry) => boolean) {
    await this.server.list(job, this.sharesEntries ? only : listsFolders);
    return super.list(job, only);
  }

  override async unlisted(job: Job, named: NamedWorkspace): Promise<WorkspaceState> {
    // Its peers may be among the client's own workspaces, unless those are plain folders.
    const own = this.chosen.filter(listsFolders);
    await Promise.all(own.map((entry) => this.lister.refresh(job, entry)));
    if (own.some(({ specs }) => specs.some(({ repository }) => repository)))
      await this.list(job, listsFolders);
    const listed = await this.server.list(job, listsFolders);
    return this.borrow(
      named,
      listed.find(({ id }) => id === named.id),
    );
  }

  override async dispose(): Promise<void> {
    const fallback = (await this.fallback?.entry) ?? [];
    this.trackers.release([this.sharesEntries ? [] : this.chosen, this.added, fallback].flat());
  }

  protected override sourcesOfState(): readonly unknown[] {
    return [...super.sourcesOfState(), this.server.lastListed];
  }

  protected override statesFor(named: readonly NamedWorkspace[]): WorkspaceState[] {
    const served = new Map(this.server.lastListed.map((workspace) => [workspace.id, workspace]));
    const isWhole =
      named.length === served.size &&
      (this.sharesEntries || this.server.entries.every(listsFolders));
    this.part = isWhole ? "" : digest(named.map(({ id }) => id).sort());
    return named.map((each) => this.borrow(each, served.get(each.id)));
  }

  private borrow(
    { name, spec }: NamedWorkspace,
    served: WorkspaceState | undefined,
  ): WorkspaceState {
    if (!served) return this.decline(`the server does not serve ${name}`);
    if (served.name !== name) return this.decline(`the server calls ${name} ${served.name}`);
    if (!served.matches(name, spec))
      return this.decline(`the server has other settings for ${name}`);
    return served;
  }
}
