/** Control characters, line separators and bidirectional overrides. */
const UNPRINTABLE = /[\p{Cc}\u2028\u2029\u202A-\u202E\u2066-\u2069]/gu;
const SHOW_AFTER_MS = 500;
const FRAME_MS = 100;
const FRAMES = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const CLEAR_LINE = "\r\x1b[K";

/** What an output stream can display. */
export interface Terminal {
  /** In columns. Infinity for a pipe, where nothing is truncated. */
  width: number;
  color: boolean;
  /** Whether it supports links and cursor movement. */
  interactive: boolean;
}

export function terminalOf(stream: NodeJS.WriteStream = process.stdout): Terminal {
  const interactive = stream.isTTY && process.env.TERM !== "dumb";
  return {
    width: (stream.isTTY && stream.columns) || Infinity,
    color: interactive && !process.env.NO_COLOR,
    interactive,
  };
}

/** Makes a string safe for a terminal: one line, with no control characters. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (character) => (/\s/.test(character) ? " " : "\uFFFD"));
}

/** Writes lines to stdout. The caller must have made them printable. */
export function print(lines: readonly string[]): void {
  process.stdout.write(lines.map((line) => `${line}\n`).join(""));
}

/** Tells the person something on stderr, where it stays out of a script's input. */
export function printNotes(notes: readonly string[]): void {
  for (const note of notes) process.stderr.write(`fleetmeta: ${printable(note)}\n`);
}

/**
 * Prints JSON: indented on a terminal, and one line in a pipe. Also escapes the control characters
 * that `JSON.stringify` leaves as they are.
 */
export function printJson(value: unknown): void {
  const escape = (character: string) =>
    character === "\n" ? character : `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const json = JSON.stringify(value, undefined, process.stdout.isTTY ? 2 : undefined);
  print([json.replace(UNPRINTABLE, escape)]);
}

/** Shows a spinner on stderr while slow work runs, if stderr is a terminal, and then erases it. */
export async function withProgress<T>(
  work: (onProgress: (done: number, total: number) => void) => Promise<T>,
): Promise<T> {
  let count = "";
  let frames = 0;
  const draw = () => {
    const frame = FRAMES.charAt(frames++ % FRAMES.length);
    process.stderr.write(`${CLEAR_LINE}${frame} Collecting${count}`);
    timer = setTimeout(draw, FRAME_MS);
  };
  let timer = terminalOf(process.stderr).interactive ? setTimeout(draw, SHOW_AFTER_MS) : undefined;
  try {
    return await work((done, total) => (count = `: ${done} of ${total} done`));
  } finally {
    clearTimeout(timer);
    if (frames > 0) process.stderr.write(CLEAR_LINE);
  }
}
