import { execFile, execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, chownSync, cpSync, existsSync, symlinkSync } from "node:fs";
import { promisify } from "node:util";
import { findProgram, MACHINE_PATH } from "./find-program.js";
import { eventually } from "./sandbox.js";

export const DOCKER_PROGRAMS = ["docker", "dockerd", "busybox", "unshare"];

const IMAGE = "fleetmeta-test";
const DEV = 1000;

/**
 * In namespaces of its own, the daemon cannot find the machine's containerd or change its network,
 * and every container and mount ends with it.
 */
const ISOLATION = ["--mount", "--net", "--pid", "--mount-proc", "--fork", "--kill-child"];
const WITH_OWN_RUN = 'mount -t tmpfs tmpfs /run && exec "$@"';

/**
 * Starts a private Docker daemon, and points the sandbox's environment at it. Its one image is made
 * of this machine's BusyBox and git, with the users `root` and `dev`, so nothing is pulled.
 */
export async function startDocker(t, box) {
  const dir = box.write("docker", {});
  const address = `unix://${dir}/socket`;
  Object.assign(box.env, { DOCKER_HOST: address, DOCKER_CONFIG: box.write("docker/client", {}) });
  const client = findProgram("docker");
  const docker = async (...args) =>
    (await promisify(execFile)(client, args, { env: box.env })).stdout.trim();

  const daemon = spawnDaemon(box, dir, address);
  const ended = once(daemon, "close");
  const isRunning = () => daemon.exitCode === null && daemon.signalCode === null;
  let log = "";
  daemon.stderr.setEncoding("utf8").on("data", (text) => (log += text));

  /** Containers are removed first, since their control groups would outlast the namespaces. */
  async function stop() {
    try {
      const ids = isRunning() ? await docker("ps", "--all", "--quiet") : "";
      if (ids) await docker("rm", "--force", ...ids.split("\n"));
    } finally {
      daemon.kill("SIGKILL");
      await ended;
    }
  }
  t.teardown(stop);

  const archive = packImage(box);
  await eventually(() => log.includes("API listen on") || !isRunning());
  if (!isRunning()) throw new Error(`dockerd did not start: ${log}`);
  await docker("import", archive, IMAGE);

  const containerArguments = (name, { labels = {}, args = [] } = {}) => [
    ...["--pull=never", "--network=none", "--stop-signal=KILL", `--name=${name}`, ...args],
    ...Object.entries(labels).map(([key, value]) => `--label=${key}=${value}`),
    ...[IMAGE, "sleep", "86400"],
  ];
  return {
    /** Runs the `docker` program, and gives its output. */
    docker,
    /** Starts a container. `args` are more options for `docker run`. */
    run: (name, options) => docker("run", "--detach", ...containerArguments(name, options)),
    /** Like `run`, without starting it. */
    create: (name, options) => docker("create", ...containerArguments(name, options)),
    /** Runs a script in a container as `dev`, from that user's home folder. */
    shell: (name, script) =>
      docker("exec", "--user=dev", "--workdir=/home/dev", name, "sh", "-ec", script),
    stop,
  };
}

/** The labels that the Dev Containers tools give the container of a folder on the host. */
export const devContainerLabels = (folder, metadata = []) => ({
  "devcontainer.local_folder": folder,
  "devcontainer.config_file": `${folder}/.devcontainer/devcontainer.json`,
  "devcontainer.metadata": JSON.stringify(metadata),
});

function spawnDaemon(box, dir, address) {
  const dockerd = findProgram("dockerd");
  // Before version 23 the daemon writes a key into /etc/docker unless it is given another place.
  const major = Number(/\d+/.exec(execFileSync(dockerd, ["--version"]))[0]);
  const settings = {
    hosts: [address],
    "data-root": `${dir}/data`,
    "storage-driver": "vfs",
    bridge: "none",
    iptables: false,
    ...(major < 23 && { "deprecated-key-path": `${dir}/key.json` }),
  };
  box.write(dir, { "daemon.json": JSON.stringify(settings) });
  const command = ["sh", "-c", WITH_OWN_RUN, "sh", dockerd, `--config-file=${dir}/daemon.json`];
  return spawn("unshare", [...ISOLATION, ...command], {
    env: { ...box.env, PATH: MACHINE_PATH },
    stdio: ["ignore", "ignore", "pipe"],
  });
}

function packImage(box) {
  const root = box.write("docker/image", {
    "etc/passwd": `root:x:0:0::/root:/bin/sh\ndev:x:${DEV}:${DEV}::/home/dev:/bin/sh\n`,
    "etc/gitconfig":
      "[user]\nname = test\nemail = test@example.com\n[init]\ndefaultBranch = main\n",
  });
  for (const folder of ["root", "tmp", "home/dev", "workspaces"])
    box.write(`${root}/${folder}`, {});
  const ldd = findProgram("ldd", MACHINE_PATH);
  for (const name of ["busybox", "git"]) {
    const program = findProgram(name);
    cpSync(program, `${root}/bin/${name}`, { dereference: true });
    for (const library of spawnSync(ldd, [program]).stdout.toString().match(/\/\S+/g) ?? []) {
      cpSync(library, `${root}${library}`, { dereference: true });
    }
  }
  for (const applet of execFileSync("busybox", ["--list"]).toString().trim().split("\n")) {
    if (!existsSync(`${root}/bin/${applet}`)) symlinkSync("busybox", `${root}/bin/${applet}`);
  }
  chmodSync(`${root}/tmp`, 0o1777);
  for (const folder of ["home/dev", "workspaces"]) chownSync(`${root}/${folder}`, DEV, DEV);
  execFileSync("tar", ["-C", root, "--mode=a+rX", "-cf", `${root}.tar`, "."]);
  return `${root}.tar`;
}
