import type {
  Check,
  ForgeClient,
  ForgeConnection,
  ForgeServer,
  PluginHost,
} from "fleetmeta/plugin";
import pLimit from "p-limit";
import * as z from "zod";
import { Api, Repositories, pullInfo } from "./api.js";
import { commentsOf, failuresOf } from "./causes.js";
import { readStatuses, readVersion } from "./checks.js";
import { describePull } from "./details.js";
import { Search, toPull, type Pull } from "./search.js";

const REQUESTS_AT_ONCE = 6;
const COMMITS = "commits?stat=false&files=false&verification=false";
const COMMIT_PAGES = 2;
/** Only the last commit of each push has statuses, and each commit takes a request. */
const COMMITS_TO_SEARCH = 6;

const commits = z.array(z.object({ sha: z.string() }));

/** The queries for one Gitea or Forgejo server. */
export function createClient(
  server: ForgeServer,
  connection: ForgeConnection,
  host: PluginHost,
): ForgeClient<Pull> {
  const limit = pLimit(REQUESTS_AT_ONCE);
  const send = (path: string) => limit(() => connection.request(path));
  /** For the few requests that a repository's workspaces share. */
  const direct = new Api(server, connection, send);
  /** For each pull request's own requests. Their time in a batch's queue counts against no timeout. */
  const queued = new Api(
    server,
    connection,
    connection.batch((paths: string[]) => Promise.all(paths.map(send)), {
      maxSize: REQUESTS_AT_ONCE,
    }),
  );

  // Not the connection's batch, which shrinks on a slow server: each would read the same lists again.
  const sharedRepositories = host.batch(
    async (names: string[]) => {
      const repositories = new Repositories(direct);
      // A failure is kept with its list, so it reaches only the workspaces that ask for that list.
      await Promise.allSettled(
        names.map(async (name) => (await repositories.get(name)).list("open")),
      );
      return names.map(() => repositories);
    },
    { maxSize: Infinity },
  );

  async function get(name: string, number: number): Promise<Pull> {
    const repository = await (await sharedRepositories(name)).get(name);
    const info = await queued.get(`${repository.path}/pulls/${number}`, pullInfo);
    return toPull(queued, repository, info, null);
  }

  async function commitsOf({ repository, number }: Pull): Promise<string[]> {
    const path = `${repository.path}/pulls/${number}/${COMMITS}`;
    return (await queued.pages(path, commits, COMMIT_PAGES)).items.map(({ sha }) => sha);
  }

  async function earlierChecksOf(pull: Pull): Promise<string[]> {
    const earlier = (await commitsOf(pull)).filter((commit) => commit !== pull.headCommit);
    for (const headCommit of earlier.slice(0, COMMITS_TO_SEARCH)) {
      const statuses = await readStatuses(queued, { ...pull, headCommit });
      if (statuses.length > 0) return statuses.map(({ context }) => context);
    }
    return [];
  }

  async function check(): Promise<Check[]> {
    const { source } = await connection.token();
    const message = `token from ${source}; version ${await readVersion(direct)}`;
    return [{ name: `Gitea (${server.name})`, result: "ok", message }];
  }

  return {
    find: async (search) =>
      new Search(queued, await sharedRepositories(search.repository), search).run(),
    get,
    describe: (pull, previous) => describePull(queued, pull, previous),
    commitsOf,
    earlierChecksOf,
    failuresOf: (pull) => failuresOf(direct, pull, (path) => connection.readLog(path)),
    commentsOf: (pull) => commentsOf(direct, pull),
    check,
  };
}
