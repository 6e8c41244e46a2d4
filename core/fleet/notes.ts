import { Clock } from "../base/clock.js";
import { inject, service } from "../base/di.js";
import { Environment } from "../base/environment.js";
import { didYouMean } from "../base/suggest.js";
import type { Job } from "../engine/job.js";
import { CollectionRunner } from "../fields/collection-runner.js";
import type { FieldSet } from "../fields/field-set.js";
import { Registry } from "../plugins/registry.js";
import { WorkspaceIndex } from "../workspaces/workspace-index.js";
import type { WorkspaceState } from "../workspaces/workspace-state.js";
import { noteUnmatched } from "./described.js";
import { adviseOnPlainFolder, isPlainFolder } from "./plain-folder.js";
import { FIELD_SET } from "./present.js";
import type { Term } from "./where.js";

/** How long advice is kept. The folders that it looks at are not watched. */
const ADVICE_TTL_MS = 30_000;

/** Tells a person why a list, though correct, may not be the one that they meant. */
@service({ perClient: true })
export class Notes {
  constructor(
    @inject(WorkspaceIndex) private readonly index: WorkspaceIndex,
    @inject(CollectionRunner) private readonly collections: CollectionRunner,
    @inject(Registry) private readonly registry: Registry,
    @inject(Environment) private readonly environment: Environment,
    @inject(Clock) private readonly clock: Clock,
  ) {}

  /** Advice for a fleet that is one plain folder. */
  async onFleet(job: Job): Promise<string[]> {
    const { entries, configured } = this.index;
    if (entries.length !== 1 || !entries[0]?.listsFolders) return [];
    const [workspace, other] = await this.index.list(job);
    if (!workspace || other || !isPlainFolder(workspace)) return [];

    const fieldSet = await this.collections.answer(job, workspace, FIELD_SET);
    const advice = await adviseOnPlainFolder(workspace.path, fieldSet, configured);
    if (advice === undefined) return [];
    job.freshness.expireAt(this.clock.now() + ADVICE_TTL_MS);
    job.freshness.expireForOneShotsAt(this.clock.now());
    return [this.environment.redact(advice)];
  }

  /** Says nothing while a source cannot be listed, since it may have the workspace that is meant. */
  onTerms(terms: readonly Term[], fleet: readonly WorkspaceState[]): string[] {
    if (this.index.entries.some(({ listed }) => listed?.error)) return [];
    return noteUnmatched(terms, fleet).map((note) => this.environment.redact(note));
  }

  /** Names each field that a file adds to lists or takes out of them, and that nobody offers. */
  onListedFields(fieldSets: readonly FieldSet[]): string[] {
    const names = new Set(fieldSets.flatMap(({ listed }) => [...listed.keys()]));
    if (names.size === 0 || fieldSets.some(({ incomplete }) => incomplete)) return [];
    const offered = fieldSets.flatMap(({ fields }) => [...fields.keys()]);
    const known = new Set([...this.registry.knownFields().names, ...offered]);
    return [...names].flatMap((name) => {
      const hint = didYouMean(name, known);
      // Without configured workspaces, the field may belong to another repository.
      if (known.has(name) || !(hint || this.index.configured)) return [];
      return `include_in_list is set for '${name}', which has no cmd and is no field here${hint}`;
    });
  }
}
