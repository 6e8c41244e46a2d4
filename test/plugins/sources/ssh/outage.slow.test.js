import { rmSync } from "node:fs";
import { pidIn } from "../../../core/machines/remote/support.js";
import { isRunning } from "../../../support/processes.js";
import { testWith } from "../../../support/programs.js";
import { eventually, sandbox } from "../../../support/sandbox.js";
import { startSshd } from "../../../support/sshd.js";

const test = testWith("sshd", "ssh");
const PATIENT = { field: 60, collection: 120 };

/** A remote repository and a local one. */
async function fleetOf(t, options) {
  const box = sandbox(t);
  const sshd = await startSshd(t, box, options);
  box.repository("app");
  box.repository("near");
  const workspaces = [sshd.entry("app"), box.path("near")];
  return { box, sshd, config: { workspaces, timeouts: PATIENT } };
}

/** A plugin with these fields in every workspace. */
const offering = (fields) => ({
  apiVersion: 1,
  name: "probe",
  setup: () => ({ collect: fields }),
});

test("a dead host keeps its rows and last known values from one run to the next", async (t) => {
  const { box, sshd, config } = await fleetOf(t);
  box.write(".", { "config.yaml": JSON.stringify(config) });
  const run = async (...args) => {
    const { stdout, exitCode } = await box.cli([...args, "--json", "--config", "config.yaml"]);
    t.is(exitCode, 0);
    return JSON.parse(stdout);
  };
  const [before] = (await run("list")).agents;
  t.is(before.errors, undefined);
  sshd.stop();

  const [far, near] = (await run("list")).agents;
  t.like(far, { id: before.id, name: "box:app", project: "app", status: "unknown" });
  t.like(far.metadata, { git_branch: "main", git_sha: before.metadata.git_sha });
  t.is(far.metadata.attention, "unknown");
  t.regex(far.status_detail, /^cannot reach box: .*Connection refused$/);
  t.is(far.errors.ssh, far.status_detail);
  t.regex(far.errors.git_branch, /^stale since .*Connection refused$/);
  t.is(near.errors, undefined);

  const { git_branch } = (await run("show", "box:app")).data;
  t.like(git_branch, { value: "main", error: far.status_detail });
  t.true(Date.parse(git_branch.stale_since) <= Date.now());
  t.like(await run("list", "--where", "git_branch=main"), {
    total_count: 1,
    undetermined_count: 1,
  });
  const counts = async (where) => {
    const { total_count, undetermined_count } = await run("list", "--where", where);
    return [total_count, undetermined_count];
  };
  t.deepEqual(await counts("status=waiting"), [0, 1], "its agent may be waiting");
  t.deepEqual(await counts("status=unknown"), [2, 0]);
  t.deepEqual(await counts("status=waiting,name!=box:app"), [0, 0]);

  await sshd.resume();
  t.deepEqual((await run("list")).agents[0], before);
});

test("a host that was never reached is one row with ssh's own cause", async (t) => {
  const { box, sshd, config } = await fleetOf(t);
  rmSync(box.path("sshd/user_key"));
  const host = await box.host({ config });
  const [far] = (await host.listAgents()).agents;
  t.like(far, { name: `box:${box.path("app")}`, status: "unknown", metadata: {} });
  t.regex(far.errors.ssh, /Permission denied \(publickey\)/);
  t.is(sshd.connections.made, 1);
});

test("an unknown host key is refused without a prompt", async (t) => {
  const client = ["BatchMode no", "StrictHostKeyChecking ask"];
  const { box, config } = await fleetOf(t, { client });
  box.write(".", { "sshd/known_hosts": "" });
  const host = await box.host({ config });
  t.regex((await host.listAgents()).agents[0].status_detail, /Host key verification failed/);
});

test("a hanging host is waited for once, and picked up again when it is back", async (t) => {
  const { box, sshd, config } = await fleetOf(t);
  const host = await box.host({ config: { ...config, timeouts: { collection: 4 } } });
  const far = async () => (await host.listAgents()).agents[0];
  await eventually(async () => !(await far()).errors);
  sshd.freeze();
  const row = {
    status_detail:
      "cannot reach box: no answer within 3.6 s (to wait longer, raise timeouts.collection)",
    name: "box:app",
  };
  t.like(await far(), { ...row, metadata: { git_branch: "main" } });

  // Both are answered while one new attempt is still under way.
  const { made } = sshd.connections;
  t.like(await far(), row);
  t.like(await far(), row);
  t.is(await eventually(() => sshd.connections.made - made), 1);

  await sshd.resume();
  await eventually(async () => !(await far()).errors);
});

test("a connection lost in the middle of a collection gives the last known value", async (t) => {
  const { box, sshd, config } = await fleetOf(t);
  const script = "if [ -e slow ]; then echo $$ >pid; sleep 300; fi; echo 7";
  const plugin = offering((workspace) => ({
    count: {
      type: "number",
      read: async () => Number((await workspace.exec("sh", ["-c", script])).stdout),
    },
  }));
  const host = await box.host({ config, plugins: [plugin] });
  const count = async () => (await host.getMetadata("box:app", { fields: ["count"] })).data.count;
  t.is((await count()).value, 7);

  box.write("app", { slow: "" });
  const interrupted = count();
  await pidIn(box.path("app/pid"));
  sshd.drop();
  const { value, error, stale_since } = await interrupted;
  t.is(value, 7);
  t.regex(error, /^cannot reach box: /);
  t.truthy(stale_since);
});

test("a field's time limit ends its remote processes, and no other field", async (t) => {
  const { box, config } = await fleetOf(t);
  const plugin = offering((workspace) => ({
    stuck: {
      type: "json",
      timeout: 2,
      read: () => workspace.exec("sh", ["-c", "sleep 300 & echo $! >pid; wait"]),
    },
  }));
  const host = await box.host({ config, plugins: [plugin] });
  const { data } = await host.getMetadata("box:app", { fields: ["stuck", "git_branch"] });
  t.like(data, {
    stuck: { error: "timed out after 2 s; raise the field's timeout" },
    git_branch: { value: "main" },
  });
  const pid = await pidIn(box.path("app/pid"));
  await eventually(() => !isRunning(pid));
});
