import type { NewAgent, Transition } from "../api/index.js";
import type { Site } from "../collection/site.js";
import { inject, service } from "../di.js";
import { Questions } from "../engine/questions.js";
import { NotFoundError, UsageError } from "../errors.js";
import { Directory } from "../fleet/directory.js";
import type { Entry } from "../fleet/entries.js";
import { ambiguous, candidatesFor } from "../fleet/names.js";
import { didYouMean } from "../suggest.js";
import { Projects } from "./projects.js";
import type { Created, ProjectList, RoleList, Transitioned } from "./shapes.js";

const UNLISTED =
  "list_agents does not show it yet; if that lasts, the source's query leaves it out.";

const isManaged = ({ source }: Entry) => source.manage !== undefined;

/** Creates and controls the agents of the sources that say `manage: true`. */
@service()
export class Management {
  constructor(
    @inject(Questions) private readonly questions: Questions,
    @inject(Directory) private readonly directory: Directory,
    @inject(Projects) private readonly catalog: Projects,
  ) {}

  /** Whether any source is managed. */
  get offered(): boolean {
    return this.directory.entries.some(isManaged);
  }

  projects(signal: AbortSignal): Promise<ProjectList> {
    return this.catalog.list(signal);
  }

  async roles(name: string, signal: AbortSignal): Promise<RoleList> {
    const { manager, project } = await this.catalog.locate(name, signal);
    const roles = await manager.roles(project, signal);
    return { roles, total_count: roles.length };
  }

  async create(agent: NewAgent, signal: AbortSignal): Promise<Created> {
    const { manager, project } = await this.catalog.locate(agent.project, signal);
    const created = await manager.create({ ...agent, project }, signal);
    // Its name in the fleet is longer than its own if another workspace has that too.
    const site = (await this.sites()).find(({ spec }) => spec.key === created.key);
    return {
      name: site?.name ?? created.name,
      workspace_id: created.workspaceId,
      status: created.status,
      role: created.role,
      project: created.project,
      message: site ? created.message : `${created.message} ${UNLISTED}`,
    };
  }

  /** Anything but a start interrupts an agent's work, and so takes only its exact name or id. */
  async transition(
    name: string,
    transition: Transition,
    signal: AbortSignal,
  ): Promise<Transitioned> {
    const site = this.pick(name, await this.sites());
    if (transition !== "start" && name !== site.name && name !== site.id) {
      throw new UsageError(
        `To ${transition} an agent, give its exact name or id; did you mean '${site.name}' (${site.id})?`,
      );
    }
    const { key } = site.spec;
    const owner = this.directory.entries.find(
      (entry) => isManaged(entry) && entry.specs.some((spec) => spec.key === key),
    );
    if (!owner?.source.manage) {
      throw new UsageError(`'${site.name}' does not belong to a source with manage: true`);
    }
    // The name came from an earlier list, and may since have passed to another workspace.
    if (owner.listed?.error) throw owner.listed.error;
    const message = await owner.source.manage.transition(key, transition, signal);
    return { agent_name: site.name, message };
  }

  /** Every entry is listed, because a workspace's name depends on all the others'. */
  private sites(): Promise<readonly Site[]> {
    return this.questions.ask({}, (job) => this.directory.list(job));
  }

  private pick(name: string, sites: readonly Site[]): Site {
    const found = candidatesFor(name, sites);
    if (found.length > 1) throw ambiguous(name, found);
    if (found[0]) return found[0];
    const failure = this.directory.entries.find((entry) => isManaged(entry) && entry.listed?.error);
    const hint = didYouMean(
      name,
      sites.map((site) => site.name),
    );
    throw failure?.listed?.error ?? new NotFoundError(`Workspace '${name}' not found${hint}`);
  }
}
