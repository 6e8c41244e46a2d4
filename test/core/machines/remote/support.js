import { existsSync, readFileSync } from "node:fs";
import * as z from "zod";
import { eventually } from "../../../support/sandbox.js";

/** The `host` that a plugin gets. */
export async function pluginHost(box, options = {}) {
  let given;
  const setup = (_config, host) => ((given = host), {});
  await box.host({
    config: { timeouts: { field: 60, collection: 120 } },
    plugins: [{ apiVersion: 1, name: "probe", setup }],
    ...options,
  });
  return { host: given };
}

/** The local machine, as a source gets it. */
export async function localMachine(box) {
  let given;
  const open = () => ({ label: "probe", list: async ({ machine }) => ((given = machine), []) });
  const sources = { probe: { config: z.object({ probe: z.string() }), open } };
  const host = await box.host({
    config: { workspaces: [{ probe: "x" }] },
    plugins: [{ apiVersion: 1, name: "probe", setup: () => ({ sources }) }],
  });
  await host.listAgents();
  return given;
}

/** A remote machine that is closed when the test ends. */
export async function machineOver(t, box, transport, options) {
  const { host } = await pluginHost(box, options);
  const machine = await host.remoteMachine({ id: "far", transport: transport(host) });
  t.teardown(() => machine.close());
  return machine;
}

/** A stream through the tests' sshd. */
export const overSsh =
  (sshd, { args = [], linger = 60_000 } = {}) =>
  () => ({
    linger,
    connect: (command) => ({ program: "ssh", args: [...sshd.args, ...args, "box", command] }),
  });

/** Calls through a local shell, with output merged and trimmed. `calls` gathers the commands. */
export const overCalls =
  (calls = [], shell = "sh") =>
  (host) => ({
    async call(command) {
      calls.push(command);
      const script = `echo noise; echo more noise >&2; "$0" -c "$1" 2>&1`;
      const { stdout } = await host.exec("sh", ["-c", script, shell, command], {
        maxOutput: 2 ** 24,
      });
      return stdout.trim();
    },
  });

/** Someone who waits, and whose `queued` says whether their clock stands. */
export function caller(more) {
  const controller = new AbortController();
  const self = {
    signal: controller.signal,
    abort: (reason) => controller.abort(reason),
    queued: 0,
    queue: () => (self.queued++, () => self.queued--),
    ...more,
  };
  return self;
}

export const shell = (cwd, script, more) => ({ cwd, program: "sh", args: ["-c", script], ...more });

/** A command that hangs, with a child that ignores SIGTERM and writes its pid to the file. */
export const hanging = (cwd, file) =>
  shell(cwd, `sh -c 'trap "" TERM; echo $$ >${file}; exec sleep 300' & wait`);

export const pidIn = (path) =>
  eventually(() => existsSync(path) && Number(readFileSync(path, "utf8")));
