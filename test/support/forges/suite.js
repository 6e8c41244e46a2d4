// What every forge plugin must do alike. Each case is a function of `t` and a scene.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { startProxy } from "../proxy.js";
import { startRelay } from "./relay.js";
import { forgeScene, MINUTE, passTime, TIMEOUTS } from "./scene.js";

/** A scenario for a process that has never seen the pull request. */
const withoutCache = ({ box }) => ({ env: { XDG_CACHE_HOME: box.path("another-cache") } });

const MATCHING = {
  async "a branch has its own pull request, never a stranger's, and an open one first"(t, scene) {
    const { forge, push, open, expect } = scene;
    await expect({ number: null, state: null, check_status: null, attention: "unmerged" });
    await forge.fork("theirs");
    await open({ from: "theirs" });
    await expect({ number: null });

    const own = await open();
    await push(["main:other"]);
    const newer = await open({ base: "other" });
    await newer.close();
    await expect({ number: own.number, state: "OPEN", base: "main", head_commit: scene.commit });
  },

  async "a fork's pull request is found from either remote, and by its head ref"(t, scene) {
    const { forge, git, open, expect } = scene;
    await forge.fork("mine");
    const { number } = await open({ from: "mine" });
    git("remote", "set-url", "origin", forge.urlOf("mine"));
    await expect({ number });
    git("remote", "add", "upstream", forge.urlOf("main"));
    await expect({ number });

    git("switch", "--create", "review");
    await expect({ number: null });
    git("config", "branch.review.remote", "upstream");
    git("config", "branch.review.merge", forge.headRef.replace("N", number));
    await expect({ number, state: "OPEN" });
  },

  async "a merged pull request is the branch's until the name is used again"(t, scene) {
    const { box, forge, git, commit, push, open, expect } = scene;
    const pull = await open();
    const last = box.commit("app", { "more.txt": "" });
    await push(["feat"]);
    await pull.pushed(last);
    const mergeCommit = await pull.merge();
    await expect({ number: pull.number, state: "MERGED", attention: "merged" });
    git("reset", "--hard", commit);
    await expect({ number: pull.number });

    forge.fetch("main");
    git("reset", "--hard", mergeCommit);
    box.commit("app", { "next.txt": "" });
    await push(["feat"]);
    await expect({ number: null });
  },

  async "a branch's name stays text, and a branch may track another name"(t, scene) {
    const { git, commit, push, open, expect } = scene;
    const branch = `fix/é#1&x="{y}"%20$z`;
    await push([`feat:${branch}`]);
    const { number } = await open({ branch, commit });
    git("switch", "--create", branch);
    await expect({ number });
    git("branch", "--move", "renamed");
    git("config", "branch.renamed.remote", "origin");
    git("config", "branch.renamed.merge", `refs/heads/${branch}`);
    await expect({ number });
  },
};

