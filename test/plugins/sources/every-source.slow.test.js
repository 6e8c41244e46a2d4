import { startCoder } from "../../support/coder/index.js";
import { configure } from "../../support/configure.js";
import { devContainerLabels, DOCKER_PROGRAMS, startDocker } from "../../support/docker.js";
import { startGitea } from "../../support/gitea/index.js";
import { REMOTE as ON_GITHUB, startGitHub } from "../../support/github/index.js";
import { REMOTE as ON_GITLAB, startGitLab } from "../../support/gitlab/index.js";
import { testAsRootWith } from "../../support/programs.js";
import { eventually, sandbox } from "../../support/sandbox.js";
import { startSshd } from "../../support/sshd.js";

const test = testAsRootWith("ssh", "sshd", "gitea", ...DOCKER_PROGRAMS);
const FIELDS = ["git_branch", "pull_request_url", "pull_request_check_status", "attention"];

/** Gives the repository's folder a branch of this name, as if it had been pushed. Returns its commit. */
function pushedBranch(box, folder, remote, branch) {
  box.git(folder, "remote", "add", "origin", remote);
  box.git(folder, "update-ref", "refs/remotes/origin/main", "main");
  box.git(folder, "switch", "--force-create", branch);
  const commit = box.commit(folder, { [branch]: "" });
  box.git(folder, "update-ref", `refs/remotes/origin/${branch}`, commit);
  box.git(folder, "branch", `--set-upstream-to=origin/${branch}`);
  return commit;
}

test("one list has every kind of workspace, with pull requests from every forge", async (t) => {
  const box = sandbox(t);
  const docker = await startDocker(t, box);
  const sshd = await startSshd(t, box, { direct: true });
  const [coder, github, gitlab] = [await startCoder(t), await startGitHub(t), await startGitLab(t)];
  const gitea = await startGitea(t);

  // A local worktree, on Gitea.
  const onGitea = await gitea.repository("app");
  box.git(box.repository("app"), "worktree", "add", "../near");
  pushedBranch(box, "near", onGitea.url, "login");
  await onGitea.push(box, "near", "main", "login");
  const pull = await onGitea.open({ head: "login" });
  await pull.status("test", "failure");
  await eventually(async () => (await pull.read()).mergeable);

  // An SSH host, on GitHub.
  const far = pushedBranch(box, box.repository("far"), ON_GITHUB, "search");
  github.pullRequest({ branch: "search", commit: far, checks: [{ name: "test" }] });

  // A dev container, on GitLab.
  const shop = pushedBranch(box, box.repository("shop"), ON_GITLAB, "cart");
  gitlab.mergeRequest({ branch: "cart", commit: shop, jobs: [{ name: "test", status: "FAILED" }] });
  await docker.run("jolly_wu", {
    labels: devContainerLabels(box.path("shop")),
    args: [`--volume=${box.path("shop")}:/workspaces/shop`],
  });

  // A Coder workspace, on GitHub too.
  const cloud = pushedBranch(box, box.repository("cloud/app"), ON_GITHUB, "paging");
  github.pullRequest({ branch: "paging", commit: cloud, checks: [{ name: "test" }] });
  const { model } = coder;
  model.report(model.addWorkspace({ name: "cloud", home: box.path("cloud") }), "working");

  configure(box, {
    plugins: { ...github.config.plugins, ...gitlab.config.plugins, ...gitea.config.plugins },
    workspaces: [
      box.path("near"),
      sshd.entry("far"),
      { docker: "label=devcontainer.local_folder" },
      { ...coder.entry, path: "~/app" },
    ],
    timeouts: { field: 60, collection: 120 },
  });
  const env = { ...coder.env, ...github.env, ...gitlab.env, ...gitea.env };
  const list = await box.cli(["list", "--json", "--fields", FIELDS.join()], { env });

  t.is(list.exitCode, 0, list.stderr);
  const rows = JSON.parse(list.stdout).agents.map(({ name, metadata, errors }) => [
    name,
    errors ?? FIELDS.map((field) => metadata[field]),
  ]);
  const [hub, lab] = [ON_GITHUB, ON_GITLAB].map((remote) => remote.replace(/\.git$/, ""));
  t.deepEqual(Object.fromEntries(rows), {
    near: ["login", (await pull.read()).html_url, "failing", "checks_failing"],
    "box:far": ["search", `${hub}/pull/1`, "passing", "ready_to_merge"],
    "devcontainer:shop": ["cart", `${lab}/-/merge_requests/1`, "failing", "checks_failing"],
    cloud: ["paging", `${hub}/pull/2`, "passing", "ready_to_merge"],
  });
});
