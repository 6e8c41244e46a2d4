import type { PullRequest, PullRequestSearch } from "fleetmeta/plugin";
import * as z from "zod";
import { listOf, ProjectError, type Api } from "./api.js";
import {
  completeListing,
  FIRST_PAGE,
  LISTING,
  listing,
  PROJECT,
  projectShape,
  stateOf,
  SUMMARY,
  summary,
  type Listing,
  type Project,
  type Summary,
} from "./listing.js";

/** A merge request, with the project that it goes to. */
export interface Pull extends PullRequest {
  project: Project;
}

export interface Found {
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
  const { iid, webUrl: url, title, draft, targetBranch: base } = found;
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
    source,
    project,
  };
}
