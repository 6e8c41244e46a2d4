import { rm } from "node:fs/promises";
import type { Failure, TrustRequest } from "../../api/index.js";
import { inject, service } from "../../base/di.js";
import { failureOf } from "../../base/errors.js";
import type { Job } from "../../engine/job.js";
import { Requests } from "../../engine/requests.js";
import { Approvals, coveredFiles } from "../../workspaces/approvals.js";
import { untrustedError, type CollectorResult } from "../../fields/field-set.js";
import { WorkspaceHandles } from "../../fields/workspace-handles.js";
import { Registry } from "../../plugins/registry.js";
import { additionsIn, PLACE_REQUEST } from "../../workspaces/found.js";
import { WorkspaceFinder, type Target } from "../../workspaces/workspace-finder.js";
import { WorkspaceIndex } from "../../workspaces/workspace-index.js";
import type { WorkspaceState } from "../../workspaces/workspace-state.js";
import { Libraries } from "../content/libraries.js";
import { differencesFrom, parseRecord, type Differences, type ApprovalRecord } from "./records.js";

/** What a collector, or the workspace's guidance, asks trust for; or why that cannot be told. */
type Claim = Pick<CollectorResult, "trust" | "failure">;

/** Commands that await approval. */
export interface PendingApproval extends Pick<TrustRequest, "file" | "commands" | "note"> {
  /** The same for every workspace that this one approval would cover. */
  id: string;
  /** The other files that the approval would cover. */
  dependsOn: string[];
  /** Undefined when the file has no earlier approval in this repository. */
  differences: Differences | undefined;
  /** Approves the text that was read for the review, even if the files have changed since. */
  approve(): Promise<void>;
}

/** What a workspace defines, as it stood at one moment. */
export interface Review {
  name: string;
  /** Whether the operator trusts the workspace outright, so that approvals do not matter. */
  trusted: boolean;
  /** The files that are already approved, or trusted outright. */
  granted: string[];
  pending: PendingApproval[];
  /** Why some of it cannot be approved. */
  obstacles: Failure[];
}

/** What may run, as `fleetmeta trust --list --json` prints it. */
export interface ApprovalList {
  /** By repository, and then newest first. */
  approvals: {
    repository: string;
    file: string;
    files: string[];
    commands: string[] | null;
    approved_at: string;
    /** The workspaces that it applies to at present. */
    workspaces: string[];
  }[];
  /** The workspaces that are trusted outright. */
  trusted: string[];
  /** Stored approvals that are damaged, or in a later version. */
  unreadable: string[];
}

/**
 * Shows, approves and withdraws the commands that workspaces define. None of them is run. A review
 * first converts the approvals in version 1 that apply to its workspaces.
 */
@service()
export class Trust {
  constructor(
    @inject(Requests) private readonly requests: Requests,
    @inject(WorkspaceFinder) private readonly finder: WorkspaceFinder,
    @inject(WorkspaceIndex) private readonly index: WorkspaceIndex,
    @inject(WorkspaceHandles) private readonly handles: WorkspaceHandles,
    @inject(Approvals) private readonly approvals: Approvals,
    @inject(Libraries) private readonly libraries: Libraries,
    @inject(Registry) private readonly registry: Registry,
  ) {}

  review(target: Target): Promise<Review> {
    return this.requests.run({}, async (job) => {
      const workspace = await this.finder.resolve(job, target);
      const unavailable = workspace.unavailableError();
      if (unavailable) throw unavailable;
      const claims = await this.collect(job, workspace);
      await this.convert(workspace, claims);
      return this.reviewOne(workspace, claims);
    });
  }

  /** Leaves out the workspaces that are trusted outright, and does not connect to them. */
  reviewAll(): Promise<Review[]> {
    return this.requests.run({}, async (job) => {
      const workspaces = (await this.index.list(job)).filter((each) => !this.isTrusted(each));
      const collected = await Promise.all(
        workspaces.map(async (each) => [each, await this.collect(job, each)] as const),
      );
      // Convert all before reviewing any: a converted approval may cover other worktrees too.
      for (const [workspace, claims] of collected) await this.convert(workspace, claims);
      return Promise.all(collected.map(([workspace, claims]) => this.reviewOne(workspace, claims)));
    });
  }

  list(target?: Target): Promise<ApprovalList> {
    return this.requests.run({}, async (job) => {
      const only = target === undefined ? undefined : await this.finder.resolve(job, target);
      const workspaces = only ? [only] : await this.index.list(job);
      const uses = await Promise.all(
        workspaces.map(async (workspace) => ({
          name: workspace.name,
          paths: await this.approvalPaths(job, workspace),
        })),
      );
      const stored = await this.approvals.stored(only);
      const records = stored.map(parseRecord);
      const approvals = records
        .filter((record) => record !== undefined)
        .sort(
          (a, b) =>
            a.repository.localeCompare(b.repository) || b.approvedAt.localeCompare(a.approvedAt),
        )
        .map(({ path, repository, file, files, commands, approvedAt }) => ({
          repository,
          file,
          files,
          commands: commands ?? null,
          approved_at: approvedAt,
          workspaces: uses.filter(({ paths }) => paths.includes(path)).map(({ name }) => name),
        }));
      return {
        approvals,
        trusted: workspaces.filter((each) => this.isTrusted(each)).map(({ name }) => name),
        unreadable: stored.filter((_, index) => !records[index]).map(({ path }) => path),
      };
    });
  }

