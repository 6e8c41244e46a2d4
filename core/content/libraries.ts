import { posix } from "node:path";
import type { Site } from "../collection/site.js";
import { foldKey } from "../config/located.js";
import { formatVersion } from "../config/schema.js";
import { Settings } from "../config/settings.js";
import { inject, service } from "../di.js";
import type { Job } from "../engine/job.js";
import { Runner } from "../engine/runner.js";
import { Environment } from "../environment.js";
import { toError } from "../errors.js";
import { LocalMachine } from "../exec/local-machine.js";
import { readDefinitions } from "./definitions.js";
import { localDisk, remoteDisk, type Disk } from "./disks.js";
import { Library } from "./library.js";
import { ContentRoot } from "./root.js";

export const WORKSPACE_FILE = ".fleetmeta.yaml";

/** Puts a workspace's `content` over the operator's. */
@service()
export class Libraries {
  constructor(
    @inject(Settings) private readonly settings: Settings,
    @inject(Environment) private readonly environment: Environment,
    @inject(Runner) private readonly runner: Runner,
    @inject(LocalMachine) private readonly local: LocalMachine,
  ) {}

  /** When the workspace's own part cannot be read, the operator's still answers. */
  async open(job: Job, site: Site | undefined): Promise<{ library: Library; failure?: Error }> {
    const library = new Library();
    const setting = this.settings.layers.get("content");
    if (setting) {
      const definitions = await readDefinitions(setting.located);
      const root = this.environment.resolvePath(definitions.root, setting.dir);
      library.add("operator", definitions, new ContentRoot(localDisk, root));
    }
    try {
      // Its source may know the folder only as `~`, and a root is confined by the real path.
      if (site && !site.located) await this.reach(job, site, (own) => site.locate(own));
      if (site) await this.addOwn(library, this.diskOf(job, site), site.path);
      return { library };
    } catch (thrown) {
      return { library, failure: toError(thrown) };
    }
  }

  private async addOwn(library: Library, disk: Disk, workspace: string): Promise<void> {
    const text = await disk.read(workspace, WORKSPACE_FILE);
    if (text === undefined) return;
    const file = (await import("../config/yaml.js")).parseYaml(text, WORKSPACE_FILE);
    const keys = Object.keys(file.value as object);
    const part = (name: string) => file.at(keys.find((key) => foldKey(key) === name) ?? name);
    if (part("content").value === undefined) return;

    if (part("version").value) await part("version").parse(formatVersion);
    const definitions = await readDefinitions(part("content"), [...library.names]);
    const root = posix.resolve(workspace, definitions.root);
    library.add("workspace", definitions, new ContentRoot(disk, root, workspace));
  }

  private diskOf(job: Job, site: Site): Disk {
    if (site.machine === this.local) return localDisk;
    return remoteDisk((ask) => this.reach(job, site, (own) => site.enter(own, "content", ask)));
  }

  private reach<T>(job: Job, site: Site, run: (own: Job) => Promise<T>): Promise<T> {
    const limit = this.settings.timeouts.collection;
    return this.runner.once(job, { kind: "listing", subject: site, limit, keep: false, run });
  }
}
