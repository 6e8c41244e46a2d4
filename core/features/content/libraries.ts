import { posix } from "node:path";
import type { TrustRequest } from "../../api/index.js";
import { inject, service } from "../../base/di.js";
import { Environment } from "../../base/environment.js";
import { toError } from "../../base/errors.js";
import { foldKey } from "../../config/located.js";
import { formatVersion } from "../../config/operator-file.js";
import { Settings } from "../../config/settings.js";
import type { Job } from "../../engine/job.js";
import { Runner } from "../../engine/runner.js";
import { Timeouts } from "../../engine/timeouts.js";
import { Approvals } from "../../workspaces/approvals.js";
import { untrustedError, type CollectorResult } from "../../fields/field-set.js";
import { WorkspaceHandles } from "../../fields/workspace-handles.js";
import { LocalMachine } from "../../machines/local/local-machine.js";
import type { WorkspaceState } from "../../workspaces/workspace-state.js";
import { readDefinitions, type Definitions } from "./schema.js";
import { localDisk, remoteDisk, ContentRoot, type Disk } from "./root.js";
import { Library } from "./library.js";

export const WORKSPACE_FILE = ".fleetmeta.yaml";

/** What an approval to replace the operator's guidance goes by. That of the file's commands is another. */
const CONTENT_KEY = `${WORKSPACE_FILE}#content`;

/** A request's library, and what became of the workspace's part. */
interface OpenedLibrary {
  library: Library;
  /** Why the workspace's content could not be read. The library then holds only the operator's. */
  failure?: Error;
  /** Present if the workspace asks to replace some of the operator's content. */
  trust?: CollectorResult["trust"];
  /** Why it may not. The library then holds only what the workspace adds. */
  withheld?: Error;
}

/** Builds a request's library: the workspace's `content`, layered over the operator's. */
@service()
export class Libraries {
  constructor(
    @inject(Settings) private readonly settings: Settings,
    @inject(Environment) private readonly environment: Environment,
    @inject(Runner) private readonly runner: Runner,
    @inject(Timeouts) private readonly timeouts: Timeouts,
    @inject(LocalMachine) private readonly local: LocalMachine,
    @inject(WorkspaceHandles) private readonly handles: WorkspaceHandles,
    @inject(Approvals) private readonly approvals: Approvals,
  ) {}

  async open(job: Job, workspace: WorkspaceState | undefined): Promise<OpenedLibrary> {
    const library = new Library();
    const setting = this.settings.layers.get("content");
    if (setting) {
      const definitions = await readDefinitions(setting.located);
      const root = this.environment.resolvePath(definitions.root, setting.dir);
      library.add("operator", definitions, new ContentRoot(localDisk, root));
    }
    try {
      return { library, ...(workspace && (await this.addWorkspace(library, job, workspace))) };
    } catch (thrown) {
      return { library, failure: toError(thrown) };
    }
  }

  /** What `fleetmeta trust` must ask about a workspace's content. */
  async trustOf(job: Job, workspace: WorkspaceState): Promise<OpenedLibrary["trust"]> {
    return this.settings.layers.get("content")
      ? (await this.open(job, workspace)).trust
      : undefined;
  }

  private async addWorkspace(library: Library, job: Job, workspace: WorkspaceState) {
    // Its source may know the folder only as `~`, and a root is confined by the real path.
    if (!workspace.located)
      await this.withinTimeout(job, workspace, (own) => workspace.locate(own));
    const disk = this.diskOf(job, workspace);
    const taken = library.names;
    const own = await readOwnDefinitions(disk, workspace.path, [...taken]);
    if (!own) return undefined;

    const request = requestToReplace(own, taken);
    const granted =
      !request ||
      this.handles.handle(workspace).trusted ||
      (await this.approvals.covers(job, workspace, request));
    const mayAdd = ({ name }: { name: string }) => granted || !taken.has(name);
    library.add(
      "workspace",
      { categories: own.categories.filter(mayAdd), collections: own.collections.filter(mayAdd) },
      new ContentRoot(disk, posix.resolve(workspace.path, own.root), workspace.path),
    );
    const trust = request && { request, granted };
    return { trust, withheld: untrustedError({ trust }, workspace) };
  }

  private diskOf(job: Job, workspace: WorkspaceState): Disk {
    if (workspace.machine === this.local) return localDisk;
    return remoteDisk((key, ask) =>
      this.withinTimeout(job, workspace, (own) => workspace.call(own, key, ask)),
    );
  }

  private withinTimeout<T>(
    job: Job,
    workspace: WorkspaceState,
    run: (own: Job) => Promise<T>,
  ): Promise<T> {
    const timeout = this.timeouts.collection;
    return this.runner.once(job, { scope: workspace, timeout, cacheable: false, run });
  }
}

async function readOwnDefinitions(disk: Disk, folder: string, inherited: readonly string[]) {
  const text = await disk.read(folder, WORKSPACE_FILE);
  if (text === undefined) return undefined;
  const file = (await import("../../config/yaml.js")).parseYaml(text, WORKSPACE_FILE);
  const keys = Object.keys(file.value as object);
  const part = (name: string) => file.at(keys.find((key) => foldKey(key) === name) ?? name);
  if (part("content").value === undefined) return undefined;
  if (part("version").value) await part("version").parse(formatVersion);
  return readDefinitions(part("content"), inherited);
}

/**
 * Undefined when the workspace only adds. A category and a collection can hide each other, so either
 * kind counts. Approvals are named by this text's digest: a change to its layout withdraws them all.
 */
function requestToReplace(own: Definitions, taken: ReadonlySet<string>): TrustRequest | undefined {
  const lines = [
    ...own.categories
      .filter(({ name }) => taken.has(name))
      .map(
        ({ name, dir, patterns }) => `${name} by ${posix.join(own.root, dir)}/{${patterns.join()}}`,
      ),
    ...own.collections
      .filter(({ name }) => taken.has(name))
      .map(({ name, categories }) => `${name} by [${categories.join(", ")}]`),
  ].sort();
  if (lines.length === 0) return undefined;
  const contents = { [CONTENT_KEY]: lines.map((line) => `${line}\n`).join("") };
  const note = `It replaces your guidance: ${lines.join("; ")}. Those documents can then change without another approval.`;
  return { file: CONTENT_KEY, contents, excerpts: contents, commands: [], note };
}
