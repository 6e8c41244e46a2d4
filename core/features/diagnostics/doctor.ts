import { Observer } from "../../agents/observer.js";
import type { Observation } from "../../agents/providers.js";
import type { Awaitable, Check, CheckContext } from "../../api/index.js";
import { inject, service } from "../../base/di.js";
import { Environment } from "../../base/environment.js";
import { isUnreachable, messageOf } from "../../base/errors.js";
import { Settings } from "../../config/settings.js";
import { Requests } from "../../engine/requests.js";
import { Timeouts } from "../../engine/timeouts.js";
import { LocalMachine } from "../../machines/local/local-machine.js";
import { PluginCalls } from "../../plugins/plugin-calls.js";
import { Registry } from "../../plugins/registry.js";
import { expect, plainData } from "../../plugins/results.js";
import { Reports } from "../../status/reports.js";
import { isOnlyPrompt } from "../../status/session.js";
import { canInspect } from "../../status/stored-reports.js";
import { WorkspaceIndex } from "../../workspaces/workspace-index.js";
import { FleetReaders } from "../queries/fleet-readers.js";
import { FleetChecks } from "./fleet-checks.js";

const checkChecks = plainData(
  "check()",
  expect.list(
    expect.object({
      name: expect.string(),
      result: expect.oneOf(["ok", "warning", "failure"]),
      message: expect.string(),
    }),
  ),
);

/** Checks everything that answers depend on. It needs a host that watches files. */
@service()
export class Doctor {
  constructor(
    @inject(Settings) private readonly settings: Settings,
    @inject(Environment) private readonly environment: Environment,
    @inject(Registry) private readonly registry: Registry,
    @inject(WorkspaceIndex) private readonly index: WorkspaceIndex,
    @inject(PluginCalls) private readonly calls: PluginCalls,
    @inject(Timeouts) private readonly timeouts: Timeouts,
    @inject(FleetChecks) private readonly fleetChecks: FleetChecks,
    @inject(Requests) private readonly requests: Requests,
    @inject(Observer) private readonly observer: Observer,
    @inject(LocalMachine) private readonly local: LocalMachine,
    @inject(Reports) private readonly reports: Reports,
    @inject(FleetReaders) private readonly readers: FleetReaders,
  ) {}

  async examine(): Promise<Check[]> {
    // The workspaces come first, so that a plugin knows which of its hosts or programs are in use.
    const fleetChecks = await this.fleetChecks.run();
    const pluginChecks = await Promise.all([
      ...this.registry.plugins.map(({ plugin: { name }, contributions }) =>
        this.runChecks(name, name, contributions),
      ),
      ...this.index.entries.map(({ plugin, label, source }) =>
        this.runChecks(plugin, label, source),
      ),
      this.statusChecks(),
    ]);
    return [this.configuration(), ...pluginChecks.flat(), ...fleetChecks];
  }

  private configuration(): Check {
    const files = this.settings.files.map(({ located }) => located.file);
    const none = `no file in ${this.environment.configDir}, and none is needed; fleetmeta init writes one`;
    return { name: "configuration", result: "ok", message: files.join(", ") || none };
  }

  /** Which agent programs this machine and each listed one have, and whether their files are understood. */
  private statusChecks(): Promise<Check[]> {
    const observed = this.index.lastListed.filter((it) => !it.spec.agent && canInspect(it));
    const machines = new Map(observed.map(({ machine, remote }) => [machine, remote]));
    // An agent whose files are not understood is not found, so this machine may have no workspace.
    machines.set(this.local, false);
    return this.requests.run({}, async (job) => {
      const checks = [...machines].map(async ([machine, remote]) =>
        (await this.observer.observe(job, machine)).flatMap((observation) =>
          toChecks(`${observation.program}${remote ? ` on ${machine.id}` : ""}`, observation),
        ),
      );
      return [...(await Promise.all(checks)).flat(), ...this.reports.check()];
    });
  }

  /** A plugin's or a source's own checks. If the call fails, that is a failed check under `name`. */
  private async runChecks(
    plugin: string,
    name: string,
    owner: { check?(context: CheckContext): Awaitable<Check[]> },
  ): Promise<Check[]> {
    if (!owner.check) return [];
    try {
      const timeout = this.timeouts.collection;
      return await this.calls.run({
        plugin,
        timeout,
        invoke: (job) => owner.check?.({ fleet: this.readers.create(plugin, {}, job) }),
        check: checkChecks,
      });
    } catch (error) {
      return [{ name, result: "failure", message: `its check failed: ${messageOf(error)}` }];
    }
  }
}

function toChecks(name: string, observation: Observation): Check[] {
  const { error, installed, notUnderstood, sessions } = observation;
  if (error && !isUnreachable(error)) {
    const message = `its sessions could not be read: ${messageOf(error)}`;
    return [{ name, result: "warning", message }];
  }
  const [first, ...others] = notUnderstood;
  if (first !== undefined) {
    const more = others.length > 0 ? ` (and ${others.length} more)` : "";
    const message = `not understood, so reports decide: ${first.message}${more}`;
    return [{ name, result: "warning", message }];
  }
  const count = sessions.filter((session) => !isOnlyPrompt(session)).length;
  const message = `${count} ${count === 1 ? "session" : "sessions"} found`;
  return installed ? [{ name, result: "ok", message }] : [];
}
