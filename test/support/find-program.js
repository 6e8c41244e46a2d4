import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

/** A program's full path, or undefined when it is not installed. */
export function findProgram(name) {
  const folders = [...process.env.PATH.split(delimiter), "/usr/sbin"];
  return folders.map((folder) => join(folder, name)).find(existsSync);
}
