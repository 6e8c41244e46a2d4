import fc from "fast-check";
import { Api } from "../../../../dist/plugins/sources/coder/api.js";
import { Builds } from "../../../../dist/plugins/sources/coder/builds.js";
import { Deployment } from "../../../../dist/plugins/sources/coder/deployment.js";
import { choose, projectsOf } from "../../../../dist/plugins/sources/coder/projects.js";
import { answering, withCoder } from "../../../support/coder/host.js";
import { USER } from "../../../support/coder/index.js";
import { eventually } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";

const { signal } = new AbortController();

async function managed(t) {
  const setup = await withCoder(t, { entry: { manage: true } });
  const { coder, management } = setup;
  return {
    ...setup,
    create: (agent) =>
      management.create({ name: "a", project: "App", spec: "Go", ...agent }, signal),
    act: async (transition, own = signal) =>
      (await management.transition("a", transition, own, { force: true })).message,
    posts: () => coder.requests.filter((line) => line.startsWith("POST")).length,
  };
}

const transitionsOf = (model) => [...model.builds.values()].map(({ transition }) => transition);

test("projects are the templates that are not deprecated", async (t) => {
  const { model, management } = await managed(t);
  model.addTemplate({ name: "old", deprecated: true });

  t.deepEqual((await management.projects(signal)).projects, [
    { name: "App", description: "The app" },
    { name: "plain", description: "" },
  ]);
});

test("every listed project's name leads back to its own template", (t) => {
  const word = fc.constantFrom("a", "A", "b", "c");
  const template = fc.record({
    id: fc.uuid(),
    name: word,
    display_name: fc.oneof(word, fc.constant("")),
    organization_name: word,
  });
  const property = fc.property(fc.uniqueArray(template, { selector: ({ id }) => id }), (all) => {
    const projects = projectsOf(all);
    return projects.every((project) => choose("project", project.name, projects) === project);
  });
  t.notThrows(() => fc.assert(property, { seed: 5 }));
});

test("roles are presets; without any there is one, and without a default it is the first", async (t) => {
  const { model, management } = await managed(t);
  model.addTemplate({ name: "loose", presets: [{ name: "One" }, { name: "Two" }] });
  const roles = async (project) =>
    (await management.roles(project, signal)).roles.map((role) => `${role.name} ${role.default}`);

  t.deepEqual(await roles("app-dev"), ["Reviewer false", "Coder true"]);
  t.deepEqual(await roles("plain"), ["coder true"]);
  t.deepEqual(await roles("LOOSE"), ["One true", "Two false"]);
});

test("a new agent has the role asked for, or else the default, and its spec as typed", async (t) => {
  const { create, host } = await managed(t);
  const spec = ` Fix "it" $(now)\n{{ ünïcode }} `;
  for (const [agent, role] of [
    [{ name: "a" }, "Coder"],
    [{ name: "B-2", role: "reviewer" }, "Reviewer"],
    [{ name: "c".repeat(32), project: "plain" }, "coder"],
  ]) {
    const { workspace_id, ...created } = await create({ ...agent, spec });
    t.like(created, { name: agent.name, role, status: "offline" });
    t.like(await host.showAgent(agent.name), { workspace_id, role, spec });
  }
});

test("a create that cannot work is refused before anything is made", async (t) => {
  const { coder, model, create, posts } = await managed(t);
  coder.version = "v2.27.1";
  model.addTemplate({ name: "mute", parameters: ["region"] });
  model.addTemplate({ name: "set", presets: [{ name: "Own", parameters: { "AI Prompt": "x" } }] });
  model.addTemplate({ name: "one", display_name: "Twin" });
  model.addTemplate({ name: "two", display_name: "Twin" });
  const badNames = ["", "a b", "-a", "a--b", "a_b", "a\n", "../a", "new", "a".repeat(33)];

  for (const [agent, message] of [
    ...badNames.map((name) => [{ name }, /1 to 32 letters and digits/]),
    [{ project: "Nope" }, "Unknown project 'Nope'; use one of: App, plain, mute, set, one, two"],
    [{ project: "Twin" }, "Ambiguous project 'Twin'; use one of: one, two"],
    [{ role: "Boss" }, "Unknown role 'Boss'; use one of: Reviewer, Coder"],
    [{ project: "mute" }, /no parameter 'AI Prompt' .*it has: region.*no chats.*prompt_parameter/],
    [{ project: "set" }, /Role 'Own' sets 'AI Prompt' itself/],
  ]) {
    await t.throwsAsync(create(agent), { message });
  }
  t.is(posts(), 0);
});

