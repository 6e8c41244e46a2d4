import type { Field, Fields, Json, Plugin, Workspace } from "fleetmeta/plugin";
import * as z from "zod";
import { parseJUnit, type TestCase } from "./junit.js";
import { parseLcov } from "./lcov.js";
import { findReports, readReport, writtenAt } from "./reports.js";

const MOST_LISTED = 20;

const paths = z.array(z.string().min(1));

const config = z.strictObject({
  junit: paths
    .default([
      "junit.xml",
      "reports/junit.xml",
      "test-results",
      "target/surefire-reports",
      "build/test-results/test",
    ])
    .describe("JUnit files, or folders of *.xml files; the first that is there is used"),
  lcov: paths
    .default(["coverage/lcov.info", "lcov.info"])
    .describe("lcov files, or folders of *.info files; the first that is there is used"),
});

const plugin: Plugin<z.infer<typeof config>> = {
  apiVersion: 1,
  name: "test-results",
  description: "Test and coverage results from JUnit and lcov files",
  config,
  setup: ({ junit, lcov }) => ({
    collectors: [
      { watch: true, collect: (workspace) => testFields(workspace, junit) },
      { watch: true, collect: (workspace) => coverageFields(workspace, lcov) },
    ],
  }),
};

export default plugin;

async function testFields(workspace: Workspace, places: string[]): Promise<Fields | undefined> {
  const files = await findReports(workspace, places, "*.xml");
  if (files.length === 0) return undefined;

  const field = fieldsFrom(workspace, files, async () => {
    const reports = files.map(async (file) => parseJUnit(await readReport(workspace, file), file));
    return (await Promise.all(reports)).flat();
  });
  const those = (cases: TestCase[], result: TestCase["result"]) =>
    cases.filter((each) => each.result === result);
  const status = (cases: TestCase[]) => {
    if (those(cases, "failed").length > 0) return "failing";
    return those(cases, "passed").length > 0 ? "passing" : null;
  };
  return {
    tests_status: {
      ...field("enum", "The latest test run's result; none if no test ran", status),
      values: ["passing", "failing"],
      includeInList: true,
    },
    tests_passed: field("number", "Tests that passed", (cases) => those(cases, "passed").length),
    tests_failed: field(
      "number",
      "Tests that failed or crashed",
      (cases) => those(cases, "failed").length,
    ),
    tests_skipped: field(
      "number",
      "Tests that were skipped",
      (cases) => those(cases, "skipped").length,
    ),
    tests_failures: field(
      "json",
      `The first ${MOST_LISTED} failures, with their messages`,
      (cases) =>
        those(cases, "failed")
          .slice(0, MOST_LISTED)
          .map(({ name, message }) => ({ name, message })),
    ),
    tests_ran_at: {
      type: "string",
      description: "When the oldest of the reports was written",
      watch: true,
      read: () => writtenAt(workspace, files),
    },
  };
}

async function coverageFields(workspace: Workspace, places: string[]): Promise<Fields | undefined> {
  const files = await findReports(workspace, places, "*.info");
  if (files.length === 0) return undefined;

  const field = fieldsFrom(workspace, files, async () =>
    parseLcov(
      await Promise.all(
        files.map(async (file) => ({ file, text: await readReport(workspace, file) })),
      ),
    ),
  );
  return {
    coverage_lines: {
      ...field("number", "Lines that the tests ran, in percent", ({ lines }) => lines),
      includeInList: true,
    },
    coverage_branches: field(
      "number",
      "Branches that the tests took, in percent",
      ({ branches }) => branches,
    ),
  };
}

/** Makes fields that share one reading of the files, which a server repeats only when they change. */
function fieldsFrom<T>(workspace: Workspace, files: string[], load: () => Promise<T>) {
  const reading = () =>
    workspace.share(JSON.stringify(files), () => workspace.watch(...files).then(load), {
      watch: true,
    });
  return (type: Field["type"], description: string, pick: (report: T) => Json): Field => ({
    type,
    description,
    watch: true,
    read: async () => pick(await reading()),
  });
}
