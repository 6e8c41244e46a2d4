/**
 * Runs a plugin through the real host, from any test runner.
 *
 * @packageDocumentation
 */
export type { FieldValue, Metadata } from "../embed/types.js";
export type { Commands } from "./commands.js";
export { runExtractor, type ExtractorScenario } from "./extractor.js";
export { collectMetadata, runCollector, type Scenario } from "./run.js";
export { runStatusProvider } from "./status.js";
export { runWorkers, type WorkerTest } from "./workers.js";
export { createSandbox, type Files, type Sandbox } from "./sandbox.js";
