import type {
  Check,
  ForgeClient,
  ForgeConnection,
  ForgeServer,
  PullRequestSearch,
} from "fleetmeta/plugin";
import { Api, batchByProject } from "./api.js";
import { commentsOf, failuresOf } from "./causes.js";
import { commitsOfPulls, describePulls, earlierChecksOfPulls } from "./details.js";
import { pullByNumber, searchProject, type Pull } from "./search.js";

const projectOf = ({ project }: Pull) => project.fullPath;

/** The queries for one GitLab server. */
export function createClient(server: ForgeServer, connection: ForgeConnection): ForgeClient<Pull> {
  const api = new Api(server, connection);

  async function check(): Promise<Check[]> {
    const { source } = await connection.token();
    const message = `token from ${source}, ${await api.describeToken()}`;
    return [{ name: `GitLab (${server.name})`, result: "ok", message }];
  }

  return {
    find: batchByProject(
      connection,
      ({ repository }: PullRequestSearch) => repository,
      (project, searches) => searchProject(api, project, searches),
    ),
    get: (project, number) => pullByNumber(api, project, number),
    describe: batchByProject(connection, projectOf, (project, pulls) =>
      describePulls(api, project, pulls),
    ),
    commitsOf: batchByProject(connection, projectOf, (project, pulls) =>
      commitsOfPulls(api, project, pulls),
    ),
    earlierChecksOf: batchByProject(connection, projectOf, (project, pulls) =>
      earlierChecksOfPulls(api, project, pulls),
    ),
    failuresOf: (pull) => failuresOf(api, pull),
    commentsOf: (pull) => commentsOf(api, pull),
    check,
  };
}
