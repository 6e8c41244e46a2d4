import { rmSync } from "node:fs";
import { koaMiddleware } from "fleetmeta";
import { text, withRepository } from "../../support/changes.js";
import { listen, served } from "../../support/doors.js";
import { REMOTE, startGitHub } from "../../support/github/index.js";
import { sandbox } from "../../support/sandbox.js";
import { browserTest, open, PHONE, shown, until } from "./page.js";

const test = browserTest();

function fleetOf(t, ...names) {
  const box = sandbox(t);
  box.repository("app");
  for (const name of names) box.git("app", "worktree", "add", `../agents/${name}`);
  return box;
}

test("a row moves to the top when its agent reports that it is waiting, and keeps the focus", async (t) => {
  const box = fleetOf(t, "a", "b", "c");
  box.write("agents/b", { notes: "" });
  const { page, shows } = await open(t, (await box.serve(["agents/*"])).url);
  await shows("b", "a", "c");
  t.is(await page.title(), "(1) fleetmeta");
  await page.getByRole("button", { name: "c", exact: true }).focus();
  await box.cli(["report", "waiting", "Which provider?"], { cwd: "agents/c" });
  await shows("c", "b", "a");
  await shown(
    page.locator("#rows tr").first(),
    /Needs input\s+Which provider\?\s+waiting\s+just now/,
  );
  t.is(await page.evaluate(() => document.activeElement.textContent), "c");
  t.is(await page.locator("h1").textContent(), "2 of 3 agents need you");
  t.is(await page.title(), "(2) c is waiting · fleetmeta");
});

test("a workspace that cannot be read does not pass for one that needs nothing", async (t) => {
  const box = fleetOf(t, "gone");
  rmSync(box.path("agents/gone"), { recursive: true });
  const { page, shows } = await open(t, (await box.serve(["app"])).url);
  await shows("gone", "app");
  t.regex(await page.locator("td.attention").first().innerText(), /^Unknown\s.*folder is missing/);
  t.is(await page.locator("h1").textContent(), "2 agents · 1 unknown");
});

test("markup in a title, a branch or a message stays text, and only http links are links", async (t) => {
  const markup = `<img src=x onerror="document.title='x'"><b>bold</b> &amp; <script>1</script>`;
  const branch = "<i>feat</i>";
  const box = fleetOf(t, "a");
  const github = await startGitHub(t);
  box.git("app", "remote", "add", "origin", REMOTE);
  box.git("agents/a", "switch", "--create", branch);
  const checks = [
    { name: "odd", conclusion: "FAILURE", detailsUrl: "javascript:void(0)" },
    { name: "<u>lint</u>", conclusion: "FAILURE" },
  ];
  github.pullRequest({ branch, commit: box.commit("agents/a", { a: "" }), title: markup, checks });
  box.write(".", { "config.yaml": JSON.stringify(github.config) });
  await box.cli(["report", "busy", markup], { cwd: "agents/a" });
  const { page, shows } = await open(
    t,
    (await box.serve(["agents/*", "--config", "config.yaml"], { env: github.env })).url,
  );

  await shows("a");
  t.is(await page.locator("td.pull .note").textContent(), markup);
  t.is(await page.locator("td.change code").textContent(), branch);
  t.is(await page.locator("td.pull a").getAttribute("href"), "https://github.com/acme/app/pull/1");
  await page.locator("#rows button").click();
  await shown(page.locator("[data-field=pull_request_title]"), markup);
  await page.locator("[data-field=pull_request_failing_checks] a").waitFor();
  await page.locator("#history").getByText(markup).waitFor();
  t.is(await page.locator(":is(#rows, dialog) :is(img, b, i, u, script)").count(), 0);
  t.deepEqual(await page.locator("[data-field=pull_request_failing_checks] a").allTextContents(), [
    "<u>lint</u>",
  ]);
  await t.throwsAsync(
    page.evaluate(() => (document.body.innerHTML = "<p>")),
    { message: /TrustedHTML/ },
  );
});

