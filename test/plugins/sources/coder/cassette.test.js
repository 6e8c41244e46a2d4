import nock from "nock";
import { readFileSync } from "node:fs";
import { PLANTED_SECRET, startCoder, USER } from "../../../support/coder/index.js";
import { CASSETTE, liveOneLife, NAME, SPEC } from "../../../support/coder/lifecycle.js";
import { createScrubber, PROJECT } from "../../../support/coder/scrub.js";
import { workspaceView } from "../../../support/coder/views.js";
import { sandbox } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";

test("an agent's whole life replays from the cassette, with the network locked", async (t) => {
  const { url, env, requests } = await startCoder(t);
  const exchanges = JSON.parse(readFileSync(CASSETTE, "utf8"));
  nock.define(
    exchanges.map((each) => ({ ...each, scope: url, response: JSON.stringify(each.response) })),
  );
  nock.disableNetConnect();

  const life = await liveOneLife({ url, env: { ...sandbox(t).env, ...env }, project: PROJECT });

  const role = life.roles.roles.find((each) => each.default).name;
  t.like(life.created, { name: NAME, status: "offline", role });
  t.like(life.running, { name: NAME, role, project: life.created.project });
  t.like(life.shown, { spec: SPEC, workspace_id: life.created.workspace_id });
  t.regex(life.taken, /is taken/);
  t.is(life.runningAgain.id, life.running.id);
  t.is(life.gone, undefined);
  t.deepEqual(nock.pendingMocks(), []);
  t.deepEqual(requests, []);
});

test("scrubbing keeps no secret, name, message or id of a deployment", async (t) => {
  const { model } = await startCoder(t);
  const workspace = model.addWorkspace({ name: "private-name" });
  model.report(workspace, "working", "private message", { uri: "https://private.example.com" });

  const scrubbed = createScrubber("app-dev").scrub(workspaceView(workspace));

  t.like(scrubbed, {
    latest_build: { status: "running" },
    latest_app_status: { state: "working" },
  });
  t.notRegex(
    JSON.stringify(scrubbed),
    new RegExp([PLANTED_SECRET, USER, "private", "app-dev", workspace.id].join("|")),
  );
});