  /** Withdraws every approval for the workspace's repository. */
  revoke(target: Target): Promise<Pick<Review, "name" | "trusted"> & { count: number }> {
    return this.requests.run({}, async (job) => {
      const workspace = await this.finder.resolve(job, target);
      const count = await this.approvals.revoke(workspace);
      return { name: workspace.name, trusted: this.isTrusted(workspace), count };
    });
  }

  private async reviewOne(workspace: WorkspaceState, claims: readonly Claim[]): Promise<Review> {
    const records = await this.recordsOf(workspace);
    const withheld = requestsIn(claims, false).filter((each) => each.unapprovable === undefined);
    // A conversion may have approved a request since it was collected.
    const pending = withheld.filter((request) => {
      const { current } = this.approvals.pathsOf(workspace, request);
      return !records.some(({ path }) => path === current);
    });
    const granted = [
      ...requestsIn(claims, true),
      ...withheld.filter((request) => !pending.includes(request)),
    ];
    const obstacles = [
      workspace.unavailableError(),
      ...claims.map((claim) => obstacleIn(claim, workspace)),
    ].filter((error) => error !== undefined);
    return {
      name: workspace.name,
      trusted: this.isTrusted(workspace),
      granted: granted.map(({ file }) => file),
      pending: pending.map((request) => this.toPending(workspace, request, records)),
      obstacles: [...new Map(obstacles.map((error) => [error.message, failureOf(error)])).values()],
    };
  }

  private toPending(
    workspace: WorkspaceState,
    request: TrustRequest,
    records: readonly ApprovalRecord[],
  ): PendingApproval {
    const { file, commands, note } = request;
    const covered = coveredFiles(request);
    const earlier = records.filter((record) => record.file === file);
    return {
      id: this.approvals.pathsOf(workspace, request).current,
      file,
      commands,
      note,
      dependsOn: covered.map(({ path }) => path).filter((path) => path !== file),
      differences: differencesFrom(earlier, covered),
      approve: () => this.approvals.approve(workspace, request),
    };
  }

  /**
   * Stores the older approvals that apply here as they are stored today. That needs no new
   * consent: the files are exactly as approved, and the excerpts are parts of them.
   */
  private async convert(workspace: WorkspaceState, claims: readonly Claim[]): Promise<void> {
    if (this.isTrusted(workspace)) return;
    const records = await this.recordsOf(workspace);
    for (const request of requestsIn(claims, true)) {
      const { current, version1, all } = this.approvals.pathsOf(workspace, request);
      const old = records.find(({ path }) => path !== current && all.includes(path));
      if (!old) continue;
      await this.approvals.approve(workspace, request, old.approvedAt);
      await rm(version1, { force: true });
    }
  }

  /** The readable approvals for the workspace's repository. */
  private async recordsOf(workspace: WorkspaceState): Promise<ApprovalRecord[]> {
    return (await this.approvals.stored(workspace)).flatMap((stored) => parseRecord(stored) ?? []);
  }

  /** Where the approvals that the workspace relies on may be stored. */
  private async approvalPaths(job: Job, workspace: WorkspaceState): Promise<string[]> {
    if (this.isTrusted(workspace)) return [];
    const granted = requestsIn(await this.collect(job, workspace), true);
    return granted.flatMap((request) => this.approvals.pathsOf(workspace, request).all);
  }

  private async collect(job: Job, workspace: WorkspaceState): Promise<readonly Claim[]> {
    if (workspace.spec.unavailable !== undefined) return [];
    const [{ results }, trust, place] = await Promise.all([
      this.handles.fieldsOf(workspace).fieldSet(job),
      this.libraries.trustOf(job, workspace),
      this.claimOnPlace(job, workspace),
    ]);
    // A built-in collector's failure has no bearing on trust. Another's may hide commands.
    const bears = ({ collector, failure }: CollectorResult) =>
      !failure || collector.layer !== "built-in";
    const own = results.filter((each) => bears(each) && each.trust?.request !== PLACE_REQUEST);
    return [...own, { trust }, place];
  }

  /** A workspace that is not configured needs an approval of its own for the lists that find it. */
  private async claimOnPlace(job: Job, workspace: WorkspaceState): Promise<Claim> {
    const commands = additionsIn(this.registry);
    const isConfigured = this.index.configured && this.index.entryOf(workspace) && !workspace.found;
    if (commands.length === 0 || isConfigured) return {};
    const request = { ...PLACE_REQUEST, commands };
    return { trust: { request, granted: await this.approvals.covers(job, workspace, request) } };
  }

  private isTrusted(workspace: WorkspaceState): boolean {
    return this.handles.handle(workspace).trusted;
  }
}

function requestsIn(claims: readonly Claim[], granted: boolean): TrustRequest[] {
  return claims.flatMap(({ trust }) => (trust?.granted === granted ? trust.request : []));
}

function obstacleIn(claim: Claim, workspace: WorkspaceState): Error | undefined {
  const { failure, trust } = claim;
  if (failure) return failure;
  return trust?.request.unapprovable === undefined ? undefined : untrustedError(claim, workspace);
}
