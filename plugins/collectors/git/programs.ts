// Keeps git from running the hooks and filters that a repository's own configuration names.
import { failureError, type Json } from "fleetmeta/plugin";
import { readConfig, type Config, type ConfigEntry } from "./config.js";
import { GIT_ENV, isGarbled, NO_PROGRAMS, type Repository } from "./repository.js";

/** Arguments and variables that override git's settings for one command. */
interface Overrides {
  args: string[];
  env: Record<string, string>;
}

/**
 * Uses `--config-env`, which unlike `-c` accepts a key that contains an equals sign. `group` keeps
 * the variables apart from those of other overrides in the same command.
 */
function overrideSettings(
  group: string,
  settings: readonly { key: string; value: string }[],
): Overrides {
  const variable = (index: number) => `FLEETMETA_GIT_${group}_${index}`;
  return {
    args: settings.map(({ key }, index) => `--config-env=${key}=${variable(index)}`),
    env: Object.fromEntries(settings.map(({ value }, index) => [variable(index), value])),
  };
}

const HOOK_EVENT = /^hook\.(.*)\.event$/s;

/**
 * Turns off the hooks that a newer git takes from its configuration, which `core.hooksPath` does not
 * reach. Any command that writes an index runs them, even if that index is a temporary one.
 */
function disableHooks(config: Config): Overrides {
  const names = [...new Set(config.matching(HOOK_EVENT).map(({ name }) => name))];
  if (names.some(isGarbled)) {
    throw new Error("a hook's name is not UTF-8, so the hook cannot be turned off; rename it");
  }
  // An empty value clears the hook's events.
  const cleared = names.map((name) => ({ key: `hook.${name}.event`, value: "" }));
  return overrideSettings("HOOK", cleared);
}

/** Arguments and variables that stop git from running the filters that need trust. */
export interface FilterGuard {
  /** The filters that are overridden, so that files which use them may only look modified. */
  names: ReadonlySet<string>;
  args: string[];
  env: Record<string, string> | undefined;
}

interface Override {
  key: string;
  filter: string;
  value: string;
}

export const UNGUARDED: FilterGuard = { names: new Set(), args: [], env: undefined };

const FILTER_SETTING = /^filter\.(.*)\.(?:clean|process|required)$/s;

/** What `git lfs install` writes. These settings run only the user's own git-lfs. */
const STOCK_LFS = new Map([
  ["filter.lfs.clean", ["git-lfs clean -- %f", "git-lfs clean %f"]],
  ["filter.lfs.process", ["git-lfs filter-process", "git-lfs filter-process --skip"]],
  ["filter.lfs.required", ["true"]],
]);

/** Settings that make an LFS filter start another program. The alias applies to `git lfs clean`. */
const LFS_PROGRAM = /lfs\.extension\.|^alias\.lfs\b/i;

/** The error for an answer that only a trusted repository can give. */
export function needsTrust(reason: string): Error {
  const remedy = "set trust: true on its source, or pass --trust";
  return failureError({ code: "untrusted_filter", message: reason, remedy });
}

/** Overrides every filter setting through which one of these repositories could name a program. */
export function guardFilters(configs: readonly Config[]): FilterGuard {
  // The last override of a key wins, so turning LFS off must come after the resets.
  const overrides = [
    ...configs.flatMap((config) => config.once(resetRepositoryFilters)),
    ...(configs.some((config) => config.once(hasLfsProgram))
      ? configs.flatMap(disableLfsFilters)
      : []),
  ];
  if (overrides.length === 0) return UNGUARDED;
  if (overrides.some(({ key }) => isGarbled(key))) {
    throw needsTrust("a filter's name is not UTF-8, so the filter cannot be turned off");
  }
  return {
    names: new Set(overrides.map(({ filter }) => filter)),
    ...overrideSettings("FILTER", overrides),
  };
}

/** Resets each of the repository's filter settings to the user's own value, or to nothing. */
function resetRepositoryFilters(config: Config): Override[] {
  const settings = config.matching(FILTER_SETTING);
  return settings.flatMap(({ key, name, value, fromRepository }) => {
    if (!fromRepository || STOCK_LFS.get(key)?.includes(value)) return [];
    const usersOwn = settings.findLast((other) => other.key === key && !other.fromRepository);
    return value === usersOwn?.value ? [] : { key, filter: name, value: usersOwn?.value ?? "" };
  });
}

const hasLfsProgram = ({ entries }: Config) => entries.some(extendsLfs);

/** Whether the entry is the repository's, and makes an LFS filter start another program. */
export function extendsLfs({ key, value, fromRepository }: ConfigEntry): boolean {
  // git-lfs splits `git config --list` at line breaks, so a multi-line value can hold a setting too.
  return fromRepository && (LFS_PROGRAM.test(key) || LFS_PROGRAM.test(value));
}

/** Turns off every filter that mentions LFS, including the user's own. */
function disableLfsFilters(config: Config): Override[] {
  const settings = config.matching(FILTER_SETTING);
  const lfs = settings.filter(({ name, value }) => /lfs/i.test(`${name} ${value}`));
  return settings
    .filter(({ name }) => lfs.some((setting) => setting.name === name))
    .map(({ key, name }) => ({ key, filter: name, value: "" }));
}

/** How another plugin can run git in this checkout, with no trace and no untrusted program. */
export async function readSafeCommand(repo: Repository): Promise<Json> {
  // Read under trust too, since that fails with the cause if git cannot open the repository.
  const config = await readConfig(repo);
  const guard = repo.workspace.trusted ? UNGUARDED : guardFilters([config]);
  const hooks = disableHooks(config);
  return {
    args: ["-C", repo.top, ...NO_PROGRAMS, ...guard.args, ...hooks.args],
    env: { ...GIT_ENV, ...guard.env, ...hooks.env },
    disabled_filters: [...guard.names],
  };
}
