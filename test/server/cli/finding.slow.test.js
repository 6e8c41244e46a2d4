import { rmSync } from "node:fs";
import { testWith } from "../../support/programs.js";
import { eventually, sandbox } from "../../support/sandbox.js";
import { startSshd } from "../../support/sshd.js";
import { test } from "../../support/test.js";

/** A configured fleet with twins. `search` waits, and has two untracked files. */
async function fleet(t) {
  const box = sandbox(t);
  for (const name of ["app", "api"]) {
    box.repository(name);
    box.git(name, "worktree", "add", "-b", `${name}/login`, `../${name}s/TASK-104`);
  }
  box.git("app", "worktree", "add", "-b", "ap", "../apps/search");
  box.write("apps/search", { a: "", b: "" });
  box.write("apis/TASK-104", { a: "" });
  box.write(".", { "fleet.yaml": "workspaces: [app, api]" });
  box.env.FLEETMETA_CONFIG = box.path("fleet.yaml");
  const cwd = box.write("elsewhere", {});
  const run = (...args) => box.cli(args, { cwd });
  await run("report", "waiting", "--workspace", "search", "Drop it?");
  return { ...box, run };
}

for (const way of ["alone", "through a server"]) {
  test(`a workspace is found by branch or prefix, and printed for scripts, ${way}`, async (t) => {
    const { run, path, serve } = await fleet(t);
    if (way !== "alone") await serve();
    const { server } = JSON.parse(
      (await run("explain", "git_sha", "--workspace", "sea", "--json")).stdout,
    );
    t.is(server.used, way !== "alone");

    const names = ["--format", "{{ name }}"];
    const outputs = [
      [["path", "SEA"], path("apps/search")],
      [["path", "api/login"], path("apis/TASK-104")],
      // A branch goes before the start of a name.
      [["path", "ap"], path("apps/search")],
      [["list", "TASK-104", "sea", ...names], "apis/TASK-104\napps/TASK-104\nsearch"],
      [["list", "search", "../apis/*", ...names], "search\nTASK-104"],
      [
        ["--sort", "-git_untracked,-name", "--where", "git_untracked>=1", ...names],
        "search\napis/TASK-104",
      ],
      [
        ["search", "--format", "{{ current_task }}\t{{ attention }} {{ path }}"],
        `Drop it?\tneeds_input ${path("apps/search")}`,
      ],
      [["--count", "--where", "git_branch~*/login"], "2"],
      [["show", "sea", "--fields", "status,git_branch"], "status      waiting\ngit_branch  ap"],
    ];
    for (const [args, stdout] of outputs)
      t.deepEqual(
        await run(...args),
        { stdout: `${stdout}\n`, stderr: "", exitCode: 0 },
        args.join(" "),
      );

    const { agents } = JSON.parse((await run("--json", "--sort", "status_since,-name")).stdout);
    t.is(agents.map(({ name }) => name).join(), "search,apps/TASK-104,app,apis/TASK-104,api");
    t.regex(
      (await run("show", "sea", "--all-fields")).stdout,
      /^name +search\nstatus +waiting \d+\w\ncurrent_task +Drop it\?\nattention +needs_input\n/,
    );
  });
}

test("a format does not call a deleted worktree fine", async (t) => {
  const { run, path } = await fleet(t);
  rmSync(path("apis/TASK-104"), { recursive: true });
  const format = "{{ name }}: {{ attention | default('fine') }}";
  t.is(
    (await run("apis/TASK-104", "app", "--format", format)).stdout,
    "apis/TASK-104: ?\napp: fine\n",
  );
});

test("completion offers the short name that twins share", async (t) => {
  const { run } = await fleet(t);
  t.is((await run("completion", "bash", "--line=fleetmeta path T")).stdout.trim(), "TASK-104");
});

