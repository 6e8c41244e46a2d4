import { createHash, timingSafeEqual } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { isIPv4, type Socket } from "node:net";
import type { Context } from "koa";
import type { App } from "../app/app.js";
import { peerUser } from "./peer-user.js";
import { sendError } from "./route.js";

const ADDRESS = /^(?:https?:\/\/)?(?:\[([\da-f:.]+)\]|([\w.-]+))(?::\d+)?\/?$/i;
const BEARER = /^Bearer +(.+)$/i;
const FORWARDING_HEADERS = ["forwarded", "x-forwarded-for", "x-real-ip"];

const OWN_USER_ONLY =
  "Without a token, this server answers only its own user on its own machine; " +
  "start it with FLEETMETA_TOKEN set, and send Authorization: Bearer TOKEN";
const OR_AUTHENTICATE =
  ". An application that checks who is asking can give koaMiddleware { authenticated: true } instead";

/** The host in a Host header, an Origin header or `allowed_hosts`, without scheme or port. */
function hostName(address: string): string | undefined {
  const match = ADDRESS.exec(address);
  return (match?.[1] ?? match?.[2])?.toLowerCase();
}

export function isLoopback(name: string): boolean {
  return name === "localhost" || name === "::1" || (name.startsWith("127.") && isIPv4(name));
}

/** Hashes have equal lengths, so they can be compared in constant time. */
const hash = (token: string) => createHash("sha256").update(token).digest();

/** Whether each connection is from this process's user or root. The kernel is asked once for each. */
const ownConnections = new WeakMap<Socket, Promise<boolean>>();

function isOwnConnection(socket: Socket): Promise<boolean> {
  let isOwn = ownConnections.get(socket);
  if (!isOwn) {
    isOwn = peerUser(socket).then(
      (uid) => uid !== undefined && [0, process.getuid?.()].includes(uid),
    );
    ownConnections.set(socket, isOwn);
  }
  return isOwn;
}

export interface AccessOptions {
  /** Whether the Koa application is someone else's, and so may be public. */
  embedded?: boolean;
  /** Whether that application has checked who is asking. */
  authenticated?: boolean;
}

/** Keeps out other sites' pages, by the browser's headers, and other people, by a token or their user. */
export class Access {
  private readonly token?: Buffer;
  private readonly allowedHosts: readonly string[];

  constructor(
    { token, allowedHosts }: App,
    private readonly options: AccessOptions = {},
  ) {
    if (token !== undefined) this.token = hash(token);
    this.allowedHosts = allowedHosts.value.map((entry, index) => {
      const name = hostName(entry);
      if (name !== undefined) return name;
      throw allowedHosts.at(index).error("must be one host name, such as fleet.example.com");
    });
  }

  /** Resolves to whether the request is allowed. If it is not, the error response has been set. */
  async admit(ctx: Context, { open = false }: { open?: boolean } = {}): Promise<boolean> {
    const forbidden = this.findOtherSite(ctx.req, open);
    if (forbidden) {
      sendError(ctx, 403, forbidden);
      return false;
    }
    const unauthorized = open ? undefined : await this.findOtherPerson(ctx.req);
    if (unauthorized) {
      ctx.set("WWW-Authenticate", 'Bearer realm="fleetmeta"');
      sendError(ctx, 401, unauthorized);
    }
    return !unauthorized;
  }

  /** Why the request may come from another site's page, if it may. */
  private findOtherSite({ headers }: IncomingMessage, open: boolean): string | undefined {
    const { host = "", origin, "sec-fetch-site": site } = headers;
    const name = hostName(host);
    const anyHost = this.token !== undefined && this.allowedHosts.length === 0;
    if (name === undefined || !(anyHost || this.isAllowedHost(name)))
      return `Host '${host}' is not allowed; see allowed_hosts`;

    const originName = origin?.includes("://") ? (hostName(origin) ?? "") : "";
    if (origin !== undefined && originName !== name && !this.isAllowedHost(originName))
      return `Origin '${origin}' is not allowed; see allowed_hosts`;
    // An image or a link carries no Origin, and can still make the server run commands.
    if (site === "cross-site" && !open && !this.allowedHosts.includes(originName))
      return "A request from another site's page is not allowed; type the address, or see allowed_hosts";
    return undefined;
  }

  /** Why the request may come from someone else, with the remedy, if it may. */
  private async findOtherPerson({ headers, socket }: IncomingMessage): Promise<string | undefined> {
    const { embedded, authenticated } = this.options;
    if (this.token) {
      const given = hash(BEARER.exec(headers.authorization ?? "")?.[1] ?? "");
      if (timingSafeEqual(this.token, given)) return undefined;
      return "Missing or wrong token; send Authorization: Bearer TOKEN";
    }
    if (authenticated) return undefined;
    // An application's reverse proxy may run as root, and pass on anybody's request.
    const isPassedOn = embedded && FORWARDING_HEADERS.some((name) => name in headers);
    if (!isPassedOn && (await isOwnConnection(socket))) return undefined;
    return embedded ? `${OWN_USER_ONLY}${OR_AUTHENTICATE}` : OWN_USER_ONLY;
  }

  private isAllowedHost(name: string): boolean {
    return isLoopback(name) || this.allowedHosts.includes(name);
  }
}
