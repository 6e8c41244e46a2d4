import type { Json } from "../api/index.js";
import type { Budget } from "./budget.js";
import { TemplateFault } from "./fault.js";

/** A template's text, and where it stands. */
export interface Source {
  text: string;
  file: string;
  /** The line of the file on which the text begins. */
  line: number;
}

/** A tag that asks for a partial. */
export interface Inclusion {
  name: string;
  line: number;
  optional: boolean;
}

/** A template of either language. */
export interface Parsed {
  source: Source;
  /** The dotted names that it may read. */
  names: readonly string[];
  inclusions: readonly Inclusion[];
  /** `partials` are of its own language, and by the name that includes them. */
  render(variables: Json, partials: ReadonlyMap<string, Parsed>, budget: Budget): string;
}

/** Parses a template. Its errors, and those of rendering it, name the file and the line. */
export type Language = (source: Source) => Parsed;

/** A fault whose message already names its file, as one from inside a partial does. */
class FileFault extends TemplateFault {}

export function faultIn({ file, line }: Source, fault: TemplateFault): TemplateFault {
  if (fault instanceof FileFault) return fault;
  return new FileFault(`${file}:${line + fault.line - 1}: ${fault.message}`, fault.line);
}

/** Adds the file and its line to any fault of the step. */
export function within<T>(source: Source, step: () => T): T {
  try {
    return step();
  } catch (thrown) {
    throw thrown instanceof TemplateFault ? faultIn(source, thrown) : thrown;
  }
}
