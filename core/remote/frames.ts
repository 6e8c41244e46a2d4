import { randomBytes } from "node:crypto";

/** The far side's answer to one request. */
export interface Reply {
  id: number;
  stdout: Buffer;
  stderr: Buffer;
  /** An exit code, or a word that says why there is none. */
  status: string;
}

/** Text that no output holds by chance. It cannot overlap itself, since only it starts with `M`. */
export function newMark(): string {
  return `M${randomBytes(10).toString("hex")}`;
}

/**
 * Picks replies out of a stream. A reply's id, stdout, stderr and status each follow a mark, and a
 * fifth mark closes it. All text here is latin1, one character for each byte.
 */
export class Frames {
  /** The first is whatever came before the reply. */
  private parts: string[] = [];
  private current = "";
  /** The end of the stream so far, which may be the start of a mark. */
  private tail = "";

  /** `crlf` undoes the work of a terminal that puts a carriage return before each line feed. */
  constructor(
    private readonly mark: string,
    private readonly crlf = false,
  ) {}

  /** What has come since the last mark. */
  get rest(): string {
    return this.current + this.tail;
  }

  /** Gives the replies that this text completes. */
  push(text: string): Reply[] {
    const pieces = (this.tail + text).split(this.mark);
    const open = pieces.pop() ?? "";
    const replies = pieces.flatMap((piece) => this.close(piece));
    this.current += open.slice(0, -this.mark.length);
    this.tail = open.slice(-this.mark.length);
    return replies;
  }

  private close(piece: string): Reply[] {
    this.parts.push(this.current + piece);
    this.current = "";
    const [, id, stdout = "", stderr = "", status] = this.parts;
    if (status === undefined) return [];
    this.parts = [];
    return [{ id: Number(id), stdout: this.bytes(stdout), stderr: this.bytes(stderr), status }];
  }

  private bytes(text: string): Buffer {
    return Buffer.from(this.crlf ? text.replaceAll("\r\n", "\n") : text, "latin1");
  }
}
