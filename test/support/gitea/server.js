import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, copyFileSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir, userInfo } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { findProgram } from "../find-program.js";
import { eventually } from "../sandbox.js";

/** Gitea refuses to run as root, who therefore starts it as `nobody`. */
const USER = process.getuid() === 0 ? { username: "nobody", uid: 65534, gid: 65534 } : userInfo();

const settingsFor = (port, { pageSize = 50, actions = false }) => `RUN_USER = ${USER.username}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = http://127.0.0.1:${port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[api]
MAX_RESPONSE_ITEMS = ${pageSize}
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = ${actions}
`;

async function freePort() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  return port;
}

/** Starts the `gitea` on the PATH on loopback, with one administrator. Gives `{ url, adminToken, stop }`. */
export async function launchServer(given = {}) {
  const dir = mkdtempSync(join(tmpdir(), "fleetmeta-gitea-"));
  const [program, settings] = [join(dir, "gitea"), join(dir, "app.ini")];
  // Its user may be unable to reach the program where it is installed.
  copyFileSync(findProgram("gitea"), program);
  writeFileSync(settings, settingsFor(0, given));
  const { uid, gid, username } = USER;
  for (const path of [dir, program, settings]) chownSync(path, uid, gid);
  const options = {
    cwd: dir,
    uid,
    gid,
    env: { PATH: process.env.PATH, HOME: dir, USER: username },
  };
  const common = ["--work-path", dir, "--config", settings];
  const run = (...args) => promisify(execFile)(program, [...common, ...args], options);

  let stopServer = async () => {};
  async function stop() {
    await stopServer();
    rmSync(dir, { recursive: true, force: true, maxRetries: 10 });
  }

  try {
    await run("migrate");
    const { stdout } = await run(
      ...[
        "admin",
        "user",
        "create",
        "--admin",
        "--username",
        "root",
        "--email",
        "root@example.com",
      ],
      ...["--random-password", "--must-change-password=false", "--access-token"],
    );
    const adminToken = /^Access token.* (\w+)$/m.exec(stdout)[1];
    // Gitea cannot pick a port itself, and another test may take the one that was free just now.
    for (;;) {
      const port = await freePort();
      writeFileSync(settings, settingsFor(port, given));
      const server = serve(program, [...common, "web"], options);
      stopServer = server.stop;
      await eventually(
        () => server.log().includes("Starting new Web server") || server.hasEnded(),
        150_000,
      );
      const url = `http://127.0.0.1:${port}`;
      const headers = { authorization: `token ${adminToken}` };
      const answers = () =>
        fetch(`${url}/api/v1/user`, { headers }).then(
          ({ ok }) => ok,
          () => false,
        );
      await eventually(async () => server.hasEnded() || (await answers()));
      if (!server.hasEnded()) return { url, adminToken, stop };
      if (!server.log().includes("address already in use"))
        throw new Error(`Gitea did not start: ${server.log()}`);
    }
  } catch (error) {
    await stop();
    throw error;
  }
}

/** In a process group of its own, so that stopping it also ends the git processes that it started. */
function serve(program, args, options) {
  const child = spawn(program, args, {
    ...options,
    detached: true,
    stdio: ["ignore", "pipe", "pipe"],
  });
  let log = "";
  let hasEnded = false;
  const closed = once(child, "close").then(() => (hasEnded = true));
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (log += text));
  const kill = () =>
    child.exitCode === null && !child.signalCode && process.kill(-child.pid, "SIGKILL");
  process.once("exit", kill);
  return { log: () => log, hasEnded: () => hasEnded, stop: () => (kill(), closed) };
}
