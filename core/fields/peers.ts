import { statSync } from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import type { Awaitable, Machine, PeerGroup, PeerOptions } from "../api/index.js";
import { inject, service } from "../base/di.js";
import { digest } from "../base/digest.js";
import { LIMITS } from "../base/limits.js";
import { Cache } from "../engine/cache.js";
import type { Job } from "../engine/job.js";
import { Runner } from "../engine/runner.js";
import { Timeouts } from "../engine/timeouts.js";
import { Trackers } from "../engine/trackers.js";
import { Snapshots } from "../storage/snapshots.js";
import { holding, type WorkspaceState } from "../workspaces/workspace-state.js";
import { UnlistedCheckouts } from "../workspaces/unlisted-checkouts.js";
import { WorkspaceIndex } from "../workspaces/workspace-index.js";
import { PeerAnswers } from "./peer-answers.js";
import type { FieldLookup } from "./workspace-handles.js";

type FieldsOf = (workspace: WorkspaceState) => FieldLookup;
type NonEmpty<T> = [T, ...T[]];

/** Who is in a group. Unlike its handles, it keeps no workspace in memory once that is gone. */
type Roster = readonly Pick<WorkspaceState, "id" | "name">[];

interface Group {
  view: PeerGroup;
  roster: Roster;
  machines: readonly Machine[];
}

/** How many different groupings of the fleet are cached. */
const CACHED_GROUPINGS = 32;
/** How many workspaces are begun in one turn of the event loop, so that other requests go on. */
const READS_PER_TURN = 32;

const keyList = z.union([z.string().transform((key) => [key]), z.array(z.string())]);

/** Implements `workspace.withPeers`. The fleet is grouped once, however many workspaces ask. */
@service()
export class Peers {
  private readonly groupings = new Cache(CACHED_GROUPINGS);
  /** The group that each plugin was last given for a workspace. */
  private readonly given = new WeakMap<WorkspaceState, Map<string | undefined, Roster>>();

  constructor(
    @inject(WorkspaceIndex) private readonly index: WorkspaceIndex,
    @inject(UnlistedCheckouts) private readonly unlisted: UnlistedCheckouts,
    @inject(Runner) private readonly runner: Runner,
    @inject(Trackers) private readonly trackers: Trackers,
    @inject(Timeouts) private readonly timeouts: Timeouts,
    @inject(Snapshots) private readonly snapshots: Snapshots,
    @inject(PeerAnswers) private readonly answers: PeerAnswers,
  ) {}

  use<T>(
    job: Job,
    workspace: WorkspaceState,
    fieldsOf: FieldsOf,
    use: (peers: PeerGroup) => Awaitable<T>,
    { by, compare }: PeerOptions = {},
  ): Promise<T> {
    job.inputs.push({ kind: "peers", name: "", seen: "" });
    const ask = async (asking: Job) => {
      const { machines, view } = await this.groupOf(asking, workspace, fieldsOf, by);
      return holdingAll(machines, async () => use(view));
    };
    return compare ? this.answers.get(job, workspace, ask) : ask(job);
  }

  /** By plugin, the peers that it last read for this workspace. */
  readBy(workspace: WorkspaceState): ReadonlyMap<string | undefined, Roster> {
    return this.given.get(workspace) ?? new Map();
  }

  private async groupOf(
    job: Job,
    workspace: WorkspaceState,
    fieldsOf: FieldsOf,
    by: PeerOptions["by"],
  ): Promise<Group> {
    const find = async (outsider?: WorkspaceState) => {
      const slot = this.groupings.slot<Map<string, Group>>(JSON.stringify([by, outsider?.id]));
      const groups = await this.runner.value(job, slot, {
        label: "peers",
        // All that it waits for has a timeout too. This one keeps that time off its callers.
        timeout: this.timeouts.collection,
        cacheable: true,
        run: (own) => this.group(own, fieldsOf, by, outsider),
      });
      return groups.get(workspace.id);
    };
    const group = (await find()) ?? (await find(workspace)) ?? this.open([workspace], fieldsOf);
    const given = this.given.get(workspace) ?? new Map<string | undefined, Roster>();
    this.given.set(workspace, given.set(job.work.plugin, group.roster));
    return group;
  }

