/**
 * Everything that a plugin can import. One that imports a function needs fleetmeta installed beside
 * or above it; otherwise start-up prints the command that links it there. Types need nothing.
 *
 * Every call into a plugin but a worker's `run` has a time limit, has its result checked, and has
 * secrets removed from its result and error. After start-up, a collector that fails costs only its
 * own fields, and a source only its own rows. Plugins share the host's thread, so an endless
 * synchronous loop or `process.exit` cannot be contained. `console` output goes to stderr.
 *
 * @packageDocumentation
 */
export type * from "./answers.js";
export { isLongLivedBranch, stackFacts } from "./branches.js";
export { ChainMap, type Supplier } from "./chain-map.js";
export { fingerprintFiles, outputOf, parseOutput, shellQuote } from "./commands.js";
export { parseRecords } from "./documents.js";
export type * from "./documents.js";
export { DURATION_PATTERN, parseSince, toMilliseconds, type Duration } from "./duration.js";
export type * from "./extractors.js";
export { describeFailure, failureError } from "./failures.js";
export type * from "./failures.js";
export { defineFields, includeInList, stale, withNote } from "./fields.js";
export type * from "./fields.js";
export type * from "./fleet.js";
export { permanentError, tooLargeError } from "./forges.js";
export type * from "./forges.js";
export type * from "./host.js";
export { unreachable } from "./machine.js";
export type * from "./machine.js";
export type * from "./management.js";
export { definePlugin } from "./plugin.js";
export type * from "./plugin.js";
export { PULL_REQUEST_FIELDS, type PullRequestFieldName } from "./pull-requests.js";
export type * from "./queries.js";
export { REDACT_SOURCE } from "./secrets.js";
export type * from "./sources.js";
export type * from "./status.js";
export type * from "./store.js";
export type * from "./transcripts.js";
export type * from "./workspace.js";
