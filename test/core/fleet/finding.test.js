import { collector, field } from "../../support/plugins.js";
import { sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

const namesOf = ({ agents }) => agents.map(({ name }) => name).join();

test("id, path, current_task and status_since are selected and compared like fields", async (t) => {
  const box = sandbox(t);
  for (const name of ["a", "b"]) box.write(`fleet/${name}`, {});
  const host = await box.host({ paths: ["fleet/*"] });
  await host.reportStatus("a", "busy", "Fix it");
  const fields = ["id", "path", "current_task", "status_since"];
  const [a] = (await host.listAgents({ fields })).agents;
  t.like(a, { path: box.path("fleet/a"), current_task: "Fix it" });
  for (const key of fields)
    t.is(namesOf(await host.listAgents({ where: `${key}=${a[key]}` })), "a");
  t.is(namesOf(await host.listAgents({ where: "status_since=null" })), "b");
  t.false("path" in (await host.listAgents()).agents[0]);
  t.is((await host.showAgent("b")).path, box.path("fleet/b"));
});

test("a user's own field named path or id still answers, and a path holds no secret", async (t) => {
  const box = sandbox(t);
  for (const name of ["a", "b-hunter2hunter2"]) box.write(`fleet/${name}`, {});
  const own = collector("own", ({ name }) => (name === "a" ? { path: field(() => "mine") } : {}));
  const env = { SOME_TOKEN: "hunter2hunter2" };
  const host = await box.host({ paths: ["fleet/*"], plugins: [own], env });
  const { agents } = await host.listAgents({ where: "path=mine", fields: ["path"] });
  t.like(agents, [{ name: "a", metadata: { path: "mine" } }]);
  t.is((await host.showAgent("b-[secret]")).path, box.path("fleet/b-[secret]"));
});

test("a fleet that is empty, or one stray folder, gains advice", async (t) => {
  const box = sandbox(t);
  const listIn = async (folder, options) =>
    (await box.host({ cwd: box.write(folder, {}), ...options })).listAgents();

  const empty = await listIn("empty");
  t.is(namesOf(empty), "");
  t.regex(empty.notes[0], /No agent .* was found.*not a git repository.*fleetmeta list FOLDER/);

  box.repository("me/code/app");
  box.write("me/code/notes", {});
  for (const name of ["one", "two"])
    box.git("me/code/app", "worktree", "add", `../../w[1]/${name}`);
  const [note] = (await listIn("me")).notes;
  t.regex(note, /holds 3 checkouts \(code\/app, w\[1\]\/one, w\[1\]\/two\)/);
  const paths = [...note.matchAll(/'(.*?)'/g)].map(([, path]) => path);
  t.deepEqual(paths, [box.path("me/w[[]1]/*"), box.path("me/code/app")]);
  t.is(namesOf(await listIn("me", { paths: paths.slice(0, 1) })), "one,two");
  t.regex((await listIn(".", { paths: ["me/code"] })).notes[0], /holds 1 checkout \(app\)/);
});

test("a repository, or a folder that is named, has fields or has an agent, gets no advice", async (t) => {
  const box = sandbox(t);
  const notesOf = async (host) => (await (await host).listAgents()).notes;
  t.is(await notesOf(box.host({ cwd: box.repository("app") })), undefined);
  t.is(await notesOf(box.host({ paths: [box.write("named", {})] })), undefined);
  const cwd = box.write("own", { ".fleetmeta.yaml": "data: { a: { cmd: echo } }" });
  t.is(await notesOf(box.host({ cwd })), undefined);

  const host = await box.host({ cwd: box.write("used", {}) });
  t.truthy(await notesOf(host));
  await host.reportStatus("used", "busy");
  t.is(await notesOf(host), undefined);
});

test("a short name matches both twins, and a name or project that nothing has gets a note", async (t) => {
  const box = sandbox(t);
  for (const path of ["x/TASK-104", "y/TASK-104", "y/other"]) box.repository(path);
  const host = await box.host({ paths: ["x/*", "y/*"] });
  const ask = async (where) => {
    const list = await host.listAgents({ where, fields: [] });
    return [namesOf(list), ...(list.notes ?? [])];
  };
  t.deepEqual(await ask("name=TASK-104"), ["x/TASK-104,y/TASK-104"]);
  t.deepEqual(await ask("name~TASK-*,name!=x/TASK-104"), ["y/TASK-104"]);
  t.deepEqual(await ask("name!=TASK-104"), ["other"]);
  t.deepEqual(await ask("name=other|task-104"), [
    "other",
    `No workspace has the name 'task-104'; did you mean "TASK-104"?`,
  ]);
  t.deepEqual(await ask("project=billing|null"), ["", "No workspace has the project 'billing'"]);
  t.deepEqual(await ask("name~z*"), ["", "No workspace has a name that matches 'z*'"]);
});

test("exclude leaves out workspaces by name or glob, before names are made unique", async (t) => {
  const box = sandbox(t);
  box.repository("app");
  for (const path of ["scratch-1", "x/fix", "y/fix", "scratch-2/kept"])
    box.git("app", "worktree", "add", "--detach", `../${path}`);
  const workspaces = [{ path: "app", exclude: ["app", "scratch-*", "x/fix"] }];
  t.is(namesOf(await (await box.host({ config: { workspaces } })).listAgents()), "fix,kept");
});
