import { permanentError, type PullRequest } from "fleetmeta/plugin";
import * as z from "zod";
import { listOf, type Api, type Variables } from "./api.js";

export const SUMMARY = `iid state draft title webUrl sourceBranch targetBranch diffHeadSha
  mergeCommitSha sourceProject { fullPath } author { username }`;

export const PROJECT = "fullPath repository { rootRef }";

/** The newest merge requests to a project from branches of the given names, whoever's they are. */
export const LISTING = `${PROJECT}
  listed: mergeRequests(sourceBranches: $branches, state: $state, sort: CREATED_DESC, first: 100,
    after: $after) { pageInfo { hasNextPage endCursor } nodes { ${SUMMARY} } }`;

export const FIRST_PAGE = { state: null, after: null };

export const summary = z.object({
  iid: z.string().regex(/^\d+$/),
  state: z.enum(["opened", "locked", "closed", "merged"]),
  draft: z.boolean(),
  title: z.string(),
  webUrl: z.string(),
  sourceBranch: z.string(),
  targetBranch: z.string(),
  diffHeadSha: z.string().nullable(),
  mergeCommitSha: z.string().nullable(),
  /** Null for a fork that is deleted or hidden. */
  sourceProject: z.object({ fullPath: z.string() }).nullable(),
  author: z.object({ username: z.string() }).nullable(),
});

export const projectShape = z.object({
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
export type Project = z.infer<typeof projectShape>;
export type Listing = z.infer<typeof listing>;

/** For each branch name, the tests of those who ask: whether a merge request is one that they want. */
export type Wanted = ReadonlyMap<string, ((found: Summary) => boolean)[]>;

/** A name that takes this much of a page is searched by itself. */
const CROWD = 10;
const MAX_PAGES = 5;

/** A merge request is locked while it is being merged. */
const STATES = { opened: "OPEN", locked: "OPEN", closed: "CLOSED", merged: "MERGED" } as const;

export const stateOf = ({ state }: Summary): PullRequest["state"] => STATES[state];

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
