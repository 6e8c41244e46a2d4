import { stripVTControlCharacters } from "node:util";
import { parseXml, XmlElement } from "@rgrove/parse-xml";

const MESSAGE_LENGTH = 200;

export interface TestCase {
  name: string;
  result: "passed" | "failed" | "skipped";
  message: string;
}

/** Every test of a JUnit report. Its totals are not used, since tools disagree on what they count. */
export function parseJUnit(text: string, file: string): TestCase[] {
  let root: XmlElement | null;
  try {
    // Test runners copy coloured output into reports, although XML forbids its control characters.
    ({ root } = parseXml(stripVTControlCharacters(text).replace(/[^\P{Cc}\t\r\n]/gu, "")));
  } catch (cause) {
    const [problem] = (cause as Error).message.split("\n");
    throw new Error(`${file} is not complete XML: ${problem}`, { cause });
  }
  if (!root || !/^testsuites?$/.test(root.name)) throw new Error(`${file} is not a JUnit report`);
  return casesIn(root);
}

function casesIn(element: XmlElement): TestCase[] {
  const children = element.children.filter((child) => child instanceof XmlElement);
  const failure = children.find(({ name }) => name === "failure" || name === "error");
  const { classname, name = "" } = element.attributes;
  const own = {
    name: classname && !name.includes(classname) ? `${classname}: ${name}` : name,
    message: firstLine(failure?.attributes.message || failure?.text || ""),
  };
  if (element.name !== "testcase") {
    // A suite that crashed may hold an error and no failed test.
    return [
      ...(failure ? [{ ...own, result: "failed" as const }] : []),
      ...children.flatMap(casesIn),
    ];
  }
  const skipped = children.some((child) => child.name === "skipped");
  return [{ ...own, result: failure ? "failed" : skipped ? "skipped" : "passed" }];
}

function firstLine(text: string): string {
  return text.trim().replace(/\n.*/s, "").slice(0, MESSAGE_LENGTH);
}
