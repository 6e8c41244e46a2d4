import type { Check, ForgeClient, ForgeConnection, ForgeServer } from "fleetmeta/plugin";
import { commitsOf, pullByNumber, Search, type Pull } from "./search.js";
import { commentsOf, failuresOf } from "./causes.js";
import { earlierChecksOf } from "./checks.js";
import { describePull } from "./details.js";
import { Graphql, type Ask } from "./api.js";

const FINE_GRAINED =
  "is fine-grained, and so cannot read a private repository's checks one by one: only their " +
  "overall state is shown, which counts superseded runs. Use a classic token, or `gh auth login`";

/** The queries for one GitHub host. */
export function createClient(github: ForgeServer, connection: ForgeConnection): ForgeClient<Pull> {
  const graphql = new Graphql(github.name, connection);
  const ask: Ask = (part, shape) => graphql.ask(part, shape);
  // REST is beside GraphQL: at `/api/v3` on an Enterprise Server, and otherwise at the root.
  const restRoot = github.apiUrl.endsWith("/api/graphql") ? "/../v3" : "/..";

  async function check(): Promise<Check[]> {
    const name = `GitHub (${github.name})`;
    const { secret, source } = await connection.token();
    const quota = await graphql.quota();
    const fineGrained = secret.startsWith("github_pat_");
    return [
      { name, result: "ok", message: `token from ${source}${quota ? `; ${quota}` : ""}` },
      ...(fineGrained
        ? [{ name, result: "warning" as const, message: `the token ${FINE_GRAINED}` }]
        : []),
    ];
  }

  return {
    find: (search) => new Search(ask, search).run(),
    get: (repository, number) => pullByNumber(ask, repository, number),
    describe: (pull) => describePull(ask, pull),
    commitsOf: (pull) => commitsOf(ask, pull),
    earlierChecksOf: (pull) => earlierChecksOf(ask, pull),
    failuresOf: (pull) => failuresOf(ask, pull, (path) => connection.readLog(restRoot + path)),
    commentsOf: (pull) => commentsOf(ask, pull),
    check,
  };
}