for (const version of ["v2.34.0", "v2.38.0"]) {
  test(`${version}: a template that takes no prompt gets its spec through a chat`, async (t) => {
    const { coder, model, create, host } = await managed(t);
    coder.version = version;
    model.addTemplate({ name: "bare", parameters: [], presets: [{ name: "Big" }] });
    const spec = ` Fix "it" $(now)\n{{ ünïcode }} `;
    model.paused = true;

    const { workspace_id, message, ...created } = await create({ project: "bare", spec });
    t.like(created, { status: "busy", role: "Big" });
    t.regex(message, /no parameter 'AI Prompt', so Coder's own agent has the spec/);
    t.like(await host.showAgent("a"), { workspace_id, role: "Big", status: "busy", spec });

    await create({ name: "b" });
    t.is(model.chats.length, 1);
  });
}

test("a chat that cannot begin is refused before its workspace is made", async (t) => {
  const { coder, model, create, posts } = await managed(t);
  model.addTemplate({ name: "bare", parameters: [] });
  const refused = (message, spec = "Go") =>
    t.throwsAsync(create({ project: "bare", spec }), { message });

  await refused(/at most 255 KiB/, "語".repeat(100_000));
  model.organization.models[0].enabled = false;
  await refused(/has no model for chats; .*set up Coder Agents/);
  Object.assign(coder, { version: "v2.32.0", agentsExperiment: false });
  await refused(/this Coder has no chats/);
  coder.intercept = answering(/chats/, 500);
  await refused("Coder answered 500: No.");
  t.is(posts(), 0);
});

test("a chat that fails after its workspace is made says what is left, and is not sent again", async (t) => {
  const { coder, model, create, posts } = await managed(t);
  model.addTemplate({ name: "bare", parameters: [] });

  coder.intercept = answering(/^POST .*chats/, 403);
  await t.throwsAsync(create({ project: "bare" }), {
    message: /'a' was created, but its chat was refused: .*403.*delete_agent/,
  });
  coder.intercept = answering(/^POST .*chats/, 502);
  await t.throwsAsync(create({ project: "bare", name: "b" }), { message: /may not have begun/ });
  t.is(posts(), 4);
});

test("a name that is taken, in any letter case, says so", async (t) => {
  const { model, create } = await managed(t);
  model.addWorkspace({ name: "A" });

  await t.throwsAsync(create(), { message: /The name 'a' is taken.*choose another/ });
});

test("a create whose answer is lost is not sent again", async (t) => {
  const { coder, model, create, posts } = await managed(t);
  coder.intercept = async (ctx, next) => {
    await next();
    if (ctx.method === "POST") ctx.socket.destroy();
  };

  await t.throwsAsync(create(), { message: /may have been created .* check list_agents/ });
  t.is(posts(), 1);
  t.truthy(model.find(USER, "a"));
});

test("a create that Coder refuses is not sent again, and leaves no doubt", async (t) => {
  const { coder, create, posts } = await managed(t);
  coder.intercept = answering(/^POST/, 429, {}, { "Retry-After": "3" });

  await t.throwsAsync(create(), { message: "Coder's rate limit is used up; try again in 3 s" });
  t.is(posts(), 1);
});

test("stop, start and delete are one build each, keep the role, and are not repeated", async (t) => {
  const { model, act, row } = await managed(t);
  model.addWorkspace({ name: "a", role: "Reviewer" });
  const settle = () => [model.advance(), model.advance()];

  t.is(await act("start"), "Already running.");
  t.regex(await act("stop"), /begun to stop/);
  settle();
  t.is(await act("stop"), "Already stopped.");
  t.regex(await act("start"), /begun to start/);
  settle();
  t.like(await row("a"), { role: "Reviewer", errors: undefined });
  t.regex(await act("delete"), /begun to delete/);
  settle();
  t.is(await row("a"), undefined);
  t.deepEqual(transitionsOf(model), ["start", "stop", "start", "delete"]);
});

test("a stop interrupts the workspace's own chat, which would start it again", async (t) => {
  const { coder, model, act } = await managed(t);
  const [own, other] = ["a", "b"].map((name) => model.addChat(model.addWorkspace({ name }), "Go"));
  t.regex(await act("stop"), /begun to stop.*Its chat was interrupted/);
  t.deepEqual([own.status, other.status], ["waiting", "running"]);

  own.status = "running";
  coder.intercept = answering(/interrupt/, 500);
  t.regex(await act("delete"), /begun to delete.*could not be interrupted/);
});

test("a build in progress is a reason to try later", async (t) => {
  const { model, act } = await managed(t);
  model.addWorkspace({ name: "a", status: "starting" });
  model.paused = true;

  for (const transition of ["start", "stop", "restart", "delete"]) {
    await t.throwsAsync(act(transition), { message: /in progress; try again once/ });
  }
});

test("a workspace that is deleted between the list and the build says so", async (t) => {
  const { coder, model, act } = await managed(t);
  model.addWorkspace({ name: "a" });
  coder.intercept = answering(/workspaces\/./, 410);

  await t.throwsAsync(act("stop"), { message: /no longer exists/ });
});

test("a restart waits for the stop, through a passing fault, and then starts", async (t) => {
  const { coder, model, act, row } = await managed(t);
  model.addWorkspace({ name: "a", role: "Reviewer" });
  let polls = 0;
  coder.intercept = (ctx, next) =>
    /workspacebuilds/.test(ctx.url) && ++polls === 1 ? (ctx.status = 502) : next();

  t.regex(await act("restart"), /starting again/);
  t.deepEqual(transitionsOf(model), ["start", "stop", "start"]);
  t.like(await row("a"), { role: "Reviewer" });
});

for (const [setting, set] of Object.entries({
  require_active_version: ({ template }) => (template.require_active_version = true),
  automatic_updates: (workspace) => (workspace.automaticUpdates = "always"),
})) {
  test(`${setting}: a start moves to the active version, and keeps the role by name`, async (t) => {
    const { model, act, row } = await managed(t);
    const workspace = model.addWorkspace({ name: "a", role: "Reviewer" });
    const { template } = workspace;
    set(workspace);

    model.publish(template, { presets: [{ name: "Tester" }, { name: "Reviewer" }] });
    t.regex(await act("restart"), /starting again.* active version/);
    t.is(workspace.build.version, template.active_version_id);
    t.like(await row("a"), { role: "Reviewer" });

    model.setStatus(workspace, "stopped");
    model.publish(template, { presets: [{ name: "Tester" }] });
    t.regex(await act("start"), /lacks its role, so it starts without one/);
    t.like(workspace.build, { version: template.active_version_id, presetId: undefined });
  });
}

test("without either setting, a restart stays on its version", async (t) => {
  const { model, act } = await managed(t);
  const workspace = model.addWorkspace({ name: "a", role: "Reviewer" });
  const { version, presetId } = workspace.build;
  model.publish(workspace.template, { presets: [{ name: "Reviewer" }] });

  t.notRegex(await act("restart"), /version/);
  t.like(workspace.build, { number: 3, version, presetId });
});

test("a restart stops nothing that it could not start again", async (t) => {
  const { coder, model, act, posts } = await managed(t);
  const { template } = model.addWorkspace({ name: "a", role: "Reviewer" });
  template.require_active_version = true;
  const parameters = ["mode", "size", "region"];
  const presets = [{ name: "Reviewer", parameters: { size: "big" } }];
  model.publish(template, { presets, parameters, required: parameters });

  await t.throwsAsync(act("restart"), { message: /Nothing was stopped: .* a value for region;/ });
  coder.intercept = answering(new RegExp(`${template.active_version_id}/presets`), 500);
  await t.throwsAsync(act("restart"), { message: "Coder answered 500: No." });
  t.is(posts(), 0);
});

test("a restart of a stopped workspace only starts it", async (t) => {
  const { model, act } = await managed(t);
  model.addWorkspace({ name: "a", status: "stopped" });

  t.regex(await act("restart"), /begun to start/);
  t.deepEqual(transitionsOf(model), ["start", "start"]);
});

test("a restart gives up when the stop fails", async (t) => {
  const { model, act } = await managed(t);
  model.addWorkspace({ name: "a" });
  model.failing = "stop";

  await t.throwsAsync(act("restart"), { message: /stop build failed: terraform.*start_agent/ });
  t.deepEqual(transitionsOf(model), ["start", "stop"]);
});

test("a slow restart answers in time, and goes on after its caller has left", async (t) => {
  const { coder, model } = await managed(t);
  const { id } = model.addWorkspace({ name: "a" });
  const entry = { ...coder.entry, token_env: "CODER_SESSION_TOKEN" };
  const builds = new Builds(new Api(new Deployment(entry, { env: coder.env, fetch })), console, 10);
  const caller = new AbortController();
  t.teardown(() => builds.dispose());
  model.paused = true;

  t.regex(await builds.transition(id, "restart", caller.signal), /^Still stopping/);
  caller.abort();
  model.paused = false;
  await eventually(() => model.builds.size === 3);
  t.deepEqual(transitionsOf(model), ["start", "stop", "start"]);
});
