// What needs no daemon. A script stands for `docker` where the real one cannot be made to do it.
import { existsSync } from "node:fs";
import { configure } from "../../../support/configure.js";
import { testWith } from "../../../support/programs.js";
import { sandbox } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";

async function rows(box, docker, env) {
  const host = await box.host({ config: { workspaces: [{ docker }] }, env });
  return (await host.listAgents()).agents;
}

test("an entry that is neither a name nor a label is refused", async (t) => {
  const box = sandbox(t);
  for (const docker of ["--all", "name=app", "label=", "two words"]) {
    await t.throwsAsync(rows(box, docker), { message: /must be a container's name, label=KEY/ });
  }
});

test("without the docker program, the entry is a row with the cause", async (t) => {
  const box = sandbox(t);
  t.like(await rows(box, "label=agent", { PATH: box.write("empty", {}) }), [
    { name: "docker:label=agent", status: "unknown", status_detail: "docker is not installed" },
  ]);
});

testWith("docker")("without a daemon, the entry is a row with the cause", async (t) => {
  const box = sandbox(t);
  const env = { DOCKER_HOST: `unix://${box.path("none")}`, DOCKER_CONFIG: box.write("client", {}) };
  const [row] = await rows(box, "label=agent", env);
  t.is(row.status, "unknown");
  t.regex(row.errors.docker, /connect to the Docker .*none/i);
});

test("a container that is removed during a list is left out, but a lost daemon is an error", async (t) => {
  const box = sandbox(t);
  const container = {
    Id: "1",
    Name: "/kept",
    State: { Status: "exited" },
    Config: { Labels: { "devcontainer.local_folder": "/Users/me/app" } },
    Mounts: [{ Source: "/host_mnt/Users/me/app", Destination: "/code" }],
  };
  box.program(
    "docker",
    `case $1 in
  context) echo unix:///socket ;;
  ps) printf '1\\n2\\n' ;;
  container) echo '${JSON.stringify([container])}'; echo "$FAILURE" >&2; exit 1 ;;
esac`,
  );

  t.like(await rows(box, "label=a", { FAILURE: "Error: No such container: 2" }), [
    { name: "devcontainer:code", status: "offline" },
  ]);
  t.like(await rows(box, "label=b", { FAILURE: "Cannot connect" }), [
    { name: "docker:label=b", status_detail: "exit 1: Cannot connect" },
  ]);
});

test("a server does not answer for a command that names another daemon", async (t) => {
  const box = sandbox(t);
  box.program("docker", 'echo "no daemon at $DOCKER_HOST" >&2; exit 1');
  configure(box, { workspaces: [{ docker: "label=agent" }] });
  await box.serve([], { env: { DOCKER_HOST: "first" } });
  const { stdout } = await box.cli(["list", "--json"], { env: { DOCKER_HOST: "second" } });
  t.like(JSON.parse(stdout).agents, [{ status_detail: "exit 1: no daemon at second" }]);
});

test("docker is never run without an entry, nor for a report", async (t) => {
  const box = sandbox(t);
  box.program("docker", `touch '${box.path("ran")}'`);
  const app = box.repository("app");
  t.is((await box.cli(["list", app])).exitCode, 0);
  configure(box, { workspaces: [{ docker: "label=agent" }, app] });
  t.is((await box.cli(["report", "busy"], { cwd: app })).stderr, "");
  t.false(existsSync(box.path("ran")));
});
