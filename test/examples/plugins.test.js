import { createHost } from "fleetmeta";
import { runCollector } from "fleetmeta/testing";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { resolve } from "node:path";
import checklist from "../../examples/plugins/checklist.js";
import kubernetes from "../../examples/plugins/kubernetes.js";
import ticketStatus from "../../examples/plugins/ticket-status.js";
import ticket from "../../examples/plugins/ticket.js";
import { configure } from "../support/configure.js";
import { sandbox, valuesOf } from "../support/sandbox.js";
import { test } from "../support/test.js";

async function startHost(t, box, options) {
  const host = await createHost({
    cwd: box.dir,
    env: { ...box.env, FLEETMETA_LOG_LEVEL: "silent" },
    ...options,
  });
  t.teardown(() => host.dispose());
  return host;
}

function checkout(box, folder, branch) {
  box.repository(folder);
  box.git(folder, "switch", "-c", branch);
  return box.path(folder);
}

const byName = ({ agents }, pick) =>
  Object.fromEntries(agents.map((agent) => [agent.name, pick(agent)]));

for (const file of readdirSync("examples/plugins")) {
  test(`the guide shows ${file} as it is, or links to it`, (t) => {
    const guide = readFileSync("docs/plugins.md", "utf8");
    const block = `\`\`\`js\n${readFileSync(`examples/plugins/${file}`, "utf8")}\`\`\``;
    t.true(guide.includes(block) || guide.includes(`(../examples/plugins/${file})`));
  });
}

test("the ticket follows the branch, and a plain folder has none", async (t) => {
  const box = sandbox(t);
  const paths = [checkout(box, "app", "feature/PAY-12-refunds")];
  const host = await startHost(t, box, { paths, plugins: [ticket] });
  const read = async () => valuesOf(await host.getMetadata("app", { fields: ["ticket"] }));

  t.deepEqual(await read(), { ticket: "PAY-12" });
  box.git("app", "switch", "-c", "PAY-13");
  t.deepEqual(await read(), { ticket: "PAY-13" });
  box.git("app", "switch", "--detach");
  t.deepEqual(await read(), { ticket: null });
  t.deepEqual(await runCollector(ticket, { plugins: ["git"] }), {});
});

test("both counts of the checklist follow an edit", async (t) => {
  const box = sandbox(t);
  const paths = [box.write("app", { "notes.txt": "" })];
  const host = await startHost(t, box, { paths, plugins: [checklist] });
  const fields = ["todo_open", "todo_done"];
  const read = async () => valuesOf(await host.getMetadata("app", { fields }));

  t.deepEqual(await read(), { todo_open: null, todo_done: null });
  box.write("app", { "TODO.md": "- [ ] test\n- [ ] ship\n" });
  t.deepEqual(await read(), { todo_open: 2, todo_done: 0 });
  box.write("app", { "TODO.md": "\uFEFF- [X] test\r\n\r\n* [ ] ship\r\n" });
  t.deepEqual(await read(), { todo_open: 1, todo_done: 1 });
});

test("ticket statuses take one request, and are cached until the ticket changes", async (t) => {
  const requests = [];
  const tracker = createServer((request, response) => {
    const ids = new URL(request.url, "http://localhost").searchParams.get("ids");
    requests.push(ids.split(",").sort());
    response.end(JSON.stringify({ "PAY-1": "open", "PAY-2": "closed" }));
  }).listen(0, "127.0.0.1");
  await once(tracker, "listening");
  t.teardown(() => tracker.close().closeAllConnections());

  const box = sandbox(t);
  const host = await startHost(t, box, {
    paths: [checkout(box, "a", "PAY-1"), checkout(box, "b", "PAY-2"), checkout(box, "c", "docs")],
    plugins: [ticket, ticketStatus],
    config: { plugins: { "ticket-status": { url: `http://127.0.0.1:${tracker.address().port}` } } },
  });
  const list = () => host.listAgents({ fields: ["ticket_status"] });
  const statuses = async () => byName(await list(), ({ metadata }) => metadata.ticket_status);

  t.deepEqual(await statuses(), { a: "open", b: "closed", c: null });
  t.deepEqual(await statuses(), { a: "open", b: "closed", c: null });
  t.deepEqual(requests, [["PAY-1", "PAY-2"]]);

  box.git("b", "switch", "-c", "PAY-9");
  t.deepEqual(
    byName(await list(), ({ errors }) => errors?.ticket_status),
    { a: undefined, b: "the tracker has no ticket PAY-9", c: undefined },
  );
  t.deepEqual(requests.slice(1), [["PAY-9"]]);
});

