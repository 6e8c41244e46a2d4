import { startCoder } from "../../../support/coder/index.js";
import { overHttp, overStdio } from "../../../support/mcp.js";
import { eventually, sandbox } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";

const HINTS = {
  list_agent_projects: "reads",
  list_agent_roles: "reads",
  create_agent: "writes",
  start_agent: "writes",
  stop_agent: "destroys",
  restart_agent: "destroys",
  delete_agent: "destroys",
};

async function configured(t, manage) {
  const box = sandbox(t);
  const coder = await startCoder(t);
  box.write(".", { "config.yaml": JSON.stringify({ workspaces: [{ ...coder.entry, manage }] }) });
  return { box, coder, args: ["--config", "config.yaml"], env: coder.env };
}

function hintsOf({ tools }) {
  const effect = ({ readOnlyHint, destructiveHint }) =>
    readOnlyHint ? "reads" : destructiveHint ? "destroys" : "writes";
  const own = tools.filter(({ name }) => name in HINTS);
  return Object.fromEntries(own.map(({ name, annotations }) => [name, effect(annotations)]));
}

test("a client creates, lists, restarts, stops, starts and deletes an agent", async (t) => {
  const { box, coder, ...options } = await configured(t, true);
  const client = await overStdio(t, box, options);
  const { call } = client;
  const agent_name = "fix-login";
  const until = (holds) => eventually(async () => holds((await call("list_agents")).agents[0]));
  const isUp = ({ status }) => status !== "offline";
  t.deepEqual(hintsOf(client), HINTS);
  t.like(await call("list_agent_projects"), { projects: [{ name: "App" }], total_count: 2 });
  t.like(await call("list_agent_roles", { project: "App" }), { total_count: 2 });

  const agent = { name: agent_name, project: "App", spec: "Fix the login" };
  await t.throwsAsync(call("create_agent", { ...agent, spec: " " }), { message: /must say what/ });
  const created = await call("create_agent", agent);
  const [workspace] = coder.model.live;
  const facts = { name: agent_name, workspace_id: workspace.id, role: "Coder", project: "App" };
  t.like(created, { ...facts, status: "offline" });

  workspace.home = box.write("far", {});
  await until(isUp);
  for (const step of ["Reading", "Editing", "Testing"])
    coder.model.report(workspace, "working", step);
  t.like((await call("show_agent", { agent_name })).agent, {
    ...facts,
    spec: agent.spec,
    status: "busy",
    current_task: "Testing",
  });
  t.like(await call("show_agent_task_history", { agent_name, page: 2, page_size: 2 }), {
    tasks: [{ state: "working", message: "Reading" }],
    total_count: 3,
    total_pages: 2,
  });

  t.like(await call("restart_agent", { agent_name }), { agent_name });
  await until(isUp);
  await call("stop_agent", { agent_name });
  await until(({ status_detail }) => status_detail === "the workspace is stopped");
  await call("start_agent", { agent_name });
  await until(isUp);
  await t.throwsAsync(call("delete_agent", { agent_name: "FIX-LOGIN" }), { message: /exact name/ });
  await t.throwsAsync(call("delete_agent", { agent_name }), {
    message: /cannot be checked.*force: true/,
  });
  await call("delete_agent", { agent_name, force: true });
  await until((row) => !row);
  t.deepEqual(
    [...coder.model.builds.values()].map(({ transition }) => transition),
    ["start", "stop", "start", "stop", "start", "delete"],
  );
});

test("without manage: true, none of the tools exists", async (t) => {
  const { box, args, env } = await configured(t, undefined);
  const client = await overStdio(t, box, { args, env });

  t.deepEqual(hintsOf(client), {});
  await t.throwsAsync(client.call("delete_agent", { agent_name: "a" }), { message: /not found/ });
});

test("over HTTP, the tools exist only with FLEETMETA_TOKEN", async (t) => {
  const { box, args, env } = await configured(t, true);
  for (const [token, hints] of [
    [undefined, {}],
    ["a-long-enough-token-for-the-server", HINTS],
  ]) {
    const { url } = await box.serve(args, { env: { ...env, FLEETMETA_TOKEN: token } });
    t.deepEqual(hintsOf(await overHttp(t, url, { token })), hints);
  }
});