  /** Each workspace's group, by its id. An `outsider` joins the fleet with its other checkouts. */
  private async group(
    job: Job,
    fieldsOf: FieldsOf,
    by: PeerOptions["by"],
    outsider: WorkspaceState | undefined,
  ): Promise<Map<string, Group>> {
    const listed = await this.index.list(job);
    const others = outsider ? [...(await this.unlisted.around(job, outsider)), outsider] : [];
    const unique = new Map<string, WorkspaceState>();
    for (const workspace of [...listed, ...others]) {
      if (!unique.has(workspace.id) && !isGone(workspace)) unique.set(workspace.id, workspace);
    }
    let turn = Promise.resolve();
    const keyed = [...unique.values()].map(async (workspace, index) => {
      if (index > 0 && index % READS_PER_TURN === 0) turn = turn.then(() => nextTurn());
      await turn;
      const { repository } = workspace.spec;
      const values = await holding(workspace.machine, async () => {
        if (!workspace.located) await this.locate(job, workspace);
        return by ? this.readKeys(job, workspace, fieldsOf(workspace), by) : [];
      });
      const keys = values.map((value) => `field ${value}`);
      return { item: workspace, keys: repository ? [`source ${repository}`, ...keys] : keys };
    });
    return new Map(
      connect(await Promise.all(keyed)).flatMap((members) => {
        const group = this.open(members, fieldsOf);
        return members.map(({ id }) => [id, group]);
      }),
    );
  }

  /** A failure shows when the workspace is read. */
  private async locate(job: Job, workspace: WorkspaceState): Promise<void> {
    const run = (own: Job) => workspace.locate(own);
    await this.runner
      .once(job, { scope: workspace, timeout: this.timeouts.collect, cacheable: false, run })
      .catch(() => job.freshness.expireNow());
  }

  /** One that cannot be read stays in the group where it was last seen. */
  private async readKeys(
    job: Job,
    workspace: WorkspaceState,
    fields: FieldLookup,
    by: NonNullable<PeerOptions["by"]>,
  ): Promise<string[]> {
    const snapshot = `peers-${workspace.id}-${digest([by.field, by.from])}`;
    const known = this.snapshots.read(snapshot, keyList) ?? [];
    try {
      const keys = keyList.safeParse(await fields.field(job, by.field, by.from)).data ?? [];
      if (!isDeepStrictEqual(keys, known)) this.snapshots.write(snapshot, keys);
      return keys;
    } catch {
      return known;
    }
  }

  private open(members: NonEmpty<WorkspaceState>, fieldsOf: FieldsOf): Group {
    const [{ machine, path }] = members;
    const tracker = this.trackers.attach({ machine, path, cache: new Cache(LIMITS.fields) }, {});
    return {
      view: {
        members: Object.freeze(members.map((member) => fieldsOf(member).handle)),
        share: (key, work, { watch, timeout } = {}) =>
          tracker.share(key, () => this.summarised(work), { watch, timeout }),
      },
      roster: members.map(({ id, name }) => ({ id, name })),
      machines: [...new Set(members.map((member) => member.machine))],
    };
  }

  /**
   * Runs the work as a job apart, which drops its inputs and joins all that it depends on into one
   * set. Every member would otherwise get a copy of those of all members.
   */
  private summarised<T>(run: () => Awaitable<T>): Promise<T> {
    const job = this.runner.currentJob();
    const { plugin, scope } = job.work;
    return this.runner.once(job, { plugin, scope, cacheable: true, run: () => run() });
  }
}

/** A local folder that is missing holds no work. One that merely cannot be read may. */
function isGone({ remote, spec, path }: WorkspaceState): boolean {
  if (remote || spec.unavailable === undefined) return false;
  try {
    return statSync(path, { throwIfNoEntry: false }) === undefined;
  } catch {
    return false;
  }
}

function holdingAll<T>(machines: readonly Machine[], use: () => Promise<T>): Promise<T> {
  return machines.reduce((inner, machine) => () => holding(machine, inner), use)();
}

/** Groups the items that share a key, directly or through others, and keeps their order. */
function connect<T>(entries: readonly { item: T; keys: readonly string[] }[]): NonEmpty<T>[] {
  const parents = new Map<string, string>();
  const rootOf = (key: string): string => {
    const parent = parents.get(key);
    return parent === undefined ? key : rootOf(parent);
  };
  for (const { keys } of entries) {
    // Joined under the last key, which is the most widely shared, so that chains stay short.
    const [root, ...others] = new Set(keys.map(rootOf).reverse());
    if (root !== undefined) for (const other of others) parents.set(other, root);
  }
  const groups = new Map<unknown, NonEmpty<T>>();
  for (const { item, keys } of entries) {
    const root = keys[0] === undefined ? item : rootOf(keys[0]);
    const group = groups.get(root);
    if (group) group.push(item);
    else groups.set(root, [item]);
  }
  return [...groups.values()];
}
