import { createHash } from "node:crypto";
import { lstatSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { collectMetadata } from "fleetmeta/testing";
import { sandbox } from "./sandbox.js";

/** A sandbox with a bare `origin.git` and its clone `app`, which holds `a.txt` on `main`. */
export function cloned(t) {
  const box = sandbox(t);
  box.repository("seed", { "a.txt": "one\ntwo\nthree\n" });
  box.git(".", "clone", "--bare", "seed", "origin.git");
  box.git(".", "clone", "origin.git", "app");

  /** Git fields by name, without their prefix; a failed one as `{ error }`. */
  async function read(folder, names, scenario = {}) {
    const fields = names.map((name) => `git_${name}`);
    const { data } = await collectMetadata("git", { sandbox: box, folder, fields, ...scenario });
    return Object.fromEntries(
      Object.entries(data).map(([name, { value, error }]) => [
        name.slice(4),
        error ? { error } : value,
      ]),
    );
  }

  /** Asserts the values of the fields that `expected` names. */
  async function expect(folder, expected, scenario) {
    t.deepEqual(await read(folder, Object.keys(expected), scenario), expected);
  }

  /** Runs a git command that is meant to stop halfway, as on a conflict. */
  const stopped = (...args) => t.throws(() => box.git(...args));

  return { ...box, read, expect, stopped };
}

/** Every path below a folder, with its inode, modification time and content. */
export function fingerprint(folder) {
  return readdirSync(folder, { recursive: true })
    .sort()
    .map((name) => {
      const path = join(folder, name);
      const stats = lstatSync(path, { bigint: true });
      const content = stats.isFile()
        ? createHash("sha1").update(readFileSync(path)).digest("hex")
        : "";
      return `${name} ${stats.ino} ${stats.mtimeNs} ${content}`;
    });
}

/** Puts a `git` on the sandbox's PATH that notes each call. Gives a function that takes the notes. */
export function countGit(box, before = "") {
  const log = box.path("git-calls");
  box.write(".", { "git-calls": "" });
  box.program("git", `echo "$*" >> '${log}'\n${before}\nPATH='${box.env.PATH}' exec git "$@"`);
  let told = 0;
  return () => {
    // Emptying the log instead would lose a call that is made meanwhile.
    const calls = readFileSync(log, "utf8").split("\n").slice(told, -1);
    told += calls.length;
    return calls.map((call) => call.replace(/^(-[cC] \S+ )*/, "").split(" ")[0]);
  };
}
