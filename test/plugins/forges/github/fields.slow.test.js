import { collectMetadata } from "fleetmeta/testing";
import { NUMBER, scene } from "../../../support/github/scene.js";
import { valuesOf } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";

const ownOf = ({ data }) => ({
  data: Object.fromEntries(Object.entries(data).filter(([name]) => /^pull_(?!.*_at$)/.test(name))),
});

test("an open pull request fills every field in two requests, and two more say why", async (t) => {
  const { github, commit, collect } = await scene(t);
  const title = 'Don\'t run `$(this)` "ever"';
  github.pullRequest({
    number: 819,
    title,
    commit,
    draft: true,
    reviewDecision: "REVIEW_REQUIRED",
    mergeable: "CONFLICTING",
    mergeState: "DIRTY",
    checks: [{ name: "lint" }, { name: "test", conclusion: "FAILURE", log: "Broken" }],
  });

  const metadata = ownOf(await collect());
  t.deepEqual(valuesOf(metadata), {
    pull_request_number: 819,
    pull_request_state: "OPEN",
    pull_request_url: "https://github.com/acme/app/pull/819",
    pull_request_title: title,
    pull_request_draft: true,
    pull_request_head_commit: commit,
    pull_request_check_status: "failing",
    pull_request_check_count: 2,
    pull_request_failing_checks: [{ name: "test", url: "https://ci.example.com/runs/2" }],
    pull_request_review: "review_required",
    pull_request_mergeable: "conflicting",
    pull_request_merge_state: "dirty",
    pull_request_base: "main",
    pull_request_queued: false,
    pull_request_unresolved_threads: 0,
    pull_request_failures: [
      { name: "test", url: "https://ci.example.com/runs/2", excerpt: "Broken" },
    ],
    pull_request_comments: [],
  });
  t.deepEqual(
    Object.keys(metadata.data).filter((name) => metadata.data[name].schema.include_in_list),
    ["pull_request_number", "pull_request_check_status"],
  );
  t.is(github.requests.length, 4);
});

test("a merged pull request keeps its checks, and is neither mergeable nor not", async (t) => {
  const { github, commit, collect } = await scene(t);
  github.pullRequest({ commit, state: "MERGED", mergeable: "UNKNOWN", checks: [{ name: "test" }] });
  t.like(valuesOf(await collect()), {
    pull_request_state: "MERGED",
    pull_request_check_status: "passing",
    pull_request_mergeable: null,
    pull_request_merge_state: null,
  });
});

test("without a pull request every field is null, with no error", async (t) => {
  const { collect } = await scene(t);
  const fields = Object.values(ownOf(await collect()).data);
  t.is(fields.length, 17);
  t.true(fields.every(({ value, error }) => value === null && error === undefined));
});

test("a detached HEAD and an unborn branch have none, and cost no request", async (t) => {
  const { github, git, value } = await scene(t);
  github.pullRequest({});
  git("switch", "--detach");
  t.is(await value(NUMBER), null);
  git("switch", "--orphan", "fresh");
  t.is(await value(NUMBER), null);
  t.deepEqual(github.requests, []);
});

test("only a checkout with a remote on GitHub has the fields", async (t) => {
  const { box, git, collect } = await scene(t);
  const offered = async (folder) => {
    const metadata = await collect({ folder });
    t.is(metadata.meta.errors, undefined);
    return NUMBER in metadata.data;
  };
  t.false(await offered("plain"));
  git("clone", "--bare", ".", "../bare");
  box.git("bare", "remote", "set-url", "origin", "https://github.com/acme/app");
  t.false(await offered("bare"));
  for (const url of ["https://git.example.com/acme/app", "../github.com/acme/app"]) {
    git("remote", "set-url", "origin", url);
    t.false(await offered("app"), url);
  }
});

test("fields that nobody asks for cost no request", async (t) => {
  const { github, value } = await scene(t);
  t.is(await value("git_branch"), "feat");
  t.deepEqual(github.requests, []);
});

test("redefining git_branch does not change the match", async (t) => {
  const { github, value } = await scene(t);
  github.pullRequest({ branch: "feat", number: 1 });
  github.pullRequest({ branch: "other", number: 2 });
  const collect = () => ({ git_branch: { type: "string", read: () => "other" } });
  const plugins = ["git", { apiVersion: 1, name: "rename", setup: () => ({ collect }) }];
  t.is(await value("git_branch", { plugins }), "other");
  t.is(await value(NUMBER, { plugins }), 1);
});

test("a mistake in the options is named", async (t) => {
  const refused = (options, message) =>
    t.throwsAsync(collectMetadata("github-pr", { options }), { message });
  const hosts = (own) => ({ hosts: { "ghe.example.com": own } });
  await refused({ ttl: "soon" }, /ttl.*seconds/);
  await refused({ hosts: { "https://ghe.example.com": {} } }, /expected a host, such as/);
  await refused(hosts({ api_url: "ghe.example.com" }), /api_url.*http or https URL/);
  await refused(hosts({ api_url: "https://me:pass@ghe.example.com" }), /not in the URL/);
});
