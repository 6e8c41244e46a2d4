import { randomBytes } from "node:crypto";
import { LIMITS } from "../../base/limits.js";
import source from "./functions.js";

/** The remote shell's reply to one request. */
export interface Reply {
  id: number;
  stdout: Buffer;
  stderr: Buffer;
  /** An exit code, or a word that says why there is none. */
  status: string;
}

/** The id of a reply that holds many files, and in place of stderr the ids that asked for them. */
const FILES_ID = -1;
/** The id of a reply that answers no request, and holds a secret that commands might print. */
const SECRET_ID = -2;

/** A delimiter that no output contains by chance. It cannot overlap itself, since only it starts with `M`. */
export function newMark(): string {
  return `M${randomBytes(10).toString("hex")}`;
}

/**
 * Parses replies from a stream. A reply's id, stdout, stderr and status each follow a mark, and a
 * fifth mark closes it. All text here is latin1, one character for each byte.
 */
export class Frames {
  /** The parts of the current reply. The first is whatever came before it. */
  private parts: string[] = [];
  private current = "";
  /** The end of the stream so far, which may be the start of a mark. */
  private tail = "";

  /** `crlf` undoes the work of a terminal that puts a carriage return before each line feed. */
  constructor(
    private readonly mark: string,
    private readonly hideSecret: (secret: string) => void,
    private readonly crlf = false,
  ) {}

  /** What has come since the last mark. */
  get rest(): string {
    return this.current + this.tail;
  }

  /** Returns the replies that this text completes. */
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
    if (this.parts.length < 5) return [];
    const [, id = "", stdout = "", stderr = "", status = ""] = this.parts
      .splice(0)
      .map((part) => (this.crlf ? part.replaceAll("\r\n", "\n") : part));
    if (Number(id) === SECRET_ID) {
      this.hideSecret(stdout);
      return [];
    }
    if (Number(id) !== FILES_ID) return [reply(id, status, stdout, stderr)];
    return this.files(stderr.trim().split(" "), stdout, status !== "0");
  }

  /**
   * head prints `==> name <==` above each file that it can open, and each requested file is followed by
   * an empty one that is named after the mark, as a separator.
   */
  private files(ids: string[], output: string, failed: boolean): Reply[] {
    const separator = new RegExp(`\\n==> [^\\n]*/${this.mark.slice(1)} <==\\n`);
    const sections = `\n${output}`.split(separator);
    const contents = ids.map(
      (_, index) => /^\n==> .*? <==\n(.*)/s.exec(sections[index] ?? "")?.[1],
    );
    // If head failed although it opened every file, any of them may be truncated.
    const truncated = failed && !contents.includes(undefined);
    return ids.map((id, index) => {
      const content = truncated ? undefined : contents[index];
      return reply(id, content === undefined ? "denied" : "0", content);
    });
  }
}

function reply(id: string, status: string, stdout = "", stderr = ""): Reply {
  const bytes = (text: string) => Buffer.from(text, "latin1");
  return { id: Number(id), status, stdout: bytes(stdout), stderr: bytes(stderr) };
}

/** functions.sh without comments and indentation, since every call has to carry it. */
const FUNCTIONS = source.replace(/^\s*(#.*\n\s*)*/gm, "");

/** Sends a shell's replies to descriptor 3, and anything else that it prints nowhere. */
export const REDIRECTIONS = "3>&1 >/dev/null 2>&1";

/** The last argument of each of fleetmeta's shells, by which a process scan knows them. */
export const SHELL_NAME = "fleetmeta-shell";

/** Shell text that expands to `mark` without containing it, so a terminal's echo or `ps` cannot match. */
export function splitMark(mark: string): string {
  return `${mark.slice(0, 4)}""${mark.slice(4)}`;
}

/** What a shell must run before its first request. It sends the values of `secretNames` first. */
export function prelude(mark: string, secretNames: readonly string[]): string {
  const secrets = secretNames.map((name) => invoke("secret", SECRET_ID, `"$${name}"`));
  return `fm_mark=${splitMark(mark)}\n${FUNCTIONS}${secrets.join("")}`;
}

/** Calls a function of functions.sh. The braces keep a truncated line from running. */
export function invoke(name: string, id: number, ...words: (string | number)[]): string {
  return `{ fm_${name} ${[id, ...words].join(" ")}; }\n`;
}

/** Must follow any run of `read` requests. One byte past the limit shows that a file is too large. */
export const FLUSH = invoke("flush", FILES_ID, LIMITS.fileBytes + 1);

/**
 * A command that runs the script in `sh`, whatever the login shell: between the single quotes is no
 * character that fish or csh would read in its own way.
 */
export function underSh(script: string): string {
  const escaped = Buffer.from(script)
    .toString("latin1")
    .replace(/[^ -~]|^-|['"$`\\!%]/g, (c) => `\\${c.charCodeAt(0).toString(8).padStart(3, "0")}`);
  return `exec sh -c 'eval "$(printf "${escaped}")"' ${SHELL_NAME}`;
}
