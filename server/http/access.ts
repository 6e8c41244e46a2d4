import { createHash, timingSafeEqual } from "node:crypto";
import { isIPv4 } from "node:net";
import type { Context } from "koa";
import type { App } from "../app/app.js";
import { sendError } from "./route.js";

const ADDRESS = /^(?:https?:\/\/)?(?:\[([\da-f:.]+)\]|([\w.-]+))(?::\d+)?\/?$/i;
const BEARER = /^Bearer +(.+)$/i;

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

/** Checks the Host and Origin headers, which keeps web pages out, and the bearer token. */
export class Access {
  private readonly token?: Buffer;
  private readonly allowedHosts: readonly string[];

  constructor({ token, allowedHosts }: App) {
    if (token !== undefined) this.token = hash(token);
    this.allowedHosts = allowedHosts.value.map((entry, index) => {
      const name = hostName(entry);
      if (name !== undefined) return name;
      throw allowedHosts.at(index).error("must be one host name, such as fleet.example.com");
    });
  }

  /** Returns whether the request is allowed. If it is not, the error response has been set. */
  admit(ctx: Context, { open = false }: { open?: boolean } = {}): boolean {
    const { host = "", origin, authorization } = ctx.req.headers;
    const name = hostName(host);
    const anyHost = this.token !== undefined && this.allowedHosts.length === 0;
    if (name === undefined || !(anyHost || this.isAllowedHost(name))) {
      sendError(ctx, 403, `Host '${host}' is not allowed; see allowed_hosts`);
    } else if (origin !== undefined && !this.acceptsOrigin(origin, name)) {
      sendError(ctx, 403, `Origin '${origin}' is not allowed; see allowed_hosts`);
    } else if (!open && !this.acceptsToken(authorization)) {
      ctx.set("WWW-Authenticate", 'Bearer realm="fleetmeta"');
      sendError(ctx, 401, "Missing or wrong token; send Authorization: Bearer TOKEN");
    } else {
      return true;
    }
    return false;
  }

  private isAllowedHost(name: string): boolean {
    return isLoopback(name) || this.allowedHosts.includes(name);
  }

  private acceptsOrigin(origin: string, ownName: string): boolean {
    const name = origin.includes("://") ? hostName(origin) : undefined;
    return name !== undefined && (name === ownName || this.isAllowedHost(name));
  }

  private acceptsToken(authorization = ""): boolean {
    return !this.token || timingSafeEqual(this.token, hash(BEARER.exec(authorization)?.[1] ?? ""));
  }
}
