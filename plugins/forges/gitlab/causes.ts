import { permanentError, type FailingCheck, type ReviewComment } from "fleetmeta/plugin";
import * as z from "zod";
import { listOf, type Api } from "./api.js";
import { FAILED_JOBS, job, linkTo } from "./checks.js";
import type { Pull } from "./search.js";

/** A fork's pipeline runs in the fork, which then has the logs. */
const FAILURES = `headPipeline { project { fullPath } ${FAILED_JOBS} {
  nodes { id name allowFailure webPath detailedStatus { detailsPath tooltip } } } }`;

const failedJob = job.extend({
  id: z.string().nullable(),
  /** The tooltip has the kind of failure, or an external status's description. */
  detailedStatus: z
    .object({ detailsPath: z.string().nullable(), tooltip: z.string().nullable() })
    .nullable(),
});

const failures = z.object({
  headPipeline: z
    .object({ project: z.object({ fullPath: z.string() }).nullable(), jobs: listOf(failedJob) })
    .nullable(),
});

export async function failuresOf(api: Api, pull: Pull): Promise<FailingCheck[]> {
  const { headPipeline: pipeline } = await select(api, pull, FAILURES, failures);
  const project = (pipeline?.project ?? pull.project).fullPath;
  const failing = pipeline?.jobs.nodes.filter(({ allowFailure }) => !allowFailure) ?? [];
  return failing.map((each) => {
    // A trigger job and an external status have no log.
    const id = /\/Ci::Build\/(\d+)$/.exec(each.id ?? "")?.[1];
    return {
      name: each.name ?? "",
      url: linkTo(each, pull.url),
      description: each.detailedStatus?.tooltip,
      ...(id && { readLog: async () => withoutCleanUp(await api.readLog(project, id)) }),
    };
  });
}

/** A runner may start each line with a time and a stream. With `+`, it continues the line before. */
const LINE_START = /(\n?)^\d{4}-\S+Z [\da-f]{2}[OE]([ +])/gm;
/** The runner's sections that follow the script, whether it has failed or not. */
const CLEAN_UP =
  /section_start:\d+:(after_script|archive_cache\w*|upload_artifacts\w*|cleanup_file_variables)\b/;

/** A job's log up to the end of its script, and then the runner's verdict. */
function withoutCleanUp(log: string): string {
  const text = log.replace(LINE_START, (_, end: string, sign) => (sign === "+" ? "" : end));
  const [script = ""] = text.split(CLEAN_UP, 1);
  const verdict = /ERROR: Job failed.*/.exec(text.slice(script.length))?.[0] ?? "";
  return `${script}\n${verdict}`.replace(/section_(start|end):\d+:\S+\r?/g, "");
}

const DISCUSSIONS = `discussions(first: 100, after: $after) { pageInfo { hasNextPage endCursor }
  nodes { resolvable resolved notes(first: 50) {
    nodes { system body url author { username } position { filePath newLine oldLine } } } } }`;

const MAX_PAGES = 10;

const note = z.object({
  /** Such as the note that a line has changed since. */
  system: z.boolean(),
  body: z.string(),
  url: z.string().nullable(),
  author: z.object({ username: z.string() }).nullable(),
  position: z
    .object({
      filePath: z.string(),
      newLine: z.number().nullable(),
      oldLine: z.number().nullable(),
    })
    .nullable(),
});

const discussions = z.object({
  discussions: listOf(
    z.object({ resolvable: z.boolean(), resolved: z.boolean(), notes: listOf(note) }),
  ).extend({ pageInfo: z.object({ hasNextPage: z.boolean(), endCursor: z.string().nullable() }) }),
});

export async function commentsOf(api: Api, pull: Pull): Promise<ReviewComment[]> {
  const notes: z.infer<typeof note>[] = [];
  let after: string | null = null;
  for (let pages = 0; pages < MAX_PAGES; pages++) {
    const found: z.infer<typeof discussions> = await select(api, pull, DISCUSSIONS, discussions, {
      after,
    });
    const { nodes, pageInfo } = found.discussions;
    const open = nodes.filter(({ resolvable, resolved }) => resolvable && !resolved);
    notes.push(...open.flatMap((thread) => thread.notes.nodes));
    if (!pageInfo.hasNextPage) return notes.filter(({ system }) => !system).map(toComment);
    after = pageInfo.endCursor;
  }
  throw permanentError(`more than ${100 * MAX_PAGES} discussions`);
}

function toComment({ position, author, body, url }: z.infer<typeof note>): ReviewComment {
  const line = position?.newLine ?? position?.oldLine ?? null;
  return {
    path: position?.filePath ?? null,
    line,
    author: author?.username ?? null,
    text: body,
    url,
  };
}

/** Selects from one merge request. */
async function select<T>(api: Api, pull: Pull, selection: string, shape: z.ZodType<T>, more = {}) {
  const { mergeRequests } = await api.project(
    pull.project.fullPath,
    () => `mergeRequests(iids: $iids, first: 1) { nodes { ${selection} } }`,
    { iids: [String(pull.number)], ...more },
    z.object({ mergeRequests: listOf(shape) }),
  );
  const [found] = mergeRequests.nodes;
  if (found === undefined) throw new Error(`merge request !${pull.number} is gone`);
  return found;
}
