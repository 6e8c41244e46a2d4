import { existsSync } from "node:fs";
import { mkdir, readdir, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { TrustRequest } from "../api/index.js";
import type { Site } from "../collection/site.js";
import { inject, service } from "../di.js";
import { digest } from "../digest.js";
import type { Job } from "../engine/job.js";
import { Trackers } from "../engine/trackers.js";
import { Environment } from "../environment.js";

const FORMAT_VERSION = 1;

/**
 * What `fleetmeta trust` has approved. Each approval is a file of its own, named by the digests of
 * the repository and the content, so simultaneous approvals cannot overwrite one another.
 */
@service()
export class Approvals {
  private readonly dir: string;

  constructor(
    @inject(Environment) environment: Environment,
    @inject(Trackers) private readonly trackers: Trackers,
  ) {
    this.dir = join(environment.stateDir, "approvals");
  }

  async covers(job: Job, site: Site, request: TrustRequest): Promise<boolean> {
    if (request.unapprovable !== undefined) return false;
    const path = this.fileOf(site, request);
    await this.trackers.watch(job, site, [{ path, depth: "entry" }]);
    return existsSync(path);
  }

  async approve(site: Site, request: TrustRequest): Promise<void> {
    const { default: writeFile } = await import("write-file-atomic");
    const path = this.fileOf(site, request);
    const approval = {
      version: FORMAT_VERSION,
      repository: repositoryOf(site),
      files: Object.keys(request.contents).filter((file) => request.contents[file] !== undefined),
      approved_at: new Date().toISOString(),
    };
    await mkdir(dirname(path), { recursive: true, mode: 0o700 });
    await writeFile(path, `${JSON.stringify(approval, null, 2)}\n`);
  }

  /** Withdraws every approval for the workspace's repository, and says how many there were. */
  async revoke(site: Site): Promise<number> {
    const folder = this.folderOf(site);
    const approvals = existsSync(folder) ? await readdir(folder) : [];
    await rm(folder, { recursive: true, force: true });
    return approvals.length;
  }

  private folderOf(site: Site): string {
    return join(this.dir, digest(repositoryOf(site)));
  }

  /** An absent file is left out, so that looking for one more in a later version keeps approvals. */
  private fileOf(site: Site, { contents }: TrustRequest): string {
    const files = Object.entries(contents)
      .filter(([, text]) => text !== undefined)
      .sort(([a], [b]) => (a < b ? -1 : 1));
    return join(this.folderOf(site), `${digest(files)}.json`);
  }
}

function repositoryOf({ spec }: Site): string {
  return spec.repository ?? spec.key;
}
