/**
 * Runs a plugin through the real host, from any test runner.
 *
 * @packageDocumentation
 */
export { collectMetadata, runCollector, type Scenario } from "./run.js";
export { createSandbox, type Files, type Sandbox } from "./sandbox.js";
