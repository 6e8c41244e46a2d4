// The terminal, while the live list has it: its keys, its alternate screen, and giving it back.
import { emitKeypressEvents, type Key } from "node:readline";
import type * as LogUpdate from "log-update";
import { importUrl } from "../../../core/base/import-url.js";

/** The alternate screen, without a cursor. No line wraps, so a misjudged width shifts no other. */
const ENTER = "\x1b[?1049h\x1b[?25l\x1b[?7l";
const LEAVE = "\x1b[?7h\x1b[?25h\x1b[?1049l";
const CLEAR = "\x1b[H\x1b[2J";
const MAX_HELD_LINES = 100;

export interface Size {
  width: number;
  height: number;
}

interface Content {
  /** At most `height` lines, each printable and at most `width` wide. */
  lines(size: Size): string[];
  onKey(key: Key): void;
  /** Something wrote this to stderr. */
  onLog(line: string): void;
  /** The screen cannot go on. */
  onError(error: unknown): void;
}

const { stdin, stdout, stderr } = process;

export class Screen {
  /** Set while it has the terminal. */
  private update?: (frame: string) => void;
  private pending?: NodeJS.Immediate;
  private isClosed = false;
  /** What was meant for stderr, and would have garbled the screen. */
  private held: string[] = [];
  private readonly writeError = stderr.write.bind(stderr);

  private constructor(
    private readonly library: typeof LogUpdate,
    private readonly content: Content,
  ) {}

  static async create(content: Content): Promise<Screen> {
    return new Screen((await importUrl("log-update")) as typeof LogUpdate, content);
  }

  open(): void {
    // A second signal exits at once, and so does a crash.
    process.once("exit", () => this.close()).once("SIGQUIT", () => process.exit(131));
    stderr.write = (chunk: string | Uint8Array) => {
      const line = Buffer.from(chunk).toString();
      this.held = [...this.held, line].slice(-MAX_HELD_LINES);
      this.content.onLog(line);
      return true;
    };
    stdout.on("resize", () => this.update && this.clear());
    if (stdin.isTTY) {
      emitKeypressEvents(stdin);
      stdin.on("keypress", (_, key: Key) => this.content.onKey(key));
      stdin.on("error", (error) => this.content.onError(error));
    }
    this.take();
  }

  close(): void {
    if (this.isClosed) return;
    this.isClosed = true;
    this.giveBack();
    stderr.write = this.writeError;
    stderr.write(this.held.join(""));
  }

  /** Draws once for any number of calls in one turn, and only the lines that changed. */
  draw(): void {
    this.pending ??= setImmediate(() => {
      this.pending = undefined;
      // The library erases from the end of each line, and ends the last with a line break.
      const size = { width: (stdout.columns || 80) - 1, height: (stdout.rows || 24) - 1 };
      try {
        this.update?.(`${this.content.lines(size).join("\n")}\n`);
      } catch (error) {
        this.content.onError(error);
      }
    });
  }

  /** Leaves the terminal to `use`, and takes it again afterwards. */
  async lend(use: () => unknown): Promise<void> {
    this.giveBack();
    try {
      await use();
    } finally {
      if (!this.isClosed) this.take();
    }
  }

  private take(): void {
    if (stdin.isTTY) stdin.setRawMode(true).resume();
    stdout.write(ENTER);
    this.clear();
    // Makes Node read the size again, which may have changed while this process was stopped.
    process.kill(process.pid, "SIGWINCH");
  }

  private clear(): void {
    stdout.write(CLEAR);
    this.update = this.library.createLogUpdate(stdout, { showCursor: true });
    this.draw();
  }

  private giveBack(): void {
    if (!this.update) return;
    this.update = undefined;
    stdout.write(LEAVE);
    if (stdin.isTTY) stdin.setRawMode(false).pause();
  }
}
