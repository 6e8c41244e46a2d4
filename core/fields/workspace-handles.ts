import { ProcessScan } from "../agents/process-scan.js";
import { Transcripts } from "../agents/transcripts.js";
import {
  failureError,
  unreachable,
  type Awaitable,
  type Command,
  type Tracker,
  type TrustRequest,
  type Workspace,
  type FieldError,
  type Json,
} from "../api/index.js";
import { inject, service } from "../base/di.js";
import { failureOf, isUnreachable, messageOf } from "../base/errors.js";
import { readInside } from "../base/files.js";
import { after } from "../base/promises.js";
import { Settings } from "../config/settings.js";
import type { Job } from "../engine/job.js";
import { Trackers } from "../engine/trackers.js";
import { locationOf } from "../machines/mounts.js";
import { Registry } from "../plugins/registry.js";
import { AgentStatus } from "../status/agent-status.js";
import { restrictedError } from "../workspaces/found.js";
import { NOT_ENTERED } from "../workspaces/replay.js";
import { SharedFolders } from "../workspaces/shared-folders.js";
import type { WorkspaceState } from "../workspaces/workspace-state.js";
import { Approvals } from "../workspaces/approvals.js";
import type { FieldResult } from "./checks.js";
import { FieldDiscovery } from "./field-discovery.js";
import { FieldReader, type Lookup } from "./field-reader.js";
import { findProvider, type CollectorResult, type Definition, type FieldSet } from "./field-set.js";
import { Peers } from "./peers.js";

/**
 * Implements the {@link Workspace} that plugins are given. There is one for each workspace, and each
 * of its methods acts for whichever job calls it, which it finds through async context.
 */
@service()
export class WorkspaceHandles {
  private readonly lookups = new WeakMap<WorkspaceState, FieldLookup>();

  constructor(
    @inject(Trackers) private readonly trackers: Trackers,
    @inject(FieldDiscovery) private readonly discovery: FieldDiscovery,
    @inject(FieldReader) private readonly reader: FieldReader,
    @inject(Approvals) private readonly approvals: Approvals,
    @inject(AgentStatus) private readonly agentStatus: AgentStatus,
    @inject(Peers) private readonly peers: Peers,
    @inject(SharedFolders) private readonly folders: SharedFolders,
    @inject(ProcessScan) private readonly scan: ProcessScan,
    @inject(Transcripts) private readonly transcripts: Transcripts,
    @inject(Settings) private readonly settings: Settings,
    @inject(Registry) private readonly registry: Registry,
  ) {}

  handle(workspace: WorkspaceState): Workspace {
    return this.fieldsOf(workspace).handle;
  }

  fieldsOf(workspace: WorkspaceState): FieldLookup {
    let lookup = this.lookups.get(workspace);
    if (!lookup) {
      lookup = new FieldLookup(workspace, this.create(workspace), this.discovery, this.reader);
      this.lookups.set(workspace, lookup);
    }
    return lookup;
  }

  private create(workspace: WorkspaceState): Workspace {
    const { trackers } = this;
    const fields = () => this.fieldsOf(workspace);
    const members: Omit<Workspace, keyof Tracker> = {
      id: workspace.id,
      name: workspace.name,
      get path() {
        return workspace.path;
      },
      machineId: workspace.machine.id,
      locationOf: (path) => locationOf(workspace.machine, path),
      isShared: () => trackers.withJob((job) => this.folders.isShared(job, workspace)),
      trusted: this.isTrusted(workspace),
      readFile: (path, options) =>
        trackers.withJob((job) => this.readFile(job, workspace, path, options?.anywhere)),
      exec: (program, args = [], options) =>
        trackers.withJob((job) => {
          if (workspace.spec.restricted && !this.registry.isBuiltIn(job.work.plugin))
            throw restrictedError(workspace);
          const given = checkCommand({ ...options, program, args, cwd: workspace.path });
          const command = job.work.lowPriority ? atLowPriority(given) : given;
          const running = workspace.call(job, command, (on, caller) => on.exec(command, caller));
          return command.brief ? trackers.charge(job, workspace, running) : running;
        }),
      field: (name, options) => trackers.withJob((job) => fields().field(job, name, options?.from)),
      fieldNames: () =>
        trackers.withJob((job) => after(fields().fieldSet(job), (set) => [...set.fields.keys()])),
      providerOf: (role) =>
        trackers.withJob((job) => after(fields().fieldSet(job), (set) => findProvider(set, role))),
      withPeers: (use, options) =>
        trackers.withJob((job) =>
          this.peers.use(job, workspace, (peer) => this.fieldsOf(peer), use, options),
        ),
      processes: ({ openFiles }: { openFiles?: boolean } = {}) =>
        trackers.withJob((job) =>
          // That nobody worked there earlier says nothing about now.
          workspace.isReplayed(job)
            ? Promise.reject(failureError(NOT_ENTERED))
            : workspace.call(job, "processes", (machine) =>
                this.scan.within(job, machine, workspace.path, openFiles),
              ),
        ),
      transcripts: () =>
        trackers.withJob((job) =>
          workspace.isReplayed(job)
            ? Promise.reject(failureError(NOT_ENTERED))
            : workspace.call(job, "transcripts", (machine) => this.transcripts.list(job, machine)),
        ),
      ownFolders: (folders) =>
        trackers.withJob((job) => this.agentStatus.ownFolders(job, workspace, folders)),
      agent: () => trackers.withJob((job) => this.agentStatus.of(job, workspace)),
      requireTrust: (request) =>
        trackers.withJob((job) => this.requireTrust(job, workspace, request)),
    };
    return trackers.attach(workspace, members);
  }

