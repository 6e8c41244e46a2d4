import { giteaDriver } from "../../../support/forges/drivers.js";
import { forgeScene } from "../../../support/forges/scene.js";
import { shareGitea } from "../../../support/gitea/index.js";
import { testWith } from "../../../support/programs.js";
import { eventually } from "../../../support/sandbox.js";
import { test as anyTest } from "../../../support/test.js";

const test = testWith("gitea");
const driver = giteaDriver(shareGitea(anyTest, { actions: true }));

const job = (name) => `  ${name}: { runs-on: any, steps: [{ run: npm run ${name} }] }\n`;
const WORKFLOW = `name: CI\non: push\njobs:\n${job("lint")}${job("test")}`;

/** Registers as a runner of Actions, and gives a function that fails its next job with a log. */
async function playRunner({ gitea, repositories }) {
  const headers = { "content-type": "application/json" };
  async function call(method, body) {
    const url = `${gitea.url}/api/actions/runner.v1.RunnerService/${method}`;
    const response = await fetch(url, { method: "POST", headers, body: JSON.stringify(body) });
    if (!response.ok) throw new Error(`${method}: ${await response.text()}`);
    return response.json();
  }
  const { token } = await repositories.main.api("POST", "/actions/runners/registration-token");
  const { runner } = await call("Register", { name: "runner", token, labels: ["any"] });
  Object.assign(headers, { "x-runner-uuid": runner.uuid, "x-runner-token": runner.token });

  return async (logOf) => {
    const task = await eventually(async () => (await call("FetchTask", {})).task);
    const time = new Date().toISOString();
    const rows = logOf(task.context.job).map((content) => ({ time, content }));
    await call("UpdateLog", { taskId: task.id, rows, noMore: true });
    await call("UpdateTask", { state: { id: task.id, result: "RESULT_FAILURE", stoppedAt: time } });
  };
}

test("each job of the server's own Actions gives the end of its failing step", async (t) => {
  const { box, forge, push, open, read } = await forgeScene(t, driver);
  const failNext = await playRunner(forge);
  box.commit("app", { ".gitea/workflows/ci.yml": WORKFLOW });
  await push(["feat"]);
  await open();
  const logOf = (name) => [`${name} is broken`, "  ❌  Failure - Main npm", "Cleaning up"];
  await failNext(logOf);
  await failNext(logOf);
  const { failures } = await read(["failures"]);
  t.deepEqual(
    failures.map(({ name, excerpt, error }) => ({ name, excerpt, error })),
    ["lint", "test"].map((name) => ({
      name: `CI / ${name} (push)`,
      excerpt: `${name} is broken\n  ❌  Failure - Main npm`,
      error: undefined,
    })),
  );
});

test("an objection's words count while it stands, and a draft's comments never", async (t) => {
  const { forge, open, read, expect } = await forgeScene(t, driver);
  const pull = await open();
  const comments = [{ path: "shared.txt", new_position: 1, body: "Draft" }];
  await pull.api("POST", "/reviews", { event: "PENDING", body: "Draft", comments });
  await pull.review("REQUEST_CHANGES", forge.gitea.users.guest);
  await expect({ comments: [] });
  await pull.requestChanges();
  t.like(await read(["comments"]), {
    comments: [{ path: null, line: null, author: "reviewer", text: "REQUEST_CHANGES" }],
  });
  await pull.approve();
  await expect({ comments: [] });
});
