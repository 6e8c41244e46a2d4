import { sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

test("a server takes reports from a POST and from report --url", async (t) => {
  const box = sandbox(t);
  box.write("agents", { "a/file": "", "b/file": "" });
  const env = { FLEETMETA_TOKEN: "a-long-enough-token" };
  const headers = { authorization: `Bearer ${env.FLEETMETA_TOKEN}` };
  const { url } = await box.serve(["agents/*"], { env });
  const agent = async (name) =>
    (await (await fetch(`${url}/agents/${name}`, { headers })).json()).agent;
  async function post(name, body, options = { headers }) {
    const response = await fetch(`${url}/agents/${name}/status`, {
      method: "POST",
      body,
      ...options,
    });
    return [response.status, await response.json()];
  }

  const body = '{"status":"failed","message":"No disk"}';
  t.deepEqual(await post("a", body), [200, { agent_name: "a", status: "failed" }]);
  t.like(await agent("a"), { status: "idle", current_task: "No disk" });
  t.like(await agent("a"), { metadata: { data: { attention: { value: "failed" } } } });
  const seen = (name, more) => fetch(`${url}/agents/${name}/seen`, { method: "POST", ...more });
  t.is((await seen("a")).status, 401);
  t.is((await seen("nobody", { headers })).status, 404);
  t.deepEqual(await (await seen("a", { headers })).json(), { agent_name: "a" });
  t.like(await agent("a"), { metadata: { data: { attention: { value: null } } } });
  t.is((await post("a", body, {}))[0], 401);
  t.is((await post("nobody", body))[0], 404);
  t.is((await post("a", "busy"))[0], 400);
  t.regex((await post("a", '{"status":"asleep"}'))[1].error, /status: must be one of busy/);
  t.is((await post("a", " ".repeat(70_000)))[0], 413);

  const away = { ...env, XDG_STATE_HOME: box.path("elsewhere") };
  await box.cli(["report", "waiting", "Which?", "--url", url], { cwd: "agents/b", env: away });
  t.like(await agent("b"), { status: "waiting", current_task: "Which?" });
  const args = ["report", "busy", "--url", url, "--workspace", "a"];
  t.regex((await box.cli(args)).stderr, /nothing was reported: .* answered 401/);
  await box.cli(args, { env: away });
  t.like(await agent("a"), { status: "busy" });
});
