import { ChainMap, failureError, type Field, type TrustRequest } from "../api/index.js";
import type { Freshness } from "../engine/freshness.js";
import type { RegisteredCollector } from "../plugins/registry.js";
import { PLACE_REQUEST, restrictedError, trustRemedy } from "../workspaces/found.js";
import type { WorkspaceState } from "../workspaces/workspace-state.js";

/** Keys of an agent that `where` accepts beside fields, and that no field may be named. */
export const RESERVED_NAMES = ["name", "status", "project", "role"] as const;

export type ReservedName = (typeof RESERVED_NAMES)[number];

export const isReservedName = (name: string): name is ReservedName =>
  RESERVED_NAMES.some((reserved) => reserved === name);

/** What one collector gave a workspace. Workspaces that got the same `defineFields`, or none, share one. */
export interface CollectorResult {
  collector: RegisteredCollector;
  /** `false` is a mask. */
  fields: ReadonlyMap<string, Field | false>;
  /** Why some of the returned fields were left out. */
  problems: readonly string[];
  /** Why `collect` failed. Any fields are then last known ones. */
  failure?: Error;
  trust?: { request: TrustRequest; granted: boolean };
  /** Changes when a file or field that `collect` reads does. Field values are cached under it. */
  version: number;
  /** What `collect` itself depends on. A result that workspaces share leaves that to their cache slots. */
  freshness?: Freshness;
  /** What each of its fields depended on when it last ran. Only kept for third-party collectors. */
  fieldFreshness?: Map<string, Freshness>;
}

/** A field, and the collector that defines it. */
export interface Definition {
  name: string;
  field: Field;
  collected: CollectorResult;
}

/** Every collector's result, stacked in layers. Workspaces with the same results share one. */
export class FieldSet {
  private readonly extended = new WeakMap<CollectorResult, FieldSet>();
  private listedByDefault?: readonly string[];
  private readUnnamed: readonly Definition[] | undefined;

  constructor(
    /** Lowest first. */
    readonly results: readonly CollectorResult[] = [],
    readonly layers = new ChainMap<Definition>("none"),
    /** The fields that users see. */
    readonly fields: ReadonlyMap<string, Definition> = layers.flatten(),
    /** The fields that were added to lists or taken out of them, without being redefined. */
    readonly listed: ReadonlyMap<string, boolean> = new Map(),
  ) {}

  /** This set with one more collector's fields on top. The same result gives the same set again. */
  with(collected: CollectorResult): FieldSet {
    let fieldSet = this.extended.get(collected);
    if (!fieldSet) {
      const results = [...this.results, collected];
      fieldSet =
        collected.fields.size === 0
          ? new FieldSet(results, this.layers, this.fields, this.listed)
          : new FieldSet(
              results,
              stack(this.layers, collected),
              undefined,
              relist(this.listed, collected),
            );
      this.extended.set(collected, fieldSet);
    }
    return fieldSet;
  }

  /** Whether lists show the field without being asked for it. */
  isListed({ name, field }: Definition): boolean {
    return this.listed.get(name) ?? field.includeInList === true;
  }

  /** The fields that lists show without being asked for them. */
  get listedNames(): readonly string[] {
    return (this.listedByDefault ??= [...this.fields.values()]
      .filter((definition) => this.isListed(definition))
      .map(({ name }) => name));
  }

  /** The fields that a request for all of them reads. */
  get usual(): readonly Definition[] {
    return (this.readUnnamed ??= [...this.fields.values()].filter(
      ({ field }) => !field.onlyByName,
    ));
  }

  /** Whether some collector failed, so that fields may be missing. */
  get incomplete(): boolean {
    return this.results.some(({ failure }) => failure);
  }

  /** The fields whose change invalidates every value cached by `ttl`, even where they are overridden. */
  anchors(): Definition[] {
    return this.results.flatMap((collected) =>
      [...collected.fields].flatMap(([name, field]) =>
        field && field.anchor ? { name, field, collected } : [],
      ),
    );
  }
}

function stack(below: ChainMap<Definition>, collected: CollectorResult): ChainMap<Definition> {
  const layers = below.child(collected.collector.layer);
  const mayOverride = collected.trust?.granted !== false;
  for (const [name, field] of collected.fields) {
    if (!mayOverride && below.has(name)) continue;
    if (field === false) layers.softDelete(name);
    else if (!field.internal) layers.set(name, { name, field, collected });
  }
  return layers;
}

/** A definition that itself says whether it is listed overrides what a lower layer said. */
function relist(below: ReadonlyMap<string, boolean>, { fields, trust }: CollectorResult) {
  if (trust?.granted === false) return below;
  let listed = below;
  for (const [name, field] of fields) {
    if (!field || field.includeInList === undefined) continue;
    if ("listingOnly" in field || (below.has(name) && !field.internal))
      listed = new Map(listed).set(name, field.includeInList);
  }
  return listed;
}

/** The layers in which a plugin's own code defines the fields, rather than the user's commands. */
const PLUGIN_LAYERS: readonly string[] = ["built-in", "plugin"];

/** Implements `workspace.providerOf`. */
export function findProvider({ results }: FieldSet, role: readonly string[]): string | undefined {
  const highestFirst = results.toReversed();
  const isPlugin = ({ collector }: CollectorResult) => PLUGIN_LAYERS.includes(collector.layer);
  const providers = highestFirst.filter((collected) => fills(collected, role));
  const provider = providers.find(isPlugin) ?? providers[0];
  if (provider) return provider.collector.plugin;

  const failed = highestFirst.find((each) => each.failure && isPlugin(each) && mayFill(each, role));
  if (failed?.failure) throw failed.failure;
  return undefined;
}

/** Overriding one field of a role is not filling it. */
function fills({ fields, trust }: CollectorResult, [essential = "", ...rest]: readonly string[]) {
  const has = (name: string) => Boolean(fields.get(name));
  return trust?.granted !== false && has(essential) && (rest.length === 0 || rest.some(has));
}

/** A failed collector's fields are its last known ones. Neither they nor `names` hold internal fields. */
function mayFill({ collector, fields }: CollectorResult, role: readonly string[]): boolean {
  const [essential = ""] = role;
  if (role.some((name) => fields.get(name))) return true;
  return collector.collector.names?.includes(essential) ?? !collector.builtIn;
}

/** Why a collector's fields may not run yet, with the remedy. Undefined when they may. */
export function untrustedError(
  { trust }: Pick<CollectorResult, "trust">,
  workspace: WorkspaceState,
): Error | undefined {
  if (!trust || trust.granted) return undefined;
  const { file, unapprovable } = trust.request;
  if (trust.request === PLACE_REQUEST) return restrictedError(workspace);
  const untrusted = (message: string, remedy: string) =>
    failureError({ code: "untrusted", message, remedy });
  if (unapprovable !== undefined) {
    return untrusted(
      `${file} is not trusted, and cannot be approved because ${unapprovable}`,
      `set trust: true on its source${workspace.found ? "" : ", or pass --trust"}`,
    );
  }
  return untrusted(`${file} is not trusted`, trustRemedy(workspace));
}
