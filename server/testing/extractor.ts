import type { ExtractRequest, Json, Plugin } from "../../core/api/index.js";
import { variablesOf } from "../../core/features/content/document.js";
import { Content } from "../../core/features/content/content.js";
import { describeFailures } from "../../core/shapes/content-failures.js";
import { withScenario, type Scenario } from "./run.js";

/** A {@link Scenario}, with the document that is being rendered and who asks for it. */
export interface ExtractorScenario
  extends
    Scenario,
    Partial<
      Pick<ExtractRequest, "client" | "category" | "collection" | "file" | "now" | "names">
    > {}

/** Runs an extractor through the real host, and returns a template's variables. Rejects if one failed. */
export function runExtractor(
  plugin: Plugin | string,
  scenario: ExtractorScenario = {},
): Promise<Record<string, Json>> {
  const { client, category, collection, file, now, names = [] } = scenario;
  return withScenario(plugin, scenario, (runtime, path) =>
    runtime.get(Content).session({ workspace: { path }, client }, async (session) => {
      const context = await session.contexts(names, now)({ category, collection, file });
      const failures = describeFailures({ errors: session.report.failures.errors });
      if (failures.length > 0) throw new Error(failures.join("\n"));
      return variablesOf(context);
    }),
  );
}