test("the keyboard filters, moves, and opens every field with its description, age and error", async (t) => {
  const box = fleetOf(t, "login", "logout", "search");
  box.write("agents/search", { notes: "" });
  box.write(".", {
    "plugin.mjs": `export default { apiVersion: 1, name: "coverage", setup: () => ({ collect: () => ({
      coverage: { type: "number", description: "Lines covered", includeInList: true, read() { throw new Error("no report"); } },
    }) }) };`,
    "config.yaml": "plugins: { ./plugin.mjs: {} }",
  });
  const host = await box.host({ paths: ["agents/*"] });
  for (let step = 1; step <= 10; step++) await host.reportStatus("logout", "busy", `Step ${step}`);
  const { page, shows } = await open(
    t,
    (await box.serve(["agents/*", "--config", "config.yaml"])).url,
  );
  await shows("search", "login", "logout");
  await shown(page.locator("td.others").first(), /coverage\s+unknown/);

  await page.keyboard.type("/LOG");
  await shows("login", "logout");
  for (const key of ["ArrowDown", "j", "Enter"]) await page.keyboard.press(key);
  await shown(
    page.locator("[data-field=coverage]"),
    /^coverage\s+Lines covered\s+unknown\s+no report\s+(just now|\d+m ago)$/,
  );
  await shown(page.locator("[data-field=git_branch] dd").first(), /^logout$/);
  await page.getByRole("button", { name: "Older" }).press("Enter");
  await page.getByText("2 of 2").waitFor();
  t.regex(await page.locator("#history").innerText(), /Step 2[^]*Step 1\s/);
  await host.reportStatus("logout", "waiting", "Which provider?");
  await page.locator("#detail-summary").getByText("Which provider?").waitFor();
  await page.keyboard.press("Escape");
  t.is(await page.evaluate(() => document.activeElement.textContent), "logout");

  await page.getByLabel("Filter").fill("");
  await page.getByRole("button", { name: "1 Unpushed" }).press("Enter");
  await shows("search");
  await page.getByLabel("Filter").fill("log");
  await page.getByRole("button", { name: "Clear the filter" }).press("Enter");
  await shows("logout", "search", "login");
});

test("an empty fleet says what to do, and a lost connection shows until the server is back", async (t) => {
  const box = sandbox(t);
  box.write("agents", {});
  const server = await box.serve(["agents/*"]);
  const { page, shows } = await open(t, server.url);
  await page.getByText("No workspaces yet").waitFor();
  box.write("agents/a", {});
  await shows("a");

  server.child.kill("SIGKILL");
  await server.ended;
  await page.getByRole("alert").getByText("Connection lost").waitFor();
  rmSync(box.path("agents/a"), { recursive: true });
  box.write("agents/b", {});
  await box.serve(["agents/*", "--port", new URL(server.url).port]);
  await shows("b");
  t.true(await page.locator("#notice").isHidden());
});

test("with a token, the page asks for it and never puts it in an address", async (t) => {
  const token = "correct-horse-battery";
  const { url } = await fleetOf(t, "a").serve(["agents/*"], { env: { FLEETMETA_TOKEN: token } });
  const { page, requests, shows } = await open(t, url);
  const enter = async (text) => {
    await page.getByLabel("Token").fill(text);
    await page.keyboard.press("Enter");
  };
  await enter("wrong");
  await page.getByText("That token was not accepted").waitFor();
  for (const unsendable of ["x".repeat(100_000), "пароль", "a\x7fb"]) {
    await enter(unsendable);
    t.true(await page.getByText("That token was not accepted").isVisible());
  }
  await enter("x".repeat(8000));
  await page.getByText("That token was not accepted").waitFor();
  await page.reload();
  await enter(token);
  await shows("a");
  await page.reload();
  await page.locator("#rows button").click();
  await page.locator("[data-field=git_branch]").waitFor();
  t.false([...requests, page.url()].some((address) => address.includes(token)));
  const answers = {
    events: 401,
    "dashboard/changes?status=": 401,
    "history?workspace=a": 401,
    "dashboard/main.js": 200,
    "dashboard/..%2Fbin%2Ffleetmeta.js": 404,
  };
  for (const [path, status] of Object.entries(answers))
    t.is((await fetch(`${url}/${path}`)).status, status, path);
});

test("under a prefix, on a dark phone, a long row fits the screen", async (t) => {
  const name = "long-".repeat(20) + "name";
  const host = await fleetOf(t, name).host({ paths: ["agents/*"] });
  await host.reportStatus(name, "waiting", "Why".repeat(100));
  const url = await listen(t, koaMiddleware(host, { prefix: "/fleet", dashboard: true }));

  const phone = { ...PHONE, colorScheme: "dark" };
  const { page, shows } = await open(t, `${url}/fleet`, phone);
  await shows(name);
  t.is(await page.evaluate(() => document.documentElement.scrollWidth), 360);
  t.is(
    await page.evaluate(() => getComputedStyle(document.body).backgroundColor),
    "rgb(15, 18, 23)",
  );
});

