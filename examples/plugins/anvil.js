// A whole forge plugin, for an imaginary forge with a REST API. It supplies a server and three
// queries, and `host.forge` matches branches, caches answers, finds the token and obeys rate limits.
const toPull = (change) => ({
  number: change.number,
  url: change.url,
  title: change.title,
  state: change.state.toUpperCase(),
  draft: change.draft,
  base: change.into,
  headCommit: change.commit,
  mergeCommit: change.merge_commit,
  updatedAt: change.updated_at,
  source: change.from_project,
});

function connect(server, connection) {
  async function get(path, query) {
    const { status, body } = await connection.request(`${path}?${new URLSearchParams(query)}`);
    if (status === 200 && body) return body;
    // An empty list would read as "no pull request".
    throw new Error(`${server.name} answered HTTP ${status}`);
  }

  return {
    async find({ repository, branch }) {
      const { changes, default_branch } = await get("/changes", { project: repository, branch });
      return { pulls: changes.map(toPull), defaultBranch: default_branch };
    },
    get: async (project, number) => toPull(await get("/change", { project, number })),
    async describe({ headCommit }) {
      const { result } = await get("/builds", { commit: headCommit });
      return { pull_request_check_status: result };
    },
  };
}

export default {
  apiVersion: 1,
  name: "anvil",
  requires: ">=0.3",
  setup: (_, host) =>
    host.forge({
      title: "Anvil",
      servers: [
        {
          name: "anvil.example.com:8443",
          apiUrl: host.env.ANVIL_API,
          tokenVariables: ["ANVIL_TOKEN"],
        },
      ],
      headRef: "refs/changes/N/head",
      connect,
    }),
};
