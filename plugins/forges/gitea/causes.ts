import type { FailingCheck, ReviewComment } from "fleetmeta/plugin";
import * as z from "zod";
import type { Api } from "./api.js";
import { failingAmong, readStatuses } from "./checks.js";
import { countedVerdicts, readReviews } from "./details.js";
import type { Pull } from "./search.js";

/** The end of the link in a status that the server's own Actions posted. */
const JOB_PAGE = /\/actions\/runs\/\d+\/jobs\/\d+$/;

const linked = z.array(z.object({ id: z.number(), html_url: z.string() })).nullable();
const runs = z.object({ workflow_runs: linked });
const jobs = z.object({ jobs: linked });

/** `readLog` takes a path below `/api/v1`. */
export async function failuresOf(
  api: Api,
  pull: Pull,
  readLog: (path: string) => Promise<string>,
): Promise<FailingCheck[]> {
  const actions = `${pull.repository.path}/actions`;
  let ofCommit: Promise<z.infer<typeof runs>> | undefined;

  /** A link counts runs and jobs within their parents, and the API wants their ids. */
  async function logAt(page: string): Promise<string> {
    ofCommit ??= api.get(`${actions}/runs?head_sha=${pull.headCommit}&limit=50`, runs);
    const run = (await ofCommit).workflow_runs?.find((each) =>
      page.startsWith(`${each.html_url}/`),
    );
    const all = run && (await api.get(`${actions}/runs/${run.id}/jobs?limit=50`, jobs));
    const job = all?.jobs?.find((each) => each.html_url === page);
    if (!job) throw new Error("the server does not list the job");
    return upToFailure(await readLog(`${actions}/jobs/${job.id}/logs`));
  }

  return failingAmong(await readStatuses(api, pull), pull).map(({ url, ...check }) => ({
    ...check,
    url,
    ...(url && JOB_PAGE.test(url) && { readLog: () => logAt(url) }),
  }));
}

/** The runner marks the end of a step that failed, and then cleans up. */
function upToFailure(log: string): string {
  const lines = log.replace(/^\d{4}-\S+Z /gm, "").split("\n");
  const end = lines.findLastIndex((line) => /^\s*❌ +Failure - /.test(line));
  return lines.slice(0, end + 1 || undefined).join("\n");
}

const user = z.object({ login: z.string() }).nullish();

const comment = z.object({
  id: z.number(),
  body: z.string(),
  html_url: z.string(),
  user,
  /** Set on the first comment of a resolved conversation, and on none of the replies. */
  resolver: user,
  path: z.string(),
  /** The line in the new file and in the old one, of which one is 0. */
  position: z.number(),
  original_position: z.number(),
});

type Comment = z.infer<typeof comment>;

export async function commentsOf(api: Api, pull: Pull): Promise<ReviewComment[]> {
  const reviews = await readReviews(api, pull);
  const path = `${pull.repository.path}/pulls/${pull.number}/reviews`;
  const [verdicts, ...lists] = await Promise.all([
    countedVerdicts(reviews, pull),
    // A pending review is a draft of the token's own user.
    ...reviews
      .filter(({ state, comments_count }) => comments_count > 0 && state !== "PENDING")
      .map(({ id }) => api.get(`${path}/${id}/comments`, z.array(comment))),
  ]);
  const objections = verdicts
    .filter(({ state }) => state === "REQUEST_CHANGES")
    .map((review) => ({ ...wordsOf(review), path: null, line: null }));
  const onLines = lists.flatMap(unresolvedAmong).map((each) => ({
    ...wordsOf(each),
    path: each.path,
    line: each.position || each.original_position,
  }));
  return [...objections, ...onLines];
}

function wordsOf({ user, body, html_url }: Pick<Comment, "user" | "body" | "html_url">) {
  return { author: user?.login ?? null, text: body, url: html_url };
}

/** A conversation is a review's comments on one line, since a reply joins the review that it answers. */
function unresolvedAmong(comments: Comment[]): Comment[] {
  const conversations = new Map<string, Comment[]>();
  for (const each of comments.sort((a, b) => a.id - b.id)) {
    const place = `${each.position} ${each.original_position} ${each.path}`;
    conversations.set(place, [...(conversations.get(place) ?? []), each]);
  }
  return [...conversations.values()].filter(([first]) => !first?.resolver).flat();
}
