import type { AgentState, Command, Json, Workspace } from "../api/index.js";
import { Settings } from "../config/settings.js";
import { inject, service } from "../di.js";
import type { Job } from "../engine/job.js";
import { Runner } from "../engine/runner.js";
import { Trackers } from "../engine/trackers.js";
import { messageOf, UnreachableError } from "../errors.js";
import { readInside } from "../exec/files.js";
import { Reports } from "../status/reports.js";
import { Approvals } from "../trust/approvals.js";
import type { Catalog } from "./catalog.js";
import { Catalogs } from "./catalogs.js";
import type { Definition } from "./definitions.js";
import { FieldReader, type Observer } from "./field-reader.js";
import type { Site } from "./site.js";
import type { Outcome } from "./values.js";

/** The host's side of the {@link Workspace} that plugins see. */
@service()
export class Workspaces {
  private readonly handles = new WeakMap<Site, Workspace>();

  constructor(
    @inject(Runner) private readonly runner: Runner,
    @inject(Trackers) private readonly trackers: Trackers,
    @inject(Catalogs) private readonly catalogs: Catalogs,
    @inject(FieldReader) private readonly reader: FieldReader,
    @inject(Approvals) private readonly approvals: Approvals,
    @inject(Reports) private readonly reports: Reports,
    @inject(Settings) private readonly settings: Settings,
  ) {}

  /** Its methods work inside any job that runs a plugin's code. */
  handle(site: Site): Workspace {
    let workspace = this.handles.get(site);
    if (!workspace) this.handles.set(site, (workspace = this.createHandle(site)));
    return workspace;
  }

  catalog(job: Job, site: Site): Promise<Catalog> {
    return this.catalogs.catalog(job, site, this.handle(site));
  }

  read(job: Job, site: Site, definition: Definition): Promise<Outcome> {
    const observer: Observer = {
      anchors: async (own) => (await this.catalog(own, site)).anchors(),
      observe: async (own, name, from) => summarise(await this.lookUp(own, site, name, from)),
    };
    return this.reader.read(job, site, definition, observer);
  }

  /** Read once for a collection, so that a row and its fields agree. */
  agent(job: Job, site: Site): Promise<AgentState> {
    return this.runner.value(job, site.cells.at<AgentState>("agent"), {
      kind: "share",
      subject: site,
      keep: true,
      run: (own) => this.readAgent(own, site),
    });
  }

  private readAgent(job: Job, site: Site): AgentState {
    if (site.spec.agent) {
      job.freshness.expireAt(job.question.askedAt);
      return site.spec.agent;
    }
    void this.trackers.watch(job, site, [this.reports.folderOf(site.id)]);
    if (job.freshness.unwatched) job.freshness.dependOn(this.reports.stampOf(site.id));
    const { state, expiresAt = Infinity } = this.reports.stateOf(site.id);
    job.freshness.expireAt(performance.now() + expiresAt - Date.now());
    return state;
  }

  private createHandle(site: Site): Workspace {
    const { trackers } = this;
    const trusted = this.settings.trustAll || site.spec.trusted === true;
    const members: Omit<Workspace, keyof ReturnType<typeof trackers.attach<object>>> = {
      id: site.id,
      name: site.name,
      get path() {
        return site.path;
      },
      trusted,
      readFile: (path, options) =>
        trackers.withJob((job) =>
          options?.anywhere
            ? this.readFile(job, site, "/", path.startsWith("/") ? path : `${site.path}/${path}`)
            : this.readFile(job, site, site.path, path),
        ),
      exec: (program, args = [], options) =>
        trackers.withJob((job) => {
          const command = checkCommand({ ...options, program, args, cwd: site.path });
          return site.enter(job, command, (machine, caller) => machine.exec(command, caller));
        }),
      field: (name, options) =>
        trackers.withJob((job) => this.field(job, site, name, options?.from)),
      fieldNames: () =>
        trackers.withJob(async (job) => [...(await this.catalog(job, site)).fields.keys()]),
      agent: () => trackers.withJob((job) => this.agent(job, site)),
      requireTrust: (request) =>
        trackers.withJob(async (job) => {
          this.catalogs.noteTrust(job, request, false);
          const granted = trusted || (await this.approvals.covers(job, site, request));
          this.catalogs.noteTrust(job, request, granted);
          return granted;
        }),
    };
    return trackers.attach(site, members);
  }

  private async readFile(
    job: Job,
    site: Site,
    root: string,
    path: string,
  ): Promise<string | undefined> {
    if (path.includes("\0")) throw new Error("a path cannot hold a NUL character");
    if (job.work.keep || job.work.kind === "collect") {
      void this.trackers.watch(job, site, [{ path, depth: "entry" }]);
    }
    // A fleet asks about thousands of local files, and the way through a machine costs more than they do.
    const seen = site.atHand
      ? readInside(root, path)
      : await site.enter(job, [root, path], (machine) => machine.readFile(root, path, job));
    if (seen !== undefined) job.inputs.push({ kind: "file", name: path, seen });
    return seen;
  }

  private async field(
    job: Job,
    site: Site,
    name: string,
    from?: string,
  ): Promise<Json | undefined> {
    const outcome = await this.lookUp(job, site, name, from);
    if (!outcome?.error) return outcome?.value;
    // Work that depends on an unreachable machine may fall back on its own last known value.
    if (outcome.error instanceof UnreachableError) throw outcome.error;
    const state = outcome.staleSince === undefined ? "failed" : "is stale";
    throw new Error(`${name} ${state}: ${messageOf(outcome.error)}`);
  }

  /** Reads a field by name for the job, and records it as one of the job's inputs. */
  private async lookUp(
    job: Job,
    site: Site,
    name: string,
    from?: string,
  ): Promise<Outcome | undefined> {
    const found = await (from === undefined
      ? this.find(job, site, name)
      : this.findIn(job, site, name, from));
    const outcome =
      found instanceof Error
        ? { value: null, error: found }
        : found && (await this.read(job, site, found));
    job.inputs.push({ kind: "field", name, from, seen: summarise(outcome) });
    return outcome;
  }

  private async find(job: Job, site: Site, name: string): Promise<Definition | Error | undefined> {
    const { fields, offers } = await this.catalog(job, site);
    const unreachable = offers.find(({ failure }) => failure instanceof UnreachableError);
    return unreachable?.failure ?? fields.get(name);
  }

  private async findIn(
    job: Job,
    site: Site,
    name: string,
    plugin: string,
  ): Promise<Definition | Error | undefined> {
    const offers = await this.catalogs.offersOf(job, site, this.handle(site), plugin);
    for (const offer of offers.toReversed()) {
      if (offer.failure) return offer.failure;
      const field = offer.fields.get(name);
      if (field) return { name, field, offer };
    }
    return undefined;
  }
}

function summarise(outcome: Outcome | undefined): string {
  if (!outcome) return "absent";
  return outcome.error ? "failed" : JSON.stringify(outcome.value);
}

/** A NUL cannot reach a program: Node throws on it, and shells drop it unannounced. */
function checkCommand(command: Command): Command {
  const texts = [command.program, ...command.args, ...Object.values(command.env ?? {})];
  if (texts.some((text) => text?.includes("\0"))) {
    throw new Error("a command cannot hold a NUL character");
  }
  return command;
}
