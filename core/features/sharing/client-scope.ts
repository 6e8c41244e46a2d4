import type { Service, Services } from "../../base/di.js";
import { LocatedValue } from "../../config/located.js";
import { Settings } from "../../config/settings.js";
import { CollectionRunner } from "../../fields/collection-runner.js";
import { FleetDefinition, WorkspaceIndex } from "../../workspaces/workspace-index.js";
import { BorrowedIndex } from "./borrowed-index.js";
import { ClientCollections } from "./client-collections.js";

/** What sets one client's answers apart from the server's own. */
export interface ClientFleet {
  cwd: string;
  /** The folders or globs on its command line. */
  paths: readonly string[];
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

function definitionFor(server: Services, { cwd, paths }: ClientFleet): FleetDefinition {
  if (paths.length > 0) {
    const located = LocatedValue.from({ workspaces: paths }, "command line").at("workspaces");
    return new FleetDefinition({ located, dir: cwd }, cwd);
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
  return new FleetDefinition(configured, cwd);
}
