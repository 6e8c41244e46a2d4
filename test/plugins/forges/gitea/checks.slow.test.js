// Statuses, reviews and rules, each compared with what the server itself then allows.
import { giteaDriver } from "../../../support/forges/drivers.js";
import { forgeScene, MINUTE, passTime } from "../../../support/forges/scene.js";
import { shareGitea } from "../../../support/gitea/index.js";
import { testWith } from "../../../support/programs.js";
import { eventually } from "../../../support/sandbox.js";
import { test as anyTest } from "../../../support/test.js";

const test = testWith("gitea");
const driver = giteaDriver(shareGitea(anyTest));

/** While the server tries the merge again, which it may do at any time, the state has no error. */
const mergeStateError = (read, scenario) =>
  eventually(async () => (await read(["merge_state"], scenario)).merge_state.error);

test("every page of statuses counts, and those of a fork do not", async (t) => {
  const { forge, commit, open, expect } = await forgeScene(t, driver);
  const fork = await forge.fork("mine");
  await fork.api("POST", `/statuses/${commit}`, { context: "the fork's", state: "failure" });
  const pull = await open();
  await expect({ check_status: null, check_count: 0, failing_checks: [] });

  const { main } = forge.repositories;
  const post = (context, state, target_url) =>
    main.api("POST", `/statuses/${commit}`, { context, state, target_url });
  await post("first", "error", "/owner/app/actions/runs/1");
  for (let n = 0; n < 51; n++) await post(`job ${n}`, ["success", "warning", "skipped"][n % 3]);
  await post("last", "failure");
  await expect({
    number: pull.number,
    check_status: "failing",
    check_count: 53,
    failing_checks: [
      { name: "first", url: `${forge.gitea.url}/owner/app/actions/runs/1` },
      { name: "last", url: null },
    ],
  });
  await post("first", "success");
  await post("last", "success");
  await expect({ check_status: "passing", check_count: 53 });
});

test("a writer's last verdict stands until it is dismissed, or asked for again", async (t) => {
  const { forge, open, expect } = await forgeScene(t, driver);
  const pull = await open();
  await pull.review("REQUEST_CHANGES", forge.gitea.users.guest);
  await pull.review("COMMENT", forge.gitea.users.guest);
  await expect({ review: null });
  const { id } = await pull.review("REQUEST_CHANGES");
  await pull.review("COMMENT");
  await expect({ review: "changes_requested" });
  await pull.askAgain();
  await expect({ review: "changes_requested", attention: "changes_requested" });
  await pull.review("COMMENT");
  await expect({ review: "changes_requested", attention: "changes_requested" });
  await pull.api("POST", `/reviews/${id}/dismissals`, { message: "Done" });
  await expect({ review: null });

  await forge.requireApproval();
  await pull.approve();
  await pull.api(
    "POST",
    "/reviews",
    { event: "PENDING", body: "Not sent" },
    forge.gitea.users.guest,
  );
  await expect({ review: "approved" });
  await pull.askAgain();
  await expect({ review: "review_required" });
  await t.throwsAsync(pull.merge(), { message: /approvals/i });
});

