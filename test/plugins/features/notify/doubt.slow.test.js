// What counts as a new match when a value is in doubt for a while.
import { runWorkers } from "fleetmeta/testing";
import { stale } from "fleetmeta/plugin";
import { configure } from "../../../support/configure.js";
import { send } from "../../../support/doors.js";
import { testWith } from "../../../support/programs.js";
import { eventually, sandbox } from "../../../support/sandbox.js";
import { startSshd } from "../../../support/sshd.js";
import { test } from "../../../support/test.js";
import { report, webhook } from "./support.js";

test("a match that is unknown, stale or unreadable for a while is not new, and one that ended is", async (t) => {
  const hook = await webhook(t);
  const when = "build=red";
  let read = () => "red";
  let seen;
  const build = {
    apiVersion: 1,
    name: "build",
    setup: () => ({
      collect: () => ({ build: { type: "string", read: () => read() } }),
      workers: {
        // It shares the rule's list, so the test can tell when the rule has seen a change.
        observer: {
          async run({ fleet }) {
            const extraFields = ["attention", "attention_reason", "git_branch", "pull_request_url"];
            for await (const list of fleet.follow({ where: when, fields: [], extraFields })) {
              seen = list;
            }
          },
        },
      },
    }),
  };
  const become = (next, count) => {
    read = next;
    return eventually(() => seen.total_count === count);
  };
  const scenario = {
    sandbox: sandbox(t),
    plugins: [build],
    config: { notify: [{ when, url: hook.url, format: "text" }] },
  };

  await runWorkers("notify", scenario, async () => {
    await hook.request(1);
    const doubts = [
      () => "unknown",
      () => stale("green", Date.now(), "the host is down"),
      () => Promise.reject(new Error("no answer")),
    ];
    for (const doubt of doubts) {
      await become(doubt, 0);
      t.deepEqual(seen.ruled_out, []);
      await become(() => "red", 1);
    }
    await become(() => "green", 0);
    t.is(seen.ruled_out.length, 1);
    t.is(hook.requests.length, 1);
    await become(() => "red", 1);
    await hook.request(2);
  });
  t.deepEqual(hook.bodies(), Array(2).fill("workspace: Matches build=red"));
});

testWith("sshd", "ssh")("an outage of a workspace's host repeats nothing", async (t) => {
  const box = sandbox(t);
  const [sshd, hook] = await Promise.all([startSshd(t, box), webhook(t)]);
  box.repository("far");
  box.write("far", { uncommitted: "" });
  const notify = [{ when: "attention=unpushed|needs_input", url: hook.url }];
  const workspaces = [sshd.entry("far"), box.write("near", {})];
  configure(box, { workspaces, notify, timeouts: { field: 60, collection: 120 } });
  const server = await box.serve();
  const told = () => hook.bodies().map((body) => JSON.parse(body).agents[0].metadata.attention);
  const remoteHasErrors = async () =>
    (await send(server.url, "/agents")).body.agents.some(({ errors }) => errors);
  await hook.request(1);

  sshd.stop();
  await eventually(remoteHasErrors);
  await report(server, "near", "waiting", "During the outage");
  await hook.request(2);
  await sshd.resume();
  await eventually(async () => !(await remoteHasErrors()));
  await report(server, "near", "waiting", "After it");
  await hook.request(3);
  t.deepEqual(told(), ["unpushed", "needs_input", "needs_input"]);
});
