import { permanentError, type FailingCheck, type ReviewComment } from "fleetmeta/plugin";
import * as z from "zod";
import { failureUnder, listOf, onPull, pageInfo, type Answer, type Ask } from "./api.js";
import { failingRuns } from "./checks.js";
import type { Pull } from "./search.js";

const EXPLANATION = `... on StatusContext { description }
  ... on CheckRun { title summary repository { nameWithOwner }
    steps(first: 100) { nodes { conclusion startedAt } }
    annotations(first: 50) { nodes { annotationLevel path message location { start { line } } } } }`;

const annotation = z.object({
  annotationLevel: z.string().nullable(),
  path: z.string(),
  message: z.string(),
  location: z.object({ start: z.object({ line: z.number() }) }),
});

const step = z.object({ conclusion: z.string().nullable(), startedAt: z.string().nullable() });

const explanation = z.object({
  description: z.string().nullish(),
  title: z.string().nullish(),
  summary: z.string().nullish(),
  repository: z.object({ nameWithOwner: z.string() }).optional(),
  steps: listOf(step).nullish(),
  annotations: listOf(annotation).nullish(),
});

/** Actions gives this path to an annotation that is about no file, such as a step's exit code. */
const NO_FILE = ".github";

/** `readLog` takes a path of the REST API. A log is read only where no annotation names a file. */
export async function failuresOf(
  ask: Ask,
  pull: Pull,
  readLog: (path: string) => Promise<string>,
): Promise<FailingCheck[]> {
  return (await failingRuns(ask, pull, EXPLANATION)).map(({ name, url, id, job, node }) => {
    const { description, title, summary, repository, steps, annotations } = explanation.parse(node);
    const errors = present(annotations).filter((each) => each.annotationLevel === "FAILURE");
    const inFiles = errors
      .filter(({ path }) => path !== NO_FILE)
      .map(({ path, location, message }) => `${path}:${location.start.line}: ${message}`);
    if (inFiles.length > 0) return { name, url, description: inFiles.join("\n") };

    const said = [description, title, summary, ...errors.map(({ message }) => message)];
    const check = { name, url, description: said.filter(Boolean).join("\n") };
    if (!job || !repository) return check;
    // A job's id is that of its check run.
    const path = `/repos/${repository.nameWithOwner}/actions/jobs/${id}/logs`;
    const failed = present(steps).find(({ conclusion }) => conclusion === "FAILURE");
    return { ...check, readLog: async () => failingStep(await readLog(path), failed?.startedAt) };
  });
}

const present = <T>(list?: { nodes: (T | null)[] | null } | null) =>
  list?.nodes?.filter((node) => node !== null) ?? [];

const TIME = /^\uFEFF?\d{4}-\S+Z /gm;
const STEP_START = /^(?=\S+Z (?:##\[group\]Run |Post job cleanup\.))/m;
const ERROR = /^(\S+Z) ##\[error\]/gm;

/**
 * The part of a job's log from the step that failed it. A step that may fail prints errors too, so
 * only those since `startedAt` count.
 */
function failingStep(log: string, startedAt?: string | null): string {
  const since = startedAt ? Date.parse(startedAt) : 0;
  const hasFailed = (part: string) =>
    [...part.matchAll(ERROR)].some(([, time = ""]) => Date.parse(time) >= since);
  return (
    (log.split(STEP_START).find(hasFailed) ?? log)
      .replace(TIME, "")
      // Below its command, a step's heading lists its shell and variables.
      .replace(/^##\[group\](Run .*\n)[^]*?^##\[endgroup\]/m, "$1")
      .replace(/^##\[error\]/gm, "Error: ")
      .replace(/^##\[\w+\]/gm, "")
  );
}

const COMMENTS = `latestOpinionatedReviews(first: 100, writersOnly: true) {
    nodes { state body url author { login } } }
  reviewThreads(first: 100, after: $after) { pageInfo { hasNextPage endCursor }
    nodes { isResolved path line originalLine
      comments(first: 50) { nodes { state body url author { login } } } } }`;

const MAX_PAGES = 10;

const comment = z.object({
  state: z.string(),
  body: z.string(),
  url: z.string(),
  author: z.object({ login: z.string() }).nullable(),
});

const thread = z.object({
  isResolved: z.boolean(),
  path: z.string(),
  /** Null once the line has changed. */
  line: z.number().nullable(),
  originalLine: z.number().nullable(),
  comments: listOf(comment),
});

const comments = z.object({
  latestOpinionatedReviews: listOf(comment).nullable(),
  reviewThreads: listOf(thread).extend({ pageInfo }),
});

export async function commentsOf(ask: Ask, pull: Pull): Promise<ReviewComment[]> {
  const threads: z.infer<typeof thread>[] = [];
  let after: string | null = null;
  for (let pages = 0; pages < MAX_PAGES; pages++) {
    const part = { ...onPull(pull, COMMENTS, { after }), costly: true };
    const answer: Answer<z.infer<typeof comments>> = await ask(part, comments);
    const failure =
      failureUnder(answer, "reviewThreads") ?? failureUnder(answer, "latestOpinionatedReviews");
    if (failure) throw failure;
    const { latestOpinionatedReviews: reviews, reviewThreads: page } = answer.data;
    threads.push(...present(page).filter(({ isResolved }) => !isResolved));
    after = page.pageInfo.endCursor;
    if (page.pageInfo.hasNextPage) continue;

    const objections = present(reviews).filter(({ state }) => state === "CHANGES_REQUESTED");
    return [...objections.map((each) => toComment(each)), ...threads.flatMap(commentsIn)];
  }
  throw permanentError(`more than ${100 * MAX_PAGES} review threads`);
}

/** A pending comment is a draft of the token's own user. */
function commentsIn({ path, line, originalLine, comments }: z.infer<typeof thread>) {
  return present(comments)
    .filter(({ state }) => state !== "PENDING")
    .map((each) => ({ ...toComment(each), path, line: line ?? originalLine }));
}

function toComment({ author, body, url }: z.infer<typeof comment>): ReviewComment {
  return { path: null, line: null, author: author?.login ?? null, text: body, url };
}
