import { execFileSync, spawnSync } from "node:child_process";
import { findProgram, MACHINE_PATH } from "../../support/find-program.js";
import { eventually } from "../../support/sandbox.js";

/** A test that asks only for tmux does not have these on its PATH. */
const [PS, KILL] = ["ps", "kill"].map((name) => findProgram(name, MACHINE_PATH));

/** Starts tmux on a private socket, with nothing but `env`. Returns a function that opens a terminal. */
export function startTmux(t, socket, env) {
  const tmux = (...args) =>
    execFileSync("tmux", ["-u", "-f", "/dev/null", "-S", socket, ...args], {
      env,
      encoding: "utf8",
    });
  tmux(..."start-server ; set -g exit-empty off ; set -g remain-on-exit on".split(" "));
  const serverPid = Number(tmux("display-message", "-p", "#{pid}"));
  const kills = [];
  t.teardown(async () => {
    await Promise.all(kills.map((kill) => kill()));
    tmux("kill-server");
  });

  return function open(cwd, command, { width = 160, height = 50 } = {}) {
    const session = ["new-session", "-d", "-x", width, "-y", height, "-c", cwd];
    const opened = tmux(...session, "-P", "-F", "#{pane_id} #{pane_pid}", "env", ...command);
    const [pane, pid] = opened.trim().split(" ");
    const screen = () => tmux("capture-pane", "-p", "-t", pane);
    const press = (...keys) => void tmux("send-keys", "-t", pane, ...keys);

    const waitUntil = (what, check) =>
      eventually(check, 120_000).catch(() => {
        throw new Error(`Timed out waiting until ${what}:\n${screen()}`);
      });
    const isShown = (text) =>
      typeof text === "string" ? screen().includes(text) : text.test(screen());
    const shows = (text) => waitUntil(`the terminal shows ${text}`, () => isShown(text));
    const hides = (text) => waitUntil(`the terminal hides ${text}`, () => !isShown(text));

    const ps = (column, selector) =>
      spawnSync(PS, ["-o", `${column}=`, selector, pid], { encoding: "utf8" }).stdout.match(
        /\d+/g,
      ) ?? [];

    function hasExited() {
      // tmux can miss a child's exit, and leave a zombie until its next SIGCHLD.
      process.kill(serverPid, "SIGCHLD");
      return ps("pid", "-p").length === 0;
    }
    const exited = () => waitUntil("the program exits", hasExited);

    /** Kills the program and the processes that it has not detached, as a crash would. */
    async function kill() {
      if (hasExited()) return;
      const groups = [...new Set(ps("pgid", "-s"))].map((group) => `-${group}`);
      spawnSync(KILL, ["-KILL", "--", ...groups]);
      await exited();
    }
    kills.push(kill);

    return { pane, pid: Number(pid), screen, press, shows, hides, exited, kill, socket, tmux };
  };
}
