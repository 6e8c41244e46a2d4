// Reads documents from a folder that confines them, on this machine or another.
import { readdirSync, statSync } from "node:fs";
import { join, posix } from "node:path";
import {
  outputOf,
  type Awaitable,
  type Caller,
  type FileFacts,
  type Machine,
} from "../../api/index.js";
import { failureOf } from "../../base/errors.js";
import { readInside, realFolder, isInside } from "../../base/files.js";
import { CONTENT_LIMITS } from "./schema.js";

/** Where documents are kept. Paths are absolute unless said otherwise. */
export interface Disk {
  realFolder(path: string): Awaitable<string | undefined>;
  /** `path` is relative to `root`, and is refused if it leads outside. */
  read(root: string, path: string): Awaitable<string | undefined>;
  /**
   * The relative paths of the files down to `depth`, except hidden ones. `checkLink` gets the
   * target of each link to a folder before the link is followed.
   */
  files(folder: string, depth: number, checkLink: CheckLink): Awaitable<string[]>;
  facts(path: string, text: string): Pick<FileFacts, "size" | "mtime" | "ctime">;
}

type CheckLink = (path: string, target: string) => void;

const TOO_MANY = `the folder holds more than ${CONTENT_LIMITS.entries} entries; name a smaller one`;

export const localDisk: Disk = {
  realFolder,
  read: readInside,
  files(folder, depth, checkLink) {
    let seen = 0;
    const walk = (dir: string, levels: number): string[] =>
      readdirSync(join(folder, dir), { withFileTypes: true }).flatMap((entry) => {
        if (++seen > CONTENT_LIMITS.entries) throw new Error(TOO_MANY);
        if (entry.name.startsWith(".")) return [];
        const path = dir + entry.name;
        const target = entry.isSymbolicLink() ? realFolder(join(folder, path)) : undefined;
        if (!entry.isDirectory() && target === undefined) return path;
        if (levels === 1) return [];
        if (target !== undefined) checkLink(path, target);
        return walk(`${path}/`, levels - 1);
      });
    return walk("", depth);
  },
  facts(path) {
    const { size, mtime, ctime } = statSync(path);
    return { size, mtime, ctime };
  },
};

/** Makes one call to a machine. Where answers are recorded, `key` tells it from the others. */
type CallMachine = <T>(
  key: unknown,
  call: (machine: Machine, caller: Caller) => Promise<T>,
) => Promise<T>;

/** Another machine's disk. Links to folders are not followed there. */
export function remoteDisk(callMachine: CallMachine): Disk {
  return {
    realFolder: (path) =>
      callMachine(["folder", path], (machine, caller) => machine.resolveFolder(path, caller)),
    read: (root, path) =>
      callMachine([root, path], (machine, caller) => machine.readFile(root, path, caller)),
    async files(cwd, depth) {
      const args = `. -maxdepth ${depth} -name .?* -prune -o ! -type d -print`.split(" ");
      const found = await callMachine([cwd, args], (machine, caller) =>
        machine.exec({ cwd, program: "find", args, brief: true }, caller),
      );
      const paths = outputOf(found).match(/(?<=^\.\/).+/gm) ?? [];
      if (paths.length > CONTENT_LIMITS.entries) throw new Error(TOO_MANY);
      return paths;
    },
    facts: (_path, text) => ({ size: Buffer.byteLength(text) }),
  };
}

const OUTSIDE = "leads outside the content root";

/** The folder that confines a set of documents, for one request. Paths are relative to it. */
export class ContentRoot {
  private real?: Promise<string>;
  private readonly listings = new Map<string, Promise<string[] | undefined>>();
  private readonly texts = new Map<string, Promise<string | undefined>>();

  constructor(
    private readonly disk: Disk,
    /** Absolute. */
    readonly path: string,
    /** The workspace that it must stay inside, if it is a workspace's own. */
    private readonly workspace?: string,
  ) {}

  /** The files in a folder, relative to it. Undefined when there is no such folder. */
  files(dir: string, depth: number): Promise<string[] | undefined> {
    return remember(this.listings, `${depth}/${dir}`, async () => {
      const root = await this.resolve();
      const confine = (path: string, target: string) => {
        if (!isInside(root, target)) throw new Error(`${posix.join(dir, path)}: ${OUTSIDE}`);
      };
      const full = posix.resolve(root, dir);
      confine(".", full);
      const folder = await this.disk.realFolder(full);
      if (folder === undefined) return undefined;
      confine(".", folder);
      return this.disk.files(folder, depth, confine);
    });
  }

  /** Undefined for anything but a regular file. */
  read(path: string): Promise<string | undefined> {
    return remember(this.texts, path, async () => {
      try {
        return await this.disk.read(await this.resolve(), path);
      } catch (cause) {
        // A machine's error calls every root a workspace.
        if (failureOf(cause).code !== "outside") throw cause;
        throw new Error(`${path}: ${OUTSIDE}`, { cause });
      }
    });
  }

  facts(path: string, text: string): ReturnType<Disk["facts"]> {
    return this.disk.facts(posix.join(this.path, path), text);
  }

  private resolve(): Promise<string> {
    return (this.real ??= (async () => {
      const real = await this.disk.realFolder(this.path);
      if (this.workspace !== undefined && !isInside(this.workspace, real ?? this.path)) {
        throw new Error("content.root leads outside the workspace");
      }
      if (real !== undefined) return real;
      throw new Error(`content.root: there is no folder '${posix.basename(this.path)}'`);
    })());
  }
}

/** Returns the cached value for a key, and creates it on first use. */
export function remember<K, V>(cache: Map<K, V>, key: K, create: () => V): V {
  let value = cache.get(key);
  if (value === undefined) cache.set(key, (value = create()));
  return value;
}
