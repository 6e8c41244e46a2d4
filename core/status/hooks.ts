import * as z from "zod";
import type { HookReport, Json, StatusHooks } from "../api/index.js";
import { inject, service } from "../base/di.js";
import { Environment, type Variables } from "../base/environment.js";
import { UsageError } from "../base/errors.js";
import { oneLine } from "../base/format.js";
import { Timeouts } from "../engine/timeouts.js";
import { ancestors, identify } from "../agents/processes.js";
import { PluginCalls } from "../plugins/plugin-calls.js";
import { Registry } from "../plugins/registry.js";
import { expect, plainData, redactStrings } from "../plugins/results.js";
import { Inspections } from "../agents/inspections.js";
import { checkPath, processId } from "../agents/providers.js";
import { PHASES } from "../shapes/hook.js";
import { TASK_LENGTH } from "./session.js";
import { REPORTED_STATUSES, type ReportedStatus } from "../shapes/statuses.js";
import type { IncomingReport } from "./reports.js";

/** What `fleetmeta init hooks` prints or installs. */
export interface HookSettings extends Pick<
  StatusHooks,
  "content" | "extraFiles" | "note" | "statusLine"
> {
  program: string;
  file: string;
}

export type HookInput = Record<string, Json>;

/** The process that reports, which is not this one when a server does its work. */
export interface Reporter {
  parentPid: number;
  variables: Variables;
}

const checkHookReport = plainData<HookReport | undefined>(
  "hooks.read()",
  z.lazy(() =>
    expect.optional(
      expect.object({
        status: expect.optional(expect.oneOf([...REPORTED_STATUSES, "ended"])),
        session: expect.optional(expect.string()),
        pid: expect.optional(processId),
        message: expect.optional(expect.string()),
        phase: expect.optional(expect.oneOf(PHASES)),
        prompt: expect.optional(expect.boolean()),
        generic: expect.optional(expect.boolean()),
      }),
    ),
  ),
);

/** Describes agent programs' hooks, and turns their input into reports. */
@service()
export class Hooks {
  constructor(
    @inject(Registry) private readonly registry: Registry,
    @inject(PluginCalls) private readonly calls: PluginCalls,
    @inject(Timeouts) private readonly timeouts: Timeouts,
    @inject(Inspections) private readonly inspections: Inspections,
    @inject(Environment) private readonly environment: Environment,
  ) {}

  /** Those of the default program when none is named. */
  async settings(name?: string): Promise<HookSettings> {
    const found = this.find(name);
    if (!found) throw this.unknown(name);
    const { program, plugin, hooks } = found;
    const file = await this.calls.run({
      plugin,
      timeout: this.timeouts.field,
      invoke: () => hooks.file(this.inspections.localVariables()),
      check: (returned) => checkPath("hooks.file()")(returned, (path) => path),
    });
    return {
      program,
      file,
      content: hooks.content,
      extraFiles: hooks.extraFiles,
      note: hooks.note,
      statusLine: hooks.statusLine,
    };
  }

  /** The programs that have hooks. */
  programs(): string[] {
    return this.all().map(({ program }) => program);
  }

  /**
   * Undefined when there is nothing to record. A hook that names no program is read as the default
   * program's, but not attributed to it, since other programs load the same settings.
   */
  async read(
    name: string | undefined,
    given: ReportedStatus,
    input: HookInput,
    reporter: Reporter,
  ): Promise<IncomingReport | undefined> {
    const found = this.find(name);
    if (!found && name !== undefined) throw this.unknown(name);
    const report = found?.hooks.read
      ? await this.calls.run({
          plugin: found.plugin,
          timeout: this.timeouts.field,
          invoke: () => found.hooks.read?.(input, given),
          check: checkHookReport,
        })
      : readCommonKeys(input);
    if (!report) return undefined;

    // The reporter's secrets go before the message is shortened, which could leave a part of one.
    const secrets = new Environment(reporter.variables, this.environment.cwd);
    const redacted = redactStrings(report, (text) => secrets.redact(text));
    const { status = given, session, prompt, generic, phase, message } = redacted;
    const pid = report.pid ?? findAncestor(reporter, found?.hooks.process);
    return {
      status: status === "ended" ? "idle" : status,
      message: status === "busy" && message ? oneLine(message, TASK_LENGTH) : message,
      hook: {
        ...{ program: name, session, prompt, generic, phase },
        ...(status === "ended" && { ended: true }),
        ...(pid !== undefined && { process: identify(pid) }),
      },
    };
  }

  private all() {
    return [...this.registry.statusProviders.values()].flatMap(({ program, plugin, provider }) =>
      provider.hooks ? { program, plugin, hooks: provider.hooks } : [],
    );
  }

  private find(name: string | undefined) {
    return this.all().findLast(({ program, hooks }) =>
      name === undefined ? hooks.default : program === name.toLowerCase(),
    );
  }

  private unknown(name = "the default program"): Error {
    const known = this.programs();
    const choices = known.length > 0 ? `; choose one of ${known.join(", ")}` : "";
    return new UsageError(`No plugin has hooks for ${name}${choices}`);
  }
}

/** The keys that most programs' hooks share, for when no provider reads them. */
function readCommonKeys({ session_id: session, prompt, message }: HookInput): HookReport {
  const text = (value: unknown) => (typeof value === "string" ? value : undefined);
  return { session: text(session), message: text(prompt ?? message), prompt: !!text(prompt) };
}

function findAncestor({ parentPid }: Reporter, pattern: RegExp | undefined): number | undefined {
  if (!pattern) return undefined;
  for (const { pid, command } of ancestors(parentPid)) {
    // The shell that runs the hook has the program's name among its arguments.
    if (!/\breport (busy|waiting|idle|failed)\b/.test(command) && command.search(pattern) >= 0) {
      return pid;
    }
  }
  return undefined;
}
