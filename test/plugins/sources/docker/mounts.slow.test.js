import { symlinkSync } from "node:fs";
import { configure } from "../../../support/configure.js";
import { devContainerLabels, DOCKER_PROGRAMS, startDocker } from "../../../support/docker.js";
import { findProgram, testAsRootWith } from "../../../support/programs.js";
import { sandbox } from "../../../support/sandbox.js";

const test = testAsRootWith(...DOCKER_PROGRAMS);
const timeouts = { field: 60, collection: 120 };

test("a mounted checkout collides with its peers, not with itself, and outlasts a rebuild", async (t) => {
  const box = sandbox(t);
  const { docker, run } = await startDocker(t, box);
  box.repository("code/app", { "a.txt": "first\n" });
  box.git("code/app", "remote", "add", "origin", "https://git.example.com/team/app.git");
  box.git("code/app", "worktree", "add", "../../search");
  box.git("code/app", "switch", "--create", "login");
  box.write("code/app", { "a.txt": "login\n", "own.txt": "" });
  box.write("search", { "a.txt": "search\n" });
  symlinkSync("code", box.path("link"));
  const options = {
    labels: devContainerLabels(box.path("link/app")),
    args: [`--volume=${box.path("link")}:/projects`, `--volume=${box.path("home")}:/other`],
  };
  await run("jolly_wu", options);
  const workspaces = [
    { path: box.path("code/app") },
    { docker: "label=devcontainer.local_folder" },
  ];
  configure(box, { workspaces, timeouts });
  const json = async (args, cwd) =>
    JSON.parse((await box.cli([...args, "--json"], { cwd })).stdout);
  const pairs = async () => (await json(["overlaps"])).overlaps.map(({ agents }) => agents.join());
  const counts = async () => {
    const { agents } = await json(["list", "--fields", "change_conflict_count"]);
    return Object.fromEntries(agents.map((it) => [it.name, it.metadata.change_conflict_count]));
  };

  // The worktree is outside the mount, so the container must not list it as missing.
  t.deepEqual(await counts(), { app: 1, "devcontainer:app": 1, search: 1 });
  t.deepEqual(await pairs(), ["app,search", "devcontainer:app,search"]);
  t.deepEqual((await json(["overlaps", "--path", "own.txt"], "code/app")).changed_by, []);
  t.deepEqual((await json(["overlaps", "--path", "a.txt"], "code/app")).changed_by, ["search"]);

  // With the daemon on another machine, the same path would be another checkout.
  const { PATH } = box.env;
  box.program(
    "docker",
    `[ "$1" = context ] && echo ssh://far || exec ${findProgram("docker")} "$@"`,
  );
  t.true((await pairs()).includes("app,devcontainer:app"));
  box.env.PATH = PATH;

  await box.cli(["report", "waiting", "Which store?", "--workspace", "devcontainer:app"]);
  await docker("stop", "jolly_wu");
  t.like(await counts(), { app: 1, search: 1 });

  await docker("rm", "jolly_wu");
  await run("brave_ride", options);
  const { agents } = await json(["list", "--where", "status=waiting"]);
  t.like(agents, [{ name: "devcontainer:app", current_task: "Which store?" }]);
});

test("a worktree that two listed machines can reach is never safe to remove", async (t) => {
  const box = sandbox(t);
  const { docker, run, stop } = await startDocker(t, box);
  box.repository("code/app");
  for (const path of ["../inside", "../../outside", "../../holder"])
    box.git("code/app", "worktree", "add", "--detach", path);
  const code = box.path("code");
  const container = { docker: "label=agent", path: `${code}/app` };
  const plugins = { attention: { keep_new_for: 0 } };
  const labels = { agent: "" };
  const host = await box.host({
    config: { workspaces: [`${code}/app`, container], timeouts, plugins },
  });
  const safe = async (asked = host) => {
    const { agents } = await asked.listAgents({ fields: ["safe_to_remove"] });
    return agents.flatMap(({ name, metadata }) => (metadata.safe_to_remove ? name : []));
  };
  t.deepEqual(await safe(), ["holder", "inside", "outside"]);

  // The container has no row for the worktree of which it mounts a part.
  const volumes = [`${code}:${code}`, `${box.write("holder/cache", {})}:/cache`];
  await run("one", { labels, args: volumes.map((volume) => `--volume=${volume}`) });
  t.deepEqual(await safe(), ["outside"]);
  const alone = await box.host({ config: { workspaces: [container], timeouts, plugins } });
  t.deepEqual(await safe(alone), ["one:inside"]);

  const hidden = [`${code}/app`, { ...container, exclude: ["app", "one:in*"] }];
  const rowless = await box.host({ config: { workspaces: hidden, timeouts, plugins } });
  t.is((await rowless.listAgents()).agents.length, 4);
  t.deepEqual(await safe(rowless), ["outside"]);

  await docker("pause", "one");
  t.deepEqual(await safe(), ["outside"]);
  await docker("rm", "--force", "one");
  t.deepEqual(await safe(), ["holder", "inside", "outside"]);
  await stop();
  t.deepEqual(await safe(), [], "any container may be running");
});
