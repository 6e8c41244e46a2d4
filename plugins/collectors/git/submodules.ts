import { posix } from "node:path";
import { watchFiles } from "./config.js";
import { perCheckout, repositoryAt, type Repository } from "./repository.js";
import { git } from "./run.js";

/** The checked-out repositories that the index links to, whether or not `.gitmodules` names them. */
export function readSubmodules(repo: Repository): Promise<Repository[]> {
  return perCheckout(repo, "submodules", async () => {
    await watchFiles(repo, [posix.join(repo.gitDir, "index")]);
    const index = await git(repo, ["ls-files", "--stage", "-z"]);
    const links = [...index.matchAll(/(?:^|\0)160000 [^\t]*\t([^\0]*)/g)];
    const tops = new Set(links.map(([, path = ""]) => posix.join(repo.top, path)));
    const found = await Promise.all([...tops].map((top) => repositoryAt(repo, top)));
    return found.flatMap((each) => (each && !each.bare ? each : []));
  });
}

/** The submodules at every depth. */
export async function allSubmodules(repo: Repository): Promise<Repository[]> {
  const direct = await readSubmodules(repo);
  return [...direct, ...(await Promise.all(direct.map(allSubmodules))).flat()];
}
