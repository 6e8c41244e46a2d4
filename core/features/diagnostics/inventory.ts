import type { Schema } from "../../api/index.js";
import { inject, service } from "../../base/di.js";
import { jsonSchemaOf } from "../../config/tidy.js";
import { PluginCalls, type PluginStats } from "../../plugins/plugin-calls.js";
import { Registry, type LoadedPlugin } from "../../plugins/registry.js";

const KINDS = ["collector", "extractor", "source", "status", "query", "worker"] as const;

/** A plugin, as `fleetmeta plugins --json` prints it. It holds no option's value: that may be a secret. */
export interface PluginSummary {
  name: string;
  description: string;
  /** `built-in`, `embedded`, or the package or file that the operator named. */
  origin: string;
  /** The layer of the settings that has the last word on it. */
  layer: string;
  provides: (typeof KINDS)[number][];
  /** JSON Schema; null for a plugin that takes no options. */
  options_schema: object | null;
  /** JSON Schema, by the top-level key that the plugin adds to the operator's files. */
  settings_schemas: Record<string, object>;
  /** JSON Schema, by the key that marks a `workspaces` entry as the plugin's. */
  source_schemas: Record<string, object>;
}

export interface PluginList {
  plugins: PluginSummary[];
  masked: { name: string; layer: string }[];
}

/** A library that cannot describe its schema gives the JSON Schema that allows anything. */
const describe = (schema: Schema): object => jsonSchemaOf(schema) ?? {};

const describeEach = (schemas: [string, Schema][]) =>
  Object.fromEntries(schemas.map(([key, schema]) => [key, describe(schema)]));

/** Says what a host has loaded. */
@service()
export class Inventory {
  constructor(
    @inject(Registry) private readonly registry: Registry,
    @inject(PluginCalls) private readonly calls: PluginCalls,
  ) {}

  list(): PluginList {
    const { plugins, masked } = this.registry;
    return { plugins: plugins.map((loaded) => this.summarise(loaded)), masked };
  }

  /** Leaves out the imports of plugins, which are counted under their file's or package's name. */
  stats(): Record<string, PluginStats> {
    const loaded = new Set(this.registry.plugins.map(({ plugin }) => plugin.name));
    return Object.fromEntries([...this.calls.stats].filter(([name]) => loaded.has(name)));
  }

  private summarise({ plugin, origin, layer, contributions }: LoadedPlugin): PluginSummary {
    const { name, description = "", config, settings = {} } = plugin;
    const { collectors, extractors, sources } = this.registry;
    const status = [...this.registry.statusProviders.values()];
    const query = [...this.registry.queries.values()];
    const worker = Object.keys(contributions.workers ?? {}).map(() => ({ plugin: name }));
    const kinds = {
      collector: collectors,
      extractor: extractors,
      source: sources,
      status,
      query,
      worker,
    };
    return {
      name,
      description,
      origin,
      layer,
      provides: KINDS.filter((kind) => kinds[kind].some((each) => each.plugin === name)),
      options_schema: config ? describe(config) : null,
      settings_schemas: describeEach(Object.entries(settings)),
      source_schemas: describeEach(
        Object.entries(contributions.sources ?? {}).map(([key, source]) => [key, source.config]),
      ),
    };
  }
}
