import { ChainMap, type Contributions, type Located, type Plugin } from "../api/index.js";
import { inject, service } from "../base/di.js";
import { Environment } from "../base/environment.js";
import { ConfigError, messageOf } from "../base/errors.js";
import { childOf } from "../base/records.js";
import { didYouMean } from "../base/format.js";
import { foldKey, LocatedValue } from "../config/located.js";
import { Log } from "../config/log.js";
import { Settings, type Setting } from "../config/settings.js";
import { Timeouts } from "../engine/timeouts.js";
import { PluginCalls, type PluginCall } from "./plugin-calls.js";
import { PluginHosts } from "./plugin-hosts.js";
import { Registry } from "./registry.js";
import { ignoreResult, InvalidPluginError } from "./results.js";

/** Loaded on demand: its schemas take long to build, and the compiler has checked the built-in plugins. */
const pluginChecks = () => import("./check-plugin.js");

/** A plugin that a layer of the settings asks for, with the options that the layer gives. */
interface Choice extends Setting {
  layer: string;
}

/** Chooses the plugins layer by layer, sets them up in order, and disposes of them. */
@service()
export class Loader {
  constructor(
    @inject(Settings) private readonly settings: Settings,
    @inject(Environment) private readonly environment: Environment,
    @inject(PluginHosts) private readonly hosts: PluginHosts,
    @inject(Registry) private readonly registry: Registry,
    @inject(PluginCalls) private readonly calls: PluginCalls,
    @inject(Timeouts) private readonly timeouts: Timeouts,
    @inject(Log) private readonly log: Log,
  ) {}

  /** `embedded` plugins are handed over as objects. Any plugin takes a built-in namesake's place. */
  async load(builtIn: readonly Plugin[], embedded: readonly Plugin[]): Promise<void> {
    const objects = [...builtIn, ...(await Promise.all(embedded.map(checkEmbedded)))];
    const given = new Map(objects.map((plugin) => [plugin.name, plugin]));
    const names = [...given.keys()];
    const { choices, masks } = this.choose(names);
    for (const [name, { layer }] of masks) this.registry.masked.push({ name, layer });

    const chosen: { key: string; choice: Choice; plugin: Plugin; origin: string }[] = [];
    for (const [key, choice] of choices.flatten()) {
      const plugin = given.get(key) ?? (await this.import(key, choice, names));
      const origin = builtIn.includes(plugin) ? "built-in" : given.has(key) ? "embedded" : key;
      const mask = !given.has(plugin.name) && masks.get(plugin.name);
      if (mask) throw mask.located.error(`to mask this plugin, use the key that loads it: ${key}`);
      const replaced = chosen.findIndex(
        (each) => each.origin === "built-in" && each.key === plugin.name,
      );
      if (replaced >= 0) chosen.splice(replaced, 1);
      chosen.push({ key, choice, plugin, origin });
    }
    await this.refuseUnknownKeys([...given.values(), ...chosen.map(({ plugin }) => plugin)]);

    for (const { key, choice, plugin, origin } of chosen) {
      const checks = origin === "built-in" ? undefined : await pluginChecks();
      const contributions = await this.runStage("setup", key, choice, {
        plugin: plugin.name,
        invoke: () => this.setUp(plugin, choice),
        check: (returned) => checks?.checkContributions(returned) ?? (returned as Contributions),
      });
      this.registry.add({ plugin, origin, layer: choice.layer, contributions });
    }
    const fields = this.registry.knownFields();
    for (const [index, { key, choice, plugin }] of chosen.entries()) {
      const contributions = this.registry.plugins[index]?.contributions;
      if (!contributions?.ready) continue;
      await this.runStage("ready", key, choice, {
        plugin: plugin.name,
        invoke: () => contributions.ready?.(fields),
        check: ignoreResult,
      });
    }
  }

  async dispose(): Promise<void> {
    for (const { plugin, contributions } of this.registry.plugins.toReversed()) {
      if (!contributions.dispose) continue;
      try {
        await this.calls.run({
          plugin: plugin.name,
          timeout: this.timeouts.collection,
          invoke: () => contributions.dispose?.(),
          check: ignoreResult,
        });
      } catch (error) {
        const details = { plugin: plugin.name, error: messageOf(error) };
        this.log.warn("a plugin failed to shut down", details);
      }
    }
  }

