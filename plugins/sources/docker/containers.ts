import { posix } from "node:path";
import {
  outputOf,
  parseRecords,
  type ExecResult,
  type PluginHost,
  type Listing,
  type Mount,
} from "fleetmeta/plugin";
import * as z from "zod";

const MAX_OUTPUT_BYTES = 64 * 1024 * 1024;
const NOT_INSTALLED = 127;

const container = z.object({
  Id: z.string(),
  Name: z.string().transform((name) => name.replace(/^\//, "")),
  State: z.object({ Status: z.string() }),
  Config: z.object({
    WorkingDir: z.string().optional(),
    Labels: z.record(z.string(), z.string()).nullish(),
  }),
  Mounts: z.array(z.object({ Source: z.string().default(""), Destination: z.string() })),
});

/** What fleetmeta reads of `docker inspect`. */
export type Container = z.infer<typeof container>;

/** Asks the daemon through the `docker` program, so that the user's context and variables apply. */
export class DockerClient {
  constructor(private readonly host: PluginHost) {}

  /** The containers with this name or `label=…`, running or not, newest first. */
  async find(selector: string): Promise<Container[]> {
    // Docker reads a name as a regular expression. `inspect NAME` would also match the start of an id.
    const filter = isLabel(selector) ? selector : `name=^/?${selector.replaceAll(".", "\\.")}$`;
    const ids = await this.output(["ps", "--all", "--quiet", "--no-trunc", `--filter=${filter}`]);
    if (ids === "") return [];
    const result = await this.run(["container", "inspect", ...ids.split("\n")]);
    const printed = someWereRemoved(result) ? result.stdout : outputOf(result);
    return z.array(container).parse(JSON.parse(printed));
  }

  /** The daemon's address if it is on another machine, and otherwise undefined. */
  async remoteAddress(): Promise<string | undefined> {
    const address = await this.output([
      "context",
      "inspect",
      "--format={{.Endpoints.docker.Host}}",
    ]);
    return address.startsWith("unix:") ? undefined : address;
  }

  private async output(args: readonly string[]): Promise<string> {
    return outputOf(await this.run(args));
  }

  private async run(args: readonly string[]): Promise<ExecResult> {
    const result = await this.host.exec("docker", args, { maxOutput: MAX_OUTPUT_BYTES });
    if (result.exitCode === NOT_INSTALLED) throw new Error("docker is not installed");
    return result;
  }
}

export const isLabel = (selector: string) => selector.startsWith("label=");

/** `inspect` then fails, but prints the other containers. */
function someWereRemoved({ stderr }: ExecResult): boolean {
  return /^(.*No such container.*\n?)+$/.test(stderr);
}

/** The mounted folder on the daemon's machine. Docker Desktop shows that machine under `/host_mnt`. */
function sourceOf({ Source }: Container["Mounts"][number]): string {
  return Source.replace(/^\/host_mnt(?=\/)/, "");
}

/** A container's bind mounts and volumes. `daemon` is the address of one on another machine. */
export function mountsOf(
  container: Container,
  daemon: string | undefined,
  listing: Listing,
): Promise<Mount[]> {
  const mounts = container.Mounts.filter(({ Source }) => Source !== "").map(async (mount) => {
    const [path, source] = [mount.Destination, sourceOf(mount)];
    if (daemon !== undefined) return { path, machineId: daemon, source };
    // A volume's folder is closed to all but root, and needs no resolving.
    const real = await listing.machine.resolveFolder(source, listing).catch(() => undefined);
    return { path, machineId: listing.machine.id, source: real ?? source };
  });
  return Promise.all(mounts);
}

/** The Dev Containers tools put this label, and the others below, on a container. */
const LOCAL_FOLDER = "devcontainer.local_folder";

export const ALL_DEV_CONTAINERS = `label=${LOCAL_FOLDER}`;

const settings = z.object({ remoteUser: z.string().optional().catch(undefined) });
const metadata = z.union([z.array(settings), settings.transform((only) => [only])]);

const labelOf = ({ Config }: Container, key: string) => Config.Labels?.[key] || undefined;

/** What a rebuild keeps, unlike the name and the id. Undefined for an ordinary container. */
export function configurationOf(container: Container): string | undefined {
  const folder = labelOf(container, LOCAL_FOLDER);
  return folder && JSON.stringify([folder, labelOf(container, "devcontainer.config_file")]);
}

/** The metadata is a list of partial configurations, of which the later ones win. */
export function remoteUserOf(container: Container): string | undefined {
  const [layers] = parseRecords([labelOf(container, "devcontainer.metadata") ?? ""], metadata);
  return layers?.findLast(({ remoteUser }) => remoteUser)?.remoteUser;
}

/** No label holds it, so this is where the host's folder is mounted, or else the tools' default. */
export function workspaceFolderOf(container: Container): string | undefined {
  const folder = labelOf(container, LOCAL_FOLDER);
  if (folder === undefined) return undefined;
  const [nearest] = container.Mounts.filter((mount) => mount.Source !== "")
    .map((mount) => ({ point: mount.Destination, rest: posix.relative(sourceOf(mount), folder) }))
    .filter(({ rest }) => !`${rest}/`.startsWith("../"))
    .sort((a, b) => a.rest.length - b.rest.length);
  return nearest
    ? posix.join(nearest.point, nearest.rest)
    : posix.join("/workspaces", posix.basename(folder));
}
