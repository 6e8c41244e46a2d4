import { posix } from "node:path";
import type { Workspace } from "fleetmeta/plugin";
import { findTaskfile, type SourceFile } from "./find.js";

const REMOTE = /:\/\/|^git@/;
/** Task expands templates, variables and the home folder in a path. */
const COMPUTED = /\{\{|\$|^~/;

/** Joins paths as Task does. One that is remote, computed or absolute starts afresh. */
export function joinPath(base: string, path: string): string {
  if (REMOTE.test(path) || COMPUTED.test(path) || posix.isAbsolute(path)) return path;
  return COMPUTED.test(base) ? `${base}/${path}` : posix.join(base, path);
}

/** The files that decide what Task runs, gathered for an approval to vouch for. */
export class Inputs {
  readonly contents = new Map<string, string>();
  /** The files that cannot be read, each with the reason. */
  readonly gaps = new Map<string, string>();

  constructor(private readonly workspace: Workspace) {}

  /** Undefined when the file is absent, or is one of the `gaps`. */
  file(path: string): Promise<SourceFile | undefined> {
    return this.gather(path, () => this.read(path));
  }

  /** Like {@link file}, but the path may also be a folder that holds a Taskfile. */
  taskfile(path: string): Promise<SourceFile | undefined> {
    return this.gather(
      path,
      async () => (await this.read(path)) ?? findTaskfile(this.workspace, path),
    );
  }

  private async read(path: string): Promise<SourceFile | undefined> {
    const text = await this.workspace.readFile(path);
    return text === undefined ? undefined : { path, text };
  }

  private async gather(
    path: string,
    read: () => Promise<SourceFile | undefined>,
  ): Promise<SourceFile | undefined> {
    if (REMOTE.test(path)) this.gaps.set(path, `it uses the remote file ${path}`);
    else if (COMPUTED.test(path)) this.gaps.set(path, `it uses the computed path ${path}`);
    if (this.gaps.has(path)) return undefined;
    try {
      const file = await read();
      if (file) this.contents.set(file.path, file.text);
      return file;
    } catch (error) {
      const { name, message } = error as Error;
      if (name === "UnreachableError") throw error;
      this.gaps.set(path, `a file that it uses cannot be read (${message})`);
      return undefined;
    }
  }
}
