import { LIMITS } from "../../base/limits.js";
import { FILES_ID, SECRET_ID } from "./frames.js";
import source from "./functions.js";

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
