// Random lives of branches in real repositories, checked against what git itself still holds.
import { spawnSync } from "node:child_process";
import fc from "fast-check";
import { test } from "../../../support/test.js";
import { ANY_AGE, fleet } from "./support.js";

const NAMES = ["red", "green", "blue"];
const STEPS_PER_SEED = 80;

/** Each gets the step, with `git` for its worktree and `app` for the main checkout. */
const OPERATIONS = {
  commit: ({ git, write }) => (write(), git("add", "--all"), git("commit", "-m", "Work")),
  edit: ({ write }) => write(),
  amend: ({ git, write }) => (write(), git("add", "--all"), git("commit", "--amend", "--no-edit")),
  revert: ({ git }) => git("revert", "--no-edit", "HEAD"),
  undo: ({ git }) => git("reset", "--hard", "HEAD~1"),
  push: ({ git }) => git("push", "--force", "origin", "HEAD"),
  squash: ({ app, name }) => app("merge", "--squash", name) && app("commit", "-m", "Squash"),
  merge: ({ app, name }) => app("merge", "--no-edit", name),
  pick: ({ app, name }) => app("cherry-pick", name),
  revertMain: ({ app }) => app("revert", "--no-edit", "HEAD"),
  pushMain: ({ app }) => app("push", "origin", "main"),
  rebase: ({ git }) => git("rebase", "origin/main") ?? git("rebase", "--abort"),
  mergeMain: ({ git }) => git("merge", "--no-edit", "main"),
  prune: ({ app, name }) => app("push", "origin", `:${name}`),
  detach: ({ git }) => git("switch", "--detach"),
  reuseName({ app, name, other }) {
    app("worktree", "remove", "--force", `../${name}`);
    app("branch", "-D", name);
    app("worktree", "add", "-b", name, `../${name}`, name === other ? "main" : other);
  },
};
const WEIGHTED = [
  ...Object.keys(OPERATIONS),
  ...["commit", "commit", "commit", "commit", "squash", "squash", "pushMain", "reuseName"],
];
const anyStep = fc.record({
  operation: fc.constantFrom(...WEIGHTED),
  name: fc.constantFrom(...NAMES),
  other: fc.constantFrom(...NAMES),
});

for (const seed of [1, 2, 3]) {
  test(`safe_to_remove is never true over work that exists nowhere else (seed ${seed})`, async (t) => {
    const box = fleet(t);
    for (const name of NAMES) box.branch(name);
    const host = await box.host({ paths: ["app"], config: { plugins: ANY_AGE } });
    const gitIn =
      (folder) =>
      (...args) => {
        const options = { cwd: box.path(folder), env: box.env, encoding: "utf8" };
        const { status, stdout } = spawnSync("git", args, options);
        return status === 0 ? stdout : undefined;
      };
    const app = gitIn("app");
    const done = [];
    const seen = new Set();

    for (const step of fc.sample(anyStep, { seed, numRuns: STEPS_PER_SEED, unbiased: true })) {
      const git = gitIn(step.name);
      // Every piece of work is a file of its own.
      const write = () => box.write(step.name, { [`work-${done.length}`]: `${done.length}\n` });
      OPERATIONS[step.operation]({ ...step, git, app, write });
      app("reset", "--hard");
      done.push(`${step.operation} ${step.name} ${step.other}`);

      const { agents } = await host.listAgents({
        fields: ["attention", "safe_to_remove", "git_branch"],
      });
      const safe = agents.filter(({ metadata }) => metadata.safe_to_remove);
      for (const { metadata } of agents)
        seen.add(`${metadata.attention} ${metadata.safe_to_remove}`);
      // A clean-up deletes all of these at once, with their branches.
      const deleted = safe.map(({ metadata }) => `--exclude=${metadata.git_branch}`);
      const kept = ["--remotes", ...deleted, "--branches"];
      for (const { name } of safe)
        t.deepEqual(lostWith(gitIn(name), kept), [], `${name}: ${done.join(", ")}`);
    }
    for (const outcome of ["merged true", "null true", "unpushed false"])
      t.true(seen.has(outcome), outcome);
    t.false(seen.has("unknown false"));
  });
}

/** What only this worktree has: uncommitted files, new files, and deletions of files that main keeps. */
function lostWith(git, kept) {
  const lines = (...args) =>
    git(...args)
      .split("\n")
      .filter(Boolean);
  const files = (filter, ...range) =>
    lines("log", "--format=", "--name-only", "--no-renames", `--diff-filter=${filter}`, ...range);
  const present = lines("ls-files");
  const only = (filter) => {
    const [own, elsewhere] = [files(filter, "HEAD", "--not", ...kept), files(filter, ...kept)];
    return own.filter((file) => !elsewhere.includes(file));
  };
  const inMain = lines("ls-tree", "--name-only", "main");
  return [
    ...lines("status", "--porcelain"),
    ...only("A").filter((file) => present.includes(file)),
    ...only("D").filter((file) => !present.includes(file) && inMain.includes(file)),
  ];
}
