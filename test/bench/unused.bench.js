// What built-in plugins cost someone who does not use them.
import { compareConfigs } from "./harness.js";
import { createWorktrees } from "./worktrees.js";

const UNUSED = ["docker", "gitlab-mr", "gitea-pr", "notify", "usage"];

export default async ({ box }) => {
  await createWorktrees(box).growTo(50);
  const plugins = Object.fromEntries(UNUSED.map((name) => [name, false]));
  // Both files mask something, so that reading them costs the same.
  const common = { log: false };
  box.write(".", {
    "with.yaml": JSON.stringify({ plugins: common }),
    "without.yaml": JSON.stringify({ plugins: { ...common, ...plugins } }),
  });

  for (const args of [
    ["show", "./app", "--fields", "git_branch"],
    ["list", "app", "--json"],
  ]) {
    const name = `${args[0]}, with ${UNUSED.join(", ")}`;
    await compareConfigs(box, name, args, { rounds: 41, atMost: 1.03 });
  }
};
