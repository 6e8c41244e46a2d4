import * as z from "zod";
import type { Listing, Machine, MachineSpec, Task, WorkspaceSpec } from "../api/index.js";
import { inject, service } from "../base/di.js";
import { Environment } from "../base/environment.js";
import { messageOf, UnreachableError } from "../base/errors.js";
import { realFolder } from "../base/files.js";
import { Settings } from "../config/settings.js";
import type { Job } from "../engine/job.js";
import { Runner } from "../engine/runner.js";
import { Timeouts } from "../engine/timeouts.js";
import { Trackers } from "../engine/trackers.js";
import { LocalMachine } from "../machines/local/local-machine.js";
import { PluginCalls } from "../plugins/plugin-calls.js";
import { PluginHosts } from "../plugins/plugin-hosts.js";
import { Registry } from "../plugins/registry.js";
import { Snapshots } from "../storage/snapshots.js";
import { Approvals } from "./approvals.js";
import { additionsIn, AgentPlaces, listFound } from "./found.js";
import { exclude } from "./names.js";
import { Replay } from "./replay.js";
import { holding, type ListedWorkspace, type WorkspaceState } from "./workspace-state.js";
import { SourceOpener, type SourceEntry } from "./source-entry.js";
import {
  checkDetails,
  checkHistory,
  checkMachineSpecs,
  checkSpecs,
  redactSpec,
} from "./source-results.js";

/** What is stored of an entry's workspaces, to show while it cannot be listed. */
const storedList = z.lazy(() =>
  z.array(
    z.object({
      key: z.string().min(1),
      names: z.array(z.string()),
      path: z.string(),
      project: z.string().optional(),
      role: z.string().optional(),
      local: z.boolean().optional(),
    }),
  ),
);

type StoredRow = z.infer<typeof storedList>[number];

/** A row that stands for the entry itself. */
const rowFor = ({ id, label, listsFolders }: SourceEntry): StoredRow => ({
  key: id,
  names: [label],
  path: "/",
  local: listsFolders,
});

const unreachable = () => Promise.reject(new UnreachableError("its source cannot be listed"));

/** The machine of a placeholder, whose real machine only its source could give. */
const UNKNOWN_MACHINE: Machine = {
  id: "unknown",
  exec: unreachable,
  readFile: unreachable,
  resolveFolder: unreachable,
  subfolders: unreachable,
};

/** Asks sources about their workspaces. An entry that fails costs only its own rows. */
@service()
export class SourceLister {
  constructor(
    @inject(SourceOpener) private readonly opener: SourceOpener,
    @inject(PluginCalls) private readonly calls: PluginCalls,
    @inject(PluginHosts) private readonly hosts: PluginHosts,
    @inject(Runner) private readonly runner: Runner,
    @inject(Trackers) private readonly trackers: Trackers,
    @inject(Timeouts) private readonly timeouts: Timeouts,
    @inject(LocalMachine) private readonly local: LocalMachine,
    @inject(Environment) private readonly environment: Environment,
    @inject(Snapshots) private readonly snapshots: Snapshots,
    @inject(AgentPlaces) private readonly places: AgentPlaces,
    @inject(Approvals) private readonly approvals: Approvals,
    @inject(Registry) private readonly registry: Registry,
    @inject(Settings) private readonly settings: Settings,
  ) {}

  /** Brings `entry.specs` up to date. An entry that cannot be listed gets placeholders that say why. */
  async refresh(job: Job, entry: SourceEntry): Promise<void> {
    const work = this.calls.work({
      plugin: entry.plugin,
      scope: entry,
      timeout: this.timeouts.collection,
      cacheable: entry.source.watch === true,
      invoke: () => entry.source.list(this.listingFor(entry)),
      check: (returned, redact, own) => {
        const specs = entry.isPlainPath
          ? (returned as WorkspaceSpec[]).map((spec) => redactSpec(spec, redact))
          : checkSpecs(returned, redact);
        return specs.map((spec, index) =>
          spec instanceof Error
            ? this.placeholder({ ...rowFor(entry), key: `${entry.id}#${index}` }, spec)
            : this.withReplay(entry, this.withRealPath(entry, this.restrict(own, entry, spec))),
        );
      },
    });
    const result = await this.runner.result(job, entry.listSlot, work);
    if (entry.listed && entry.listed.finishedAt >= result.finishedAt) return;
    entry.listed = result;
    entry.specs = result.error ? this.placeholders(entry, result.error) : result.value;
    if (!result.error && !entry.listsFolders) this.store(entry, result.value);
  }

  /**
   * Whether the entry's last list, in this process or an earlier one, had a workspace on this
   * machine. Undefined when it has never listed any.
   */
  wasLocal(entry: SourceEntry): boolean | undefined {
    if (entry.listsFolders) return true;
    if (entry.source.remote) return false;
    const stored = this.stored(entry).filter(({ local }) => local !== undefined);
    return stored.length > 0 ? stored.some(({ local }) => local) : undefined;
  }

