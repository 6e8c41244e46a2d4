import type { PluginHost, Store, Workspace } from "fleetmeta/plugin";
import * as z from "zod";
import { gitFact, openCache } from "./context.js";
import { History } from "./history.js";
import type { Repository } from "./remotes.js";

/** Notices, without a request, that a base has moved, which may change whether a pull request merges. */
export class Bases {
  /** For each base, the pull request that some workspace last saw being merged into it. */
  private readonly merges: Store<{ number: number }>;

  constructor(host: PluginHost) {
    this.merges = openCache(host, "merges", z.object({ number: z.number() }));
  }

  /** Text that changes when the base is fetched anew or merged into. The caller depends on both. */
  async stateOf(workspace: Workspace, repository: Repository, branch: string): Promise<string> {
    const key = keyOf(repository, branch);
    await workspace.watch({ path: this.merges.fileOf(key), depth: "entry" });
    return JSON.stringify([this.merges.read(key)?.number, await fetchedTip(workspace, branch)]);
  }

  noteMerge(repository: Repository, branch: string, number: number): Promise<void> {
    return this.merges.write(keyOf(repository, branch), { number });
  }
}

const keyOf = ({ server, name }: Repository, branch: string) =>
  JSON.stringify([server.apiUrl, name, branch]);

/** The git plugin knows the default branch's commit for the whole repository. Another takes a process. */
async function fetchedTip(workspace: Workspace, branch: string): Promise<string> {
  const base = await gitFact<string | null>(workspace, "git_base").catch(() => null);
  if (base?.replace(/^[^/]+\//, "") === branch) return gitFact(workspace, "git_base_commit");

  const [{ common_dir: folder }, remotes] = await Promise.all([
    gitFact<{ common_dir: string }>(workspace, "git_folders"),
    gitFact<{ name: string }[]>(workspace, "git_remote_urls"),
  ]);
  const refs = remotes.map(({ name }) => `refs/remotes/${name}/${branch}`);
  await workspace.watch(...[...refs, "packed-refs", "reftable"].map((path) => `${folder}/${path}`));
  return new History(workspace, branch).remoteTips();
}
