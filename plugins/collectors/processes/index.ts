import { defineFields, definePlugin, outputOf, type Workspace } from "fleetmeta/plugin";

const processesOf = (workspace: Workspace) =>
  workspace.share("processes", async () => (await import("./list.js")).listProcesses(workspace));

async function measureDisk(workspace: Workspace): Promise<number> {
  const result = await workspace.exec("du", ["-skx", "."], { env: { LC_ALL: "C" } });
  // A file that a build deletes meanwhile takes no room, but a folder that cannot be read may.
  const onlyVanished = /^(.*No such file or directory\n)+$/.test(result.stderr) && result.stdout;
  return Math.round(parseInt(onlyVanished || outputOf(result)) / 102.4) / 10;
}

/** No answer about processes can be kept, so one of them would cost every request for all fields a scan. */
const FIELDS = defineFields({
  process_list: {
    type: "json",
    description:
      "The processes that work in its folder and not in a checkout within it, as a list of { pid, program, ports, memory_mb }",
    onlyByName: true,
    read: processesOf,
  },
  listening_ports: {
    type: "json",
    description: "The TCP ports that those processes listen on",
    onlyByName: true,
    async read(workspace) {
      const ports = (await processesOf(workspace)).flatMap((each) => each.ports);
      return [...new Set(ports)].sort((a, b) => a - b);
    },
  },
  disk_mb: {
    type: "number",
    description:
      "The size of its folder on disk in MiB, with nested worktrees and hard-linked files",
    onlyByName: true,
    ttl: "10m",
    timeout: "2m",
    read: measureDisk,
  },
});

export default definePlugin({
  apiVersion: 1,
  name: "processes",
  description: "The processes, ports and disk space that each workspace holds",
  setup: () => ({
    collectors: [{ names: Object.keys(FIELDS), offerFields: () => FIELDS }],
  }),
});
