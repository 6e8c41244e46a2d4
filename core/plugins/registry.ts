import type {
  Collector,
  Contributions,
  Extractor,
  FieldLayer,
  KnownFields,
  Plugin,
  Query,
  Source,
  StatusProvider,
} from "../api/index.js";
import { service } from "../base/di.js";

export const FIELD_LAYERS: readonly FieldLayer[] = [
  "built-in",
  "plugin",
  "operator",
  "taskfile",
  "workspace",
];

/** A plugin that is set up. */
export interface LoadedPlugin {
  plugin: Plugin;
  /** `built-in`, `embedded`, or the package or file that the operator named. */
  origin: string;
  /** The highest layer of the settings that mentions it. */
  layer: string;
  contributions: Contributions;
}

export interface RegisteredCollector {
  /** Unique in a host, and the same from run to run. */
  key: string;
  plugin: string;
  layer: FieldLayer;
  /** Whether its plugin ships with fleetmeta. */
  builtIn: boolean;
  collector: Collector;
}

export interface RegisteredProvider {
  program: string;
  plugin: string;
  provider: StatusProvider;
}

/** What a host's plugins contribute, in order of precedence, lowest first. */
@service()
export class Registry {
  readonly plugins: LoadedPlugin[] = [];
  /** The plugins that the operator turned off, with the layer that did. */
  readonly masked: { name: string; layer: string }[] = [];
  readonly collectors: RegisteredCollector[] = [];
  readonly extractors: { plugin: string; extractor: Extractor }[] = [];
  readonly sources: { key: string; plugin: string; source: Source }[] = [];
  /** By name. A later plugin replaces an earlier one's. */
  readonly queries = new Map<string, { plugin: string; query: Query<object> }>();
  /** By program. A later plugin replaces an earlier one's. */
  readonly statusProviders = new Map<string, RegisteredProvider>();

  add(loaded: LoadedPlugin): void {
    const { name: plugin } = loaded.plugin;
    const { contributions } = loaded;
    const { collectors = [], extractors = [], sources = {} } = contributions;
    const simple = contributions.collect && { collect: contributions.collect.bind(contributions) };
    const builtIn = loaded.origin === "built-in";
    const defaultLayer = builtIn ? "built-in" : "plugin";

    this.plugins.push(loaded);
    for (const [index, collector] of (simple ? [simple, ...collectors] : collectors).entries()) {
      const { layer = defaultLayer }: Collector = collector;
      this.collectors.push({ key: `${plugin}#${index}`, plugin, layer, builtIn, collector });
    }
    this.collectors.sort((a, b) => FIELD_LAYERS.indexOf(a.layer) - FIELD_LAYERS.indexOf(b.layer));
    for (const extractor of extractors) this.extractors.push({ plugin, extractor });
    for (const [key, source] of Object.entries(sources)) this.sources.push({ key, plugin, source });
    for (const [name, query] of Object.entries(contributions.queries ?? {})) {
      this.queries.set(name, { plugin, query });
    }
    for (const [program, provider] of Object.entries(contributions.statusProviders ?? {})) {
      this.statusProviders.set(program, { program, plugin, provider });
    }
  }

  /** Whether the plugin of this name ships with fleetmeta. */
  isBuiltIn(name: string | undefined): boolean {
    return this.plugins.find(({ plugin }) => plugin.name === name)?.origin === "built-in";
  }

  knownFields(): KnownFields {
    return {
      names: this.collectors.flatMap(({ collector }) => collector.names ?? []),
      complete: this.collectors.every(
        ({ layer, collector }) => layer !== "plugin" || collector.names,
      ),
    };
  }
}