  private choose(given: string[]): { choices: ChainMap<Choice>; masks: Map<string, Choice> } {
    const dir = this.environment.cwd;
    const unconfigured = (name: string): [string, Choice] => [
      name,
      { located: LocatedValue.from({}, "defaults").at("plugins", name), dir, layer: "built-in" },
    ];
    const masks = new Map<string, Choice>();
    let choices = new ChainMap("built-in", given.map(unconfigured));
    for (const { layer, located, dir } of this.settings.files) {
      choices = choices.child(layer);
      for (const typed of Object.keys(located.at("plugins").value ?? {})) {
        const options = located.at("plugins", typed);
        const key = isPath(typed)
          ? this.environment.resolvePath(typed, dir)
          : (given.find((name) => foldKey(name) === foldKey(typed)) ?? typed);
        const choice = { located: options, dir, layer };
        if (options.value !== false) {
          choices.set(key, choice);
          masks.delete(key);
          continue;
        }
        // A misspelt mask would silently leave its plugin running.
        const hint = choices.trace(key).length === 0 && didYouMean(key, given);
        if (hint) throw options.error(`there is no such plugin to mask${hint}`);
        choices.softDelete(key);
        masks.set(key, choice);
      }
    }
    return { choices, masks };
  }

  private import(specifier: string, choice: Choice, builtIn: string[]): Promise<Plugin> {
    return this.runStage("import", specifier, choice, {
      plugin: specifier,
      async invoke() {
        const { importPlugin } = await import("./import-plugin.js");
        const { checkPlugin } = await pluginChecks();
        return checkPlugin(await importPlugin(specifier, choice.dir, builtIn));
      },
      check: (plugin) => plugin as Plugin,
    });
  }

  /** A masked plugin's keys stay valid, so that turning it off needs no other edit. */
  private async refuseUnknownKeys(plugins: readonly Plugin[]): Promise<void> {
    if (this.settings.files.length === 0) return;
    const { HOST_KEYS } = await import("../config/operator-file.js");
    const known = [...HOST_KEYS, ...plugins.flatMap(({ settings = {} }) => Object.keys(settings))];
    for (const { located } of this.settings.files) {
      const unknown = Object.keys(located.value).find(
        (key) => !known.some((candidate) => foldKey(candidate) === foldKey(key)),
      );
      if (unknown === undefined) continue;
      const { describeUnknownKey } = await import("../config/issues.js");
      throw located.at(unknown).error(describeUnknownKey(unknown, [...new Set(known)]));
    }
  }

  private async setUp(plugin: Plugin, { located }: Choice) {
    if (this.registry.plugins.some((loaded) => loaded.plugin.name === plugin.name)) {
      throw new InvalidPluginError(
        `another plugin is named ${plugin.name}; mask one of them with false`,
      );
    }
    const settings = new Map<string, Located[]>();
    for (const [key, schema] of Object.entries(plugin.settings ?? {})) {
      const parts = this.settings.files.flatMap((file) =>
        Object.entries(file.located.value)
          .filter(([typed, value]) => foldKey(typed) === foldKey(key) && value !== null)
          .map(([typed]) => file.located.at(typed).parse(schema)),
      );
      settings.set(key, await Promise.all(parts));
    }
    const config = await readOptions(plugin, located);
    return plugin.setup(config, this.hosts.create(plugin.name, settings));
  }

  /** Makes one call of start-up. Any failure becomes a configuration error that names the plugin. */
  private async runStage<T>(
    stage: "import" | "setup" | "ready",
    key: string,
    { located }: Choice,
    call: Omit<PluginCall<T>, "timeout">,
  ): Promise<T> {
    try {
      return await this.calls.run({ ...call, timeout: this.timeouts.loading });
    } catch (error) {
      if (error instanceof ConfigError) throw error;
      const message =
        error instanceof InvalidPluginError
          ? error.message
          : `${stage} failed: ${messageOf(error)}`;
      throw located.value === undefined
        ? new ConfigError(`plugin ${key}: ${message}`)
        : located.error(message);
    }
  }
}

const isPath = (specifier: string) => /^[./~]/.test(specifier);

async function checkEmbedded(plugin: Plugin, index: number): Promise<Plugin> {
  const { checkPlugin } = await pluginChecks();
  try {
    return checkPlugin(plugin);
  } catch (error) {
    const name = childOf(plugin, "name");
    throw new ConfigError(`plugin ${typeof name === "string" ? name : index}: ${messageOf(error)}`);
  }
}

async function readOptions(plugin: Plugin, located: Located): Promise<unknown> {
  const given = typeof located.value === "object" && located.value !== null;
  const options = given ? located : located.withValue({});
  if (plugin.config) return (await options.parse(plugin.config)).value;
  const [extra] = Object.keys(options.value as object);
  if (extra !== undefined) throw options.at(extra).error("this plugin takes no options");
  return {};
}
