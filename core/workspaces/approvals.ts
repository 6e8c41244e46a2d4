import { existsSync } from "node:fs";
import { mkdir, readdir, readFile, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { TrustRequest, WorkspaceSpec } from "../api/index.js";
import { inject, service } from "../base/di.js";
import { digest } from "../base/digest.js";
import { Environment } from "../base/environment.js";
import type { Job } from "../engine/job.js";
import { Trackers, type Scope } from "../engine/trackers.js";
import { redactStrings } from "../plugins/results.js";
import { PLACE_REQUEST } from "./found.js";
import type { WorkspaceState } from "./workspace-state.js";

const FORMAT_VERSION = 2;

type Described = Pick<WorkspaceState, "spec">;

/** A file as an approval covers it: by an excerpt, or whole, in which case its text is not kept. */
export type CoveredFile = { path: string; excerpt: string } | { path: string; digest: string };

/** A stored approval's JSON, not yet validated. */
export interface StoredApproval {
  path: string;
  text: string;
}

/**
 * What `fleetmeta trust` has approved. Each approval is a file of its own, named by the digests of
 * the repository and of what it covers, so simultaneous approvals cannot overwrite one another.
 */
@service()
export class Approvals {
  private readonly dir: string;

  constructor(
    @inject(Environment) private readonly environment: Environment,
    @inject(Trackers) private readonly trackers: Trackers,
  ) {
    this.dir = join(environment.stateDir, "approvals");
  }

  async covers(job: Job, workspace: WorkspaceState, request: TrustRequest): Promise<boolean> {
    if (request.unapprovable !== undefined) return false;
    const paths = this.pathsOf(workspace, request).all;
    const targets = paths.map((path) => ({ path, depth: "entry" as const }));
    await this.trackers.watch(job, workspace, targets);
    return paths.some((path) => existsSync(path));
  }

  /** Whether a workspace that an entry has found is approved as a whole. */
  coversPlace(job: Job, entry: Scope, spec: WorkspaceSpec): boolean {
    const path = this.pathsOf({ spec }, PLACE_REQUEST).current;
    void this.trackers.watch(job, entry, [{ path, depth: "entry" }]);
    return existsSync(path);
  }

  /** Where an approval of this request is stored in each version of the format, and `all` that count. */
  pathsOf(workspace: Described, request: TrustRequest) {
    const names = [coveredFiles(request), presentFiles(request)].map((it) => `${digest(it)}.json`);
    const all = this.foldersOf(workspace).flatMap((dir) => names.map((name) => join(dir, name)));
    const [current, version1] = all as [string, string];
    return { current, version1, all };
  }

  async approve(
    workspace: WorkspaceState,
    request: TrustRequest,
    approvedAt = new Date().toISOString(),
  ): Promise<void> {
    const { default: writeFile } = await import("write-file-atomic");
    const path = this.pathsOf(workspace, request).current;
    const approval = {
      version: FORMAT_VERSION,
      repository: ownersOf(workspace)[0],
      file: request.file,
      // Kept only to show what has changed: the file's name decides what is approved.
      covers: redactStrings(coveredFiles(request), (text) => this.environment.redact(text)),
      commands: request.commands.map(({ name }) => name),
      approved_at: approvedAt,
    };
    await mkdir(dirname(path), { recursive: true, mode: 0o700 });
    await writeFile(path, `${JSON.stringify(approval, null, 2)}\n`, { mode: 0o600 });
  }

  /** The approvals for a workspace's repository, or without one for every repository. */
  async stored(workspace?: WorkspaceState): Promise<StoredApproval[]> {
    const approvals: StoredApproval[] = [];
    for (const folder of workspace ? this.foldersOf(workspace) : [this.dir]) {
      const names = existsSync(folder) ? await readdir(folder, { recursive: true }) : [];
      for (const name of names.filter((each) => each.endsWith(".json"))) {
        const path = join(folder, name);
        approvals.push({ path, text: await readFile(path, "utf8") });
      }
    }
    return approvals;
  }

  /** Withdraws every approval for the workspace's repository, and says how many there were. */
  async revoke(workspace: WorkspaceState): Promise<number> {
    let count = 0;
    for (const folder of this.foldersOf(workspace).filter((each) => existsSync(each))) {
      count += (await readdir(folder)).length;
      await rm(folder, { recursive: true, force: true });
    }
    return count;
  }

  private foldersOf(workspace: Described): string[] {
    return ownersOf(workspace).map((owner) => join(this.dir, digest(owner)));
  }
}

/** What an approval of the request covers, by path. */
export function coveredFiles(request: TrustRequest): CoveredFile[] {
  const excerpts = new Map(Object.entries(request.excerpts ?? {}));
  return presentFiles(request).flatMap(([path, text]): CoveredFile[] => {
    const excerpt = excerpts.get(path);
    if (excerpt === undefined) return [{ path, digest: digest(text) }];
    return excerpt === "" ? [] : [{ path, excerpt }];
  });
}

/** An absent file is left out, so that looking for one more in a later version keeps approvals. */
function presentFiles({ contents }: TrustRequest): [string, string | undefined][] {
  return Object.entries(contents)
    .filter(([, text]) => text !== undefined)
    .sort(([a], [b]) => (a < b ? -1 : 1));
}

/** Whose approvals hold in a workspace. New ones are stored for the first. */
function ownersOf({ spec }: Described): [string, ...string[]] {
  const { key, repository, membership, found } = spec;
  if (repository === undefined) return [key];
  if (membership === undefined) return [repository];
  return membership === "unproven" && !found ? [key, repository] : [key];
}
