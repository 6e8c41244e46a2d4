import type { PullRequest, PullRequestSearch } from "fleetmeta/plugin";
import {
  escape,
  pullInfo,
  refList,
  stateOf,
  type Api,
  type Repositories,
  type Repository,
  type PullInfo,
} from "./api.js";

/** A pull request, with what its details are worked out from. */
export interface Pull extends PullRequest {
  info: PullInfo;
  repository: Repository;
}

const ownerOf = (repository: string) => repository.slice(0, repository.indexOf("/"));

export async function toPull(
  api: Api,
  repository: Repository,
  info: PullInfo,
  source: string | null,
): Promise<Pull> {
  return {
    number: info.number,
    url: info.html_url,
    title: info.title,
    state: stateOf(info),
    draft: info.draft,
    base: info.base.label,
    headCommit: await headCommitOf(api, repository, info),
    mergeCommit: info.merge_commit_sha,
    updatedAt: info.updated_at,
    source,
    info,
    repository,
  };
}

/** Once a pull request is finished, `head.sha` may follow a later branch of the same name. Its ref does not. */
async function headCommitOf(api: Api, { path }: Repository, { number, state, head }: PullInfo) {
  const name = `refs/pull/${number}/head`;
  if (state === "open" || head.ref === name) return head.sha;
  const found = await api.get(`${path}/git/${name}`, refList);
  return found.find(({ ref }) => ref === name)?.object.sha ?? head.sha;
}

/** Finds the pull requests that were opened from one branch. */
export class Search {
  constructor(
    private readonly api: Api,
    private readonly repositories: Repositories,
    private readonly search: PullRequestSearch,
  ) {}

  async run(): Promise<{ pulls: Pull[]; defaultBranch: string }> {
    const own = await this.repositories.get(this.search.repository);
    const parent = this.search.searchParent ? own.info.parent?.full_name.toLowerCase() : undefined;
    const targets = parent ? [await this.repositories.get(parent), own] : [own];
    const pulls = await Promise.all(targets.map((target) => this.within(target)));
    return { pulls: pulls.flat(), defaultBranch: own.info.default_branch };
  }

  private async within(target: Repository): Promise<Pull[]> {
    const { branch, sources } = this.search;
    const open = await target.list("open");
    const pulls = await this.pick(open.items, target);
    // An open pull request wins, and the default branch matches no other.
    const isSettled = pulls.some(({ source }) => source === sources[0]);
    if (isSettled || branch === target.info.default_branch) return pulls;

    const closed = await target.list("closed");
    pulls.push(...(await this.pick(closed.items, target)));
    if (pulls.length > 0 || (open.whole && closed.whole)) return pulls;
    const exact = await this.pick(await this.atCommit(target), target);
    return exact.length > 0 ? exact : this.pick(await this.intoDefaultBranch(target), target);
  }

  /** For what the lists left out: those that end at the local commit, whatever their base. */
  private async atCommit(target: Repository): Promise<PullInfo[]> {
    const numbers = await target.numbersAt(this.search.commit);
    const pulls = await Promise.all(
      numbers.map((number) => this.api.get(`${target.path}/pulls/${number}`, pullInfo)),
    );
    return pulls.sort((a, b) => b.number - a.number);
  }

  /** For a branch that has moved on. The server gives one pull request at most, which may be an old one. */
  private async intoDefaultBranch(target: Repository): Promise<PullInfo[]> {
    const { path, info } = target;
    const found: PullInfo[] = [];
    for (const name of this.search.sources) {
      const source = (await this.repositories.find(name))?.info;
      if (!source) continue;
      const owner = source.id === info.id ? "" : `${ownerOf(source.full_name)}:`;
      const base = encodeURIComponent(info.default_branch);
      const pull = await this.api.find(
        `${path}/pulls/${base}/${owner}${escape(this.search.branch)}`,
        pullInfo,
      );
      if (pull) found.push(pull);
    }
    return found;
  }

  private async pick(all: PullInfo[], target: Repository): Promise<Pull[]> {
    const found: Pull[] = [];
    const { branch, commit } = this.search;
    // One that was opened by a push to `refs/for/…` has no branch, so only its commit tells.
    const isOurs = ({ head }: PullInfo) =>
      head.label ? head.label === branch : head.sha === commit;
    for (const info of all.filter(isOurs)) {
      const source = await this.sourceOf(info);
      if (source) found.push(await toPull(this.api, target, info, source));
    }
    return found;
  }

  /** Which of the search's sources a pull request comes from, by the name that git has for it. */
  private async sourceOf({ head, user }: PullInfo): Promise<string | undefined> {
    const { sources } = this.search;
    const actual = head.repo?.full_name.toLowerCase();
    if (actual && sources.includes(actual)) return actual;
    for (const source of sources) {
      const current = await this.repositories.find(source);
      // Of a deleted fork only the pull request's author is left.
      const matches = head.repo
        ? head.repo.id === current?.info.id
        : !current && user?.login.toLowerCase() === ownerOf(source);
      if (matches) return source;
    }
    return undefined;
  }
}