test("a word that means nothing, or too much, is refused", async (t) => {
  const { run } = await fleet(t);
  const refusals = [
    [["path", "TASK"], 2, /ambiguous; use one of: apis\/TASK-104 .*apps\/TASK-104/],
    [["path", "main"], 2, /ambiguous; use one of: api .*app /],
    [["path", "nobody"], 1, /'nobody' not found/],
    [["list", "serch"], 1, /did you mean "search"/],
    [["--sort", "git_ahed"], 2, /did you mean "git_ahead"/],
    [["--format", "{{ nme }}"], 2, /did you mean "name"/],
    [["--format", "{{ name"], 2, /The format is wrong/],
    [["report", "busy", "--workspace", "sea"], 1, /nothing was reported/],
    [["trust", "sea"], 1, /'sea' not found/],
  ];
  for (const [args, exitCode, message] of refusals) {
    const result = await run(...args);
    t.like(result, { exitCode, stdout: "" }, args.join(" "));
    t.regex(result.stderr, message);
  }
  const waited = await run("wait", "sea", "--json", "--where", "name=search|nobody");
  t.like(JSON.parse(waited.stdout).agents, [{ name: "search" }]);
  t.regex(waited.stderr, /No workspace has the name 'nobody'/);
  t.like(await run("--count", "--where", "project=billing"), {
    stdout: "0\n",
    stderr: "fleetmeta: No workspace has the project 'billing'\n",
  });
});

test("a format keeps each value on its line, and never passes a failed one for null", async (t) => {
  const box = sandbox(t);
  const data = { lines: { cmd: "printf 'a\\nb\\033'" }, broken: { cmd: "exit 3" } };
  box.write(".", { "fleet.yaml": JSON.stringify({ data }) });
  const parts = {
    "{{ lines }}": "a b\uFFFD",
    "{{ broken | default('fine') }}": "?",
    "{% if broken %}dirty{% else %}clean{% endif %}": "?",
    "{{ metadata['broken'] | default('fine') }}": "?",
    "{{ 'failed' if errors.broken else broken }}": "failed",
    "{{ git_upstream | default('none') }}": "none",
    "{{ pull_request_number | default('none') }}": "none",
  };
  const args = ["--config", "fleet.yaml", "--format", Object.keys(parts).join("|")];
  const { stdout, stderr } = await box.cli([box.repository("app"), ...args]);
  t.is(stdout, `${Object.values(parts).join("|")}\n`);
  t.regex(stderr, /exit 3\n +broken in app/);
});

test("commands two levels above checkouts say what to run", async (t) => {
  const box = sandbox(t);
  for (const name of ["one", "two"]) box.repository(`all/code/${name}`);
  const advice = `run: fleetmeta list '${box.path("all/code")}/*'`;
  t.true((await box.cli([], { cwd: "all" })).stdout.includes(advice));
  t.true((await box.cli(["doctor"], { cwd: "all" })).stdout.includes(advice));
  for (const args of [["log"], ["overlaps"], ["trust", "--all"], ["wait", "--timeout", "0"]]) {
    const { stderr } = await box.cli(args, { cwd: "all" });
    t.is(stderr.split(advice).length, 2, `${args[0]} says it once: ${stderr}`);
  }

  const { url, output } = await box.serve([], { cwd: "all" });
  await eventually(() => output.stderr.includes(advice));
  const { agents, notes } = await (await fetch(`${url}/agents`)).json();
  t.deepEqual(agents, []);
  t.true(notes[0].includes(advice));
});

test("--count with --watch prints each new count", async (t) => {
  const box = sandbox(t);
  const cwd = box.repository("app");
  const { output } = box.start(["--watch", "--count", "--where", "git_untracked>0"], { cwd });
  await eventually(() => output.stdout === "0\n");
  box.write("app", { new: "" });
  await eventually(() => output.stdout !== "0\n");
  t.is(output.stdout, "0\n1\n");
});

testWith("sshd", "ssh")(
  "a remote workspace is found by branch, and its path is said to be remote",
  async (t) => {
    const box = sandbox(t);
    const sshd = await startSshd(t, box);
    box.git(box.repository("app"), "switch", "--create", "far");
    const config = { workspaces: [sshd.entry("app")], timeouts: { field: 60, collection: 120 } };
    box.write(".", { "fleet.yaml": JSON.stringify(config) });
    const run = (...args) => box.cli([...args, "--config", "fleet.yaml"]);
    const { stdout, stderr } = await run("path", "far");
    t.is(stdout, `${box.path("app")}\n`);
    t.regex(stderr, /box:app is not on this machine/);
    t.regex((await run("list", "far", "./app")).stderr, /cannot be listed beside folders/);
  },
);
