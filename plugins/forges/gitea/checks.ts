import type { FailingCheck, PullRequestFacts } from "fleetmeta/plugin";
import * as z from "zod";
import type { Api, Rules } from "./api.js";
import type { Pull } from "./search.js";

const commitStatus = z.object({
  context: z.string(),
  status: z.string(),
  target_url: z.string(),
  description: z.string().optional(),
});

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

export function checkFacts(
  statuses: CommitStatus[],
  rules: Rules | undefined,
  pull: Pull,
): PullRequestFacts {
  const failing = failingAmong(statuses, pull).map(({ name, url }) => ({ name, url }));
  return {
    pull_request_check_status: statusOf(statuses),
    pull_request_check_count: statuses.length,
    pull_request_check_names: statuses.map(({ context }) => context),
    pull_request_checks_awaited: required(statuses, rules).some((each) => each.length === 0),
    pull_request_failing_checks: failing,
  };
}

export function failingAmong(statuses: CommitStatus[], { url: page }: Pull): FailingCheck[] {
  // The links of the server's own Actions are relative.
  const linkTo = (url: string) => (url && URL.canParse(url, page) ? new URL(url, page).href : null);
  return statuses
    .filter(hasFailed)
    .map(({ context, target_url, description }) => ({
      name: context,
      url: linkTo(target_url),
      description,
    }))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
}

function statusOf(statuses: CommitStatus[]): string | null {
  if (statuses.length === 0) return null;
  if (statuses.some(hasFailed)) return "failing";
  return statuses.every(hasPassed) ? "passing" : "pending";
}

/** Whether the checks let the pull request merge and, if so, whether all of them have passed. */
export async function checksVerdict(api: Api, statuses: CommitStatus[], rules: Rules | undefined) {
  const groups = required(statuses, rules);
  if (!groups.every((group) => group.length > 0 && group.every(hasPassed))) return "blocked";
  // Forgejo, whose version ends in that of Gitea, ranks a warning below `pending`.
  const warns = groups.flat().some(({ status }) => status === "warning");
  if (warns && (await readVersion(api)).includes("+gitea-")) return "blocked";
  return statuses.every(hasPassed) ? "clean" : "unstable";
}

export async function readVersion(api: Api): Promise<string> {
  return (await api.get("/version", z.object({ version: z.string() }))).version;
}

/** For each context that the base requires, the statuses that match it. */
function required(statuses: CommitStatus[], rules: Rules | undefined): CommitStatus[][] {
  if (!rules?.enable_status_check) return [];
  const patterns = rules.status_check_contexts?.length ? rules.status_check_contexts : ["*"];
  return patterns
    .map((pattern) => toRegExp(pattern))
    .map((expression) => statuses.filter(({ context }) => expression.test(context)));
}

/** Translates one of the server's globs. `one` is what `?` matches and `*` repeats; `**` matches anything. */
export function toRegExp(glob: string, one = "."): RegExp {
  const translate = (part: string): string =>
    part.replace(/\\(.)|\[(!?)([^\]]+)\]|\{([^{}]*)\}|\*+|\W/g, (text, ...groups) => {
      const [escaped, negated, set, choices] = groups as (string | undefined)[];
      if (set !== undefined) return `[${negated ? "^" : ""}${set.replace(/[\\^]/g, "\\$&")}]`;
      if (choices !== undefined) return `(?:${choices.split(",").map(translate).join("|")})`;
      if (text.startsWith("*")) return text === "*" ? `${one}*` : ".*";
      return text === "?" ? one : (escaped ?? text).replace(/\W/, "\\$&");
    });
  return new RegExp(`^${translate(glob)}$`);
}
