import { posix } from "node:path";
import { outputOf, type Workspace } from "fleetmeta/plugin";
import { findTaskfile, readSource, type SourceFile } from "./find.js";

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
    return this.gather(path, (at) => readSource(this.workspace, at));
  }

  /** Like {@link file}, but the path may also be a folder that holds a Taskfile. */
  taskfile(path: string): Promise<SourceFile | undefined> {
    return this.gather(
      path,
      async (at) => (await readSource(this.workspace, at)) ?? findTaskfile(this.workspace, at),
    );
  }

  private async gather(
    path: string,
    read: (path: string) => Promise<SourceFile | undefined>,
  ): Promise<SourceFile | undefined> {
    const expanded = await this.expandHome(path);
    if (REMOTE.test(path)) this.gaps.set(path, `it uses the remote file ${path}`);
    else if (COMPUTED.test(expanded)) this.gaps.set(path, `it uses the computed path ${path}`);
    if (this.gaps.has(path)) return undefined;
    try {
      const file = await read(expanded);
      if (file) this.contents.set(file.path, file.text);
      return file;
    } catch (error) {
      const { name, message } = error as Error;
      // Only a refusal to approve tells of a gap, so under outright trust one would go unnoticed.
      if (name === "UnreachableError" || this.workspace.trusted) throw error;
      this.gaps.set(path, `a file that it uses cannot be read (${message})`);
      return undefined;
    }
  }

  /** The home folder is that of the workspace's machine, and in reach only under outright trust. */
  private async expandHome(path: string): Promise<string> {
    const { workspace } = this;
    if (!workspace.trusted || !/^~(\/|$)/.test(path)) return path;
    const home = await workspace.share("home", () => workspace.exec("printenv", ["HOME"]), {
      across: "machine",
    });
    return outputOf(home) + path.slice(1);
  }
}
