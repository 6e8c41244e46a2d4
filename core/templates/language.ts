// What both template languages share: their interface, their errors and their limits.
import type { Json, TemplateError } from "../api/index.js";
import { messageOf } from "../base/errors.js";
import { formatBytes, formatDuration } from "../base/format.js";
import { LIMITS } from "../base/limits.js";

/** A template's text, and where it comes from. */
export interface Source {
  text: string;
  file: string;
  /** The line of the file on which the text begins. */
  line: number;
}

/** A tag that includes a partial. */
export interface IncludeTag {
  name: string;
  line: number;
  optional: boolean;
}

/** A template of either language. */
export interface ParsedTemplate {
  source: Source;
  /** The dotted names that it may read. */
  names: readonly string[];
  includeTags: readonly IncludeTag[];
  /** `partials` are in the same language, keyed by the name that their tags use. */
  render(variables: Json, partials: ReadonlyMap<string, ParsedTemplate>, budget: Budget): string;
}

/** Parses a template. Its errors, and those of rendering it, name the file and the line. */
export type Language = (source: Source) => ParsedTemplate;

export const TOO_DEEP = `the template nests deeper than the limit of ${LIMITS.nesting}`;

/** An error at one line of a template. */
export class LineError extends Error implements TemplateError {
  override readonly name = "TemplateError";

  constructor(
    message: string,
    readonly line: number,
  ) {
    super(message);
  }
}

/** Thrown by a lookup for a value that could not be known. The tag that needs it takes no branch. */
export class UnknownValue extends LineError {
  constructor(
    name: string,
    private readonly mark = "?",
  ) {
    super(`${name} is not known`, 1);
  }

  /** What is printed in place of a tag. One that holds whole lines gives way to a whole line. */
  inPlaceOf(body: string): string {
    return /\n[ \t]*$/.test(body) ? `${this.mark}\n` : this.mark;
  }
}

/** Gives a thrown value this line number, unless it already has one. */
export function errorAt(line: number, thrown: unknown): LineError {
  return thrown instanceof LineError ? thrown : new LineError(messageOf(thrown), line);
}

/** An error whose message already names its file, as one from inside a partial does. */
class FileError extends LineError {}

function errorIn({ file, line }: Source, error: LineError): LineError {
  if (error instanceof FileError) return error;
  return new FileError(`${file}:${line + error.line - 1}: ${error.message}`, error.line);
}

/** Adds the file and its line to any template error that `step` throws. */
export function withLocation<T>(source: Source, step: () => T): T {
  try {
    return step();
  } catch (thrown) {
    throw thrown instanceof LineError ? errorIn(source, thrown) : thrown;
  }
}

/** The line, counted from 1, that holds an offset of the text. */
export function lineAt(text: string, offset: number): number {
  return text.slice(0, offset).split("\n").length;
}

/** The documented limits on one rendering. */
const TEMPLATE_LIMITS = {
  outputBytes: 4 * 1024 * 1024,
  steps: 100_000,
  milliseconds: 5000,
  partialDepth: 16,
} as const;

/** Throws if a string of this length would exceed the output limit. Call it before building one. */
export function checkLength(length: number): void {
  if (length <= TEMPLATE_LIMITS.outputBytes) return;
  throw new Error(`the output is over the limit of ${formatBytes(TEMPLATE_LIMITS.outputBytes)}`);
}

/** Enforces the limits on one rendering. Rendering is synchronous, so no timer could interrupt it. */
export class Budget {
  private steps = 0;
  private bytes = 0;
  private depth = 0;
  private readonly deadline = performance.now() + TEMPLATE_LIMITS.milliseconds;

  /** Counts one loop iteration, one partial or one filter. */
  step(): void {
    const { steps, milliseconds } = TEMPLATE_LIMITS;
    if (++this.steps > steps) {
      throw new Error(`loops, partials and filters ran more than the limit of ${steps} times`);
    }
    if (performance.now() > this.deadline) {
      throw new Error(`rendering took more than the limit of ${formatDuration(milliseconds)}`);
    }
  }

  /** Counts text that goes into the output, and returns it. */
  write(text: string): string {
    this.bytes += Buffer.byteLength(text);
    checkLength(this.bytes);
    return text;
  }

  /** Renders a partial, one level deeper. */
  descend<T>(render: () => T): T {
    const { partialDepth } = TEMPLATE_LIMITS;
    this.step();
    if (this.depth === partialDepth) {
      throw new Error(`partials nest deeper than the limit of ${partialDepth}`);
    }
    this.depth++;
    try {
      return render();
    } finally {
      this.depth--;
    }
  }
}
