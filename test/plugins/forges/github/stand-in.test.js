import { startGitHub } from "../../../support/github/index.js";
import { test } from "../../../support/test.js";

test("the stand-in holds queries to GitHub's schema and paging rules", async (t) => {
  const github = await startGitHub(t);
  github.pullRequest({ title: "Fix the login" });
  const ask = async (selection) => {
    const response = await fetch(github.url, {
      method: "POST",
      headers: { authorization: `bearer ${github.token}` },
      body: JSON.stringify({
        query: `{ repository(owner: "acme", name: "app") { ${selection} } }`,
      }),
    });
    return response.json();
  };

  t.deepEqual(await ask("pullRequests(first: 1) { nodes { title } }"), {
    data: { repository: { pullRequests: { nodes: [{ title: "Fix the login" }] } } },
  });
  t.regex((await ask("pullRequestz { totalCount }")).errors[0].message, /Cannot query field/);
  t.like((await ask("pullRequests(first: 101) { totalCount }")).errors, [
    { type: "EXCESSIVE_PAGINATION", path: ["repository", "pullRequests"] },
  ]);
});
