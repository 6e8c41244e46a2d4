import { isDeepStrictEqual } from "node:util";
import { LRUCache } from "lru-cache";
import { Inspections } from "../agents/inspections.js";
import type { Place } from "../agents/inspector.js";
import { Observer } from "../agents/observer.js";
import { mayBeRunning } from "../agents/placement.js";
import type { Observation } from "../agents/providers.js";
import type { AgentState, Machine } from "../api/index.js";
import { inject, service } from "../base/di.js";
import { isInside } from "../base/files.js";
import { CacheSlot } from "../engine/cache.js";
import type { Job } from "../engine/job.js";
import { Runner } from "../engine/runner.js";
import { Watcher } from "../engine/watcher.js";
import { folderOf, type Whereabouts } from "../workspaces/found.js";
import { idOf } from "../workspaces/workspace-index.js";
import { WorkspaceState } from "../workspaces/workspace-state.js";
import { AgentStatus } from "./agent-status.js";
import { predates } from "./reports.js";
import { StoredReports, type CheckedReport } from "./stored-reports.js";

/** How long a place counts after its agent has ended. */
const RECENT_MS = 86_400_000;
const CACHED_OUTSIDERS = 512;

/** Finds a machine's agents wherever they work, from programs' files and reports. It runs no git. */
@service()
export class AgentFinder {
  private readonly counts = new WeakMap<readonly WorkspaceState[], CacheSlot<number>>();
  /** Workspaces outside the fleet, of which only the agent's state is ever read. */
  private readonly outsiders = new LRUCache<string, WorkspaceState>({
    max: CACHED_OUTSIDERS,
    dispose: (workspace) => this.watcher.release(workspace),
  });

  constructor(
    @inject(Runner) private readonly runner: Runner,
    @inject(Watcher) private readonly watcher: Watcher,
    @inject(Observer) private readonly observer: Observer,
    @inject(Inspections) private readonly inspections: Inspections,
    @inject(StoredReports) private readonly stored: StoredReports,
    @inject(AgentStatus) private readonly status: AgentStatus,
  ) {}

  /** The reports of the workspaces in `except`, by id, are not read. */
  async on(job: Job, machine: Machine, except?: ReadonlySet<string>): Promise<Whereabouts> {
    const [{ observations, dependOnPart }, reports] = await Promise.all([
      this.observer.observePart(job, machine),
      this.stored.everywhere(job, machine, except),
    ]);
    const observed = placesIn(observations);
    dependOnPart((later) => isDeepStrictEqual(placesIn(later), observed));

    const current = reports.filter(isCurrent).flatMap(({ report }) => report ?? []);
    const folders = new Set(current.flatMap(({ folder }) => folder ?? []));
    const places = await this.inspections.open(job, machine).places([...folders]);
    const reported = current.flatMap((report) => {
      const place = places.get(report.folder ?? "");
      return place && !predates(report, place.createdAt) ? place : [];
    });
    return { ...observed, reported };
  }

  /** How many workspaces of this machine are outside the fleet, and have an agent that needs someone. */
  countElsewhere(job: Job, fleet: readonly WorkspaceState[]): Promise<number> {
    const slot = this.counts.get(fleet) ?? new CacheSlot<number>();
    this.counts.set(fleet, slot);
    const run = async (own: Job) => {
      const outside = await this.outside(own, fleet);
      const states = await Promise.all(outside.map((each) => this.status.of(own, each)));
      return states.filter(needsSomeone).length;
    };
    return this.runner.value(job, slot, { cacheable: true, run });
  }

  private async outside(job: Job, fleet: readonly WorkspaceState[]): Promise<WorkspaceState[]> {
    const listed = fleet.filter(({ remote, located }) => !remote && located);
    const ids = new Set(listed.map(({ id }) => id));
    const paths = new Set(listed.map(({ path }) => path));
    const { sessions, reported } = await this.on(job, this.inspections.local, ids);
    const isListed = ({ path, checkout = "/" }: Place) =>
      paths.has(path) ||
      listed.some((it) => isInside(it.path, path) && isInside(checkout, it.path));
    const folders = new Set([
      ...sessions.flatMap((places) => (places.some(isListed) ? [] : places.map(folderOf))),
      ...reported.flatMap(({ path }) => (paths.has(path) ? [] : path)),
    ]);
    const neighbours = [...folders].sort();
    return neighbours.map((folder) => this.outsider(folder, neighbours));
  }

  private outsider(path: string, neighbours: readonly string[]): WorkspaceState {
    let workspace = this.outsiders.get(path);
    if (!workspace || !isDeepStrictEqual(workspace.spec.neighbours, neighbours)) {
      const machine = this.inspections.local;
      const spec = { key: `${machine.id}:${path}`, names: [path], machine, path, realPath: path };
      workspace = new WorkspaceState(idOf(spec), path, "", { ...spec, neighbours });
      this.outsiders.set(path, workspace);
    }
    return workspace;
  }
}

const needsSomeone = ({ status, failed }: AgentState) => status === "waiting" || failed === true;

const isRecent = (time: number) => Date.now() - time < RECENT_MS;

/** A question with no process to check stands until it is answered. */
function isCurrent({ report, liveness }: CheckedReport): boolean {
  if (!report || report.superseded) return false;
  if (isRecent(Date.parse(report.renewed_at))) return true;
  if (report.hook?.ended) return false;
  return liveness === undefined ? report.status === "waiting" : liveness !== "dead";
}

function placesIn(observations: readonly Observation[]): Omit<Whereabouts, "reported"> {
  const sessions = observations.flatMap(({ sessions, notUnderstood }) => [
    ...sessions.map((session) => {
      const { place, origin, liveness, since, activeAt = since } = session;
      const lastAt = Math.max(since, activeAt);
      if (!isRecent(lastAt) && !mayBeRunning(session, (time) => time <= Date.now())) return [];
      // One that stopped before its folder was made ran in an earlier folder at the same path.
      return [place ?? [], origin ?? []]
        .flat()
        .filter(({ createdAt }) => liveness === "alive" || lastAt >= createdAt);
    }),
    ...notUnderstood.map(({ place, harmless, liveness }) =>
      place && !harmless && liveness !== "dead" ? [place] : [],
    ),
  ]);
  // Programs list their sessions by latest activity, and a change of order is no news.
  const keyOf = (places: Place[]) => places.map(({ path }) => path).join("\0");
  const unique = new Map(sessions.map((places) => [keyOf(places), places]));
  unique.delete("");
  return {
    sessions: [...unique].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, places]) => places),
    failures: observations.flatMap(({ program, error }) => (error ? { program, error } : [])),
  };
}
