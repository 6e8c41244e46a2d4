import * as z from "zod";
import type { Api, Pages } from "./api.js";
import { readRules, type Rules } from "./rules.js";
import { pullInfo, repositoryInfo, type PullInfo, type RepositoryInfo } from "./shapes.js";

const CLOSED_PAGES = 2;

/** Forgejo lists null for a pull request that it cannot load. */
const pullList = z.array(pullInfo.nullable());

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
