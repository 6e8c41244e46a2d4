// A real server's attempts at a merge cannot be timed, so this rule is tested on its answers.
import { readMergeable } from "../../../../dist/plugins/forges/gitea/details.js";
import { test } from "../../../support/test.js";

test("two answers of false are a conflict only against one commit of the base", async (t) => {
  const info = {
    mergeable: false,
    merge_base: "fork",
    base: { sha: "new" },
    head: { sha: "head" },
  };
  const pull = { info, draft: false, headCommit: "head", number: 1, repository: { path: "" } };
  const longAgo = Date.now() - 60_000;
  const after = (mergeable, base, since = longAgo) =>
    readMergeable({ get: async () => info }, pull, {
      pull_request_draft: { value: false, since: longAgo },
      pull_request_mergeable: { value: mergeable, since: longAgo },
      pull_request_base_commit: { value: base, since },
    });
  t.is(await after("unknown", "new"), "conflicting");
  t.is(await after("unknown", "old"), "unknown");
  t.is(await after("unknown", "new", Date.now() + 60_000), "unknown");
  t.is(await after("conflicting", "old"), "conflicting");
});
