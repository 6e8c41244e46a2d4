// Asks the kernel which user of this machine holds the other end of a TCP connection.
import { execFile } from "node:child_process";
import { open } from "node:fs/promises";
import { isIPv4, type Socket } from "node:net";
import { endianness } from "node:os";
import { delimiter } from "node:path";

/** Both ends of a connection, as the accepting side sees them. */
type Ends = Required<Pick<Socket, "remoteAddress" | "remotePort" | "localAddress" | "localPort">>;

/** A socket that a process holds. Its ends are as {@link endpoint} writes them. */
interface HeldSocket {
  from: string;
  to: string;
  uid: number;
}

/** A table is read in pieces, and can skip a row when other connections close in between. */
const ATTEMPTS = 3;
/** The kernel searches its whole hash table to reach the end, so read little and stop early. */
const PIECE_BYTES = 2048;
const LSOF_TIMEOUT_MS = 5000;

/** Undefined when no process that can be seen holds it, as for a client on another machine. */
export async function peerUser(
  { remoteAddress, remotePort, localAddress, localPort }: Partial<Ends>,
  platform = process.platform,
): Promise<number | undefined> {
  if (!remoteAddress || !remotePort || !localAddress || !localPort) return undefined;
  // A client here connects from loopback, or from the very address that it connects to.
  if (remoteAddress !== localAddress && !/^(::ffff:)?127\./.test(remoteAddress)) return undefined;

  const [from, to] = [endpoint(remoteAddress, remotePort), endpoint(localAddress, localPort)];
  const isPeer = (socket: HeldSocket) => socket.from === from && socket.to === to;
  if (platform !== "linux") return (await askLsof(remotePort)).find(isPeer)?.uid;

  // An IPv6 socket can connect to an IPv4 address too.
  const tables = from.startsWith("[") ? ["tcp6"] : ["tcp", "tcp6"];
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    for (const table of tables) {
      for await (const socket of readTable(table, remotePort))
        if (isPeer(socket)) return socket.uid;
    }
  }
  return undefined;
}

/** One spelling for each address and port, with an IPv4 address that is mapped into IPv6 as itself. */
function endpoint(address: string, port: number): string {
  if (isIPv4(address)) return `${address}:${port}`;
  const { hostname } = new URL(`http://[${address.replace(/%.*/, "")}]`);
  const [, high, low = ""] = /^\[::ffff:(\w+):(\w+)\]$/.exec(hostname) ?? [];
  if (high === undefined) return `${hostname}:${port}`;
  return `${Buffer.from(high.padStart(4, "0") + low.padStart(4, "0"), "hex").join(".")}:${port}`;
}

/** The sockets with this port of their own, from `/proc/net/tcp` or `tcp6`. */
async function* readTable(name: string, port: number): AsyncGenerator<HeldSocket> {
  // A kernel without IPv6 has no tcp6.
  const file = await open(`/proc/net/${name}`).catch(() => undefined);
  if (!file) return;
  const hexPort = `:${port.toString(16).toUpperCase().padStart(4, "0")}`;
  const buffer = Buffer.alloc(PIECE_BYTES);
  try {
    for (let rest = "", size; (size = (await file.read(buffer)).bytesRead) > 0;) {
      const rows = (rest + buffer.toString("latin1", 0, size)).split("\n");
      rest = rows.pop() ?? "";
      for (const row of rows) {
        const [, from = "", to = "", , , , , uid, , inode] = row.trim().split(/ +/);
        // A socket that its process has closed has no inode, and is listed as root's, whoever had it.
        if (from.endsWith(hexPort) && inode !== "0")
          yield { from: fromHex(from), to: fromHex(to), uid: Number(uid) };
      }
    }
  } finally {
    await file.close();
  }
}

/** The kernel prints an address as 32-bit words, each in the machine's byte order. */
function fromHex(text: string): string {
  const [address = "", port = ""] = text.split(":");
  const bytes = Buffer.from(address, "hex");
  if (endianness() === "LE") bytes.swap32();
  const written =
    bytes.length === 4 ? bytes.join(".") : bytes.toString("hex").replace(/(.{4})(?!$)/g, "$1:");
  return endpoint(written, parseInt(port, 16));
}

/** The sockets with this port at either end. Unless it runs as root, lsof sees only its own user's. */
async function askLsof(port: number): Promise<HeldSocket[]> {
  // macOS keeps it in /usr/sbin, which a service's PATH may lack.
  const env = { PATH: ["/usr/sbin", process.env.PATH ?? "/usr/bin"].join(delimiter) };
  const args = ["-n", "-P", "-w", `-iTCP:${port}`, "-Fun"];
  // It exits 1 when it finds nothing, so only its output counts.
  const output = await new Promise<string>((resolve) => {
    execFile("lsof", args, { env, timeout: LSOF_TIMEOUT_MS }, (_, stdout) => resolve(stdout));
  });
  let uid = NaN;
  return output.split("\n").flatMap((line) => {
    if (line.startsWith("u")) uid = Number(line.slice(1));
    const [, from, fromPort, to = "", toPort] =
      /^n\[?([^\]]+?)\]?:(\d+)->\[?([^\]]+?)\]?:(\d+)$/.exec(line) ?? [];
    if (from === undefined) return [];
    return { from: endpoint(from, Number(fromPort)), to: endpoint(to, Number(toPort)), uid };
  });
}
