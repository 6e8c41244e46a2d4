// The built-in collectors, in a Coder workspace whose folder is its home.
import test from "ava";
import { startCoder } from "../../../support/coder/index.js";
import { eventually, sandbox } from "../../../support/sandbox.js";

const QUERY = { fields: ["git_branch", "git_dirty", "team"], background: true };

async function withRepository(t, transport) {
  const box = sandbox(t);
  const coder = await startCoder(t);
  const home = box.repository("far", { ".fleetmeta.yaml": "data:\n  team: { cmd: echo red }\n" });
  const workspace = coder.model.addWorkspace({ name: "a", home });
  const timeouts = { field: 60, collection: 120 };
  const config = { workspaces: [{ ...coder.entry, transport }], timeouts };
  const { fleet } = await box.host({ config, env: coder.env });
  const refresh = async () => (await fleet.list(QUERY)).agents[0];
  return { box, coder, workspace, refresh };
}

for (const transport of ["ssh", "mcp"]) {
  test(`${transport}: refreshing the built-in fields enters nothing until the next report`, async (t) => {
    const { box, coder, workspace, refresh } = await withRepository(t, transport);
    const visits = () => coder.ssh.sessions.length + coder.mcp.calls.length;
    const metadata = { git_branch: "main", git_dirty: false, team: "red" };
    t.like(await refresh(), { metadata, errors: undefined });
    const before = visits();

    box.git("far", "switch", "--create", "next");
    t.like(await refresh(), { metadata, errors: undefined });
    t.like(await refresh(), { metadata, errors: undefined });
    t.is(visits(), before);
    await eventually(() => coder.ssh.open === 0);

    coder.model.report(workspace, "working");
    t.like(await refresh(), { metadata: { ...metadata, git_branch: "next" } });
  });
}
