import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { Observer } from "../agents/observer.js";
import { inject, service } from "../base/di.js";
import { UsageError } from "../base/errors.js";
import { handled } from "../base/promises.js";
import { CacheSlot } from "../engine/cache.js";
import type { Job } from "../engine/job.js";
import { Requests, type RequestOptions } from "../engine/requests.js";
import { Runner } from "../engine/runner.js";
import type { FieldSet } from "../fields/field-set.js";
import { PeerAnswers } from "../fields/peer-answers.js";
import { Registry } from "../plugins/registry.js";
import type { AgentList } from "../shapes/fleet.js";
import { AgentFinder } from "../status/agent-finder.js";
import { PastWorktrees } from "../workspaces/past-worktrees.js";
import { WorkspaceIndex } from "../workspaces/workspace-index.js";
import type { WorkspaceState } from "../workspaces/workspace-state.js";
import { describeValueNotes, findImpossibleValue, Notes, type Mistake } from "./notes.js";
import { FirstLists } from "./first-lists.js";
import { RowPlan, RowCollector, type Row } from "./rows.js";
import { parseWhere, type Term } from "./where.js";

export interface ListQuery extends RequestOptions {
  /** By default those marked `include_in_list`. */
  fields?: readonly string[];
  /** More fields to show. It is no mistake if no workspace has one of them. */
  extraFields?: readonly string[];
  /** Fields whose values each agent carries in `tracked`, whether or not they are shown. */
  tracked?: readonly string[];
  where?: string;
  /** Only the workspaces with these ids. The others are not collected. */
  only?: readonly string[];
  /**
   * For a subscriber's later lists. A field that has disappeared is then no typo, and a row that is
   * slow to collect keeps its previous content.
   */
  repeated?: boolean;
  /** Adds `ruled_out` to the list, as a plugin's worker gets it. */
  withRuledOut?: boolean;
  /** Called as each workspace is done. */
  onProgress?: (done: number, total: number) => void;
}

interface ListResult {
  list: AgentList;
  /** Why the query can never match, if that is certain. */
  refusal: string | undefined;
}

/** All that is cached for one query. */
interface CachedList {
  full: CacheSlot<ListResult>;
  /** A quick poll has a slot of its own, so that it never waits for a list that asks a slow host. */
  polled: CacheSlot<ListResult>;
  rows: PolledRows;
  /** Whether its rows have used answers about peers, which can be renewed. */
  usesPeers?: boolean;
}

/** How many different queries are cached. */
const CACHED_LISTS = 128;

/** The same for queries that have the same answer. */
export const keyOf = ({
  fields,
  extraFields,
  tracked,
  where,
  only,
  withRuledOut,
}: ListQuery): string => JSON.stringify([fields, extraFields, tracked, where, only, withRuledOut]);

/** Builds and caches lists of agents. */
@service({ perClient: true })
export class Lists {
  private readonly cache = new LRUCache<string, CachedList>({ max: CACHED_LISTS });

  constructor(
    @inject(Requests) private readonly requests: Requests,
    @inject(Runner) private readonly runner: Runner,
    @inject(Registry) private readonly registry: Registry,
    @inject(WorkspaceIndex) private readonly index: WorkspaceIndex,
    @inject(RowCollector) private readonly rows: RowCollector,
    @inject(Observer) private readonly observer: Observer,
    @inject(Notes) private readonly notes: Notes,
    @inject(AgentFinder) private readonly finder: AgentFinder,
    @inject(PastWorktrees) private readonly past: PastWorktrees,
    @inject(FirstLists) private readonly firstLists: FirstLists,
    @inject(PeerAnswers) private readonly peerAnswers: PeerAnswers,
  ) {}

  get(query: ListQuery): Promise<AgentList> {
    return this.answer(query, this.cachedFor(query));
  }

  /** Builds the list from the latest rows, which may be newer than a cached list that is still valid. */
  rebuild(query: ListQuery): Promise<AgentList> {
    return this.answer(query, this.emptyCache());
  }

  private async answer(query: ListQuery, cached: CachedList): Promise<AgentList> {
    const terms = query.where ? parseWhere(query.where) : [];
    return this.requests.run(query, async (root) => {
      if (!query.forceRefresh) await this.observer.catchUp(root);
      const result = await this.runner.value(
        root,
        query.asOf === undefined ? cached.full : cached.polled,
        {
          cacheable: true,
          run: (job) => this.build(job, query, terms, cached),
        },
      );
      if (result.refusal !== undefined && !query.repeated) throw new UsageError(result.refusal);
      return result.list;
    });
  }

  private cachedFor(query: ListQuery): CachedList {
    const key = keyOf(query);
    let cached = this.cache.get(key);
    if (!cached) this.cache.set(key, (cached = this.emptyCache()));
    return cached;
  }

  private emptyCache(): CachedList {
    const rows = new PolledRows(this.runner, this.rows);
    return { full: new CacheSlot(), polled: new CacheSlot(), rows };
  }

