import { permanentError, type PullRequest, type PullRequestSearch } from "fleetmeta/plugin";
import * as z from "zod";
import { listOf, ProjectError, type Api, type Variables } from "./api.js";

const SUMMARY = `iid state draft title webUrl sourceBranch targetBranch diffHeadSha
  mergeCommitSha updatedAt sourceProject { fullPath } author { username }`;

const PROJECT = "fullPath repository { rootRef }";

/** The newest merge requests to a project from branches of the given names, whoever's they are. */
export const LISTING = `${PROJECT}
  listed: mergeRequests(sourceBranches: $branches, state: $state, sort: CREATED_DESC, first: 100,
    after: $after) { pageInfo { hasNextPage endCursor } nodes { ${SUMMARY} } }`;

export const FIRST_PAGE = { state: null, after: null };

const summary = z.object({
  iid: z.string().regex(/^\d+$/),
  state: z.enum(["opened", "locked", "closed", "merged"]),
  draft: z.boolean(),
  title: z.string(),
  webUrl: z.string(),
  sourceBranch: z.string(),
  targetBranch: z.string(),
  diffHeadSha: z.string().nullable(),
  mergeCommitSha: z.string().nullable(),
  updatedAt: z.string(),
  /** Null for a fork that is deleted or hidden. */
  sourceProject: z.object({ fullPath: z.string() }).nullable(),
  author: z.object({ username: z.string() }).nullable(),
});

const projectShape = z.object({
  fullPath: z.string(),
  /** `rootRef` is the default branch. */
  repository: z.object({ rootRef: z.string().nullable() }).nullable(),
});

export const listing = projectShape.extend({
  listed: listOf(summary).extend({
    pageInfo: z.object({ hasNextPage: z.boolean(), endCursor: z.string().nullable() }),
  }),
});

export type Summary = z.infer<typeof summary>;
type Project = z.infer<typeof projectShape>;
type Listing = z.infer<typeof listing>;

/** For each branch name, the tests of those who ask: whether a merge request is one that they want. */
type Wanted = ReadonlyMap<string, ((found: Summary) => boolean)[]>;

/** A name that takes this much of a page is searched by itself. */
const CROWD = 10;
const MAX_PAGES = 5;

/** A merge request is locked while it is being merged. */
const STATES = { opened: "OPEN", locked: "OPEN", closed: "CLOSED", merged: "MERGED" } as const;

export const stateOf = ({ state }: Summary): PullRequest["state"] => STATES[state];

/** A merge request, with the project that it goes to. */
export interface Pull extends PullRequest {
  project: Project;
}

interface Found {
  pulls: Pull[];
  defaultBranch?: string;
}

/** The merge requests to one project from each branch name. */
interface Candidates {
  target: Project;
  byBranch: Map<string, Summary[] | Error>;
}

const withParent = listing.extend({ forkedFrom: listing.nullish() });
const restProject = z.object({
  forked_from_project: z.object({ path_with_namespace: z.string() }).nullish(),
});

export async function pullByNumber(api: Api, project: string, number: number): Promise<Pull> {
  const { mergeRequests, ...target } = await api.project(
    project,
    () => `${PROJECT} mergeRequests(iids: $iids) { nodes { ${SUMMARY} } }`,
    { iids: [String(number)] },
    projectShape.extend({ mergeRequests: listOf(summary) }),
  );
  const [found] = mergeRequests.nodes;
  if (found) return toPull(found, target, null);
  throw new Error(`${project} has no merge request !${number}`);
}

/** Answers the searches of one project, and of its parent, with one request as a rule. */
export async function searchProject(
  api: Api,
  project: string,
  searches: PullRequestSearch[],
): Promise<(Found | Error)[]> {
  const wanted = new Map<string, ((found: Summary) => boolean)[]>();
  for (const { branch, sources } of searches) {
    const test = (found: Summary) => sourceOf(found, sources, project) !== undefined;
    wanted.set(branch, [...(wanted.get(branch) ?? []), test]);
  }
  const needsParent = searches.some(({ searchParent }) => searchParent);
  const { own, parent } = await firstPages(api, project, [...wanted.keys()], needsParent);
  const complete = async (page: Listing): Promise<Candidates> => ({
    target: page,
    byBranch: await completeListing(api, page, wanted),
  });
  const [inOwn, inParent] = await Promise.all([complete(own), parent && complete(parent)]);

  const defaultBranch = own.repository?.rootRef ?? undefined;
  const existing = new Map<string, Promise<boolean>>([[project, Promise.resolve(true)]]);
  const exists = (path: string) =>
    existing.get(path) ?? existing.set(path, api.exists(path)).get(path);

  async function answer(search: PullRequestSearch): Promise<Found> {
    const targets = search.searchParent && inParent ? [inParent, inOwn] : [inOwn];
    const named = targets.flatMap((target) => namedLike(search, target));
    const pulls = named.flatMap(({ found, target }) => {
      const source = sourceOf(found, search.sources, project);
      // One that was closed before its diff was made has no commit to match.
      const isEmpty = !found.diffHeadSha && stateOf(found) !== "OPEN";
      return source && !isEmpty ? toPull(found, target, source) : [];
    });
    // What looks like a stranger's may be from our own fork, under a new path.
    const [fork = project] = search.sources;
    if (pulls.length === 0 && named.length > 0 && !(await exists(fork)))
      throw await api.notFound(fork);
    return { pulls, defaultBranch };
  }
  return Promise.all(
    searches.map((search) => answer(search).catch((thrown: unknown) => thrown as Error)),
  );
}

