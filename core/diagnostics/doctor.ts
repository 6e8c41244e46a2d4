import type { Awaitable, Check } from "../api/index.js";
import { awaitedTrust } from "../collection/catalog.js";
import { Collections, type Collection } from "../collection/collections.js";
import type { Site } from "../collection/site.js";
import { isRecord } from "../config/located.js";
import { Settings } from "../config/settings.js";
import { withDeadline } from "../deadline.js";
import { inject, service } from "../di.js";
import { Cell } from "../engine/cells.js";
import type { Job } from "../engine/job.js";
import { Questions } from "../engine/questions.js";
import { Runner } from "../engine/runner.js";
import { Environment } from "../environment.js";
import { messageOf } from "../errors.js";
import { Directory } from "../fleet/directory.js";
import { Registry } from "../registry/registry.js";
import { Watcher } from "../watch/watcher.js";
import { fewOf, groupByCause } from "./causes.js";

/** The built-in field that needs a watch on every folder, and so shows whether watching works. */
const PROBE = "git_dirty";
const RESULTS: readonly unknown[] = ["ok", "warning", "failure"];

/** What a look at one workspace found. */
interface Visit extends Collection {
  unwatched: string | undefined;
}

/** Checks everything that answers depend on. Its host should be one that watches. */
@service()
export class Doctor {
  constructor(
    @inject(Settings) private readonly settings: Settings,
    @inject(Environment) private readonly environment: Environment,
    @inject(Registry) private readonly registry: Registry,
    @inject(Directory) private readonly directory: Directory,
    @inject(Questions) private readonly questions: Questions,
    @inject(Runner) private readonly runner: Runner,
    @inject(Collections) private readonly collections: Collections,
    @inject(Watcher) private readonly watcher: Watcher,
  ) {}

  async examine(): Promise<Check[]> {
    const checks = await Promise.all([
      ...this.registry.plugins.map(({ plugin, contributions }) =>
        this.ask(plugin.name, contributions),
      ),
      ...this.directory.entries.map(({ source }) => this.ask(source.label, source)),
      this.fleet(),
    ]);
    return [this.configuration(), ...checks.flat()].map(({ name, result, message }) => ({
      name: this.environment.redact(name),
      result,
      message: this.environment.redact(message),
    }));
  }

  private configuration(): Check {
    const files = this.settings.files.map(({ located }) => located.file);
    const none = `no file in ${this.environment.configDir}, and none is needed; fleetmeta init writes one`;
    return { name: "configuration", result: "ok", message: files.join(", ") || none };
  }

  /** A plugin's or source's own checks. One that throws or hangs is a failure of its own. */
  private async ask(name: string, owner: { check?(): Awaitable<Check[]> }): Promise<Check[]> {
    try {
      const checks: unknown = await withDeadline(this.settings.timeouts.collection, () =>
        owner.check ? owner.check() : [],
      );
      if (Array.isArray(checks) && checks.every(isCheck)) return checks;
      throw new Error("it must return a list of { name, result, message }");
    } catch (error) {
      return [{ name, result: "failure", message: `its check failed: ${messageOf(error)}` }];
    }
  }

  private async fleet(): Promise<Check[]> {
    const visits = await this.questions.ask({}, async (job) =>
      Promise.all((await this.directory.list(job)).map((site) => this.visit(job, site))),
    );
    return [...workspaces(visits), ...trust(visits), ...this.watching(visits)];
  }

  private async visit(job: Job, site: Site): Promise<Visit> {
    const work = this.collections.work(
      site,
      () => [PROBE],
      (collection) => collection,
    );
    const result = await this.runner.need(job, new Cell<Collection>(), work);
    if (result.error) throw result.error;
    return { ...result.value, unwatched: result.freshness.unwatched };
  }

  private watching(visits: Visit[]): Check[] {
    const name = "watching";
    const { obstacle, budget, count } = this.watcher;
    if (obstacle !== undefined) {
      return [{ name, result: "ok", message: `a running server asks git each time: ${obstacle}` }];
    }
    const local = visits.filter(({ site }) => !site.remote && site.spec.unavailable === undefined);
    const watched = local.filter(({ unwatched }) => unwatched === undefined).length;
    const remote = visits.filter(({ site }) => site.remote).length;
    const message = [
      `a running server watches the files of ${watched} of ${local.length} local workspaces, with ${count} of the ${budget} watches that it may use`,
      ...(remote > 0 ? [`it asks ${remote} on other machines each time`] : []),
    ].join("; ");
    return [
      { name, result: "ok", message },
      ...byCause(name, "warning", local, ({ unwatched }) =>
        unwatched === undefined ? [] : [`git is asked each time: ${unwatched}`],
      ),
    ];
  }
}

function isCheck(value: unknown): value is Check {
  if (!isRecord(value) || !RESULTS.includes(value.result)) return false;
  return typeof value.name === "string" && typeof value.message === "string";
}

function workspaces(visits: Visit[]): Check[] {
  const name = "workspaces";
  if (visits.length === 0) {
    return [{ name, result: "warning", message: "none found; check the workspaces setting" }];
  }
  const stopped = visits.filter(({ agent }) => agent.status === "offline");
  const running = visits.filter((visit) => !stopped.includes(visit));
  return [
    {
      name,
      result: "ok",
      message: `${visits.length} found: ${fewOf(visits.map(({ site }) => site.name))}`,
    },
    ...byCause(name, "failure", running, (visit) => {
      const waiting = awaited(visit);
      const { problems, readings } = visit;
      const causes = problems.map(({ message }) => message);
      return [...causes, readings.get(PROBE)?.error ?? []]
        .flat()
        .filter((cause) => !waiting.includes(cause));
    }),
  ];
}

function trust(visits: Visit[]): Check[] {
  const waiting = byCause("trust", "warning", visits, awaited);
  return waiting.length > 0
    ? waiting
    : [{ name: "trust", result: "ok", message: "nothing awaits approval" }];
}

function awaited({ site, catalog }: Visit): string[] {
  return catalog.offers.flatMap(
    (offer) => (offer.fields.size > 0 && awaitedTrust(offer, site)) || [],
  );
}

/** One check for each cause, which names the workspaces that it struck. */
function byCause(
  name: string,
  result: Check["result"],
  visits: Visit[],
  causesOf: (visit: Visit) => string[],
): Check[] {
  const struck = visits.flatMap((visit) =>
    causesOf(visit).map((cause) => ({ cause, name: visit.site.name })),
  );
  return groupByCause(struck).map((group) => ({
    name,
    result,
    message: `${fewOf(group.map((each) => each.name))}: ${group[0].cause}`,
  }));
}