  private async build(
    job: Job,
    query: ListQuery,
    terms: Term[],
    cached: CachedList,
  ): Promise<ListResult> {
    const builtIn = this.registry.collectors.flatMap(({ layer, collector }) =>
      layer === "built-in" ? (collector.names ?? []) : [],
    );
    if (cached.usesPeers && !query.forceRefresh) await this.peerAnswers.catchUp(job);
    const plan = new RowPlan(query, terms, builtIn);
    const listed = await this.index.list(job);
    await this.past.remember(listed);
    const workspaces = listed.filter(
      (workspace) => (query.only?.includes(workspace.id) ?? true) && plan.admits(workspace),
    );
    const elsewhere = handled(this.finder.countElsewhere(job, listed));
    const isPoll = query.repeated && cached.rows.ready;
    const rows = await (isPoll
      ? cached.rows.poll(job, workspaces, plan)
      : this.firstLists.around(workspaces, () =>
          this.rows.collectAll(job, workspaces, plan, query.onProgress),
        ));
    if (!isPoll) {
      cached.rows.recordAll(job, workspaces, rows);
      // This list may have rerun a field, and the next poll must not go back to the earlier value.
      cached.polled = new CacheSlot();
    }

    cached.usesPeers ||= job.freshness.isRenewable;
    const fieldSets = rows.map(({ fieldSet }) => fieldSet);
    const wholeFleet = rows.length === listed.length;
    const agents = rows.flatMap(({ agent }) => agent ?? []);
    const undetermined = rows.filter((row) => row.undetermined).length;
    const mistakes = await this.findMistakes(job, query, terms, fieldSets, wholeFleet);
    const notes = [
      ...mistakes.flatMap(({ message, certain }) => (certain ? [] : message)),
      ...(await this.notes.onFleet(job)),
      ...this.notes.onTerms(terms, listed),
      ...describeValueNotes(rows.flatMap((row) => row.notes)),
      ...(wholeFleet && !query.fields ? this.notes.onListedFields(fieldSets) : []),
    ];
    return {
      list: {
        agents,
        total_count: agents.length,
        ...(query.withRuledOut && { ruled_out: rows.flatMap((row) => row.ruledOutId ?? []) }),
        ...(terms.length > 0 && { undetermined_count: undetermined }),
        elsewhere_count: await elsewhere,
        ...(notes.length > 0 && { notes }),
      },
      refusal: mistakes.find(({ certain }) => certain)?.message,
    };
  }

  private async findMistakes(
    job: Job,
    { fields = [] }: ListQuery,
    terms: readonly Term[],
    fieldSets: readonly FieldSet[],
    wholeFleet: boolean,
  ): Promise<Mistake[]> {
    const names = [...fields, ...terms.map(({ field }) => field)];
    return [
      await this.notes.findUnknownField(job, names, fieldSets, wholeFleet),
      ...terms.map((term) => findImpossibleValue(term, fieldSets)),
    ].filter((mistake) => mistake !== undefined);
  }
}

/** How long a quick poll waits for changed rows, so that a usual change needs no second poll. */
const POLL_GRACE_MS = 150;
/** How long a full refresh waits. Its length sets the pause before the next one. */
const REFRESH_GRACE_MS = 2000;
const ALREADY_CHANGED = { changedAt: -Infinity };

/**
 * The rows of one list as its subscribers see them. A row that is slow to collect keeps its previous
 * content and is finished aside, so it never delays another workspace's change.
 */
class PolledRows {
  /** By workspace id, with the time of the request that each answered. */
  private latest?: Map<string, { row: Row; receivedAt: number }>;
  private readonly running = new Map<WorkspaceState, Promise<void>>();

  constructor(
    private readonly runner: Runner,
    private readonly rows: RowCollector,
  ) {}

  /** Whether a whole list has been recorded, which a poll needs to fall back on. */
  get ready(): boolean {
    return this.latest !== undefined;
  }

  /** Records the rows of a whole list. */
  recordAll(job: Job, workspaces: readonly WorkspaceState[], rows: readonly Row[]): void {
    this.keepOnly(workspaces);
    workspaces.forEach((workspace, index) => this.record(job, workspace, rows[index] as Row));
  }

  /** A new workspace is left out until its first row is ready. */
  async poll(job: Job, workspaces: readonly WorkspaceState[], plan: RowPlan): Promise<Row[]> {
    this.keepOnly(workspaces);
    const isChanged = (workspace: WorkspaceState) => {
      const row = this.rows.cached(job, workspace, plan);
      if (row) this.record(job, workspace, row);
      return !row;
    };
    const changed = workspaces.filter(isChanged);
    const started = changed
      .filter((workspace) => !this.running.has(workspace))
      .map((workspace) => this.collectAside(job, workspace, plan));
    const { asOf, receivedAt } = job.request;
    const grace = asOf < receivedAt ? POLL_GRACE_MS : REFRESH_GRACE_MS;
    if (started.length > 0) {
      await Promise.race([Promise.all(started), sleep(grace, null, { ref: false })]);
    }
    if (changed.filter(isChanged).length > 0) job.freshness.dependOn(ALREADY_CHANGED);
    return workspaces.flatMap(({ id }) => this.latest?.get(id)?.row ?? []);
  }

  private keepOnly(workspaces: readonly WorkspaceState[]): void {
    const ids = new Set(workspaces.map(({ id }) => id));
    this.latest = new Map([...(this.latest ?? [])].filter(([id]) => ids.has(id)));
  }

  /** Under a root job of its own, so that it goes on when the poll has been answered. */
  private collectAside(job: Job, workspace: WorkspaceState, plan: RowPlan): Promise<void> {
    const collecting = this.runner
      .root(job.request, (root) => this.rows.collect(root, workspace, plan))
      .then((row) => this.record(job, workspace, row))
      .finally(() => this.running.delete(workspace));
    this.running.set(workspace, handled(collecting));
    return collecting;
  }

  private record({ request: { receivedAt } }: Job, { id }: WorkspaceState, row: Row): void {
    const isNewer = receivedAt >= (this.latest?.get(id)?.receivedAt ?? -Infinity);
    if (isNewer) this.latest?.set(id, { row, receivedAt });
  }
}