const VERDICTS = {
  async "attention follows a pull request from draft to merge"(t, scene) {
    const { box, forge, push, open, settle } = scene;
    await forge.requireApproval();
    const pull = await open({ draft: true });
    await settle({
      draft: true,
      attention_reason: "The pull request is a draft; finish it, and mark it ready",
    });
    await pull.ready();
    await pull.check("test", "pending");
    await settle({ check_status: "pending", review: "review_required", attention: "needs_review" });
    await pull.check("test", "failing");
    await settle({
      attention: "checks_failing",
      attention_reason: "Checks fail: test; fix or rerun them",
    });
    await pull.check("test", "passing");
    await pull.requestChanges();
    await settle({
      check_status: "passing",
      check_count: 1,
      failing_checks: [],
      attention: "changes_requested",
    });

    const fix = box.commit("app", { "fix.txt": "" });
    await push(["feat"]);
    await pull.pushed(fix);
    await settle({ head_commit: fix, attention: "changes_requested" });
    await pull.askAgain();
    await settle({ attention_reason: "A reviewer who wanted changes is asked again; review it" });
    await pull.check("test", "passing");
    await pull.approve();
    await settle({
      mergeable: "mergeable",
      merge_state: "clean",
      attention_reason: "Checks pass, and approved; merge it",
    });
    await pull.merge();
    await settle({ state: "MERGED", mergeable: null, merge_state: null, attention: "merged" });
  },

  async "without a check, a pull request is ready only five minutes after the push"(t, scene) {
    const { open, settle, expect } = scene;
    await open();
    await settle({ check_status: null, merge_state: "clean", attention: null });
    passTime(t, 4 * MINUTE);
    await expect({ attention: null });
    passTime(t, MINUTE);
    const ready = { attention_reason: "No checks, and no review is required; merge it" };
    await expect(ready);
    await expect(ready, withoutCache(scene));
  },

  async "one quick check does not stand for those that the commit before had"(t, scene) {
    const { box, push, open, settle, expect } = scene;
    const pull = await open();
    await pull.check("lint", "passing");
    await pull.check("test", "failing");
    await settle({ attention: "checks_failing" });
    box.commit("app", { "fix.txt": "" });
    const fix = box.commit("app", { "more.txt": "" });
    await push(["feat"]);
    await pull.pushed(fix);
    await settle({ head_commit: fix, merge_state: "clean", attention: null });

    await pull.check("lint", "passing");
    const waiting = { check_status: "pending", check_count: 1, attention: null };
    await settle(waiting);
    await expect(waiting, withoutCache(scene));
    const restore = passTime(t, 5 * MINUTE);
    await settle({ check_status: "passing", attention: "ready_to_merge" });
    restore();
    await pull.check("test", "passing");
    await settle({ check_status: "passing", attention: "ready_to_merge" });
  },

  async "the checks of a commit that was replaced are expected too"(t, scene) {
    const { git, push, open, settle } = scene;
    const pull = await open();
    await pull.check("test", "failing");
    await settle({ attention: "checks_failing" });
    git("commit", "--amend", "--message", "Amended");
    await push(["feat"]);
    await pull.pushed(git("rev-parse", "feat"), { forced: true });
    await pull.check("lint", "passing");
    await settle({
      check_status: "pending",
      check_count: 1,
      merge_state: "clean",
      attention: null,
    });
  },

  async "a conflict needs attention, and so does a closed pull request"(t, scene) {
    const { box, git, push, open, settle } = scene;
    const pull = await open();
    await pull.check("test", "passing");
    await settle({ attention_reason: "Checks pass, and no review is required; merge it" });
    git("switch", "main");
    box.commit("app", { "shared.txt": "three\n" });
    git("switch", "feat");
    await push(["main"]);
    await pull.conflicts();
    await settle({ mergeable: "conflicting", merge_state: "dirty", attention: "conflict" });
    await pull.close();
    await settle({
      state: "CLOSED",
      attention_reason: "The pull request was closed; reopen it, or drop the work",
    });
  },

  async "a stacked pull request waits for the one beneath it"(t, scene) {
    const { box, git, push, open, settle } = scene;
    const parent = await open();
    git("switch", "--create", "child");
    box.commit("app", { "child.txt": "" });
    await push(["child"]);
    const child = await open({ branch: "child", base: "feat" });
    await child.check("test", "passing");
    await settle({ number: child.number, mergeable: "mergeable", attention: null });
    await child.merge();
    await settle({ state: "MERGED", attention: null });
    await parent.close();
    await settle({
      attention_reason:
        "Merged only into feat, which is on its way nowhere; open a new pull request",
    });
  },
};

