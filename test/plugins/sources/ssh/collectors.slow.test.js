import { REMOTE, startGitHub } from "../../../support/github/index.js";
import { testWith } from "../../../support/programs.js";
import { sandbox, valuesOf } from "../../../support/sandbox.js";
import { startSshd } from "../../../support/sshd.js";

const test = testWith("sshd", "ssh", "task");
const timeouts = { field: 60, collection: 120 };

const FILES = {
  "package.json": '{ "version": "1.2.3" }',
  ".fleetmeta.yaml": `
variables:
  note: { cmd: "cat note.txt" }
data:
  shout: { cmd: "echo {{ note }} {{ git_branch }} | tr a-z A-Z", type: string }
`,
  "note.txt": "it's $(done)",
  "Taskfile.yml": `
version: "3"
tasks:
  answer: { meta: { include_in_list: true }, cmds: ["echo 42"] }
`,
};

const thirdParty = {
  apiVersion: 1,
  name: "node-package",
  setup: () => ({
    async collect(workspace) {
      const text = await workspace.readFile("package.json");
      const files = async () => (await workspace.exec("ls")).stdout.trim().split("\n");
      return {
        package_version: { type: "string", read: () => JSON.parse(text).version },
        files: { type: "json", read: files },
      };
    },
  }),
};

test("every collector gives the same fields over SSH as it does locally", async (t) => {
  const box = sandbox(t);
  const [sshd, github] = await Promise.all([startSshd(t, box), startGitHub(t)]);
  box.repository("app", FILES);
  box.git("app", "remote", "add", "origin", REMOTE);
  box.git("app", "update-ref", "refs/remotes/origin/main", "HEAD");
  box.git("app", "switch", "--create", "feat");
  const commit = box.commit("app", { "feature.txt": "" });
  box.write("app", { "untracked.txt": "" });
  const { number } = github.pullRequest({ branch: "feat", commit, checks: [{ name: "test" }] });
  const workspaces = [sshd.entry("app", { trust: true }), { path: box.path("app"), trust: true }];
  const host = await box.host({
    config: { ...github.config, workspaces, timeouts },
    env: github.env,
    plugins: [thirdParty],
  });

  const { agents } = await host.listAgents();
  t.deepEqual(agents[1].metadata, agents[0].metadata);
  const branches = Object.values(github.requests[0].variables).filter((each) => each === "feat");
  t.is(branches.length, 2, "both are looked up in one request");

  const [far, near] = [await host.getMetadata("box:app"), await host.getMetadata("app")];
  // The two are peers, so each names the other as its overlap.
  const comparable = ({ data }) => ({
    ...data,
    change_overlaps: data.change_overlaps.value.length,
    change_overlap_summary: data.change_overlap_summary.value.paths,
    change_checkout: typeof data.change_checkout.value,
    pull_request_checked_at: typeof data.pull_request_checked_at.value,
  });
  t.deepEqual(comparable(far), comparable(near));
  t.is(far.meta.errors, undefined);
  t.like(valuesOf(far), {
    git_base_ahead: 1,
    git_untracked: 1,
    shout: "IT'S $(DONE) FEAT",
    answer: 42,
    pull_request_number: number,
    pull_request_check_status: "passing",
    package_version: "1.2.3",
  });
  t.is(sshd.connections.made, 1);
});

test("a remote workspace's own commands run only after fleetmeta trust", async (t) => {
  const box = sandbox(t);
  const sshd = await startSshd(t, box);
  box.repository("app", FILES);
  box.write(".", { "config.yaml": JSON.stringify({ workspaces: [sshd.entry("app")], timeouts }) });
  const cli = (...args) => box.cli([...args, "--config", "config.yaml"]);
  const answer = async () =>
    JSON.parse((await cli("show", "box:app", "--json")).stdout).data.answer;

  t.like(await answer(), {
    value: null,
    error: "Taskfile.yml is not trusted; run: fleetmeta trust box:app",
  });
  t.is((await cli("trust", "box:app", "--yes")).exitCode, 0);
  t.is((await answer()).value, 42);
});
