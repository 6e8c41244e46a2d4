import { answering, withCoder } from "../../../support/coder/host.js";
import { PLANTED_SECRET, startCoder } from "../../../support/coder/index.js";
import { internalsOf } from "../../../support/internals.js";
import { sandbox } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";

const passOn = (_ctx, next) => next();

async function withChat(t, version) {
  const setup = await withCoder(t);
  if (version) setup.coder.version = version;
  const workspace = setup.model.addWorkspace({ name: "a" });
  return { ...setup, workspace, chat: setup.model.addChat(workspace, "Fix the login") };
}

for (const version of ["v2.32.0", "v2.36.1", "v2.37.0", "v2.38.0"]) {
  test(`${version}: a chat gives the status, the task and the history`, async (t) => {
    const { model, host, row, workspace, chat } = await withChat(t, version);
    const statuses = {
      pending: "busy",
      running: "busy",
      interrupting: "busy",
      requires_action: "waiting",
      waiting: "idle",
      paused: "idle",
      constructor: "unknown",
    };
    for (const [inCoder, status] of Object.entries(statuses)) {
      model.updateChat(chat, { status: inCoder });
      const facts = { current_task: "Fix the login", status_since: chat.updated_at };
      t.like(await row("a"), { status, ...facts, errors: undefined });
    }

    model.updateChat(chat, { status: "error", error: "The provider\nis overloaded" });
    t.like(await row("a"), { status: "idle", status_detail: "The provider is overloaded" });
    t.like(await host.showTaskHistory("a"), { tasks: [{ state: "error" }, { state: "user" }] });

    model.updateChat(chat, { status: "waiting" });
    const child = model.addChat(workspace, "Search", { parent: chat });
    t.like(await row("a"), { status: "busy" });
    model.updateChat(child, { status: "error", error: "Lost" });
    t.like(await row("a"), { status: "idle", status_detail: undefined });
  });
}

test("a chat that ends its turn with a question or a plan waits, until it is answered", async (t) => {
  const { coder, model, chat, workspace, host } = await withChat(t);
  const stateNow = async () => {
    await host.listAgents();
    const { status, question } = internalsOf(host).workspaceIndex.lastListed[0].spec.agent;
    return [status, question];
  };
  const endTurnWith = (tool_name, args, is_error) => {
    model.say(chat, "assistant", "Well.", { type: "tool-call", tool_name, args });
    model.say(chat, "tool", { type: "tool-result", tool_name, is_error });
    model.updateChat(chat, { status: "waiting", plan_mode: "plan" });
    return stateNow();
  };
  const questions = [{ question: "Which port?" }, { question: "Why?" }];
  const asks = ["waiting", "Which port? Why?"];
  const idle = ["idle", undefined];

  t.deepEqual(await endTurnWith("ask_user_question", { questions }), asks);
  model.setStatus(workspace, "stopped");
  t.deepEqual(await stateNow(), asks);
  t.is(coder.requests.filter((request) => request.includes("/messages")).length, 1);
  model.setStatus(workspace, "running");

  model.say(chat, "user", "8080");
  t.deepEqual(await stateNow(), idle);
  t.deepEqual(await endTurnWith("propose_plan", {}), [
    "waiting",
    "The chat's plan awaits approval",
  ]);
  t.deepEqual(await endTurnWith("ask_user_question", "malformed", true), idle);
  t.deepEqual(await endTurnWith("execute", { command: "ls" }), idle);
  coder.intercept = answering(/messages/, 500);
  t.deepEqual(await endTurnWith("ask_user_question", { questions }), ["unknown", undefined]);
});

test("the summary of the last turn is the task only until the next turn", async (t) => {
  const { model, row, chat } = await withChat(t);
  model.updateChat(chat, { status: "waiting", summary: "Opened a pull request" });
  t.like(await row("a"), { current_task: "Opened a pull request" });
  model.updateChat(chat, { status: "running" });
  t.like(await row("a"), { current_task: "Fix the login" });
});

test("chats that are archived, another user's or elsewhere do not count", async (t) => {
  const { model, row, workspace, chat } = await withChat(t);
  model.updateChat(chat, { archived: true });
  model.addChat(workspace, "Theirs", { owner: "other" });
  model.addChat(undefined, "A question");
  model.addChat(model.addWorkspace({ name: "b" }), "Next door");

  const status_detail = "nothing has been reported, and none of your chats uses the workspace";
  t.like(await row("a"), { status: "unknown", status_detail });
});

test("of several chats, the most urgent speaks, and a report only if it is newer", async (t) => {
  const { model, row, workspace, chat } = await withChat(t);
  const now = async () => {
    const { status, current_task } = await row("a");
    return `${status}: ${current_task}`;
  };
  const second = model.addChat(workspace, "Second", { status: "waiting" });
  t.is(await now(), "busy: Fix the login");
  model.updateChat(second, { status: "error" });
  t.is(await now(), "idle: Second");
  model.updateChat(second, { status: "requires_action" });
  model.updateChat(chat, { status: "running" });
  t.is(await now(), "waiting: Second");

  for (const each of [chat, second]) model.updateChat(each, { status: "waiting" });
  model.report(workspace, "working", "From inside");
  t.is(await now(), "busy: From inside");
  model.updateChat(chat, { status: "waiting" });
  t.is(await now(), "idle: Fix the login");
});