const CAUSES = {
  async "a stuck pull request says why: a status's description, and what is unresolved"(t, scene) {
    const { forge, open, read, expect } = scene;
    await expect({ failures: null, comments: null });
    const pull = await open();
    await pull.check("lint", "passing");
    await expect({ failures: [], comments: [] });

    await pull.failStatus("coverage", "\x1b[31mDown\x1b[0m to 71%");
    const settled = await pull.comment("shared.txt", 1, "Why two?");
    await pull.comment("shared.txt", 1, `Do not log ${forge.token}\r\nplease\u202E`);
    const before = Date.now();
    const { failures, comments, checked_at } = await read(["failures", "comments", "checked_at"]);
    t.like(failures, [{ name: "coverage", excerpt: "Down to 71%", error: undefined }]);
    t.is(failures.length, 1);
    const second = {
      path: "shared.txt",
      line: 1,
      author: "reviewer",
      text: "Do not log [secret]\nplease",
    };
    t.like(comments, [{ text: "Why two?" }, second]);
    t.regex(comments[0].url, /^http.*#/);
    t.true(Date.parse(checked_at) >= before);

    await settled.resolve();
    await expect({ comments: [comments[1]] });
    await pull.close();
    await expect({ failures: null, comments: null });
  },

  async "causes are fetched only by name, shared between processes, and kept in an outage"(
    t,
    scene,
  ) {
    const { relay, options, open, read, settle } = scene;
    const pull = await open();
    await pull.failStatus("coverage", "Down");
    await pull.comment("shared.txt", 1, "Why?");
    await settle({ mergeable: "mergeable" });
    const cached = { options: { ...options, ttl: 600 } };
    const count = async (names) => {
      relay.requests.length = 0;
      return { ...(await read(names, cached)), sent: relay.requests.length > 0 };
    };
    t.like(await count(["attention", "checked_at"]), { attention: "checks_failing", sent: false });
    const first = await count(["failures", "comments"]);
    t.like(first, { failures: [{ excerpt: "Down" }], comments: [{ text: "Why?" }], sent: true });
    t.deepEqual(await count(["failures", "comments"]), { ...first, sent: false });

    const { checked_at } = await count(["checked_at"]);
    relay.intercept = () => ({ status: 500 });
    const down = await read(["failures", "comments", "checked_at"]);
    t.like(down, {
      failures: { value: first.failures },
      comments: { value: first.comments },
      checked_at,
    });
    t.regex(down.comments.error, /HTTP 500/);
  },
};

const PROMISES = {
  async "a failure is an error or a stale value, never the lack of a pull request"(t, scene) {
    const { forge, relay, open, read, expect } = scene;
    const { number } = await open();
    const failures = [
      "drop",
      ...[403, 404, 500, 502, 503].map((status) => ({ status, body: { message: "No" } })),
      ...[undefined, "<html>", {}, [], { data: {} }].map((body) => ({ body })),
    ];
    async function failEachWay(value) {
      for (const failure of failures) {
        relay.intercept = () => failure;
        const found = await read(["number", "attention"]);
        t.like(found, { number: { value }, attention: "unknown" }, JSON.stringify(failure));
        t.true(found.number.error.includes(forge.host), found.number.error);
      }
      relay.intercept = () => undefined;
    }
    await failEachWay(null);
    await expect({ number });
    await failEachWay(number);

    const hosts = { [forge.host]: { api_url: relay.url.replace("http:", "https:") } };
    t.regex((await read(["number"], { options: { hosts } })).number.error, /does not speak HTTPS/);

    const error = `${forge.host} rejected the token from ${forge.variable}`;
    await expect(
      { number: { value: number, error } },
      { env: { [forge.variable]: "a-revoked-token" } },
    );
  },

  async "the token goes to its own host alone, through any proxy, and is never shown"(t, scene) {
    const { box, forge, relay, git, options, env, open, read, expect } = scene;
    const { number } = await open();
    const [elsewhere, proxy] = await Promise.all([startRelay(t, forge.apiUrl), startProxy(t)]);
    await expect({ number }, { env: { HTTP_PROXY: proxy.address } });
    t.like(proxy.seen, [{ target: new URL(relay.url).host }]);

    relay.intercept = ({ path }) => ({
      status: 307,
      headers: { location: new URL(path, elsewhere.url).href },
    });
    t.regex((await read(["number"])).number.error, /redirect, which is not followed/);
    relay.intercept = ({ headers }) => ({ status: 500, body: { message: headers.authorization } });
    t.regex((await read(["number"])).number.error, /Bearer \[secret\]/);

    // An SSH client could forward any variable that it is given.
    box.program("ssh", 'env > "$HOME/ssh-env"; exit 255');
    const config = {
      plugins: { [forge.plugin]: options },
      workspaces: [{ ssh: "box", path: "/srv" }],
    };
    await (await box.host({ config: { ...config, timeouts: TIMEOUTS }, env })).listAgents();
    t.regex(readFileSync(box.path("home/ssh-env"), "utf8"), /^HOME=/m);
    const files = readdirSync(box.env.HOME, { recursive: true, withFileTypes: true }).filter(
      (each) => each.isFile(),
    );
    t.false(
      files.some(({ parentPath, name }) =>
        readFileSync(join(parentPath, name), "utf8").includes(forge.token),
      ),
    );

    git("remote", "set-url", "origin", new URL("/acme/app.git", elsewhere.url).href);
    await expect({ number: undefined });
    t.deepEqual(elsewhere.requests, []);
  },

  async "after a rate limit, no process asks until it ends"(t, scene) {
    const { relay, open, read, expect } = scene;
    const { number } = await open();
    await expect({ number });
    relay.requests.length = 0;
    relay.intercept = () => ({ status: 429, headers: { "retry-after": 600 } });
    for (let attempts = 0; attempts < 2; attempts++) {
      const found = (await read(["number"])).number;
      t.is(found.value, number);
      t.regex(found.error, /the rate limit of \S+ is reached/);
    }
    t.is(relay.requests.length, 1);
  },
};

/** Declares every case for one forge. */
export function forgeSuite(test, driver) {
  for (const [title, run] of Object.entries({ ...MATCHING, ...VERDICTS, ...CAUSES, ...PROMISES })) {
    test(title, async (t) => run(t, await forgeScene(t, driver)));
  }
}
