import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { userInfo } from "node:os";
import { findProgram, MACHINE_PATH } from "./find-program.js";
import { eventually } from "./sandbox.js";

const LOOPBACK = "127.0.0.1";

/** Only as root can sshd hand a terminal over to the `tty` group, without which it hangs up. */
export const GIVES_TERMINALS = process.getuid() === 0;

/**
 * Starts OpenSSH's own server on loopback, for the current user and a key made for it. The sandbox's
 * `ssh_config` calls it `box`. Sessions get the sandbox's home and a TMPDIR of their own.
 *
 * `settings` and `client` are more lines for the server's and the client's configuration. Unless
 * `direct` is set, connections pass through a relay that can break in the ways that a network does.
 */
export async function startSshd(t, box, { settings = [], client = [], direct = false } = {}) {
  // As root, sshd confines its first steps to this folder, which its service would have made.
  if (process.getuid() === 0) mkdirSync("/run/sshd", { recursive: true, mode: 0o755 });
  const dir = box.write("sshd", {});
  const tmp = box.write("sshd/tmp", {});
  const keygen = findProgram("ssh-keygen", MACHINE_PATH);
  for (const key of ["host_key", "user_key"]) {
    execFileSync(keygen, ["-q", "-t", "ed25519", "-N", "", "-f", `${dir}/${key}`]);
  }
  const env = Object.entries({ ...box.env, TMPDIR: tmp }).map(([k, v]) => `"${k}=${v}"`);
  box.write("sshd", {
    known_hosts: `box ${readFileSync(`${dir}/host_key.pub`, "utf8")}`,
    config: lines(
      ...settings,
      `ListenAddress ${LOOPBACK}`,
      `HostKey ${dir}/host_key`,
      `AuthorizedKeysFile ${dir}/user_key.pub`,
      `SetEnv ${env.join(" ")}`,
      "StrictModes no",
      "PasswordAuthentication no",
      "KbdInteractiveAuthentication no",
      "PermitUserRC no",
      "PidFile none",
      "MaxSessions 1",
    ),
  });

  const server = await listen(t, `${dir}/config`);
  const relay = direct ? { port: server.port } : await startRelay(t, server.port);
  box.write(".", {
    ssh_config: lines(
      ...client,
      "Host *",
      `HostName ${LOOPBACK}`,
      `Port ${relay.port}`,
      `User ${userInfo().username}`,
      `IdentityFile ${dir}/user_key`,
      "IdentitiesOnly yes",
      "HostKeyAlias box",
      `UserKnownHostsFile ${dir}/known_hosts`,
      "GlobalKnownHostsFile /dev/null",
    ),
  });
  const args = ["-F", box.path("ssh_config")];
  return {
    ...relay,
    tmp,
    args,
    /** An entry of `workspaces` for a path in the sandbox. */
    entry: (path, more) => ({ ssh: "box", path: box.path(path), ssh_args: args, ...more }),
  };
}

const lines = (...all) => `${all.join("\n")}\n`;

/** sshd cannot pick a port itself, and another test may take the one that was free just now. */
async function listen(t, config) {
  for (;;) {
    const probe = createServer().listen(0, LOOPBACK);
    await once(probe, "listening");
    const { port } = probe.address();
    await once(probe.close(), "close");

    // sshd insists on being started by its full path.
    const child = spawn(findProgram("sshd"), ["-D", "-e", "-f", config, "-p", port]);
    const ended = once(child, "exit");
    t.teardown(() => child.kill() && ended);
    let log = "";
    child.stderr.setEncoding("utf8").on("data", (text) => (log += text));
    await eventually(() => log.includes("Server listening") || child.stderr.readableEnded);
    if (log.includes("Server listening")) return { port };
    if (!log.includes("Address already in use")) throw new Error(`sshd did not start: ${log}`);
  }
}

async function startRelay(t, target) {
  const sockets = new Set();
  const counts = { made: 0, open: 0 };
  let frozen = false;
  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ port: target, host: LOOPBACK, noDelay: true });
    counts.made++;
    counts.open++;
    near.once("close", () => counts.open--);
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(from);
      from.on("data", (chunk) => frozen || to.write(chunk));
      from.on("error", () => {}).once("close", () => frozen || to.end());
    }
  });
  await once(server.listen(0, LOOPBACK), "listening");
  const { port } = server.address();

  const drop = () => sockets.forEach((socket) => socket.destroy());
  const stop = () => {
    server.close();
    drop();
  };
  t.teardown(stop);
  return {
    port,
    /** How many connections were `made`, and how many are still `open`. */
    connections: counts,
    /** Cuts the connections that are open. */
    drop,
    /** Cuts them, and refuses new ones. */
    stop,
    /** Accepts connections, but lets nothing more through. */
    freeze: () => void (frozen = true),
    /** Undoes `stop` and `freeze`. */
    async resume() {
      frozen = false;
      drop();
      if (!server.listening) await once(server.listen(port, LOOPBACK), "listening");
    },
  };
}