test("a row has its agent's program, last message, size and collisions, and the details copy", async (t) => {
  const box = withRepository(t);
  const login = box.worktree("login", {
    "a.txt": text("a", { 3: "x" }),
    "b.txt": text("b", { 0: "x" }),
  });
  box.worktree("search", { "a.txt": text("a", { 3: "y" }), "b.txt": text("b", { 19: "y" }) });
  const session = {
    id: "7",
    folder: login,
    status: "idle",
    since: Date.now(),
    process: { pid: process.pid },
  };
  const sessions = () => [
    { ...session, lastMessage: "The form works", resumeCommand: "acme resume 7" },
  ];
  const statusProviders = { acme: { folder: () => login, sessions } };
  const plugins = [{ apiVersion: 1, name: "acme", setup: () => ({ statusProviders }) }];
  const url = await served(t, box, { paths: ["app"], plugins }, { dashboard: true });
  const { page, row } = await open(t, url, { permissions: ["clipboard-read", "clipboard-write"] });

  await shown(
    row("login"),
    /acme[^]*The form works\s+2 files\s+\+2\s+−2\s+dirty\s+Conflicts with search in a.txt/,
  );
  await row("login").click();
  await shown(
    page.locator("#detail-summary"),
    /Conflicts with search in a.txt\s+Overlaps search in b.txt/,
  );
  for (const [name, copied] of [
    ["Copy path", login],
    ["Copy resume command", "acme resume 7"],
  ]) {
    await page.getByRole("button", { name }).click();
    await until(
      () => page.evaluate(() => navigator.clipboard.readText()),
      (seen) => seen === copied,
    );
  }

  // As over plain http from another machine.
  await page.evaluate(() => delete Navigator.prototype.clipboard);
  await page.getByRole("button", { name: "Copy path" }).click();
  t.is(await page.evaluate(() => String(getSelection())), login);
});

test("a cause that agents share is told once with its remedy, and unknown is counted apart", async (t) => {
  const box = fleetOf(t, "a", "b", "c", "d");
  const github = await startGitHub(t);
  box.git("app", "remote", "add", "origin", REMOTE);
  box.git("app", "update-ref", "refs/remotes/origin/main", "HEAD");
  for (const name of ["a", "b", "c"]) {
    const commit = box.commit(`agents/${name}`, { [name]: "" });
    box.git("app", "update-ref", `refs/remotes/origin/${name}`, commit);
  }
  const host = await box.host({ paths: ["agents/*"], config: github.config });
  await host.reportStatus("d", "waiting", "Which provider?");
  const { page } = await open(t, await listen(t, koaMiddleware(host, { dashboard: true })));
  await shown(page.locator("h1"), "1 of 4 agents needs you · 3 unknown");
  t.is(await page.title(), "(1) d is waiting · 3 unknown · fleetmeta");
  t.regex(await page.locator("#notes").innerText(), /GITHUB_TOKEN[^]* in d, a and 2 more$/);
  t.is((await page.locator("main").innerText()).match(/GITHUB_TOKEN/g).length, 1);
});

test("a folder that is no workspace says what to do next", async (t) => {
  const box = fleetOf(t, "a", "b", "c", "d");
  box.write("empty", {});
  const advice = { empty: "fleetmeta serve ~/code/app", agents: "It holds 4 checkouts" };
  // The operator's own fields apply to any folder.
  const config = { data: { answer: { cmd: "echo 42", include_in_list: true } } };
  for (const [folder, expected] of Object.entries(advice)) {
    const url = await served(t, box, { paths: [folder], config }, { dashboard: true });
    const { page } = await open(t, url);
    await shown(page.locator("#notes"), expected);
    t.is(await page.locator("h1").textContent(), "No agents found here");
  }
});

test("an open agent whose worktree is removed is gone, and so is its question", async (t) => {
  const box = fleetOf(t, "deleted", "removed");
  const host = await box.host({ paths: ["app"] });
  for (const name of ["deleted", "removed"])
    await host.reportStatus(name, "waiting", "Which provider?");
  const { page, row } = await open(t, await listen(t, koaMiddleware(host, { dashboard: true })));
  const panel = page.getByRole("dialog");

  await row("removed").click();
  await shown(panel, /Which provider[^]*Which provider/);
  box.git("app", "worktree", "remove", "../agents/removed");
  await shown(panel, /^removed\s+Close\s+It is gone[^\n]*$/);
  await page.reload();
  await shown(panel, "It is gone");
  await page.keyboard.press("Escape");

  // Git still lists a worktree whose folder was only deleted.
  await row("deleted").click();
  await shown(panel, "Which provider?");
  rmSync(box.path("agents/deleted"), { recursive: true });
  await shown(panel, /^deleted\s+Close\s+It is gone: the worktree's folder is missing[^\n]*$/);
  t.notRegex(await row("deleted").innerText(), /Which provider|waiting/);
});
