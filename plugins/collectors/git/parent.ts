// The branch beneath the checked-out one in a stack. Git records none, so the reflogs must tell.
import { posix } from "node:path";
import { readBase } from "./base.js";
import { readHead } from "./head.js";
import { compare } from "./history.js";
import { commitsMadeOn, latestOwnCommit, readInheritedStarts, readReflog } from "./reflog.js";
import { perHistory, readRefs } from "./refs.js";
import { gitLines, perRepository, type Repository } from "./repository.js";

interface Branch {
  name: string;
  commit: string;
  /** The commits that were once its tip, newest first. */
  tips: string[];
}

/**
 * The parent's name and commit, and `start`, the last of its commits that the checkout has. It is
 * `rewritten` if it no longer has that commit itself. Null for a branch that grows from the base.
 */
export async function readParent(repo: Repository) {
  const [head, base, starts] = await Promise.all([
    readHead(repo),
    readBase(repo),
    readInheritedStarts(repo),
  ]);
  if (head.commit === null || !base) return null;
  const args = ["rev-list", "--topo-order", head.commit, `^${base.commit}`, "--"];
  const commits = await perHistory(repo, args.join(" "), () => gitLines(repo, args));
  const cut = commits.find((commit) => starts.includes(commit));
  if (cut === undefined) return null;

  const makers = (await branchesWithWork(repo)).filter(({ tips }) => tips.includes(cut));
  const parent = makers.find(({ name }) => name !== head.branch);
  if (!parent) return null;
  // It may have merged later commits of its parent since.
  const start = parent.tips.find((tip) => commits.includes(tip)) ?? cut;
  const rewritten = (await compare(repo, start, parent.commit)).ahead > 0;
  return { name: parent.name, commit: parent.commit, start, rewritten };
}

/** The local branches that have made commits, and have not abandoned them. */
function branchesWithWork(repo: Repository): Promise<Branch[]> {
  return perRepository(repo, "branches with work", async () => {
    await readRefs(repo);
    await repo.workspace.watch({ path: posix.join(repo.commonDir, "refs/heads"), depth: "tree" });
    const format = "--format=%(refname:lstrip=2) %(objectname)";
    const lines = await gitLines(repo, ["for-each-ref", format, "refs/heads"]);
    const branches = lines.map(async (line) => {
      const [name = "", commit = ""] = line.split(" ");
      if (latestOwnCommit(await readReflog(repo, name), commit) === undefined) return [];
      return { name, commit, tips: await commitsMadeOn(repo, name) };
    });
    return (await Promise.all(branches)).flat();
  });
}
