// The built-in collectors, in a Coder workspace whose folder is its home.
import { startCoder } from "../../../support/coder/index.js";
import { internalsOf } from "../../../support/internals.js";
import { testWith } from "../../../support/programs.js";
import { eventually, sandbox } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";

const QUERY = { fields: ["git_branch", "git_dirty", "team"], background: true };

const TASKFILE = `version: "3"
tasks:
  greeting: { meta: {}, cmds: [echo "héllo 100%"] }
  broken: { meta: {}, cmds: ["echo out of paper >&2; exit 3"] }
`;

async function withRepository(t, transport, files = {}) {
  const box = sandbox(t);
  const coder = await startCoder(t);
  const home = box.repository("far", {
    ".fleetmeta.yaml": "data:\n  team: { cmd: echo red }\n",
    ...files,
  });
  const workspace = coder.model.addWorkspace({ name: "a", home });
  const timeouts = { field: 60, collection: 120 };
  const config = { workspaces: [{ ...coder.entry, transport }], timeouts };
  const host = await box.host({ config, env: coder.env });
  const refresh = async () => (await internalsOf(host).fleet.list(QUERY)).agents[0];
  return { box, coder, host, workspace, refresh };
}

for (const transport of ["ssh", "mcp"]) {
  test(`${transport}: refreshing the built-in fields enters nothing until the next report`, async (t) => {
    const { box, coder, workspace, refresh } = await withRepository(t, transport);
    const visits = () => coder.ssh.sessions.length + coder.mcp.calls.length;
    const metadata = { git_branch: "main", git_dirty: false, team: "red" };
    t.like(await refresh(), { metadata, errors: undefined });
    const before = visits();

    box.git("far", "switch", "--create", "next");
    const stale = { metadata, failures: { coder: { code: "not_entered" } } };
    t.like(await refresh(), stale);
    t.like(await refresh(), stale);
    t.is(visits(), before);
    await eventually(() => coder.ssh.open === 0);

    coder.model.report(workspace, "working");
    t.like(await refresh(), { metadata: { ...metadata, git_branch: "next" } });
  });

  testWith("task")(`${transport}: a Taskfile gives its values and its failures`, async (t) => {
    const { host } = await withRepository(t, transport, { "Taskfile.yml": TASKFILE });
    const [{ metadata, errors }] = (
      await host.listAgents({ fields: ["team", "greeting", "broken"] })
    ).agents;
    t.deepEqual(metadata, { team: "red", greeting: "héllo 100%", broken: null });
    t.deepEqual(Object.keys(errors), ["broken"]);
    t.regex(JSON.stringify(errors.broken), /out of paper/);
  });
}

test("mcp: the files that tell what kind of repository it is travel in one call", async (t) => {
  const { coder, refresh } = await withRepository(t, "mcp");
  await refresh();
  const firstAsking = (file) => coder.mcp.commands.findIndex((command) => command.includes(file));
  t.not(firstAsking(".git/commondir"), -1);
  t.is(firstAsking(".git/config.worktree"), firstAsking(".git/commondir"));
});