test("the merge state follows the branch's rules", async (t) => {
  const { box, forge, git, push, open, read, settle } = await forgeScene(t, driver);
  const { main } = forge.repositories;
  const status_check_contexts = ["CI / {test,lint} (*)", "de?loy[0-9]"];
  await main.api("POST", "/branch_protections", {
    rule_name: "ma*",
    enable_status_check: true,
    status_check_contexts,
  });
  const changeRule = (changes) => main.api("PATCH", "/branch_protections/ma*", changes);
  const pull = await open();
  async function isRefused(expected, message) {
    await settle(expected);
    await t.throwsAsync(pull.merge(), { message });
  }

  await pull.status("CI / test (pull/request)", "success");
  await settle({ check_status: "pending", merge_state: "blocked", attention: null });
  passTime(t, 5 * MINUTE);
  await isRefused(
    { check_status: "passing", merge_state: "blocked", attention: "blocked" },
    /status checks/i,
  );
  await pull.status("deploy1", "warning");
  await pull.status("optional", "pending");
  await settle({ merge_state: "unstable", attention: null });
  await pull.status("optional", "success");

  await changeRule({ block_on_official_review_requests: true });
  await pull.askAgain();
  await isRefused({ merge_state: "blocked", attention: "needs_review" }, /review requests/i);
  await pull.approve();

  await changeRule({ block_on_outdated_branch: true });
  git("switch", "main");
  box.commit("app", { "other.txt": "" });
  git("switch", "feat");
  await changeRule({ enable_push: true });
  await push(["main"]);
  await settle({ merge_state: "behind", attention_reason: "Behind main; update the branch" });
  // A user who is no administrator may read only some of the rules.
  const writer = { env: { GITEA_TOKEN: forge.gitea.users.reviewer.readToken } };
  await settle({ mergeable: "mergeable", attention: "unknown" }, writer);
  t.regex(await mergeStateError(read, writer), /only an administrator's token/);

  await changeRule({ block_on_outdated_branch: false });
  await settle({ attention: "ready_to_merge" });
  await t.notThrowsAsync(pull.merge());
});

test("a merge that the server is still trying, or a draft, is no conflict", async (t) => {
  const { box, relay, git, options, push, open, read, expect, settle } = await forgeScene(
    t,
    driver,
  );
  git("switch", "main");
  box.commit("app", { "shared.txt": "three\n" });
  git("switch", "feat");
  await push(["main"]);
  const pull = await open({ draft: true });
  await pull.edit({ title: "[wip] Work" });
  await expect({ draft: true, mergeable: "unknown", merge_state: "draft" });
  relay.requests.length = 0;
  await expect({ mergeable: "unknown" }, { options: { ...options, ttl: "1h" } });
  t.deepEqual(relay.requests, [], "a draft's answer is not asked for again at once");
  await pull.edit({ title: "Draft: is no mark here" });
  await expect({ draft: false, mergeable: "unknown", merge_state: "unknown" });
  await settle({ mergeable: "conflicting" });

  git("merge", "--strategy", "ours", "--message", "Resolve", "main");
  await push(["feat"]);
  await pull.pushed(git("rev-parse", "feat"));
  await pull.check("test", "passing");
  t.not((await read(["mergeable"])).mergeable, "conflicting");
  await settle({ mergeable: "mergeable", attention: "ready_to_merge" });
});

test("a pull request with nothing to merge, or in an archived repository, is not ready", async (t) => {
  const { forge, git, push, open, settle } = await forgeScene(t, driver);
  const { main } = forge.repositories;
  const pull = await open();
  await pull.check("test", "passing");
  await main.api("PATCH", "", { archived: true });
  await settle({ merge_state: "blocked", attention: "blocked" });
  await t.throwsAsync(pull.merge(), { message: /archived/ });
  await main.api("PATCH", "", { archived: false });
  await settle({ attention: "ready_to_merge" });

  git("reset", "--hard", "main");
  await push(["feat"]);
  await pull.pushed(git("rev-parse", "feat"));
  await pull.check("test", "passing");
  await settle({ merge_state: "blocked", attention: "blocked" });
  await t.throwsAsync(pull.api("POST", "/merge", { Do: "merge" }));
});

test("protected files, a signature and an open dependency each stand in the way", async (t) => {
  const { forge, relay, open, read, settle } = await forgeScene(t, driver);
  const { main } = forge.repositories;
  const { owner, reviewer } = forge.gitea.users;
  const pull = await open();
  await pull.status("test", "warning");
  await settle({ attention: "ready_to_merge" }, { env: { GITEA_TOKEN: reviewer.readToken } });

  await main.api("POST", "/branch_protections", {
    rule_name: "main",
    protected_file_patterns: "docs/**; *.TXT",
  });
  const changeRule = (changes) => main.api("PATCH", "/branch_protections/main", changes);
  await settle({ attention: "blocked" });
  await changeRule({ protected_file_patterns: "*;docs/**", require_signed_commits: true });
  await settle({ mergeable: "mergeable", attention: "unknown" });
  t.regex(await mergeStateError(read), /needs a signed merge/);
  await t.throwsAsync(pull.merge(), { message: /sign/i });

  await changeRule({
    require_signed_commits: false,
    enable_status_check: true,
    status_check_contexts: ["test"],
  });
  relay.intercept = ({ path }) =>
    path.endsWith("/version") && { body: { version: "15.0.0+gitea-1.22.0" } };
  await settle({ attention: "blocked" });
  relay.intercept = () => undefined;

  const mayReadIssues = { env: { GITEA_TOKEN: owner.token } };
  const { number: index } = await main.api("POST", "/issues", { title: "First" });
  const [, repo] = main.path.split("/");
  await main.api("POST", `/issues/${pull.number}/dependencies`, { owner: owner.name, repo, index });
  await settle({ attention: "blocked" }, mayReadIssues);
  await t.throwsAsync(pull.merge());
  await main.api("PATCH", `/issues/${index}`, { state: "closed" });
  await settle({ attention: "ready_to_merge" }, mayReadIssues);
  await t.notThrowsAsync(pull.merge());
});
