import { isDeepStrictEqual } from "node:util";
import { LRUCache } from "lru-cache";
import { Inspections } from "../agents/inspections.js";
import type { Place } from "../agents/inspector.js";
import { Observer } from "../agents/observer.js";
import { mayBeRunning } from "../agents/placement.js";
import type { Observation } from "../agents/providers.js";
import { Transcripts } from "../agents/transcripts.js";
import type { AgentState, Machine, Transcript } from "../api/index.js";
import { inject, service } from "../base/di.js";
import { isInside } from "../base/files.js";
import { CacheSlot } from "../engine/cache.js";
import type { Job } from "../engine/job.js";
import { Runner } from "../engine/runner.js";
import { Timeouts } from "../engine/timeouts.js";
import { Watcher } from "../engine/watcher.js";
import { PluginCalls } from "../plugins/plugin-calls.js";
import { Registry } from "../plugins/registry.js";
import { folderOf, type Workplaces } from "../workspaces/found.js";
import { idOf } from "../workspaces/workspace-index.js";
import { WorkspaceState } from "../workspaces/workspace-state.js";
import { AgentStatus } from "./agent-status.js";
import { predates } from "./reports.js";
import { StoredReports, type CheckedReport } from "./stored-reports.js";

/** How long a place counts after its agent has ended. */
const RECENT_MS = 86_400_000;
/** How far back a session to resume is looked for. */
const RESUMABLE_MS = 7 * RECENT_MS;
/** How soon a session shows that both began and ended while nobody was looking. */
const ENDED_TTL_MS = 30_000;
/** How much of a transcript's end is searched for its folder, in turn. */
const TAIL_BYTES = [16 * 1024, 512 * 1024, 8 * 1024 * 1024];
const CACHED = 2048;

/** Finds a machine's agents wherever they work, from programs' files and reports. It runs no git. */
@service()
export class AgentFinder {
  private readonly counts = new WeakMap<readonly WorkspaceState[], CacheSlot<number>>();
  private readonly transcriptFolders = new LRUCache<string, { size: number; folder?: string }>({
    max: CACHED,
  });
  /** Workspaces outside the fleet, of which only the agent's state is ever read. */
  private readonly outsiders = new LRUCache<string, WorkspaceState>({
    max: CACHED,
    dispose: (workspace) => this.watcher.release(workspace),
  });

  constructor(
    @inject(Runner) private readonly runner: Runner,
    @inject(Watcher) private readonly watcher: Watcher,
    @inject(Observer) private readonly observer: Observer,
    @inject(Inspections) private readonly inspections: Inspections,
    @inject(StoredReports) private readonly stored: StoredReports,
    @inject(AgentStatus) private readonly status: AgentStatus,
    @inject(Transcripts) private readonly transcripts: Transcripts,
    @inject(Registry) private readonly registry: Registry,
    @inject(PluginCalls) private readonly calls: PluginCalls,
    @inject(Timeouts) private readonly timeouts: Timeouts,
  ) {}

  /** Where a machine's agents work, or did within the last day. */
  async on(job: Job, machine: Machine): Promise<Workplaces> {
    const [known, ended] = await Promise.all([
      this.withStatus(job, machine),
      this.ended(job, machine),
    ]);
    return { ...known, sessions: [...known.sessions, ended] };
  }

  /**
   * The places of the last day's transcripts, since a session that has ended may leave nothing else.
   * They change with every message, so the job does not depend on them, and expires instead.
   */
  private async ended(job: Job, machine: Machine): Promise<Place[]> {
    job.freshness.expireAtEpoch(Date.now() + ENDED_TTL_MS);
    const { value = [] } = await this.runner.untracked(job, new CacheSlot<Place[]>(), {
      plugin: job.work.plugin,
      timeout: this.timeouts.collect,
      cacheable: false,
      run: async (own) => {
        const all = await this.transcripts.list(own, machine);
        const recent = all.filter((it) => isRecent(it.modifiedAt) && (it.session ?? it.folder));
        const folders = await Promise.all(recent.map((it) => this.folderIn(machine, it)));
        const distinct = new Set(folders.flatMap((folder) => folder ?? []));
        const places = await this.inspections.open(own, machine).places([...distinct]);
        return recent.flatMap(({ modifiedAt }, index) => {
          const place = places.get(folders[index] ?? "");
          return place && modifiedAt >= place.createdAt ? place : [];
        });
      },
    });
    return value;
  }

