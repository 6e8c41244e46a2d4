// A misspelt field would match nothing, and so read as "no agent needs you".
import { inject, service } from "../base/di.js";
import { didYouMean } from "../base/suggest.js";
import type { Job } from "../engine/job.js";
import { CollectionRunner } from "../fields/collection-runner.js";
import type { FieldSet } from "../fields/field-set.js";
import { Registry } from "../plugins/registry.js";
import { AGENT_KEYS } from "../shapes/agent-keys.js";
import { WorkspaceIndex } from "../workspaces/workspace-index.js";
import { FIELD_SET } from "./present.js";

/** Something in a query that can never match. */
export interface Mistake {
  message: string;
  /** False when a workspace that could not be read might be the exception. */
  certain: boolean;
}

/** Finds names that are no field anywhere in the fleet. */
@service({ perClient: true })
export class UnknownFields {
  constructor(
    @inject(Registry) private readonly registry: Registry,
    @inject(WorkspaceIndex) private readonly index: WorkspaceIndex,
    @inject(CollectionRunner) private readonly collections: CollectionRunner,
  ) {}

  /**
   * The first such name, if there is one. `seen` has the fields of the workspaces that
   * were collected. Unless those are the `wholeFleet`, the others are consulted too.
   */
  async find(
    job: Job,
    names: readonly string[],
    seen: readonly FieldSet[],
    wholeFleet: boolean,
  ): Promise<Mistake | undefined> {
    const declared: readonly string[] = [...AGENT_KEYS, ...this.registry.knownFields().names];
    const findIn = (fieldSets: readonly FieldSet[]) =>
      names.find(
        (name) => !declared.includes(name) && !fieldSets.some(({ fields }) => fields.has(name)),
      );
    if (findIn(seen) === undefined) return undefined;

    const others = wholeFleet ? [] : await this.everyFieldSet(job);
    const all = others ? [...seen, ...others] : [];
    const unknown = findIn(all);
    if (unknown === undefined || all.length === 0) return undefined;
    const known = new Set([...declared, ...all.flatMap(({ fields }) => [...fields.keys()])]);
    // Where a collector failed, any name could be one of its fields.
    const certain = !all.some(({ incomplete }) => incomplete);
    const subject = certain ? "No workspace" : "No workspace that could be read";
    const message = `${subject} offers the field '${unknown}'${didYouMean(unknown, known)}`;
    return { message, certain };
  }

  /** Undefined when the fleet has remote workspaces, which are not entered only to find a typo. */
  private async everyFieldSet(job: Job): Promise<FieldSet[] | undefined> {
    if (this.index.entries.some(({ source }) => source.remote)) return undefined;
    const workspaces = await this.index.list(job);
    if (workspaces.some(({ remote }) => remote)) return undefined;
    return Promise.all(workspaces.map((each) => this.collections.answer(job, each, FIELD_SET)));
  }
}
