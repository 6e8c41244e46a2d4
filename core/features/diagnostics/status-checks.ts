import type { Check } from "../../api/index.js";
import { inject, service } from "../../base/di.js";
import { isUnreachable, messageOf } from "../../base/errors.js";
import { Requests } from "../../engine/requests.js";
import { Observer } from "../../agents/observer.js";
import type { Observation } from "../../agents/providers.js";
import { Reports } from "../../status/reports.js";
import { isOnlyPrompt } from "../../status/session.js";
import { canInspect } from "../../status/stored-reports.js";
import { WorkspaceIndex } from "../../workspaces/workspace-index.js";

/** Says which agent programs each machine has, and whether their files are understood. */
@service()
export class StatusChecks {
  constructor(
    @inject(Requests) private readonly requests: Requests,
    @inject(WorkspaceIndex) private readonly index: WorkspaceIndex,
    @inject(Observer) private readonly observer: Observer,
    @inject(Reports) private readonly reports: Reports,
  ) {}

  /** Covers the machines of the latest list. */
  run(): Promise<Check[]> {
    const observed = this.index.lastListed.filter((it) => !it.spec.agent && canInspect(it));
    const machines = new Map(observed.map(({ machine, remote }) => [machine, remote]));
    return this.requests.run({}, async (job) => {
      const checks = [...machines].map(async ([machine, remote]) =>
        (await this.observer.observe(job, machine)).flatMap((observation) =>
          toChecks(`${observation.program}${remote ? ` on ${machine.id}` : ""}`, observation),
        ),
      );
      return [...(await Promise.all(checks)).flat(), ...this.reports.check()];
    });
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
