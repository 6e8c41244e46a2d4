import { setTimeout as sleep } from "node:timers/promises";
import type { Logger, Transition } from "fleetmeta/plugin";
import type { Api } from "./api.js";
import { hasStatus, isRefusal, messageOf } from "./deployment.js";
import type { Build, Workspace } from "./shapes.js";
import { describeBuild, IN_PROGRESS } from "./state.js";

/** MCP clients commonly give up on a call after a minute. */
const RESTART_WAIT_MS = 40_000;
const STOP_LIMIT_MS = 15 * 60_000;
const FIRST_POLL_MS = 100;
const LONGEST_POLL_MS = 2000;

interface BuildRequest {
  transition: Exclude<Transition, "restart">;
  /** By default, that of the last build. */
  template_version_id?: string;
  /** The agent's role. Coder is not known to carry it from build to build. */
  template_version_preset_id?: string;
}

const stopOf = ({ latest_build }: Workspace): BuildRequest => ({
  transition: "stop",
  template_version_preset_id: latest_build.template_version_preset_id || undefined,
});

const startOf = ({ version, presetId }: StartPlan): BuildRequest => ({
  transition: "start",
  template_version_id: version,
  template_version_preset_id: presetId,
});

/** Starts, stops, restarts and deletes workspaces. Coder calls each of these a build. */
export class Builds {
  private readonly closing = new AbortController();

  constructor(
    private readonly api: Api,
    private readonly log: Logger,
    /** How long a caller waits for a restart, in ms. After that it continues in the background. */
    private readonly restartWait = RESTART_WAIT_MS,
  ) {}

  async transition(id: string, transition: Transition, signal: AbortSignal): Promise<string> {
    const workspace = await this.api.workspace(id, signal).catch((error: unknown) => {
      if (!hasStatus(error, 404, 410)) throw error;
      throw new Error("The workspace no longer exists; list_agents shows those that do");
    });
    const { status } = workspace.latest_build;
    if (transition === "start" && status === "running") return "Already running.";
    if (transition === "stop" && status === "stopped") return "Already stopped.";
    if (transition === "restart" && status !== "stopped") return this.restart(workspace, signal);

    const begun = (step: string) =>
      `Coder has begun to ${step} the workspace; list_agents shows its progress.`;
    if (transition === "stop" || transition === "delete") {
      await this.begin(id, transition === "stop" ? stopOf(workspace) : { transition }, signal);
      return begun(transition);
    }
    const plan = await planStart(this.api, workspace, signal);
    await this.begin(id, startOf(plan), signal);
    return begun("start") + plan.note;
  }

  dispose(): void {
    this.closing.abort();
  }

  /** Ignores cancellation once the stop has begun, so that the workspace is not left stopped. */
  private async restart(workspace: Workspace, signal: AbortSignal): Promise<string> {
    const plan = await planStart(this.api, workspace, signal);
    const missing = await missingParameters(this.api, workspace, plan, signal);
    if (missing.length > 0) {
      throw new Error(
        `Nothing was stopped: the workspace must start on its template's active version, which needs a value for ${missing.join(", ")}; update the workspace in Coder`,
      );
    }
    signal.throwIfAborted();
    const stop = await this.begin(workspace.id, stopOf(workspace), this.closing.signal);
    const restarted = this.startAfter(stop, workspace.id, plan);
    restarted.catch((error: unknown) => {
      this.log.warn("a restart failed", { workspace: workspace.name, error: messageOf(error) });
    });
    const unfinished =
      "Still stopping. fleetmeta will start it once it has stopped; if list_agents keeps showing it as stopped, use start_agent.";
    const waited = sleep(this.restartWait, unfinished, { ref: false });
    return (await Promise.race([restarted, waited])) + plan.note;
  }

  private async startAfter(stop: Build, id: string, plan: StartPlan): Promise<string> {
    try {
      const ended = await this.pollUntilDone(stop);
      if (ended.status !== "stopped") throw new Error(describeBuild(ended));
      await this.begin(id, startOf(plan), this.closing.signal);
      return "Stopped, and now starting again; list_agents shows its progress.";
    } catch (error) {
      throw new Error(
        `The restart did not finish: ${messageOf(error)}. See list_agents, and use start_agent if it is not running`,
        { cause: error },
      );
    }
  }

  /** Polls a build until it ends. Transient errors are retried, since a read is safe to repeat. */
  private async pollUntilDone(first: Build): Promise<Build> {
    const { signal } = this.closing;
    const deadline = Date.now() + STOP_LIMIT_MS;
    let build = first;
    let pause = FIRST_POLL_MS;
    while (IN_PROGRESS.includes(build.status) && Date.now() < deadline) {
      await sleep(pause, undefined, { signal });
      pause = Math.min(2 * pause, LONGEST_POLL_MS);
      try {
        build = await this.api.build(build.id, signal);
      } catch (error) {
        if (isRefusal(error) && !hasStatus(error, 429)) throw error;
      }
    }
    return build;
  }

  private async begin(id: string, request: BuildRequest, signal: AbortSignal): Promise<Build> {
    return this.api.startBuild(id, request, signal).catch((error: unknown) => {
      if (hasStatus(error, 409)) {
        throw new Error(
          "Another build of this workspace is in progress; try again once list_agents shows that it has ended",
        );
      }
      if (isRefusal(error)) throw error;
      throw new Error(
        `${messageOf(error)}. The ${request.transition} may have begun all the same: check list_agents before trying again`,
      );
    });
  }
}

const UPDATED = " It starts on its template's active version, as its settings in Coder require.";

/** Which template version and preset a workspace starts on. */
interface StartPlan {
  /** Set only when the workspace moves to another version. */
  version?: string;
  presetId?: string;
  /** The parameters that the new version's preset sets. */
  presetParameters?: string[];
  /** Sentences to append to the answer, or an empty string. */
  note: string;
}

/**
 * Coder's API leaves updates to its clients: it refuses an old version where the template requires
 * the active one, and ignores `automatic_updates`.
 */
async function planStart(api: Api, workspace: Workspace, signal: AbortSignal): Promise<StartPlan> {
  const { template_active_version_id: version, latest_build: build } = workspace;
  const presetId = build.template_version_preset_id || undefined;
  const updates =
    workspace.template_require_active_version || workspace.automatic_updates === "always";
  if (!updates || version === build.template_version_id) return { presetId, note: "" };
  if (!presetId) return { version, note: UPDATED };

  // Each version gives its presets new ids.
  const [before, after] = await Promise.all([
    api.presets(build.template_version_id, signal),
    api.presets(version, signal),
  ]);
  const role = before.find(({ ID }) => ID === presetId)?.Name;
  const preset = after.find(({ Name }) => Name === role);
  if (!preset) {
    return { version, note: `${UPDATED} That version lacks its role, so it starts without one.` };
  }
  const presetParameters = preset.Parameters.map(({ Name }) => Name);
  return { version, presetId: preset.ID, presetParameters, note: UPDATED };
}

/** The required parameters of the plan's version that neither the last build nor the preset sets. */
async function missingParameters(
  api: Api,
  workspace: Workspace,
  { version, presetParameters = [] }: StartPlan,
  signal: AbortSignal,
): Promise<string[]> {
  if (!version) return [];
  const [declared, carriedOver] = await Promise.all([
    api.parameters(version, signal),
    api.buildParameters(workspace.latest_build.id, signal),
  ]);
  const given = new Set([...presetParameters, ...carriedOver.map(({ name }) => name)]);
  return declared.flatMap(({ name, required }) => (required && !given.has(name) ? name : []));
}
