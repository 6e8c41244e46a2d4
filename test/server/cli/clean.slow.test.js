import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, rmSync, symlinkSync } from "node:fs";
import { shellQuote } from "fleetmeta/plugin";
import { fleet } from "../../plugins/collectors/attention/support.js";
import { testOnLinuxWith, testWith } from "../../support/programs.js";
import { PROGRAM } from "../../support/sandbox.js";
import { startSshd } from "../../support/sshd.js";
import { test } from "../../support/test.js";

/** The named worktrees are merged, and `left` gives those that are still there. */
function setUp(t, ...names) {
  const box = fleet(t);
  box.write("app", { ".git/info/exclude": "node_modules/\nNOTES.md\n.fleetmeta.yaml\n" });
  for (const name of names) {
    box.branch(name, { [`${name}.txt`]: name });
    box.git("app", "merge", "--no-edit", name);
  }
  return { ...box, left: () => names.filter((name) => existsSync(box.path(name))) };
}

test("it says what would go and why the rest stays, and removes only with --yes", async (t) => {
  const box = setUp(t, "done", "here", "notes");
  box.write("done", { "node_modules/a": "" });
  box.write("notes", { "NOTES.md": "x" });
  box.write("here/node_modules", {});
  const plan = await box.cli(["clean"], { cwd: "here/node_modules", stdin: "y\n" });
  t.regex(plan.stdout, /app +It is not a linked worktree\n +here +This command was run from it\n/);
  t.regex(
    plan.stdout,
    /notes +Ignored files .* NOTES\.md\n\nThese can go:\n +done +0\.\d MB .*done\n/,
  );
  t.regex(
    plan.stdout,
    /Nothing was removed\. Pass --yes to remove 1 worktree \(up to 0\.\d MB\)\.\n$/,
  );
  t.deepEqual([plan.exitCode, box.left()], [0, ["done", "here", "notes"]]);

  const { stdout, exitCode } = await box.cli(["clean", "--yes"], { cwd: "here/node_modules" });
  t.regex(stdout, /Removed done\nRemoved 1 worktree/);
  t.deepEqual([exitCode, box.left()], [0, ["here", "notes"]]);
  t.notRegex(box.git("app", "worktree", "list"), /done/);
  t.regex(box.git("app", "branch", "--list", "done"), /done/);
});

test("one failure does not stop the rest, and the repository's own programs do not run", async (t) => {
  const box = setUp(t, "broken", "fine");
  box.git("app", "config", "core.fsmonitor", `: >${shellQuote(box.path("ran"))}; false`);
  const refusal = `case "$*" in *"worktree remove "*broken) echo 'fatal: no' >&2; exit 128 ;; esac`;
  box.program("git", `${refusal}\nPATH='${box.env.PATH}' exec git "$@"`);
  const { stderr, exitCode } = await box.cli(["clean", "--yes"], { cwd: "app" });
  t.regex(stderr, /could not remove broken: .*fatal: no/);
  t.deepEqual([exitCode, box.left(), existsSync(box.path("ran"))], [1, ["broken"], false]);
});

test("a worktree whose .git is a link goes too, and what another link leads to stays", async (t) => {
  const box = setUp(t, "linked", "dirty");
  for (const name of ["linked", "dirty"]) {
    rmSync(box.path(name, ".git"));
    symlinkSync(`../app/.git/worktrees/${name}`, box.path(name, ".git"));
  }
  symlinkSync(box.write("packages", { a: "x" }), `${box.write("linked/node_modules", {})}/shared`);
  box.write("dirty", { "dirty.txt": "edited" });
  const { exitCode, stderr } = await box.cli(["clean", "--yes"], { cwd: "app" });
  t.deepEqual(
    [exitCode, box.left(), existsSync(box.path("packages/a"))],
    [0, ["dirty"], true],
    stderr,
  );
  t.notRegex(box.git("app", "worktree", "list"), /linked/);
});

test("a bare clone keeps the checkout of its default branch", async (t) => {
  const box = setUp(t);
  box.git(".", "clone", "--bare", "app", "bare.git");
  box.git("bare.git", "worktree", "add", "../main", "main");
  box.git("bare.git", "worktree", "add", "-b", "task", "../task", "main");
  box.write(".", { "fleet.yaml": "plugins: { attention: { keep_new_for: 0 } }" });
  const { stdout } = await box.cli(["clean", "--yes", "--config", "../fleet.yaml"], {
    cwd: "bare.git",
  });
  t.regex(stdout, /main +It is the checkout of the default branch\n[^]*Removed task\nRemoved 1 /);
});

test("a redefined safe_to_remove can keep a worktree, and cannot let one go", async (t) => {
  const box = setUp(t, "pinned", "notes");
  const saying = (safe) =>
    `data:\n  safe_to_remove: { type: boolean, cmd: echo ${safe} }\n  keep_reasons: { cmd: echo }\n`;
  box.write("pinned", { ".fleetmeta.yaml": saying(false) });
  box.write("notes", { ".fleetmeta.yaml": saying(true), "NOTES.md": "x" });
  box.write(".", { "fleet.yaml": "plugins: { attention: { disposable: [.fleetmeta.yaml] } }" });
  const args = ["clean", "--yes", "--trust", "--config", "../fleet.yaml"];
  const { stdout } = await box.cli(args, { cwd: "app" });
  t.regex(stdout, /pinned +Its safe_to_remove is false[^]*Kept notes\. Ignored files/);
  t.deepEqual(box.left(), ["pinned", "notes"]);
});

testOnLinuxWith("script")(
  "on a terminal it asks, and checks each one again afterwards",
  async (t) => {
    const box = setUp(t, "done", "resumed");
    async function answer(text, meanwhile) {
      const line = [process.execPath, PROGRAM, "clean"].map(shellQuote).join(" ");
      const child = spawn("script", ["-qec", line, "/dev/null"], {
        cwd: box.path("app"),
        env: box.env,
      });
      t.teardown(() => child.kill());
      child.stdout.on("data", (output) => {
        if (!output.includes("[y/N]")) return;
        meanwhile?.();
        child.stdin.write(text);
      });
      await once(child, "close");
      return box.left();
    }
    t.deepEqual(await answer("\n"), ["done", "resumed"]);
    t.deepEqual(await answer("y\n", () => box.write("resumed", { "NOTES.md": "x" })), ["resumed"]);
  },
);

testWith("ssh", "sshd")(
  "another machine's worktree stays, though its path exists here",
  async (t) => {
    const box = setUp(t, "done");
    const workspaces = [(await startSshd(t, box)).entry("app")];
    box.write(".", { "fleet.yaml": JSON.stringify({ workspaces }) });
    const { stdout } = await box.cli(["clean", "--yes", "--config", "fleet.yaml"]);
    t.regex(stdout, /done +It is not on this machine\n\nNo worktree can be removed/);
    t.deepEqual(box.left(), ["done"]);
  },
);
