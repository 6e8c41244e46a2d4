import {
  permanentError,
  type ForgeConnection,
  type ForgeResponse,
  type ForgeServer,
  type PullRequest,
} from "fleetmeta/plugin";
import * as z from "zod";

/** Sends a GET request for a path below `/api/v1`. */
type Send = (path: string) => Promise<ForgeResponse>;

/** The first pages of a list. */
interface Pages<T> {
  items: T[];
  /** Whether they are all of it. */
  whole: boolean;
}

/** The server may cut this to a smaller limit of its own, and does not say so. */
const PAGE_SIZE = 50;
const MAX_PAGES = 20;

const refusal = z.object({ message: z.string().min(1) });

const named = z.object({ id: z.number(), full_name: z.string() });

const repositoryInfo = named.extend({
  default_branch: z.string(),
  has_pull_requests: z.boolean(),
  mirror: z.boolean(),
  archived: z.boolean(),
  parent: named.nullish(),
});

export const pullInfo = z.object({
  number: z.number(),
  html_url: z.string(),
  title: z.string(),
  state: z.enum(["open", "closed"]),
  draft: z.boolean(),
  mergeable: z.boolean(),
  updated_at: z.string(),
  merged: z.boolean(),
  merge_commit_sha: z.string().nullish(),
  merge_base: z.string(),
  user: z.object({ login: z.string() }).nullable(),
  base: z.object({ label: z.string(), sha: z.string() }),
  /** `label` is the branch's name. `ref` is too, until the branch is deleted. */
  head: z.object({ label: z.string(), ref: z.string(), sha: z.string(), repo: named.nullish() }),
});

type RepositoryInfo = z.infer<typeof repositoryInfo>;
export type PullInfo = z.infer<typeof pullInfo>;

export function stateOf({ merged, state }: PullInfo): PullRequest["state"] {
  if (merged) return "MERGED";
  return state === "open" ? "OPEN" : "CLOSED";
}

const branch = z.object({
  protected: z.boolean(),
  required_approvals: z.number(),
  enable_status_check: z.boolean(),
  status_check_contexts: z.array(z.string()).nullable(),
  /** Empty unless the token's user administers the repository. */
  effective_branch_protection_name: z.string(),
});

const protection = z
  .object({
    block_on_outdated_branch: z.boolean(),
    block_on_official_review_requests: z.boolean(),
    ignore_stale_approvals: z.boolean(),
    require_signed_commits: z.boolean(),
    protected_file_patterns: z.string(),
  })
  .partial();

/** What a branch demands of a pull request. Only an administrator may read the optional parts. */
export type Rules = z.infer<typeof branch> & z.infer<typeof protection> & { partlyHidden: boolean };

/** A branch's name as part of a path. */
export const escape = (branch: string) => branch.split("/").map(encodeURIComponent).join("/");

/** Reads one server's REST API, and checks the shape of each answer. */
export class Api {
  private lacksIssueScope = false;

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

  /** Like {@link find}, but also undefined for a token without the optional scope `read:issue`. */
  async findOnIssue<T>(path: string, shape: z.ZodType<T>): Promise<T | undefined> {
    if (this.lacksIssueScope) return undefined;
    const response = await this.send(path);
    if (response.status === 403) this.lacksIssueScope = true;
    return [403, 404].includes(response.status) ? undefined : this.parse(response, shape);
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

const CLOSED_PAGES = 2;

/** Forgejo lists null for a pull request that it cannot load. */
const pullList = z.array(pullInfo.nullable());

export const refList = z.array(
  z.object({ ref: z.string(), object: z.object({ sha: z.string() }) }),
);

const userList = z.array(z.object({ id: z.number() }));

function once<K, V>(load: (key: K) => Promise<V>): (key: K) => Promise<V> {
  const loaded = new Map<K, Promise<V>>();
  return (key) => {
    const value = loaded.get(key) ?? load(key);
    loaded.set(key, value);
    return value;
  };
}

/**
 * The repositories that one batch of workspaces asks about. The server cannot filter pull requests
 * by their branch, so the workspaces share its lists, each of which is read once at most.
 */
export class Repositories {
  /** Undefined for a repository that is missing or hidden. It may go by a former name. */
  readonly find = once(async (name: string) => {
    const info = await this.api.findRepository(name, repositoryInfo);
    return info && new Repository(this.api, info);
  });

  constructor(private readonly api: Api) {}

  async get(name: string): Promise<Repository> {
    const repository = await this.find(name);
    if (repository) return repository;
    throw await this.api.notFound(name);
  }
}

/** What one repository's pull requests have in common. */
export class Repository {
  readonly path: string;
  /** Undefined for a branch that was deleted. */
  readonly rulesOf: (branch: string) => Promise<Rules | undefined>;
  /** Every open pull request, or the closed and merged ones that changed last. */
  readonly list = once((state: PullInfo["state"]) => this.readList(state));
  private writerList?: Promise<z.infer<typeof userList>>;
  private pullRefs?: Promise<z.infer<typeof refList> | undefined>;

  constructor(
    private readonly api: Api,
    readonly info: RepositoryInfo,
  ) {
    this.path = `/repos/${info.full_name}`;
    this.rulesOf = once((branch: string) => readRules(api, this.path, branch));
  }

  /** The users who may write to it, which the server lists as those that can be assigned. */
  writers(): Promise<z.infer<typeof userList>> {
    return (this.writerList ??= this.api.get(`${this.path}/assignees`, userList));
  }

  /** The numbers of all pull requests, however old, whose last commit is this one. */
  async numbersAt(commit: string): Promise<string[]> {
    const refs = await (this.pullRefs ??= this.api.find(`${this.path}/git/refs/pull`, refList));
    const matching = refs?.filter(({ object }) => object.sha === commit) ?? [];
    return matching.flatMap(({ ref }) => /^refs\/pull\/(\d+)\/head$/.exec(ref)?.[1] ?? []);
  }

  private async readList(state: PullInfo["state"]): Promise<Pages<PullInfo>> {
    if (!this.info.has_pull_requests || this.info.mirror) return { items: [], whole: true };
    const path = `${this.path}/pulls?state=${state}`;
    const { items, whole } =
      state === "open"
        ? {
            items: await this.api.all(`${path}&sort=oldest`, pullList, "open pull requests"),
            whole: true,
          }
        : await this.api.pages(`${path}&sort=recentupdate`, pullList, CLOSED_PAGES);
    const pulls = items.filter((pull) => pull !== null).sort((a, b) => b.number - a.number);
    return { items: pulls, whole: whole && pulls.length === items.length };
  }
}

/** Undefined when there is no such branch. */
async function readRules(api: Api, repository: string, name: string): Promise<Rules | undefined> {
  const basic = await api.find(`${repository}/branches/${escape(name)}`, branch);
  if (!basic) return undefined;
  const rule = basic.effective_branch_protection_name;
  const path = `${repository}/branch_protections/${encodeURIComponent(rule)}`;
  const rest = rule ? await api.find(path, protection) : undefined;
  return { ...basic, ...rest, partlyHidden: basic.protected && !rest };
}
