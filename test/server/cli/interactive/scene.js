// Agents in real tmux panes, on servers that belong to the test.
import { spawn } from "node:child_process";
import { symlinkSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { startTmux } from "../../../agents/support/terminal.js";
import { findProgram } from "../../../support/programs.js";
import { shellSandbox } from "../../../support/shells.js";

const ACME = fileURLToPath(new URL("../../../core/status/acme.js", import.meta.url));

/** Each of `names` is a plain folder and a workspace. */
export function scene(t, names) {
  const box = shellSandbox(t);
  for (const name of names) box.write(name, {});
  const configure = (workspaces, plugins) => {
    const timeouts = { field: 60, collection: 120 };
    const settings = { workspaces, timeouts, plugins: { [ACME]: {}, ...plugins } };
    box.write(".", { "fleet.yaml": JSON.stringify(settings) });
  };
  configure(names);
  // The imaginary agent program shows whatever is typed into it.
  const acme = box.path("bin/acme");
  symlinkSync(findProgram("cat"), acme);

  /** Another tmux server, as a function that opens a terminal on it. */
  const server = (name) =>
    startTmux(t, box.path(name), { ...box.env, SHELL: "/bin/sh", LANG: "C.UTF-8" });

  /** A pane that shows `banner` and runs the program. */
  async function pane(folder, banner, open = box.terminal) {
    const opened = open(box.path(folder), ["sh", "-c", `echo ${banner}; exec ${acme}`]);
    await opened.shows(banner);
    return opened;
  }

  function record(id, folder, pid, more) {
    const session = { id, folder: box.path(folder), status: "waiting", since: Date.now() };
    const line = JSON.stringify({ ...session, process: pid && { pid }, ...more });
    box.write("home/.acme/sessions", { [`${id}.jsonl`]: `${line}\n` });
  }

  /** A session in a pane that shows `at-FOLDER`. */
  async function agent(folder, more, open) {
    const opened = await pane(folder, `at-${folder}`, open);
    record(folder, folder, opened.pid, more);
    return opened;
  }

  /** The id of a process without a terminal. */
  function daemon() {
    const child = spawn("sleep", ["600"], { detached: true });
    t.teardown(() => child.kill());
    return child.pid;
  }

  let outer;
  /** A person's terminal, which is not inside the agents' tmux or any other that it knows of. */
  function person(command, size) {
    outer ??= server("outer");
    return outer(box.dir, ["-u", "TMUX", "-u", "TMUX_PANE", ...command], size);
  }

  /** A person who looks at a pane of the agents' server. */
  const client = ({ pane: id }) => person(["tmux", "-S", box.socket, "attach", "-t", id]);

  return { ...box, configure, server, pane, record, agent, daemon, person, client };
}

/** Runs a command line, shows its exit code, and keeps the terminal open. */
export const andExit = (line) => ["sh", "-c", `${line}; echo "exit $?"; exec cat`];
