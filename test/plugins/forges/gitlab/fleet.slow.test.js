import { TIMEOUTS } from "../../../support/forges/scene.js";
import { scene } from "../../../support/gitlab/scene.js";
import { test } from "../../../support/test.js";

const NUMBER = "pull_request_number";
const range = (size) => Array.from({ length: size }, (_, index) => index + 1);

/** Adds the worktrees `agent-1` and so on, and gives a function that lists them all anew. */
function growFleet({ box, gitlab, git }, size) {
  for (const number of range(size))
    git("worktree", "add", "--quiet", "-b", `agent-${number}`, `../agent-${number}`);
  return async () => {
    const config = { ...gitlab.config, timeouts: TIMEOUTS };
    const host = await box.host({ paths: ["app"], config, env: gitlab.env, watch: false });
    gitlab.requests.length = 0;
    const { agents } = await host.listAgents({
      fields: [NUMBER, "pull_request_check_status"],
      forceRefresh: true,
    });
    return Object.fromEntries(
      agents.map(({ name, metadata, errors }) => [name, errors?.[NUMBER] ?? metadata[NUMBER]]),
    );
  };
}

const numbered = (size) =>
  Object.fromEntries(range(size).map((number) => [`agent-${number}`, number]));

test("50 branches take two requests, or three to have merges tried, even from a fork", async (t) => {
  const made = await scene(t, { enterprise: false });
  const { gitlab, git, commit } = made;
  gitlab.project("me/app", { parent: "acme/team/app" });
  git("remote", "set-url", "origin", "https://gitlab.com/me/app.git");
  const list = growFleet(made, 49);
  const all = range(49).map((number) =>
    gitlab.mergeRequest({
      ...{ number, commit, source: "me/app", branch: `agent-${number}` },
      ...{ base: number % 2 ? "main" : `stack-${number}`, jobs: [{ name: "test" }] },
    }),
  );
  t.deepEqual(await list(), { app: null, ...numbered(49) });
  t.is(gitlab.requests.length, 2);
  for (const each of all) each.mergeStatus = "UNCHECKED";
  await list();
  t.is(gitlab.requests.length, 3);
});

test("strangers' branches of one name crowd out no other, up to a stated limit", async (t) => {
  const made = await scene(t);
  const { gitlab, git, commit } = made;
  const list = growFleet(made, 3);
  const crowd = (size, more) =>
    range(size).map((n) => gitlab.mergeRequest({ source: `user-${n}/app`, ...more }));
  for (const number of range(3)) gitlab.mergeRequest({ number, commit, branch: `agent-${number}` });
  gitlab.mergeRequest({ number: 4, commit });
  crowd(150);
  t.deepEqual(await list(), { app: 4, ...numbered(3) });
  crowd(400);
  const { app, ...others } = await list();
  t.regex(app, /too many merge requests come from branches named feat to search/);
  t.deepEqual(others, numbered(3));

  git("switch", "main");
  crowd(600, { branch: "main", state: "merged" });
  t.deepEqual(await list(), { app: null, ...numbered(3) });
});

test("a query that GitLab gives up on is halved, and a missing project fails no other", async (t) => {
  const made = await scene(t);
  const { box, gitlab, git, commit } = made;
  const list = growFleet(made, 4);
  for (const number of range(4)) gitlab.mergeRequest({ number, commit, branch: `agent-${number}` });
  const message = "Request timed out. Please try a less complex query or a smaller set of records.";
  gitlab.intercept = ({ variables }) =>
    variables.iids?.length > 2 ? { status: 503, body: { errors: [{ message }] } } : undefined;
  git("config", "extensions.worktreeConfig", "true");
  box.git("app", "config", "--worktree", "remote.upstream.url", "https://gitlab.com/gone/app.git");
  const { app, ...others } = await list();
  t.regex(app, /has no project gone\/app/);
  t.deepEqual(others, numbered(4));
});
