import {
  permanentError,
  type ForgeConnection,
  type ForgeResponse,
  type ForgeServer,
} from "fleetmeta/plugin";
import * as z from "zod";

/** Sends a GET request for a path below `/api/v1`. */
export type Send = (path: string) => Promise<ForgeResponse>;

/** The first pages of a list. */
export interface Pages<T> {
  items: T[];
  /** Whether they are all of it. */
  whole: boolean;
}

/** The server may cut this to a smaller limit of its own, and does not say so. */
const PAGE_SIZE = 50;
const MAX_PAGES = 20;

const refusal = z.object({ message: z.string().min(1) });

/** A branch's name as part of a path. */
export const escape = (branch: string) => branch.split("/").map(encodeURIComponent).join("/");

/** Reads one server's REST API, and checks the shape of each answer. */
export class Api {
  constructor(
    private readonly server: ForgeServer,
    private readonly connection: ForgeConnection,
    private readonly send: Send,
  ) {}

  async get<T>(path: string, shape: z.ZodType<T>): Promise<T> {
    return this.parse(await this.send(path), shape);
  }

  /** Undefined where the server has no such thing. */
  async find<T>(path: string, shape: z.ZodType<T>): Promise<T | undefined> {
    const response = await this.send(path);
    return response.status === 404 ? undefined : this.parse(response, shape);
  }

  /**
   * Like {@link find}, for a repository that may have been renamed. Only the new name is taken from
   * the redirect, so the token still goes to this server alone.
   */
  async findRepository<T>(name: string, shape: z.ZodType<T>): Promise<T | undefined> {
    let response = await this.send(`/repos/${name}`);
    const location = response.headers.get("location") ?? "";
    const renamed = /\/api\/v1\/repos\/([\w-][\w.-]*\/[\w.-]+)$/.exec(location)?.[1];
    if (renamed) response = await this.send(`/repos/${renamed}`);
    return response.status === 404 ? undefined : this.parse(response, shape);
  }

  /** Every item of a list, or an error. `what` names them in that error. */
  async all<T>(path: string, shape: z.ZodType<T[]>, what: string): Promise<T[]> {
    const { items, whole } = await this.pages(path, shape, MAX_PAGES);
    if (whole) return items;
    throw permanentError(`more than ${items.length} ${what}`);
  }

  /** Goes by `X-Total-Count`, since a short page need not be the last, and some lists have no `Link`. */
  async pages<T>(path: string, shape: z.ZodType<T[]>, maxPages: number): Promise<Pages<T>> {
    const items: T[] = [];
    let expected: number | undefined;
    for (let page = 1; page <= maxPages; page++) {
      const query = `limit=${PAGE_SIZE}&page=${page}`;
      const response = await this.send(`${path}${path.includes("?") ? "&" : "?"}${query}`);
      const more = this.parse(response, shape);
      const total = Number(response.headers.get("x-total-count") ?? Infinity);
      // An item that leaves the list moves the next page's first one to a page that was already read.
      if (total < (expected ??= total))
        throw new Error(`a list on ${this.server.name} changed while it was read`);
      items.push(...more);
      if (more.length === 0 || items.length >= total) return { items, whole: true };
    }
    return { items, whole: false };
  }

  /** The error for a repository that is missing or hidden, which the server does not tell apart. */
  async notFound(repository: string): Promise<Error> {
    const { source } = await this.connection.token();
    return new Error(
      `${this.server.name} has no repository ${repository} that the token from ${source} may read`,
    );
  }

  private parse<T>({ status, body }: ForgeResponse, shape: z.ZodType<T>): T {
    const { name } = this.server;
    if (status >= 300 && status < 400) {
      throw new Error(`${name} answered with a redirect, which is not followed: check api_url`);
    }
    if (status !== 200) {
      const said = refusal.safeParse(body).data?.message;
      throw new Error(`${name} answered HTTP ${status}${said ? `: ${said}` : ""}`);
    }
    const { success, data } = shape.safeParse(body);
    if (success) return data;
    throw new Error(`${name} gave an answer of an unexpected shape`);
  }
}
