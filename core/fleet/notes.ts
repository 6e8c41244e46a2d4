import { join, relative } from "node:path";
import { shellQuote, type Field } from "../api/index.js";
import { fewOf } from "../base/causes.js";
import { Clock } from "../base/clock.js";
import { inject, service } from "../base/di.js";
import { Environment } from "../base/environment.js";
import { didYouMean } from "../base/format.js";
import type { Job } from "../engine/job.js";
import { CollectionRunner } from "../fields/collection-runner.js";
import type { FieldSet } from "../fields/field-set.js";
import { Registry } from "../plugins/registry.js";
import { AGENT_KEYS, toQuantity } from "../shapes/values.js";
import { STATUSES } from "../shapes/statuses.js";
import { nearbyCheckouts, type CheckoutGroup } from "../workspaces/unlisted-checkouts.js";
import { WorkspaceIndex } from "../workspaces/workspace-index.js";
import type { WorkspaceState } from "../workspaces/workspace-state.js";
import { noteUnmatched, isOrdering, type Term } from "./where.js";
import { FIELD_SET } from "./present.js";
import type { ValueNote } from "./rows.js";

/** How long advice is kept. The folders that it looks at are not watched. */
const ADVICE_TTL_MS = 30_000;

/** Something in a query that can never match. */
export interface Mistake {
  message: string;
  /** False when a workspace that could not be read might be the exception. */
  certain: boolean;
}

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

  /** Advice where nothing was found, or for one plain folder, which would look like a healthy agent. */
  async onFleet(job: Job): Promise<string[]> {
    const { entries, configured, definition } = this.index;
    if (entries.length !== 1 || !entries[0]?.listsFolders) return [];
    const [workspace, other] = await this.index.list(job);
    if (workspace ? other || !isPlainFolder(workspace) : configured) return [];

    const advice = await (workspace
      ? adviseOnPlainFolder(
          workspace.path,
          await this.collections.answer(job, workspace, FIELD_SET),
        )
      : adviseOnEmptyFleet(definition.cwd));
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

  /**
   * The first name that is no field anywhere in the fleet: it would match nothing, and so read as
   * "no agent needs you". `seen` has the fields of the workspaces that were collected. Unless
   * those are the `wholeFleet`, the others are consulted too.
   */
  async findUnknownField(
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

/** Each note once, after the fields and workspaces that have it. */
export function describeValueNotes(all: readonly ValueNote[]): string[] {
  return [...new Set(all.map(({ note }) => note))].map((note) => {
    const same = all.filter((it) => it.note === note);
    const fields = fewOf(same.map(({ field }) => field));
    return `${fields} in ${fewOf(same.map(({ workspace }) => workspace))}: ${note}`;
  });
}

/** More checkouts than this in one folder are suggested as a glob, whatever else that matches. */
const MAX_NAMED = 3;
const MAX_GROUPS = 4;
const TO_KEEP = "To make folders the default, run fleetmeta init config and add them to workspaces";

/** Whether a `path` entry lists it, and it is a local folder outside any repository. */
const isPlainFolder = ({ spec }: WorkspaceState): boolean =>
  spec.listedByPath === true &&
  !spec.found &&
  spec.repository === undefined &&
  spec.unavailable === undefined;

/**
 * What to tell someone whose whole fleet is this plain folder. Undefined when the folder seems to be
 * meant as a workspace.
 */
async function adviseOnPlainFolder(
  folder: string,
  { usual }: FieldSet,
): Promise<string | undefined> {
  const layers = new Set(usual.map(({ collected }) => collected.collector.layer));
  if (layers.has("workspace") || layers.has("taskfile")) return undefined;
  // Outside a repository, the built-in collectors offer fields only where there is an agent.
  if (layers.has("built-in")) return undefined;

  const groups = await nearbyCheckouts(folder);
  const opening = `${folder} is not a git repository, so it is listed as one plain folder`;
  return groups.length > 0 ? `${opening}. ${describe(folder, groups)}. ${TO_KEEP}` : undefined;
}

async function adviseOnEmptyFleet(folder: string): Promise<string> {
  const groups = await nearbyCheckouts(folder);
  const opening = `No agent of the last day was found on this machine, and ${folder} is not a git repository`;
  if (groups.length > 0) return `${opening}. ${describe(folder, groups)}. ${TO_KEEP}`;
  return `${opening}. Start an agent, or name folders: fleetmeta list FOLDER…. If one is running, see fleetmeta doctor`;
}

function describe(folder: string, groups: readonly CheckoutGroup[]): string {
  const names = groups.flatMap(({ parent, names }) =>
    names.map((name) => relative(folder, join(parent, name))),
  );
  const count = names.length === 1 ? "1 checkout" : `${names.length} checkouts`;
  const largest = groups.toSorted((a, b) => b.names.length - a.names.length).slice(0, MAX_GROUPS);
  const paths = largest.flatMap(pathsFor).map(shellQuote).join(" ");
  const which = largest.length < groups.length ? "some of them" : "what it holds";
  return `It holds ${count} (${fewOf(names)}). To see ${which}, run: fleetmeta list ${paths} (serve takes the same folders)`;
}

function pathsFor({ parent, names, complete }: CheckoutGroup): string[] {
  if (!complete && names.length <= MAX_NAMED) return names.map((name) => join(parent, name));
  return [join(parent.replace(/[*?[{]/g, "[$&]"), "*")];
}

/** The mistake in a term whose value its field can never have or be compared with. */
export function findImpossibleValue(
  term: Term,
  fieldSets: readonly FieldSet[],
): Mistake | undefined {
  const definitions = fieldSets.flatMap(({ fields }) => fields.get(term.field) ?? []);
  const fields = definitions.map(({ field }) => field);
  if (term.operator !== "=") {
    const message = isOrdering(term) ? findWrongBound(term, fields) : findWrongGlob(term);
    return message === undefined ? undefined : { message, certain: true };
  }
  const message = findWrongValue(term, fields);
  if (message === undefined) return undefined;
  // Any other field may be defined differently in a workspace that could not be read.
  const isBuiltIn = definitions.every(({ collected }) => collected.collector.layer === "built-in");
  return { message, certain: isBuiltIn || !fieldSets.some(({ incomplete }) => incomplete) };
}

const isAlways = (type: Field["type"], fields: readonly Field[]) =>
  fields.length > 0 && fields.every((field) => field.type === type);

function findWrongValue({ field, values }: Term, fields: readonly Field[]): string | undefined {
  const allowed = allowedValues(field, fields);
  const wrong = allowed && values.find((value) => value !== null && !allowed.has(value));
  if (!wrong) return undefined;
  const isSlip = isAlways("number", fields) && /^[<>]/.test(wrong);
  const advice = isSlip ? `write ${field}${wrong.charAt(0)}=${wrong.slice(1)}` : allowed.advice;
  return `${field} is never '${wrong}'; ${advice}`;
}

/** Undefined unless the field has one type in every workspace, and that type rules values out. */
function allowedValues(name: string, fields: readonly Field[]) {
  if (name === "status") return oneOf(STATUSES);
  if (isAlways("enum", fields)) return oneOf(fields.flatMap(({ values = [] }) => values));
  if (isAlways("boolean", fields))
    return { has: (value: string) => /^(true|false)$/i.test(value), advice: "use true or false" };
  if (isAlways("number", fields))
    return { has: (value: string) => !Number.isNaN(Number(value)), advice: "it is a number" };
  return undefined;
}

function oneOf(values: readonly string[]) {
  const advice = `use one of ${[...new Set(values)].join(", ")}`;
  return { has: (value: string) => values.includes(value), advice };
}

/** `~=` is another language's operator. A glob that does start with `=` can escape it. */
function findWrongGlob({ field, negated, values: [glob] }: Term): string | undefined {
  if (!glob?.startsWith("=")) return undefined;
  return `There is no operator ~=; write ${field}${negated ? "!" : ""}~${glob.slice(1)}`;
}

function findWrongBound(
  { field, operator, values }: Term,
  fields: readonly Field[],
): string | undefined {
  if (field === "status" || isAlways("boolean", fields))
    return `${field} is neither a number nor a time, so ${operator} cannot compare it`;

  const isTime = field === "status_since" && fields.length === 0;
  const kinds = isTime ? ["time"] : isAlways("number", fields) ? ["number"] : ["number", "time"];
  const wrong = values.find((value) => !kinds.includes(toQuantity(value)?.kind ?? ""));
  if (wrong === undefined) return undefined;
  const wanted = kinds.map((kind) =>
    kind === "time" ? "a time such as 2026-01-31T09:00" : "a number",
  );
  return `${field}${operator} needs ${wanted.join(" or ")}, not '${wrong ?? "null"}'`;
}
