import { setTimeout as sleep } from "node:timers/promises";
import { inject, service } from "../base/di.js";
import { CacheSlot } from "../engine/cache.js";
import type { Freshness } from "../engine/freshness.js";
import { unwrap, type Job } from "../engine/job.js";
import { Runner } from "../engine/runner.js";
import { Timeouts } from "../engine/timeouts.js";
import { WorkspaceIndex } from "../workspaces/workspace-index.js";
import type { WorkspaceState } from "../workspaces/workspace-state.js";

/** After this long a list collects its rows again, so that a peer that hangs holds up no others. */
const LONGEST_WAIT_MS = 1000;

/** Stands for an answer's tokens. Those of a later run that gave the same answer take their place. */
class Answer {
  readonly isPolled = true;
  differs = false;

  constructor(
    readonly plugin: string | undefined,
    readonly ask: (job: Job) => Promise<unknown>,
    readonly value: unknown,
    public evidence: Freshness,
  ) {}

  changedBefore(time: number, paced: boolean): boolean {
    return this.evidence.ownChangedBefore(time, paced);
  }
}

/**
 * Implements the `compare` option of `withPeers`. An edit in one workspace puts the answers of all
 * its peers in doubt. Asking them again in one job is far cheaper than collecting all their rows.
 */
@service()
export class PeerAnswers {
  /** By the work that asked. */
  private readonly answers = new WeakMap<WorkspaceState, Map<string, Answer>>();

  constructor(
    @inject(WorkspaceIndex) private readonly index: WorkspaceIndex,
    @inject(Runner) private readonly runner: Runner,
    @inject(Timeouts) private readonly timeouts: Timeouts,
  ) {}

  /** Makes the job depend on the answer, rather than on what that was made from. */
  async get<T>(job: Job, workspace: WorkspaceState, ask: (job: Job) => Promise<T>): Promise<T> {
    const { plugin, scope, label } = job.work;
    const work = { plugin, scope, cacheable: true, run: ask };
    const result = await this.runner.untracked(job, new CacheSlot<T>(), work);
    const answer = new Answer(plugin, ask, result.value, result.freshness);
    job.freshness.includeRenewable(result.freshness, answer);
    if (result.cacheable) {
      const known = this.answers.get(workspace) ?? new Map<string, Answer>();
      this.answers.set(workspace, known.set(`${plugin} ${label}`, answer));
    } else job.freshness.expireNow();
    return unwrap(result);
  }

  /** Renews the answers that are in doubt for this request, and that come out the same. */
  async catchUp(list: Job): Promise<void> {
    const listed = await this.index.list(list);
    const { receivedAt, asOf, repeated = false } = list.request;
    const doubtful = new Map<string | undefined, Answer[]>();
    for (const workspace of listed) {
      for (const answer of this.answers.get(workspace)?.values() ?? []) {
        const { expiresAt, hintedUntil } = answer.evidence;
        const hasExpired = (repeated ? hintedUntil : expiresAt) < asOf;
        if (hasExpired || answer.differs || !answer.changedBefore(receivedAt, repeated)) continue;
        const others = doubtful.get(answer.plugin);
        if (others) others.push(answer);
        else doubtful.set(answer.plugin, [answer]);
      }
    }
    if (doubtful.size === 0) return;
    const renewing = [...doubtful].map(([plugin, answers]) => this.renew(list, plugin, answers));
    await Promise.race([
      Promise.allSettled(renewing),
      sleep(LONGEST_WAIT_MS, null, { ref: false }),
    ]);
  }

  private async renew(list: Job, plugin: string | undefined, answers: Answer[]): Promise<void> {
    const { value: outcomes, freshness } = await this.runner.untracked(
      list,
      new CacheSlot<PromiseSettledResult<unknown>[]>(),
      {
        plugin,
        timeout: this.timeouts.collection,
        cacheable: true,
        run: (job) => Promise.allSettled(answers.map(({ ask }) => ask(job))),
      },
    );
    for (const [index, answer] of answers.entries()) {
      const outcome = outcomes?.[index];
      const isSame = outcome?.status === "fulfilled" && outcome.value === answer.value;
      if (isSame && freshness.outlasts(answer.evidence)) answer.evidence = freshness;
      else answer.differs = true;
    }
  }
}
