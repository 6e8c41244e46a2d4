import { sandbox } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";

const listed = (include) => ({ include_in_list: include });

test("include_in_list alone lists or hides a field of any layer, and keeps its definition", async (t) => {
  const box = sandbox(t);
  const own = "data: { mine: { cmd: echo x }, git_branch: { includeInList: false } }";
  box.repository("app", { ".fleetmeta.yaml": own });
  const data = { git_untracked: listed(true), git_sha: listed(false), mine: listed(true) };
  const host = await box.host({ paths: ["app"], trust: true, config: { data } });
  const { agents, notes } = await host.listAgents();
  t.like(agents[0].metadata, {
    git_untracked: 0,
    mine: "x",
    git_sha: undefined,
    git_branch: undefined,
  });
  t.is(notes, undefined);
  t.like((await host.getMetadata("app")).data, {
    git_untracked: { schema: { type: "number", include_in_list: true } },
    git_branch: { value: "main", schema: { include_in_list: false } },
  });
});

test("an untrusted workspace hides no column, and a name that is no field gets a note", async (t) => {
  const box = sandbox(t);
  box.repository("app", { ".fleetmeta.yaml": "data: { attention: { include_in_list: false } }" });
  const host = await box.host({ paths: ["app"], config: { data: { git_shaa: listed(true) } } });
  const { agents, notes } = await host.listAgents();
  t.true("attention" in agents[0].metadata);
  t.regex(notes[0], /'git_shaa', which has no cmd.*did you mean "git_sha"/);
});
