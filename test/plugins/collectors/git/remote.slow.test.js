import { utimesSync } from "node:fs";
import { startCoder } from "../../../support/coder/index.js";
import { cloned } from "../../../support/git.js";
import { test } from "../../../support/test.js";

test("over Coder's call transport, a status that hangs does not take the branch with it", async (t) => {
  const box = cloned(t);
  const coder = await startCoder(t);
  coder.model.addWorkspace({ name: "a", home: box.path("app") });
  // The filter never ends, and a changed time makes git run it.
  box.git("app", "config", "filter.slow.clean", "sleep 600");
  box.write("app", { ".gitattributes": "a.txt filter=slow\n" });
  utimesSync(box.path("app/a.txt"), 1, 1);

  const workspaces = [{ ...coder.entry, transport: "mcp" }];
  const config = { workspaces, timeouts: { field: 5, collection: 120 } };
  const host = await box.host({ config, env: coder.env });
  const [agent] = (await host.listAgents({ fields: ["git_branch", "git_dirty"] })).agents;
  t.is(agent.metadata.git_branch, "main");
  t.regex(agent.errors.git_dirty, /timed out/);
});
