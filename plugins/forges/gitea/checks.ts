import type { PullRequestFacts } from "fleetmeta/plugin";
import * as z from "zod";
import type { Api } from "./api.js";
import type { Rules } from "./rules.js";
import type { Pull } from "./search.js";

const commitStatus = z.object({ context: z.string(), status: z.string(), target_url: z.string() });

/** The answer's own `state` is left out, because it covers only one page. */
const combined = z
  .object({ statuses: z.array(commitStatus).nullable() })
  .transform(({ statuses }) => statuses ?? []);

export type CommitStatus = z.infer<typeof commitStatus>;

const hasPassed = ({ status }: CommitStatus) => ["success", "skipped", "warning"].includes(status);
const hasFailed = ({ status }: CommitStatus) => ["failure", "error"].includes(status);

/** The newest status of each context. It asks by commit, since the branch may be gone. */
export function readStatuses(api: Api, { repository, headCommit }: Pull): Promise<CommitStatus[]> {
  return api.all(`${repository.path}/commits/${headCommit}/status`, combined, "commit statuses");
}

export function checkFacts(statuses: CommitStatus[], { url: page }: Pull): PullRequestFacts {
  // The links of the server's own Actions are relative.
  const linkTo = (url: string) => (url && URL.canParse(url, page) ? new URL(url, page).href : null);
  const failing = statuses
    .filter(hasFailed)
    .map(({ context, target_url }) => ({ name: context, url: linkTo(target_url) }))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
  return {
    pull_request_check_status: statusOf(statuses),
    pull_request_check_count: statuses.length,
    pull_request_failing_checks: failing,
  };
}

function statusOf(statuses: CommitStatus[]): string | null {
  if (statuses.length === 0) return null;
  if (statuses.some(hasFailed)) return "failing";
  return statuses.every(hasPassed) ? "passing" : "pending";
}

/** Whether the checks let the pull request merge and, if so, whether all of them have passed. */
export function checksVerdict(statuses: CommitStatus[], rules: Rules | undefined) {
  const patterns = rules?.status_check_contexts?.length ? rules.status_check_contexts : ["*"];
  const isMet = (pattern: string) => {
    const expression = toRegExp(pattern);
    const matching = statuses.filter(({ context }) => expression.test(context));
    return matching.length > 0 && matching.every(hasPassed);
  };
  if (rules?.enable_status_check && !patterns.every(isMet)) return "blocked";
  return statuses.every(hasPassed) ? "clean" : "unstable";
}

/** A required context is a glob in which `/` and parentheses are ordinary characters. */
function toRegExp(glob: string): RegExp {
  const translate = (part: string): string =>
    part.replace(/\\(.)|\[(!?)([^\]]+)\]|\{([^{}]*)\}|\*+|\W/g, (text, ...groups) => {
      const [escaped, negated, set, choices] = groups as (string | undefined)[];
      if (set !== undefined) return `[${negated ? "^" : ""}${set.replace(/[\\^]/g, "\\$&")}]`;
      if (choices !== undefined) return `(?:${choices.split(",").map(translate).join("|")})`;
      if (text.startsWith("*")) return ".*";
      return text === "?" ? "." : (escaped ?? text).replace(/\W/, "\\$&");
    });
  return new RegExp(`^${translate(glob)}$`);
}