test("a chat works on while its workspace is down, and an idle one is offline", async (t) => {
  const { model, row, workspace, chat } = await withChat(t);
  model.setStatus(workspace, "stopped");
  const errors = { coder: "the workspace is stopped" };
  t.like(await row("a"), { status: "busy", errors });
  model.updateChat(chat, { status: "waiting" });
  t.like(await row("a"), { status: "offline", status_detail: errors.coder, errors });
});

test("a server that has chats switched off gives app statuses, until it is upgraded", async (t) => {
  const { coder, model, row, workspace } = await withChat(t, "v2.32.0");
  model.report(workspace, "idle", "Reported");
  coder.agentsExperiment = false;
  t.like(await row("a"), { status: "idle", errors: undefined });

  for (const version of ["v2.34.0", "v2.38.0"]) {
    coder.version = version;
    t.like(await row("a"), { status: "busy" });
    coder.requests.length = 0;
    await row("a");
    t.is(coder.requests.filter((line) => line.includes("chats")).length, 1);
  }
});

test("chats that cannot be read are an error, never an older status", async (t) => {
  const { coder, model, host, row, workspace, chat } = await withChat(t);
  model.report(workspace, "idle", "Old news");
  model.updateChat(chat, { status: "running" });
  await row("a");

  for (const [status, body] of [[500], [429], [403], [404, "No backend"], [200, "<html>"]]) {
    coder.intercept = answering(/chats/, status, body);
    const { errors, ...agent } = await row("a");
    t.like(agent, { status: "unknown", status_detail: errors.coder, current_task: null });
    t.regex(errors.coder, /^chats cannot be read: /);
  }
  await t.throwsAsync(host.showTaskHistory("a"), { message: /chats cannot be read/ });
  t.regex((await host.showAgent("a")).errors.spec, /chats cannot be read/);

  coder.intercept = answering(/messages/, 500);
  t.like(await row("a"), { status: "busy", errors: undefined });
  await t.throwsAsync(host.showTaskHistory("a"), { message: /500/ });
});

test("a chat is found on any page, even if it moves to the front meanwhile", async (t) => {
  const { coder, model, row, chat } = await withChat(t);
  for (let index = 0; index < 450; index++) model.addChat(undefined, "Filler");
  t.like(await row("a"), { status: "busy" });

  coder.intercept = (ctx, next) => {
    if (ctx.query.after_id) model.updateChat(chat, { status: "waiting" });
    return next();
  };
  t.like(await row("a"), { status: "idle" });
});

test("history has what was said and reported, from every page, and the spec is the first prompt", async (t) => {
  const { coder, model, host, workspace, chat } = await withChat(t);
  model.report(workspace, "working", "Reported");
  for (let step = 0; step < 150; step++) {
    model.say(chat, "assistant", { type: "tool-call", text: "", args: PLANTED_SECRET });
    model.say(chat, "tool", { type: "tool-result", text: "", result: PLANTED_SECRET });
  }
  model.addChat(workspace, "Search", { parent: chat });
  model.say(chat, "assistant", { type: "reasoning", text: "Hmm" }, "Fixed.", "Tests pass.");
  const second = model.addChat(workspace, "Review it");

  const link = ({ id }) => `${coder.url}/agents/${id}`;
  const { tasks } = await host.showTaskHistory("a");
  t.deepEqual(
    tasks.map(({ state, message, uri }) => [state, message, uri]),
    [
      ["user", "Review it", link(second)],
      ["assistant", "Fixed.\nTests pass.", link(chat)],
      ["working", "Reported", null],
      ["user", "Fix the login", link(chat)],
    ],
  );
  t.like(await host.showAgent("a"), { spec: "Fix the login" });
});

test("attention follows a chat: needs_input, failed even once stopped, and unknown", async (t) => {
  const box = sandbox(t);
  const coder = await startCoder(t);
  const { model } = coder;
  const workspace = model.addWorkspace({ name: "a", home: box.write("far", {}) });
  const chat = model.addChat(workspace, "Go", { status: "requires_action" });
  const config = { workspaces: [coder.entry], timeouts: { field: 60, collection: 120 } };
  const host = await box.host({ config, env: coder.env });
  const verdict = async () => {
    const [{ status, metadata }] = (
      await host.listAgents({ fields: ["attention", "attention_reason"] })
    ).agents;
    return `${status} ${metadata.attention}: ${metadata.attention_reason}`;
  };

  t.regex(await verdict(), /^waiting needs_input: The chat waits for the result of a tool/);
  coder.intercept = answering(/chats/, 500);
  t.regex(await verdict(), /^unknown unknown: .*chats cannot be read/);
  coder.intercept = passOn;
  model.updateChat(chat, { status: "error", error: "Out of credit" });
  t.regex(await verdict(), /^idle failed: The agent failed \(Out of credit\)/);
  model.setStatus(workspace, "stopped");
  t.regex(await verdict(), /^offline failed: The agent failed \(Out of credit\)/);
});
