import { userInfo } from "node:os";
import { isAbsolute, join, resolve } from "node:path";
import { ConfigError, hasCode } from "./errors.js";
import { createRedactor, type Redactor } from "../api/secrets.js";

export type Variables = Readonly<Record<string, string | undefined>>;
/** Null removes a variable, as undefined does. */
export type VariableChanges = Readonly<Record<string, string | null | undefined>>;

/** Names of variables that hold other services' tokens. */
export interface TokenRules {
  /** No command inherits these, on this machine or a remote one. */
  withheld: readonly string[];
  /** Local commands inherit these, but a program that connects to a remote machine does not. */
  localOnly: readonly string[];
  /** Like `localOnly`, but a remote machine may have values of its own, which are secret too. */
  perMachine: readonly string[];
}

const NO_RULES: TokenRules = { withheld: [], localOnly: [], perMachine: [] };

/** `process.cwd()`, with a clear error when the directory has been deleted. */
export function currentDirectory(): string {
  try {
    return process.cwd();
  } catch (error) {
    if (!hasCode(error, "ENOENT")) throw error;
    throw new Error("the current directory has been deleted; change to one that exists", {
      cause: error,
    });
  }
}

/** The user's home folder in the system's records. A container's user may have no record. */
function recordedHome(): string | undefined {
  try {
    return userInfo().homedir;
  } catch {
    return undefined;
  }
}

const unset = (names: readonly string[]): Variables =>
  Object.fromEntries(names.map((name) => [name, undefined]));

/** A host's variables, folders and secrets. */
export class Environment {
  readonly configDir: string;
  readonly stateDir: string;
  readonly cacheDir: string;
  /** What to remove from a remote command's environment, which comes from the remote machine. */
  readonly remoteCommandChanges: Variables;
  /** What to remove from a program that connects to a remote machine, since it could forward them. */
  readonly connectionChanges: Variables;
  /** The variables that remote commands keep, and whose values a connection must learn and hide. */
  readonly remoteSecretNames: readonly string[];
  private readonly withheld = new Set<string>();
  private readonly redactor: Redactor;

  constructor(
    readonly variables: Variables,
    readonly cwd = currentDirectory(),
    tokens = NO_RULES,
  ) {
    this.configDir = this.baseDir("XDG_CONFIG_HOME", ".config");
    this.stateDir = this.baseDir("XDG_STATE_HOME", ".local/state");
    this.cacheDir = this.baseDir("XDG_CACHE_HOME", ".cache");
    this.redactor = createRedactor(variables);
    const withheld = ["FLEETMETA_TOKEN", ...tokens.withheld];
    for (const name of withheld) this.withhold(name);
    this.remoteCommandChanges = unset(withheld);
    this.connectionChanges = unset([...tokens.localOnly, ...tokens.perMachine]);
    this.remoteSecretNames = tokens.perMachine;
  }

  /** Throws when there is none. With all three XDG folders set, only a `~` needs it. */
  get home(): string {
    const home = this.variables.HOME || process.env.HOME || recordedHome();
    if (!home) throw new ConfigError("this user has no home folder; set HOME to a writable folder");
    return home;
  }

  /** An absolute path, with a leading `~` expanded. */
  resolvePath(path: string, dir = this.cwd): string {
    return /^~($|\/)/.test(path) ? join(this.home, path.slice(1)) : resolve(dir, path);
  }

  /** Makes {@link redact} remove this string. */
  hideSecret(secret: string): void {
    this.redactor.add(secret);
  }

  /** The known secrets that occur in a JSON text. */
  secretsIn(json: string): string[] {
    return this.redactor.secrets.filter((secret) =>
      json.includes(JSON.stringify(secret).slice(1, -1)),
    );
  }

  /** Keeps a variable from local commands, and treats its value as a secret. */
  withhold(name: string): void {
    this.withheld.add(name);
    this.hideSecret(this.variables[name] ?? "");
  }

  /** The variables that a local command gets. */
  forCommand(changes: VariableChanges = {}): Variables {
    const inherited = Object.entries(this.variables).filter(([name]) => !this.withheld.has(name));
    const changed = Object.entries(changes).map(
      ([name, value]) => [name, value ?? undefined] as const,
    );
    return Object.fromEntries([...inherited, ...changed]);
  }

  /** The text without known secrets, and without what looks like one. Shorten it only afterwards. */
  redact(text: string): string {
    return this.redactor.redact(text);
  }

  private baseDir(variable: string, fallback: string): string {
    const base = this.variables[variable];
    return join(base && isAbsolute(base) ? base : join(this.home, fallback), "fleetmeta");
  }
}
