// Mounts that reach into a worktree, or lie within it. Only Linux lists those of other processes.
import { posix } from "node:path";
import { outputOf, type Workspace } from "fleetmeta/plugin";

/**
 * Prints its own mounts, an empty line, and then those of every process, whatever its user. Each has
 * a device, the folder of that device which is mounted, and the mount point.
 */
const LIST = `[ -r /proc/self/mountinfo ] || exit 0
awk '{ print $3, $4, $5 }' /proc/self/mountinfo && echo
cat /proc/[0-9]*/mountinfo 2>/dev/null | awk '!seen[$3, $4]++ { print $3, $4, $5 }'`;

const isInside = (folder: string, path: string) => `${path}/`.startsWith(posix.join(folder, "/"));

/** A sentence for each mount that a removal would empty: git deletes right through them. */
export async function describeMounts(workspace: Workspace): Promise<string[]> {
  const [own = [], all = []] = await workspace.share("mounts", () => listMounts(workspace), {
    across: "machine",
  });
  const { path } = workspace;
  const within = own.find(({ point }) => isInside(path, point));
  if (within) return [`Something is mounted at ${within.point}`];
  // A later mount covers the earlier ones at and below its point.
  const home = own.findLast(({ point }) => isInside(point, path));
  if (!home) return [];
  const onDevice = posix.join(home.folder, posix.relative(home.point, path));
  const lent = all.find(
    ({ device, folder }) => device === home.device && isInside(onDevice, folder),
  );
  return lent ? [`A container or sandbox has it mounted at ${lent.point}`] : [];
}

async function listMounts(workspace: Workspace) {
  workspace.expireAt(0);
  const result = await workspace.exec("sh", ["-c", LIST], { brief: true, maxOutput: 2 ** 26 });
  const unescape = (text: string) =>
    text.replace(/\\([0-7]{3})/g, (_, octal: string) => String.fromCharCode(parseInt(octal, 8)));
  return outputOf(result)
    .split("\n\n")
    .filter(Boolean)
    .map((section) =>
      section.split("\n").map((line) => {
        const [device = "", folder = "", point = ""] = line.split(" ").map(unescape);
        return { device, folder, point };
      }),
    );
}
