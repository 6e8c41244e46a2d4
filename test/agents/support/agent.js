import { existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { eventually, PROGRAM, sandbox } from "../../support/sandbox.js";
import { startModel } from "./model.js";
import { NODE_FOLDER, WITHOUT_PROC } from "./programs.js";
import { startTmux } from "./terminal.js";

/** The Node of the programs finds its libraries through /proc, so the hooks take that of the tests. */
const HOOK_WITHOUT_PROC = `#!/bin/sh
exec unshare --mount sh -c 'mount -t tmpfs none /proc && exec "$@"' sh "${process.execPath}" "${PROGRAM}" "$@"
`;

const settlesWithin = (promise, ms) =>
  Promise.race([promise.then(() => true), sleep(ms, false, { ref: false })]);

/**
 * Prepares one agent program: a scratch home, a repository called `app`, a scripted model, and
 * tmux. The program's environment holds only what is listed here.
 */
export async function setUpProgram(t, program) {
  if (!process.env.FLEETMETA_TEST_ISOLATED) {
    throw new Error("Run these tests with `npm run test:agents`, which isolates them.");
  }
  const box = sandbox(t);
  const folder = box.repository("app", {
    ".gitignore": "*.tmp",
    "src/index.js": "",
    "build.sh": "touch ../started; until [ -e ../finish ]; do sleep 0.1; done",
  });
  /** A command that needs permission, and runs until the test lets it finish. */
  const command = {
    text: "sh build.sh",
    started: () => eventually(() => existsSync(box.path("started"))),
    finish: () => box.write(".", { finish: "" }),
  };
  const model = await startModel(t);
  for (const [path, content] of Object.entries(program.files(model.url, folder))) {
    box.write("home", { [path]: typeof content === "string" ? content : JSON.stringify(content) });
  }
  const bin = box.write("bin", {});
  if (WITHOUT_PROC) writeFileSync(`${bin}/fleetmeta`, HOOK_WITHOUT_PROC, { mode: 0o755 });
  else symlinkSync(PROGRAM, `${bin}/fleetmeta`);
  box.env.PATH = [bin, WITHOUT_PROC ?? [], NODE_FOLDER, "/usr/bin:/bin"].flat().join(":");

  t.teardown(() => program.stop?.(box.env.HOME));
  const tmp = box.write("tmp", {});
  const openTerminal = startTmux(t, box.path("tmux"), {
    ...box.env,
    ...program.env(model.url),
    LANG: "C.UTF-8",
    SHELL: "/bin/bash",
    TMPDIR: tmp,
    XDG_RUNTIME_DIR: tmp,
  });

  /** Starts the program in a terminal, and waits until it takes input. */
  async function start({ cwd = folder, args = [], ready = program.ready, asJob = false } = {}) {
    // Ctrl-Z stops only a shell's job. Enter then brings it back.
    const shell = asJob ? ["bash", "-mc", '"$@"; read -r; fg', "bash"] : [];
    const terminal = openTerminal(cwd, [...shell, program.path, ...args]);
    await terminal.shows(ready);

    async function type(text) {
      terminal.press("-l", text);
      await terminal.shows(text.trim());
    }

    /** Submits a prompt, and returns the request that it causes. */
    async function prompt(text) {
      // A program that is still redrawing can drop keys, or put an earlier prompt back over them.
      const typed = terminal.shows(text);
      terminal.press("-l", text);
      while (!(await settlesWithin(typed, 20_000))) {
        terminal.press("C-u");
        terminal.press("-l", text);
      }
      return pressUntil(
        ["Enter"],
        model.request((body) => body.includes(text)),
      );
    }

    /** The programs take a key that follows other input closely for part of a paste. */
    async function pressUntil(keys, done, interval = 1000) {
      do terminal.press(...keys);
      while (!(await settlesWithin(done, interval)));
      return done;
    }

    /**
     * Presses Esc until the program abandons a request. Some need it twice in quick succession, and
     * further quick presses would open their rewind.
     */
    async function interrupt(request) {
      do {
        terminal.press("Escape");
        if (program.interruptsOnSecondEscape) await sleep(300).then(() => terminal.press("Escape"));
      } while (!(await settlesWithin(request.closed, 5000)));
    }

    /** Waits until the program has put an earlier prompt back for editing, and deletes it. */
    async function discard(shown) {
      await terminal.shows(shown);
      await pressUntil(["C-u"], terminal.hides(shown));
    }

    /** Asserts that `attach` goes to this pane, and not to another one in the same folder. */
    async function expectAttach() {
      const other = openTerminal(cwd, ["sleep", "600"]);
      const { stdout, stderr } = await box.cli(["attach", ".", "--print"], { cwd });
      t.is(stdout, `tmux -S ${terminal.socket} attach-session -t ${terminal.pane}\n`, stderr);
      await other.kill();
    }

    return { ...terminal, type, prompt, pressUntil, interrupt, discard, expectAttach };
  }

  /** Runs `fleetmeta init hooks PROGRAM --install`, as a user would. */
  async function installHooks() {
    const { exitCode, stdout, stderr } = await box.cli([
      "init",
      "hooks",
      program.name,
      "--install",
    ]);
    t.is(exitCode, 0, stderr);
    // A plugin runs inside its program, which still sees /proc.
    const [, plugin] = (WITHOUT_PROC && /^Wrote (.*\.js)$/m.exec(stdout)) || [];
    if (plugin) writeFileSync(plugin, readFileSync(plugin, "utf8").replaceAll("/proc/", "/none/"));
  }

  return { box, folder, command, model, start, installHooks };
}