  private isTrusted({ spec }: WorkspaceState): boolean {
    return (this.settings.trustAll && !spec.restricted) || spec.trusted === true;
  }

  private async requireTrust(job: Job, workspace: WorkspaceState, request: TrustRequest) {
    // Recorded first, so that a collector that does not await the answer stays untrusted.
    this.discovery.recordTrust(job, request, false);
    const granted =
      this.isTrusted(workspace) || (await this.approvals.covers(job, workspace, request));
    this.discovery.recordTrust(job, request, granted);
    return granted;
  }

  private readFile(job: Job, workspace: WorkspaceState, given: string, anywhere = false) {
    if (given.includes("\0")) throw new Error("a path cannot hold a NUL character");
    const root = anywhere ? "/" : workspace.path;
    const path = anywhere && !given.startsWith("/") ? `${workspace.path}/${given}` : given;
    void this.trackers.watch(job, workspace, [{ path, depth: "entry" }]);
    // A fleet reads thousands of small local files, and an asynchronous call costs more than the read.
    const reading = workspace.isAtHand
      ? readInside(root, path)
      : workspace.call(job, [root, path], (machine) => machine.readFile(root, path, job));
    return after(reading, (seen) => {
      if (seen !== undefined) job.inputs.push({ kind: "file", name: path, seen });
      return seen;
    });
  }
}

function atLowPriority(command: Command): Command {
  return { ...command, program: "nice", args: ["-n", "10", command.program, ...command.args] };
}

/** A NUL cannot reach a program: Node throws on it, and shells silently drop it. */
function checkCommand(command: Command): Command {
  const strings = [command.program, ...command.args, ...Object.values(command.env ?? {})];
  if (strings.some((text) => text?.includes("\0"))) {
    throw new Error("a command cannot hold a NUL character");
  }
  return command;
}

/** Finds and reads the fields of one workspace, for the host and for plugins. */
export class FieldLookup implements Lookup {
  constructor(
    readonly workspace: WorkspaceState,
    /** What collectors are given. */
    readonly handle: Workspace,
    private readonly discovery: FieldDiscovery,
    private readonly reader: FieldReader,
  ) {}

  fieldSet(job: Job): Awaitable<FieldSet> {
    return this.discovery.fieldSet(job, this);
  }

  /** Never fails. */
  read(job: Job, definition: Definition): Awaitable<FieldResult> {
    return this.reader.read(job, this, definition);
  }

  /** Implements `workspace.field`. */
  field(job: Job, name: string, from?: string): Awaitable<Json | undefined> {
    return after(this.readByName(job, name, from), (result) => {
      if (result?.error) throw fieldError(name, result.error, result);
      return result?.value;
    });
  }

  async observe(job: Job, name: string, from: string | undefined): Promise<Json> {
    return summarise(await this.readByName(job, name, from));
  }

  /** Records the field as an input of the job. Undefined when the workspace has no such field. */
  private readByName(job: Job, name: string, from?: string): Awaitable<FieldResult | undefined> {
    const finding =
      from === undefined
        ? after(this.fieldSet(job), (fieldSet) => find(fieldSet, name))
        : after(this.discovery.resultsOf(job, this, from), (results) => findIn(results, name));
    const reading = after(finding, (found): Awaitable<FieldResult | undefined> =>
      found instanceof Error ? { value: null, error: found } : found && this.read(job, found),
    );
    return after(reading, (result) => {
      job.inputs.push({ kind: "field", name, from, seen: summarise(result) });
      return result;
    });
  }
}

function find({ fields, results }: FieldSet, name: string): Definition | Error | undefined {
  return results.find(({ failure }) => isUnreachable(failure))?.failure ?? fields.get(name);
}

/** One plugin's own definition, whatever overrides it. */
function findIn(results: CollectorResult[], name: string): Definition | Error | undefined {
  for (const collected of results.toReversed()) {
    if (collected.failure) return collected.failure;
    const field = collected.fields.get(name);
    if (field) return { name, field, collected };
  }
  return undefined;
}

function fieldError(name: string, error: Error, { value, staleSince }: FieldResult): FieldError {
  const isStale = staleSince !== undefined;
  // Still unreachable, so that the field that asked falls back on its own last known value.
  const passed = isUnreachable(error)
    ? unreachable(error.message)
    : new Error(`${name} ${isStale ? "is stale" : "failed"}: ${messageOf(error)}`);
  return Object.assign(passed, { failure: failureOf(error) }, isStale && { value, staleSince });
}

/** A value that differs whenever the result does. */
function summarise(result: FieldResult | undefined): Json {
  if (!result) return "absent";
  return result.error ? "failed" : [result.value];
}
