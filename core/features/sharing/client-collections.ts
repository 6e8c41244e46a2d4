import { Clock } from "../../base/clock.js";
import type { Services } from "../../base/di.js";
import type { CacheSlot } from "../../engine/cache.js";
import { Runner } from "../../engine/runner.js";
import { Timeouts } from "../../engine/timeouts.js";
import type { Work } from "../../engine/job.js";
import { AgentStatus } from "../../status/agent-status.js";
import {
  CollectionRunner,
  type Collection,
  type Selection,
} from "../../fields/collection-runner.js";
import type { FieldSet } from "../../fields/field-set.js";
import { Peers } from "../../fields/peers.js";
import { WorkspaceHandles } from "../../fields/workspace-handles.js";
import { SharedFolders } from "../../workspaces/shared-folders.js";
import type { WorkspaceState } from "../../workspaces/workspace-state.js";
import type { BorrowedIndex } from "./client-scope.js";

/** Collects for a client, and declines any field that could read otherwise in the client's own process. */
export class ClientCollections extends CollectionRunner {
  constructor(
    private readonly services: Services,
    private readonly index: BorrowedIndex,
    /** A variable that the client has otherwise than the server, if there is one. */
    private readonly otherVariable: string | undefined,
    private readonly decline: (reason: string) => never,
  ) {
    super(
      services.get(WorkspaceHandles),
      services.get(AgentStatus),
      services.get(Runner),
      services.get(Timeouts),
      services.get(Clock),
    );
  }

  /** An answer that was cached for other callers has not been through this client's checks. */
  override slotFor<T>(workspace: WorkspaceState, key: string): CacheSlot<T> {
    const checks = `${this.index.part}${this.otherVariable === undefined ? "" : " other variables"}`;
    return super.slotFor(workspace, checks + key);
  }

  override work<T>(
    workspace: WorkspaceState,
    select: Selection,
    present: (all: Collection) => T,
  ): Work<T> {
    const checkedSelect = (fieldSet: FieldSet) => {
      const names = [...select(fieldSet)];
      this.declineCommands(fieldSet, names);
      return names;
    };
    return super.work(workspace, checkedSelect, (collection) => {
      this.declineOutsidePeers(collection);
      this.declineOutsideMounts(workspace);
      return present(collection);
    });
  }

  /** A user's command inherits the whole environment, and may read any of it. */
  private declineCommands({ fields }: FieldSet, names: readonly string[]): void {
    if (this.otherVariable === undefined) return;
    const runsCommand = (name: string) =>
      (fields.get(name)?.collected.collector.layer ?? "built-in") !== "built-in";
    const field = names.find(runsCommand);
    if (field)
      this.decline(`${this.otherVariable} differs in the server, and ${field} may read it`);
  }

  /** The machine that shares the folder may be missing from the client's part of the fleet. */
  private declineOutsideMounts(workspace: WorkspaceState): void {
    if (this.index.part !== "" && this.services.get(SharedFolders).wasFoundShared(workspace))
      this.decline(`in the server's fleet, another machine may mount ${workspace.name}`);
  }

  /** The server finds a workspace's peers in its whole fleet, and the client would in its own part. */
  private declineOutsidePeers({ workspace, readings }: Collection): void {
    if (this.index.part === "") return;
    const collectors = [...readings.values()].map(
      ({ definition }) => definition.collected.collector,
    );
    const peers = this.services.get(Peers).readBy(workspace);
    for (const [plugin, members] of peers) {
      // A user's field may read any other field.
      if (!collectors.some((each) => each.plugin === plugin || each.layer !== "built-in")) continue;
      const own = new Set(this.index.lastListed.map(({ id }) => id));
      const outside = members.find(({ id }) => id !== workspace.id && !own.has(id));
      if (outside)
        this.decline(`the server would compare ${workspace.name} with ${outside.name} too`);
    }
  }
}
