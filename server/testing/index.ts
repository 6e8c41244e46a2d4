/**
 * Runs a plugin through the real host, from any test runner. Your own configuration, git settings
 * and tokens are out of its reach.
 *
 * @packageDocumentation
 */
export type { FieldValue, Metadata } from "../embed/types.js";
export {
  collectMetadata,
  runCollector,
  runExtractor,
  runStatusProvider,
  runWorkers,
} from "./run.js";
export type { ExtractorScenario, Scenario, WorkerTest } from "./run.js";
export { createSandbox, type Commands, type Files, type Sandbox } from "./sandbox.js";
