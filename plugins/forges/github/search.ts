import { permanentError, type PullRequest, type PullRequestSearch } from "fleetmeta/plugin";
import * as z from "zod";
import { onPull, pageInfo, toFailure, type Ask } from "./api.js";

/** Validated strictly, because commit ids are passed to git as arguments. */
export const commitId = z.string().regex(/^[0-9a-f]{40,64}$/);

const pull = z.object({
  id: z.string(),
  number: z.number(),
  url: z.string(),
  title: z.string(),
  state: z.enum(["OPEN", "CLOSED", "MERGED"]),
  isDraft: z.boolean(),
  updatedAt: z.string(),
  baseRefName: z.string(),
  headRefOid: commitId,
  mergeCommit: z.object({ oid: commitId }).nullable(),
  headRepository: z.object({ nameWithOwner: z.string() }).nullable(),
  headRepositoryOwner: z.object({ login: z.string() }).nullable(),
});

const commits = z.object({
  commits: z.object({ nodes: z.array(z.object({ commit: z.object({ oid: commitId }) })) }),
});

const named = z.object({ nameWithOwner: z.string() });

const listing = named.extend({
  defaultBranchRef: z.object({ name: z.string() }).nullable(),
  pullRequests: z.object({ pageInfo, nodes: z.array(pull.nullable()) }),
});

type PullNode = z.infer<typeof pull>;
type Listing = z.infer<typeof listing>;

/** A pull request, with the id by which GitHub gives its details. */
export interface Pull extends PullRequest {
  id: string;
}

const REPOSITORY = "repository(owner: $owner, name: $name)";
const PULL = `id number url title state isDraft updatedAt baseRefName headRefOid mergeCommit { oid }
  headRepository { nameWithOwner } headRepositoryOwner { login }`;
const LISTING = `nameWithOwner defaultBranchRef { name }
  pullRequests(headRefName: $branch, states: $states, first: $size, after: $after,
    orderBy: { field: CREATED_AT, direction: DESC }) {
    pageInfo { hasNextPage endCursor } nodes { ${PULL} } }`;
const MORE_PAGES = 4;

const ownerOf = (repository: string) => repository.slice(0, repository.indexOf("/"));
const split = (repository: string) => ({
  owner: ownerOf(repository),
  name: repository.slice(repository.indexOf("/") + 1),
});

export async function pullByNumber(ask: Ask, repository: string, number: number): Promise<Pull> {
  const { data } = await ask(
    {
      selection: `${REPOSITORY} { pullRequest(number: $number) { ${PULL} } }`,
      variables: { ...split(repository), number },
    },
    z.object({ pullRequest: pull }),
  );
  return toPull(data.pullRequest, null);
}

export async function commitsOf(ask: Ask, of: Pull): Promise<string[]> {
  const { data } = await ask(
    onPull(of, "commits(last: 100) { nodes { commit { oid } } }"),
    commits,
  );
  return data.commits.nodes.map(({ commit }) => commit.oid);
}

function toPull(node: PullNode, source: string | null): Pull {
  const { id, number, url, title, state, updatedAt } = node;
  const { isDraft: draft, baseRefName: base, headRefOid: headCommit } = node;
  const mergeCommit = node.mergeCommit?.oid;
  return { id, number, url, title, state, draft, base, headCommit, mergeCommit, updatedAt, source };
}

/** Finds the pull requests that were opened from one branch. */
export class Search {
  /** The current name of each repository looked up so far, by the name that git has for it. */
  private readonly renamed = new Map<string, string>();

  constructor(
    private readonly ask: Ask,
    private readonly search: PullRequestSearch,
  ) {}

  async run(): Promise<{ pulls: Pull[]; defaultBranch?: string }> {
    const { repository, branch, searchParent } = this.search;
    const parent = searchParent ? `parent { ${LISTING} }` : "";
    const { data, errors } = await this.ask(
      {
        selection: `${REPOSITORY} { ${LISTING} ${parent} }`,
        variables: { ...split(repository), branch, states: null, size: 30, after: null },
      },
      listing.extend({ parent: listing.nullish() }),
    );
    this.renamed.set(repository, data.nameWithOwner.toLowerCase());

    const listings = data.parent ? [data.parent, data] : [data];
    const pulls = (await Promise.all(listings.map((each) => this.within(each)))).flat();
    // A partial error may hide the matching pull request, so do not report that there is none.
    if (pulls.length === 0 && errors[0]) throw toFailure(errors[0]);
    return { pulls, defaultBranch: data.defaultBranchRef?.name };
  }

  /** GitHub cannot filter by a head's repository, so a common name takes several pages. */
  private async within(first: Listing): Promise<Pull[]> {
    const { branch } = this.search;
    // A default branch is reused for many pull requests, so ignore the closed and merged ones.
    const openOnly = branch === first.defaultBranchRef?.name;
    let page = first.pullRequests;
    for (let extraPages = 0; ; extraPages++) {
      const pulls = page.nodes.filter((each) => each !== null);
      const found = await this.pick(pulls.filter(({ state }) => !openOnly || state === "OPEN"));
      if (found.length > 0 || !page.pageInfo.hasNextPage) return found;
      if (extraPages === MORE_PAGES) {
        throw permanentError(`too many pull requests come from branches named ${branch} to search`);
      }
      const variables = {
        ...split(first.nameWithOwner),
        branch,
        states: openOnly ? ["OPEN"] : null,
        size: 100,
        after: openOnly && extraPages === 0 ? null : page.pageInfo.endCursor,
      };
      const next = await this.ask(
        { selection: `${REPOSITORY} { ${LISTING} }`, variables },
        listing,
      );
      if (next.errors[0]) throw toFailure(next.errors[0]);
      page = next.data.pullRequests;
    }
  }

  private async pick(nodes: PullNode[]): Promise<Pull[]> {
    const found: Pull[] = [];
    for (const node of nodes) {
      const source = await this.sourceOf(node);
      if (source) found.push(toPull(node, source));
    }
    return found;
  }

  /** Which of the search's sources a pull request comes from, by the name that git has for it. */
  private async sourceOf(node: PullNode): Promise<string | undefined> {
    const owner = node.headRepositoryOwner?.login.toLowerCase();
    const actual = node.headRepository?.nameWithOwner.toLowerCase();
    for (const source of this.search.sources) {
      const known = this.renamed.get(source) ?? source;
      if (actual === known) return source;
      if (owner !== ownerOf(known)) continue;
      // For a deleted fork GitHub gives only the owner. A renamed fork resolves from its old name.
      if (actual === undefined || actual === (await this.currentName(source))) return source;
    }
    return undefined;
  }

  private async currentName(repository: string): Promise<string> {
    let name = this.renamed.get(repository);
    if (name === undefined) {
      const part = { selection: `${REPOSITORY} { nameWithOwner }`, variables: split(repository) };
      const { data } = await this.ask(part, named.nullable());
      this.renamed.set(repository, (name = data?.nameWithOwner.toLowerCase() ?? repository));
    }
    return name;
  }
}