const ENTRY = { kubernetes: "agents", selector: "app=agent", container: "main", path: "~/app" };

/** Scripts a kubectl whose pods are local shells, each with pods/NAME as its home folder. */
function scriptKubectl(box) {
  box.program(
    "kubectl",
    `cd '${box.dir}'
case "$*" in
  "get pods --namespace=agents --selector=app=agent --output=json") cat pods.json ;;
  "exec --namespace=agents --stdin --quiet --container=main $6 -- "*)
    echo "$6" >> connections
    cd "pods/$6" 2>/dev/null || { echo "container not found" >&2; exit 1; }
    shift 7
    HOME=$PWD exec "$@" ;;
  *) echo "unexpected arguments: $*" >&2; exit 1 ;;
esac`,
  );
}

function setPods(box, phases, generation = 1) {
  const items = Object.entries(phases).map(([name, phase]) => ({
    metadata: { name, uid: `${name}-${generation}` },
    status: { phase },
  }));
  box.write(".", { "pods.json": JSON.stringify({ items }) });
}

test("pods are listed with git's fields, and one that cannot be entered costs only its row", async (t) => {
  const box = sandbox(t);
  scriptKubectl(box);
  setPods(box, { one: "Running", two: "Pending", three: "Running" });
  checkout(box, "pods/one/app", "fix-login");
  box.git("pods/one/app", "worktree", "add", "../search");
  configure(box, {
    plugins: { [resolve("examples/plugins/kubernetes.js")]: {} },
    workspaces: [ENTRY],
  });

  const list = JSON.parse((await box.cli(["list", "--json", "--fields", "git_branch"])).stdout);
  t.deepEqual(
    byName(list, ({ metadata }) => metadata.git_branch ?? null),
    { "one:app": "fix-login", "one:search": "search", "two:app": null, "three:app": null },
  );
  const details = byName(list, ({ status, status_detail }) => `${status}: ${status_detail}`);
  t.is(details["two:app"], "offline: the pod's phase is Pending");
  t.regex(details["three:app"], /^unknown: .*container not found/);
});

test("a server keeps one connection to a pod, and follows pods that come and go", async (t) => {
  const box = sandbox(t);
  scriptKubectl(box);
  checkout(box, "pods/one/app", "first");
  checkout(box, "pods/two/app", "second");
  const host = await startHost(t, box, { plugins: [kubernetes], config: { workspaces: [ENTRY] } });
  const branches = async (phases, generation) => {
    setPods(box, phases, generation);
    const list = await host.listAgents({ fields: ["git_branch"] });
    return byName(list, ({ metadata }) => metadata.git_branch);
  };

  t.deepEqual(await branches({ one: "Running" }), { "one:app": "first" });
  t.deepEqual(await branches({ one: "Running", two: "Running" }), {
    "one:app": "first",
    "two:app": "second",
  });
  t.deepEqual(await branches({ two: "Running" }), { "two:app": "second" });
  t.deepEqual(await branches({ two: "Succeeded" }), { "two:app": "second" });
  t.is(readFileSync(box.path("connections"), "utf8"), "one\ntwo\n");

  await branches({ two: "Running" }, 2);
  t.is(readFileSync(box.path("connections"), "utf8"), "one\ntwo\ntwo\n", "a new pod of that name");
});

test("a cluster that cannot be listed is a row with kubectl's cause", async (t) => {
  const box = sandbox(t);
  box.program("kubectl", "echo 'pods is forbidden' >&2; exit 1");
  const host = await startHost(t, box, { plugins: [kubernetes], config: { workspaces: [ENTRY] } });
  t.like((await host.listAgents()).agents, [
    { name: "kubernetes:agents", status: "unknown", status_detail: "exit 1: pods is forbidden" },
  ]);
});