  /** The latest of a workspace's sessions that a transcript says how to resume, or the one with this id. */
  async resumable(job: Job, workspace: WorkspaceState, id?: string) {
    const [all, createdAt] = await Promise.all([
      this.transcripts.list(job, workspace.machine),
      this.stored.folderCreatedAt(job, workspace),
    ]);
    const oldest = Math.max(createdAt, Date.now() - RESUMABLE_MS);
    const candidates = all
      .filter(
        (it) => it.resumeCommand && it.modifiedAt >= oldest && it.session === (id ?? it.session),
      )
      .sort((a, b) => b.modifiedAt - a.modifiedAt);
    for (const transcript of candidates) {
      const named = await this.folderIn(workspace.machine, transcript);
      const places = await this.inspections
        .open(job, workspace.machine)
        .places(named ? [named] : []);
      const existing = [...places.values()].map(({ path }) => path);
      const [folder] = await this.status.ownFolders(job, workspace, existing);
      if (folder) return { folder, resumeCommand: transcript.resumeCommand };
    }
    return undefined;
  }

  /** The folder that a transcript names last. Undefined too when it cannot be read. */
  private async folderIn(machine: Machine, transcript: Transcript): Promise<string | undefined> {
    const key = `${machine.id}:${transcript.path}`;
    const { size } = transcript;
    const earlier = this.transcriptFolders.get(key);
    let { folder } = transcript;
    for (const bytes of TAIL_BYTES) {
      if (folder !== undefined || earlier?.size === size) break;
      const events = await transcript.events(size - bytes).catch(() => []);
      folder = events.flatMap((it) => (it.type === "settings" && it.folder) || []).at(-1);
      if (size - bytes <= (earlier?.size ?? 0)) break;
    }
    folder ??= earlier?.folder;
    if (folder !== undefined) this.transcriptFolders.set(key, { size, folder });
    return folder;
  }

  /** The places of sessions and reports. Those of the workspaces in `except`, by id, are not read. */
  private async withStatus(
    job: Job,
    machine: Machine,
    except?: ReadonlySet<string>,
  ): Promise<Workplaces> {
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
      return this.countInNeed(own, states);
    };
    return this.runner.value(job, slot, { cacheable: true, run });
  }

  private async countInNeed(job: Job, agents: readonly AgentState[]): Promise<number> {
    let others = agents.filter(({ status, failed }) => status !== "waiting" && !failed);
    const isPast = (time: number) => {
      if (time > Date.now()) job.freshness.expireAtEpoch(time, true);
      return time <= Date.now();
    };
    for (const { plugin, contributions } of this.registry.plugins) {
      if (!contributions.needsSomeone || others.length === 0) continue;
      const work = this.calls.work({
        plugin: plugin.name,
        timeout: this.timeouts.field,
        cacheable: true,
        invoke: () => others.filter((agent) => !contributions.needsSomeone?.(agent, isPast)),
        check: (returned) => returned as AgentState[],
      });
      // A plugin that fails here costs only its own part of the count.
      others = await this.runner.once(job, work).catch(() => others);
    }
    return agents.length - others.length;
  }

  private async outside(job: Job, fleet: readonly WorkspaceState[]): Promise<WorkspaceState[]> {
    const listed = fleet.filter(({ remote, located }) => !remote && located);
    const ids = new Set(listed.map(({ id }) => id));
    const paths = new Set(listed.map(({ path }) => path));
    const { sessions, reported } = await this.withStatus(job, this.inspections.local, ids);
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

const isRecent = (time: number) => Date.now() - time < RECENT_MS;

/** A question with no process to check stands until it is answered. */
function isCurrent({ report, liveness }: CheckedReport): boolean {
  if (!report || report.superseded) return false;
  if (isRecent(Date.parse(report.renewed_at))) return true;
  if (report.hook?.ended) return false;
  return liveness === undefined ? report.status === "waiting" : liveness !== "dead";
}

function placesIn(observations: readonly Observation[]): Omit<Workplaces, "reported"> {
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
