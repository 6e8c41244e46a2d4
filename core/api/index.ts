/**
 * The plugin API: everything that a collector, extractor or source can import.
 *
 * @packageDocumentation
 */
export type * from "./answers.js";
export { isLongLivedBranch, stackFacts } from "./branches.js";
export { ChainMap, type Supplier } from "./chain-map.js";
export { outputOf, parseOutput, shellQuote } from "./commands.js";
export type * from "./documents.js";
export { DURATION_PATTERN, toMilliseconds, type Duration } from "./duration.js";
export type * from "./extractors.js";
export { describeFailure, failureError } from "./failures.js";
export type * from "./failures.js";
export { defineFields, includeInList, stale } from "./fields.js";
export type * from "./fields.js";
export type * from "./fleet.js";
export { permanentError, tooLargeError } from "./forges.js";
export type * from "./forges.js";
export { fingerprintFiles } from "./fingerprint.js";
export type * from "./host.js";
export { unreachable } from "./machine.js";
export type * from "./machine.js";
export type * from "./management.js";
export type * from "./peers.js";
export { definePlugin } from "./plugin.js";
export type * from "./plugin.js";
export { PULL_REQUEST_FIELDS, type PullRequestFieldName } from "./pull-requests.js";
export type * from "./queries.js";
export { parseRecords, type RecordSchema } from "./records.js";
export type * from "./sources.js";
export type * from "./status.js";
export type * from "./store.js";
export type * from "./templates.js";
export type * from "./workers.js";
export type * from "./workspace.js";
