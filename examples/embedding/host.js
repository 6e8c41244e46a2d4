// Prints the worktrees that hold uncommitted work: node host.js [PATH...]
import { createHost } from "fleetmeta";

const host = await createHost({ paths: process.argv.slice(2), watch: false });
try {
  const { agents, undetermined_count } = await host.listAgents({
    fields: ["git_branch"],
    where: "git_dirty=true",
  });
  for (const { name, metadata } of agents) {
    console.log(`${name} has uncommitted work on ${metadata.git_branch ?? "a detached HEAD"}`);
  }
  if (undetermined_count > 0) console.log(`${undetermined_count} could not be checked`);
} finally {
  await host.dispose();
}