  /** Undefined when the source has none. */
  async details({ source, spec }: WorkspaceState) {
    if (!spec.details) return undefined;
    return this.calls.run({
      plugin: source,
      timeout: this.timeouts.collection,
      invoke: async () => (await spec.details?.()) ?? {},
      check: checkDetails(),
    });
  }

  /** Newest first. Undefined when the source keeps none. */
  async history({ source, spec }: WorkspaceState): Promise<Task[] | undefined> {
    if (!spec.history) return undefined;
    return this.calls.run({
      plugin: source,
      timeout: this.timeouts.collection,
      invoke: () => spec.history?.(),
      check: checkHistory(),
    });
  }

  private listingFor(entry: SourceEntry): Listing {
    const listOn = (machine: Machine, path: string) =>
      holding(machine, async () => {
        const folders = await this.opener.openPath(path, {}, machine);
        return folders.source.list(this.listingFor(folders));
      });
    return this.trackers.attach(entry, {
      machine: entry.machine,
      queue: () => this.runner.currentJob().queue(),
      listOn,
      listFound: (machine: Machine) => holding(machine, () => this.listFound(entry, machine)),
      listMachines: async (machines: readonly MachineSpec[]) => {
        const { MachineSet } = await import("./machine-set.js");
        entry.machines ??= new MachineSet({
          host: this.hosts.create(entry.plugin, new Map()),
          environment: this.environment,
          snapshots: this.snapshots,
          listOn,
        });
        return entry.machines.list(checkMachineSpecs(machines));
      },
      exclude: (specs: WorkspaceSpec[], patterns?: readonly string[]) =>
        exclude(specs, patterns, this.local),
    });
  }

  private async listFound(entry: SourceEntry, machine: Machine): Promise<WorkspaceSpec[]> {
    const whereabouts = await this.places.on(this.runner.currentJob(), machine);
    return listFound(machine, whereabouts, async (folder, around) => {
      const folders = await this.opener.openPath(folder, { around }, machine);
      // Watches belong to the entry that lasts.
      return folders.source.list(this.listingFor(machine === entry.machine ? entry : folders));
    });
  }

  /** With nothing to withhold, a found workspace is like a chosen one, and they can share caches. */
  private restrict(job: Job, entry: SourceEntry, spec: WorkspaceSpec): ListedWorkspace {
    if (!spec.found || spec.trusted) return spec;
    const withholds = this.settings.trustAll || additionsIn(this.registry).length > 0;
    const restricted = withholds && !this.approvals.coversPlace(job, entry, spec);
    return restricted ? { ...spec, restricted } : spec;
  }

  /** A `path` entry gives real paths. Another source may give a local one with links or a `~`. */
  private withRealPath(entry: SourceEntry, spec: ListedWorkspace): ListedWorkspace {
    if (spec.machine !== this.local) return spec;
    if (entry.listsFolders) return { ...spec, realPath: spec.path, listedByPath: true };
    try {
      return { ...spec, realPath: realFolder(this.environment.resolvePath(spec.path)) };
    } catch {
      // Collecting the workspace tries again, and reports the cause on its own row.
      return spec;
    }
  }

  private withReplay(entry: SourceEntry, spec: ListedWorkspace): ListedWorkspace {
    const { key, revision } = spec;
    if (revision === undefined) return spec;
    const earlier = entry.specs.find((each) => each.key === key)?.replay;
    const replay =
      earlier?.revision === revision
        ? earlier
        : new Replay(key, revision, this.snapshots, this.environment);
    return { ...spec, replay };
  }

  /** The workspaces that the entry last had, or else one row for the entry itself. */
  private placeholders(entry: SourceEntry, error: Error): ListedWorkspace[] {
    const stored = this.stored(entry);
    return (stored.length > 0 ? stored : [rowFor(entry)]).map((row) =>
      this.placeholder(row, error),
    );
  }

  private placeholder({ local, ...row }: StoredRow, error: Error): ListedWorkspace {
    const unavailable = messageOf(error);
    const agent = { status: "unknown", detail: unavailable } as const;
    return { ...row, machine: local ? this.local : UNKNOWN_MACHINE, unavailable, agent };
  }

  private stored(entry: SourceEntry): StoredRow[] {
    return entry.listsFolders ? [] : (this.snapshots.read(`list-${entry.id}`, storedList) ?? []);
  }

  private store(entry: SourceEntry, specs: readonly WorkspaceSpec[]): void {
    const hasSecret = (text: string) => this.environment.redact(text) !== text;
    const rows = specs
      .filter(
        ({ machine, key, path }) => machine !== UNKNOWN_MACHINE && !hasSecret(`${key} ${path}`),
      )
      .map(({ key, names, path, project, role, machine }) => {
        return { key, names, path, project, role, local: machine === this.local };
      });
    this.snapshots.write(`list-${entry.id}`, rows);
  }
}
