import type { Manager } from "../../api/index.js";
import { inject, service } from "../../base/di.js";
import { messageOf, NotFoundError } from "../../base/errors.js";
import type { ProjectList } from "../../shapes/management.js";
import { WorkspaceIndex } from "../../workspaces/workspace-index.js";
import { Managers } from "./managers.js";

/** The projects of every managed source. Where there are several, a name starts with its source's. */
@service({ perClient: true })
export class Projects {
  constructor(
    @inject(WorkspaceIndex) private readonly index: WorkspaceIndex,
    @inject(Managers) private readonly contained: Managers,
  ) {}

  /** By label. Entries that share one share their projects too, so the first stands for them all. */
  get managers(): ReadonlyMap<string, Manager> {
    const managers = new Map<string, Manager>();
    for (const entry of this.index.entries) {
      const manager = this.contained.of(entry);
      if (manager && !managers.has(entry.label)) managers.set(entry.label, manager);
    }
    return managers;
  }

  /** Rejects only when no source answers. */
  async list(signal: AbortSignal): Promise<ProjectList> {
    const { managers } = this;
    const errors = new Map<string, string>();
    const lists = [...managers].map(async ([label, manager]) => {
      const prefix = managers.size > 1 ? prefixOf(label) : "";
      try {
        const projects = await manager.projects(signal);
        return projects.map(({ name, description }) => ({ name: prefix + name, description }));
      } catch (error) {
        errors.set(label, messageOf(error));
        return [];
      }
    });
    const projects = (await Promise.all(lists)).flat();
    if (errors.size === managers.size) throw new Error([...errors].map(describe).join("; "));
    return {
      projects,
      total_count: projects.length,
      ...(errors.size > 0 && { errors: Object.fromEntries(errors) }),
    };
  }

  /** The manager that a project belongs to, and its own name for it. A source is never guessed. */
  async locate(name: string, signal: AbortSignal): Promise<{ manager: Manager; project: string }> {
    const { managers } = this;
    for (const [label, manager] of managers) {
      const prefix = prefixOf(label);
      if (name.startsWith(prefix)) return { manager, project: name.slice(prefix.length) };
      if (managers.size === 1) return { manager, project: name };
    }
    const valid = (await this.list(signal)).projects.map((each) => each.name).join(", ");
    throw new NotFoundError(`Project '${name}' does not name its source; use one of: ${valid}`);
  }
}

const prefixOf = (label: string) => `${label}::`;
const describe = ([label, message]: [string, string]) => `${label}: ${message}`;