function namedLike({ branch }: PullRequestSearch, { target, byBranch }: Candidates) {
  const all = byBranch.get(branch) ?? [];
  if (all instanceof Error) throw all;
  return all.map((found) => ({ found, target }));
}

async function firstPages(api: Api, project: string, branches: string[], needsParent: boolean) {
  const variables = { ...FIRST_PAGE, branches };
  const select = () =>
    `${LISTING} ${needsParent && api.has("forkedFrom") ? `forkedFrom { ${LISTING} }` : ""}`;
  const { forkedFrom, ...own } = await api.project(project, select, variables, withParent);
  if (!needsParent || forkedFrom !== undefined) return { own, parent: forkedFrom };

  // An older server names a fork's parent only in its REST API.
  const path = (await api.rest(project, "", restProject)).forked_from_project?.path_with_namespace;
  return { own, parent: path ? await api.project(path, () => LISTING, variables, listing) : null };
}

/** Which of the sources a merge request comes from. Of a deleted fork only the author is left. */
function sourceOf({ sourceProject, author }: Summary, sources: readonly string[], project: string) {
  if (sourceProject)
    return sources.find((source) => source === sourceProject.fullPath.toLowerCase());
  const owner = `${author?.username.toLowerCase() ?? ""}/`;
  return sources.find((source) => source !== project && source.startsWith(owner));
}

function toPull(found: Summary, project: Project, source: string | null): Pull {
  const { iid, webUrl: url, title, draft, targetBranch: base, updatedAt } = found;
  const { diffHeadSha: headCommit, mergeCommitSha: mergeCommit } = found;
  if (!headCommit) throw new ProjectError(`GitLab is still preparing merge request !${iid}`);
  const state = stateOf(found);
  return {
    number: Number(iid),
    url,
    title,
    state,
    draft,
    base,
    headCommit,
    mergeCommit,
    updatedAt,
    source,
    project,
  };
}

/**
 * Each branch's merge requests, newest first, given the first page of their listing. GitLab cannot
 * filter by the source project, so where strangers fill that page, the rest are asked for again.
 */
export async function completeListing(
  api: Api,
  first: Listing,
  wanted: Wanted,
): Promise<Map<string, Summary[] | Error>> {
  const { nodes, pageInfo } = first.listed;
  const from = (branch: string) => nodes.filter(({ sourceBranch }) => sourceBranch === branch);
  const found = new Map<string, Summary[] | Error>(
    [...wanted.keys()].map((branch) => [branch, from(branch)]),
  );
  if (!pageInfo.hasNextPage) return found;

  const unsettled = [...wanted].filter(
    ([branch, tests]) =>
      !tests.every((test) => from(branch).some((each) => stateOf(each) === "OPEN" && test(each))),
  );
  const crowded = unsettled.filter(([branch]) => wanted.size === 1 || from(branch).length >= CROWD);
  const rest = unsettled.filter((entry) => !crowded.includes(entry));
  // Each group must be smaller than the one that filled the page.
  const half = rest.length < wanted.size ? rest.length : Math.ceil(rest.length / 2);
  const groups = [rest.slice(0, half), rest.slice(half)].filter((group) => group.length > 0);

  await Promise.all([
    ...crowded.map(async ([branch, tests]) =>
      found.set(branch, await searchAlone(api, first, branch, tests)),
    ),
    ...groups.map(async (group) => {
      const variables = { ...FIRST_PAGE, branches: group.map(([branch]) => branch) };
      const page = await api.project(first.fullPath, () => LISTING, variables, listing);
      for (const [branch, each] of await completeListing(api, page, new Map(group)))
        found.set(branch, each);
    }),
  ]);
  return found;
}

async function searchAlone(
  api: Api,
  { fullPath, repository }: Listing,
  branch: string,
  tests: ((found: Summary) => boolean)[],
): Promise<Summary[] | Error> {
  // A default branch is reused for many merge requests, so ignore the closed and merged ones.
  const state = branch === repository?.rootRef ? "opened" : null;
  const found: Summary[] = [];
  let after: string | null = null;
  for (let pages = 0; pages < MAX_PAGES; pages++) {
    const variables: Variables = { branches: [branch], state, after };
    const { listed } = await api.project(fullPath, () => LISTING, variables, listing);
    found.push(...listed.nodes);
    if (!listed.pageInfo.hasNextPage || tests.every((test) => found.some(test))) return found;
    after = listed.pageInfo.endCursor;
  }
  return permanentError(`too many merge requests come from branches named ${branch} to search`);
}
