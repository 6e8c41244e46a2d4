import type { Config } from "./config.js";

/** How to run git without the filters that only a repository defines. */
export interface FilterGuard {
  /** The filters that do not run as the repository defines them. */
  names: ReadonlySet<string>;
  args: string[];
  env: Record<string, string> | undefined;
}

export const UNGUARDED: FilterGuard = { names: new Set(), args: [], env: undefined };

const guards = new WeakMap<Config, Map<string, [name: string, value: string]>>();

/** Resets each filter setting of these repositories to the user's own value, or to nothing. */
export function guardFilters(configs: readonly Config[]): FilterGuard {
  const resets = [...new Map(configs.flatMap((config) => [...resetsFor(config)]))];
  if (resets.length === 0) return UNGUARDED;
  return {
    names: new Set(resets.map(([, [name]]) => name)),
    // Unlike -c, this form takes a filter whose name holds an equals sign.
    args: resets.map(([key], index) => `--config-env=${key}=FLEETMETA_GIT_${index}`),
    env: Object.fromEntries(
      resets.map(([, [, value]], index) => [`FLEETMETA_GIT_${index}`, value]),
    ),
  };
}

function resetsFor(config: Config): Map<string, [name: string, value: string]> {
  let resets = guards.get(config);
  if (resets) return resets;
  guards.set(config, (resets = new Map<string, [string, string]>()));
  const settings = config.matching(/^filter\.(.*)\.(?:clean|process|required)$/s);
  for (const { key, name, value, fromRepository } of settings) {
    const usersOwn = settings.findLast((other) => other.key === key && !other.fromRepository);
    if (fromRepository && value !== usersOwn?.value) resets.set(key, [name, usersOwn?.value ?? ""]);
  }
  return resets;
}
