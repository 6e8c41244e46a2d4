// Commands use a running server only when that gives the answer that they would have worked out alone.
import { chmodSync, existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { configure, pluginSource } from "../../support/configure.js";
import { send } from "../../support/doors.js";
import { sleep } from "../../support/plugins.js";
import { eventually } from "../../support/sandbox.js";
import { test } from "../../support/test.js";
import { ALONE, fleet, routeOf } from "./support.js";

const withoutTimes = (text) => text.replace(/"collected_at":"[^"]*"/, "");

test("a command's output is the same with a server, for any part of its fleet, and starts no git", async (t) => {
  const box = fleet(t);
  configure(box, { workspaces: [box.path("app"), box.path("other")] });
  await box.serve();
  const commands = [
    [["list", "--json"]],
    [["--where", "git_dirty=true"]],
    [["list", "--json", "../other"], "app"],
    [["list", "--json", "fea*"]],
    [["show", "--json", "--fields", "git_branch,git_dirty"], "feat/src"],
    [["show", "other", "--fields", "git_sha"]],
    [["wait", "feat", "--where", "git_dirty=true", "--json"]],
  ];
  for (const [args, cwd] of commands) {
    const alone = await box.cli(args, { cwd, env: ALONE });
    await box.cli(args, { cwd });
    box.gitRuns();
    const shared = await box.cli(args, { cwd });
    t.is(withoutTimes(shared.stdout), withoutTimes(alone.stdout), args.join(" "));
    t.like(shared, { exitCode: 0, stderr: "" });
    t.is(box.gitRuns(), 0, args.join(" "));
  }
  box.write("other", { new: "" });
  t.regex((await box.cli(["show", "other", "--fields", "git_dirty"])).stdout, /true/);
  t.like(await box.cli(["show", "nobody"]), await box.cli(["show", "nobody"], { env: ALONE }));
});

test("doctor and explain say which way is used, and why", async (t) => {
  const box = fleet(t);
  const doctor = async () => {
    const { checks } = JSON.parse((await box.cli(["doctor", "--json"], { cwd: "app" })).stdout);
    return checks.find(({ name }) => name === "server").message;
  };
  t.is(await doctor(), "commands are answered without a server, because no server is running");
  const { child } = await box.serve(["app"]);
  t.is(await doctor(), `commands are answered by the server with process id ${child.pid}`);

  box.write(".", { "more.yaml": "{}" });
  box.write("elsewhere", { git: '#!/bin/sh\nexec "$REAL_GIT" "$@"' });
  chmodSync(box.path("elsewhere/git"), 0o755);
  const cases = [
    [{ env: { UNRELATED: "1", TERM: "other", PATH: `${box.env.PATH}:/more` } }, /^by the server/],
    [{ env: ALONE }, /FLEETMETA_USE_SERVER is false$/],
    [{ args: ["--trust"] }, /--trust differs in the server$/],
    [{ args: ["--config", "../more.yaml"] }, /the server reads other configuration files$/],
    [{ env: { GH_TOKEN: "a-token-of-the-client" } }, /because GH_TOKEN differs in the server$/],
    [{ env: { FLEETMETA_TIMEOUTS_FIELD: "9" } }, /FLEETMETA_TIMEOUTS_FIELD differs/],
    [{ env: { PATH: `${box.path("elsewhere")}:${box.env.PATH}` } }, /PATH differs/],
    [{ env: { CODEX_HOME: "/codex" } }, /CODEX_HOME differs/],
    [{ env: { NODE_EXTRA_CA_CERTS: "/dev/null" } }, /NODE_EXTRA_CA_CERTS differs/],
    [{ env: { SSH_AUTH_SOCK: "/agent" } }, /^by the server/],
    [{ cwd: "other" }, /the server does not serve other$/],
  ];
  for (const [options, reason] of cases) t.regex(await routeOf(box, options), reason);
});

test("a workspace that the server names otherwise is listed alone", async (t) => {
  const box = fleet(t);
  box.repository("second/app");
  await box.serve(["app", "second/app"]);
  t.regex(await routeOf(box, { cwd: "second/app" }), /the server calls app \S+$/);
  t.like(JSON.parse((await box.cli(["--json"], { cwd: "second/app" })).stdout).agents, [
    { name: "app" },
  ]);
});

test("a user's command is rerun, and never with another's environment", async (t) => {
  const box = fleet(t);
  const data = { who: { cmd: `echo x >> ${box.path("runs")}; echo "\${WHO-server}"` } };
  configure(box, { workspaces: [box.path("other")], data });
  const { url } = await box.serve();
  const who = async (env) => (await box.cli(["show", "other", "--fields", "who"], { env })).stdout;
  await send(url, "/agents?fields=who");

  t.regex(await who(), /server/);
  t.regex(await who(), /server/);
  t.regex(await who({ WHO: "client" }), /client/);
  t.is(readFileSync(box.path("runs"), "utf8"), "x\n".repeat(4));
  const options = { cwd: "other", env: { WHO: "client" } };
  t.regex(
    await routeOf(box, { ...options, field: "who" }),
    /WHO differs in the server, and who may read it$/,
  );
  t.regex(await routeOf(box, options), /^by the server/);
});

test("a server takes up a changed configuration, and keeps the old one while the new is broken", async (t) => {
  const box = fleet(t);
  configure(box, { workspaces: [box.path("other")] });
  const { url, output } = await box.serve();
  const names = async () =>
    (await send(url, "/agents")).body.agents?.map(({ name }) => name).join();

  for (const [count, broken] of ["workspaces: [", "allowed_hosts: ['a b']"].entries()) {
    configure(box, broken);
    await eventually(() => output.stderr.split("the old one stays").length > count + 1);
    t.is(await names(), "other");
  }
  configure(box, "workspaces: 7");
  t.like(await box.cli(["list"]), { exitCode: 2, stdout: "" });

  configure(box, { workspaces: [box.path("app")] });
  await eventually(async () => (await names()) === "app,feat");
  t.regex(await routeOf(box), /^by the server/);
  configure(box, { workspaces: [box.path("app")], use_server: false });
  await eventually(async () => /use_server is false$/.test(await routeOf(box)));
});

test("a plugin that was edited since the server loaded it is not answered from the old code", async (t) => {
  const box = fleet(t);
  const version = (number) =>
    pluginSource("own", `{ own: { type: "number", read: () => ${number} } }`);
  const folder = configure(box, { plugins: { "./own.mjs": {} } }, { "own.mjs": version(1) });
  await box.serve(["app"]);
  t.regex(await routeOf(box), /^by the server/);
  t.regex(await routeOf(box, { env: { ANY: "1" } }), /and the plugin own may read it$/);
  box.write(folder, { "own.mjs": version(2) });
  t.regex((await box.cli(["show", "--fields", "own"], { cwd: "app" })).stdout, /2/);
  t.regex(await routeOf(box), /own.mjs has changed; restart the server$/);
});

test("only its user can reach the socket, and a folder that others can is not used", async (t) => {
  const box = fleet(t);
  const { child, ended } = await box.serve(["app"]);
  const folder = box.path("home/.local/state/fleetmeta/servers");
  const socket = `${folder}/${readdirSync(folder)[0]}`;
  t.deepEqual([statSync(folder).mode & 0o777, statSync(socket).mode & 0o777], [0o700, 0o600]);
  chmodSync(folder, 0o755);
  t.regex(await routeOf(box), /other users can reach /);
  child.kill("SIGTERM");
  await ended;
  t.false(existsSync(socket));
});

test("a state folder too long for a socket's address still serves", async (t) => {
  const box = fleet(t);
  box.env.XDG_STATE_HOME = box.path("long-".repeat(30));
  await box.serve(["app"]);
  t.regex(await routeOf(box), /^by the server/);
});

for (const signal of ["SIGKILL", "SIGSTOP"]) {
  test(`a command works alone when the server gets ${signal}, before or during the call`, async (t) => {
    const box = fleet(t);
    const { child } = await box.serve(["app"]);
    t.teardown(() => child.kill("SIGKILL"));
    const watching = box.start(["list", "--watch", "--json", "--fields", "git_dirty"], {
      cwd: "app",
    });
    const lists = () => watching.output.stdout.trim().split("\n").filter(Boolean).map(JSON.parse);
    await eventually(() => lists().length > 0);
    t.is(box.watchesOf(watching.child.pid), 0);

    child.kill(signal);
    t.like(await box.cli(["show", "--fields", "git_branch"], { cwd: "app" }), {
      exitCode: 0,
      stderr: "",
    });
    t.regex(
      await routeOf(box),
      signal === "SIGKILL" ? /no server is running$/ : /the server does not answer$/,
    );
    await eventually(() => box.watchesOf(watching.child.pid) > 0);
    box.write("app", { new: "" });
    await eventually(() => lists().at(-1).agents[0].metadata.git_dirty);
    t.is(lists().length, 2);
    t.is(watching.output.stderr, "");
  });
}

test("a part of the fleet is never compared with workspaces outside it", async (t) => {
  const box = fleet(t);
  box.git(".", "clone", "other", "one");
  box.git(".", "clone", "other", "two");
  for (const name of ["one", "two"]) box.write(name, { same: name });
  await box.serve(["one", "two", "app"]);
  const overlaps = async (...paths) => {
    const { stdout } = await box.cli(["list", ...paths, "--json", "--fields", "change_overlaps"]);
    return JSON.parse(stdout).agents[0].metadata.change_overlaps.map(({ agent }) => agent);
  };
  t.deepEqual(await overlaps("one", "two"), ["two"]);
  t.deepEqual(await overlaps("one"), []);
  t.regex(
    await routeOf(box, { cwd: "one", field: "change_overlaps" }),
    /compare one with two too$/,
  );
  t.regex(await routeOf(box, { cwd: "one" }), /^by the server/);
  t.regex(await routeOf(box, { cwd: "feat", field: "change_overlaps" }), /^by the server/);
});

test("a token that only the command has is redacted in its answers and reports", async (t) => {
  const box = fleet(t);
  const env = { OWN_TOKEN: 'only-"the"-client-knows' };
  box.git("app", "checkout", "-b", `x-${env.OWN_TOKEN}`);
  const { url } = await box.serve(["app"]);
  const branch = await box.cli(["show", "--fields", "git_branch"], { cwd: "app", env });
  t.regex(branch.stdout, /x-\[secret]/);
  t.regex(await routeOf(box, { env }), /would not redact the value of OWN_TOKEN$/);
  t.regex(await routeOf(box, { env, cwd: "feat" }), /^by the server/);

  await box.cli(["report", "busy", `using ${env.OWN_TOKEN}`], { cwd: "feat", env });
  t.like((await send(url, "/agents?where=name=feat")).body.agents, [
    { current_task: "using [secret]" },
  ]);
});

test("a mistyped variable is refused, as it is alone", async (t) => {
  const box = fleet(t);
  await box.serve(["app"]);
  for (const name of ["FLEETMETA_LOG_LEVEL", "FLEETMETA_USE_SERVER"]) {
    const { exitCode } = await box.cli(["list"], { cwd: "app", env: { [name]: "flase" } });
    t.is(exitCode, 2, name);
  }
});

test("a wait keeps its timeout while a background field runs, and takes no earlier run", async (t) => {
  const box = fleet(t);
  const result = box.path("result");
  const cmd = `until [ -s ${result} ]; do sleep 0.05; done; cat ${result}`;
  const data = { suite: { cmd, background: true, timeout: 600 } };
  configure(box, { workspaces: [box.path("other")], data });
  await box.serve();
  const wait = (...flags) => box.cli(["wait", "--json", "--fields", "suite", ...flags]);

  t.like(await wait("--where", "suite=pass", "--timeout", "0.2"), { exitCode: 1 });
  for (const value of ["pass", "fail"]) {
    box.write(".", { result: value });
    const { stdout } = await wait("--where", "suite!=null");
    t.is(JSON.parse(stdout).agents[0].metadata.suite, value);
  }
});

test("a plugin that declares what it reads needs only that to be the same in the server", async (t) => {
  const box = fleet(t);
  const source = `export default { apiVersion: 1, name: "own", setup: () => ({}),
    reads: { variables: ["OWN_*"], programs: ["own-tool"] } };`;
  configure(box, { plugins: { "./own.mjs": {} } }, { "own.mjs": source });
  box.write("elsewhere", { "own-tool": "" });
  chmodSync(box.path("elsewhere/own-tool"), 0o755);
  await box.serve(["app"]);
  t.regex(await routeOf(box, { env: { ANY: "1" } }), /^by the server/);
  t.regex(await routeOf(box, { env: { OWN_URL: "1" } }), /OWN_URL differs/);
  const PATH = `${box.env.PATH}:${box.path("elsewhere")}`;
  t.regex(await routeOf(box, { env: { PATH } }), /PATH differs/);
});

test("a command that is paused while the server answers still takes that answer", async (t) => {
  const box = fleet(t);
  const [asked, go] = [box.path("asked"), box.path("go")];
  const cmd = `touch ${asked}; until [ -e ${go} ]; do sleep 0.02; done`;
  configure(box, { workspaces: [box.path("other")], data: { slow: { cmd, timeout: "2m" } } });
  const { url } = await box.serve();
  const { child, ended } = box.start(["explain", "slow", "--workspace", "other", "--json"]);
  await eventually(() => existsSync(asked));
  child.kill("SIGSTOP");
  box.write(".", { go: "" });
  await send(url, "/agents?fields=slow");
  // A ping must be due when it resumes, so that it writes before it reads.
  await sleep(600);
  child.kill("SIGCONT");
  t.regex(JSON.parse((await ended).stdout).server.reason, /^by the server/);
});
