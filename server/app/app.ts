import type { Located, Logger } from "../../core/api/index.js";
import { messageOf, NotFoundError, UsageError } from "../../core/base/errors.js";
import type { LogLevel } from "../../core/config/settings.js";
import type { RunningWorkers } from "../../core/features/workers/workers.js";
import type { RuntimeOptions } from "../../core/runtime.js";
import type { Client } from "./client.js";
import type { Operations } from "./operations.js";

export interface AppOptions extends RuntimeOptions {
  /** True for an app that only takes a report, and so needs no fields and no documents. */
  reportOnly?: boolean;
}

/** A running fleetmeta, as the front doors see it. */
export interface App {
  readonly operations: Operations;
  readonly log: Logger;
  readonly logLevel: LogLevel;
  /** `FLEETMETA_TOKEN`, unless it is unset or blank. */
  readonly token: string | undefined;
  /** The `allowed_hosts` setting, with its position for error messages. */
  readonly allowedHosts: Located<readonly string[]>;
  /** The user's configuration file, whether or not it exists, and then any that was named. */
  readonly configFiles: readonly string[];
  /** Aborts on `dispose`. It ends streams and sessions even when an embedder's server lives on. */
  readonly disposed: AbortSignal;
  /** Removes every known secret from a string. */
  redact(text: string): string;
  /** Stops all work, and ends every process and file watch. */
  dispose(): Promise<void>;
}

/** An app that does its own work, in this process. */
export interface LocalApp extends App {
  /** Whether a configuration file has changed since it started. */
  isOutdated(): boolean;
  /** Starts the plugins' workers. Only `serve` calls it. */
  startWorkers(): Promise<RunningWorkers>;
  /** Ends its streams and sessions and takes no more calls, but leaves its processes running. */
  close(): void;
  /** Rejects, with the reason, if this client could not get its own answers here. */
  admit(client: Client): Promise<Admission>;
}

/** A client that may use an app's caches. */
export interface Admission {
  /** The same for clients that get the same answers, and so can use one {@link ClientApp}. */
  readonly key: string;
  /** What the client would redact, and the app would not. */
  readonly secrets: readonly Secret[];
  open(): Promise<ClientApp>;
}

/** A variable whose value must reach no answer, report or log. */
export interface Secret {
  name: string;
  value: string;
}

/** Answers from a server's caches, as one client would have alone. */
export interface ClientApp extends App {
  /** Aborts, with the reason, when it cannot. Every answer must be discarded from then on. */
  readonly declined: AbortSignal;
}

/**
 * Turns a request's error into an HTTP status and a message without secrets. An error that the
 * caller did not cause is also logged, with `details`.
 */
export function explainFailure(
  app: App,
  thrown: unknown,
  details?: Record<string, unknown>,
): { status: 400 | 404 | 500 | 503; message: string } {
  if (app.disposed.aborted) return { status: 503, message: messageOf(app.disposed.reason) };
  const message = app.redact(messageOf(thrown));
  if (thrown instanceof UsageError) return { status: 400, message };
  if (thrown instanceof NotFoundError) return { status: 404, message };
  app.log.error("a request failed", { ...details, error: message });
  return { status: 500, message };
}
