// Which differences between a client's environment and a server's can change an answer.
import { accessSync, constants, realpathSync } from "node:fs";
import { delimiter, join } from "node:path";
import type { Variables } from "../../core/base/environment.js";
import type { Registry } from "../../core/plugins/registry.js";

/** Matches any of these names, in which `*` stands for any text. */
function anyOf(patterns: readonly string[]): RegExp {
  const sources = patterns.map((each) =>
    each.replace(/\W/g, (it) => (it === "*" ? ".*" : `\\${it}`)),
  );
  return new RegExp(`^(${sources.join("|")})$`, "i");
}

const words = (text: string) => text.trim().split(/\s+/);

/** These describe a terminal, a shell or a service manager, and differ between any two of them. */
const IRRELEVANT = anyOf(
  words(`
  _ PWD OLDPWD SHLVL TERM TERM_* COLORTERM NO_COLOR COLUMNS LINES TMUX TMUX_PANE STY WINDOW WINDOWID
  GPG_TTY SSH_TTY SSH_CLIENT SSH_CONNECTION XDG_SESSION_* INVOCATION_ID JOURNAL_STREAM MANAGERPID
  SYSTEMD_EXEC_PID XPC_* FLEETMETA_TOKEN FLEETMETA_CONFIG FLEETMETA_USE_SERVER FLEETMETA_NAME
  FLEETMETA_REASON
`),
);

/** A client that sets this wants a log of its own. A server's says nothing about its answers. */
const LOG_LEVEL = "FLEETMETA_LOG_LEVEL";

/** The core reads these, or Node does. Plugins declare their own. */
const READ_BY_HOST = words(`
  HOME TZ XDG_CONFIG_HOME XDG_STATE_HOME XDG_CACHE_HOME XDG_DATA_HOME FLEETMETA_*
  HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY NODE_EXTRA_CA_CERTS
`);

/** The value of a `*_env` setting. A webhook's `url_env` matters to the server alone. */
const NAMED_VARIABLE = /(?<=(?<!url)_env['"]?\s*:\s*['"]?)\w+/gi;

/** What may be a secret, as a proxy's address may, or holds only until the user logs out. */
const NOT_FOR_A_SERVICE =
  /TOKEN|SECRET|PASSWORD|AUTH|_KEY|_VALUE|_CONTENT|_PARAMETERS|_PROXY|HEADER/i;

/** What the host and its plugins have declared. Unless it `connects`, built-in sources read nothing. */
function declaredBy({ plugins, statusProviders }: Registry, connects: boolean) {
  const reads = plugins
    .filter(
      ({ origin, contributions }) => connects || origin !== "built-in" || !contributions.sources,
    )
    .map(({ plugin }) => plugin.reads ?? {});
  const providers = [...statusProviders.values()].map(({ provider }) => provider);
  const variables = [...reads, ...providers].flatMap((each) => each.variables ?? []);
  return {
    variables: anyOf([...READ_BY_HOST, ...variables]),
    programs: [...new Set(reads.flatMap((each) => each.programs ?? []))],
  };
}

/** Each is the name of a variable that differs. */
export interface VariableComparison {
  /** One that the host or a plugin is known to read. */
  declared?: string;
  /** Any one, since a user's command could show it. */
  any?: string;
}

/** `configuration` is the text of the files, whose `*_env` settings name variables too. */
export function compareVariables(
  client: Variables,
  server: Variables,
  registry: Registry,
  { configuration, connects }: { configuration: string; connects: boolean },
): VariableComparison {
  const differing = [...new Set([...Object.keys(client), ...Object.keys(server)])]
    .filter((name) => client[name] !== server[name] && !IRRELEVANT.test(name))
    .filter((name) => name !== LOG_LEVEL || client[name])
    .sort();
  if (differing.length === 0) return {};
  const { variables, programs } = declaredBy(registry, connects);
  const namedInSettings = new Set(configuration.match(NAMED_VARIABLE));
  // PATH may differ, if it leads to the same programs.
  const isDeclared = (name: string) =>
    name === "PATH"
      ? programs.some((program) => locate(program, client) !== locate(program, server))
      : variables.test(name) || namedInSettings.has(name);
  return { declared: differing.find(isDeclared), any: differing[0] };
}

/** The variables that a service needs for this terminal's commands to use it, without any secret. */
export function serviceVariables(
  env: Variables,
  registry: Registry,
): [name: string, value: string][] {
  const { variables } = declaredBy(registry, true);
  const isNeeded = (name: string) =>
    name === "PATH" ||
    (variables.test(name) && !IRRELEVANT.test(name) && !NOT_FOR_A_SERVICE.test(name));
  return Object.entries(env).flatMap(([name, value = ""]): [string, string][] =>
    isNeeded(name) && !value.includes("://") ? [[name, value]] : [],
  );
}

function locate(program: string, { PATH = "" }: Variables): string | undefined {
  for (const folder of PATH.split(delimiter)) {
    try {
      accessSync(join(folder, program), constants.X_OK);
      return realpathSync.native(join(folder, program));
    } catch {
      // It is not in this folder.
    }
  }
  return undefined;
}
