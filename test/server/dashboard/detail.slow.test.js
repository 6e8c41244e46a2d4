import { koaMiddleware } from "fleetmeta";
import { withNote } from "fleetmeta/plugin";
import { listen, served } from "../../support/doors.js";
import { eventually, sandbox } from "../../support/sandbox.js";
import { gate, madeUpFleet, numbered, waiting } from "./made-up-fleet.js";
import { browserTest, isInSight, open, PHONE, shown, until, valueOf } from "./page.js";

const test = browserTest();

test("status and quick fields show, and stay current, while a slow field is read once", async (t) => {
  const slow = gate();
  const step = (number) => ({ a: { status: "busy", task: `Step ${number}`, fields: { number } } });
  const fleet = await madeUpFleet(t, step(0), { reads: { slow: slow.read } });
  const { page, row } = await open(t, fleet.url);
  await row("a").click();
  for (const number of [1, 2, 3]) {
    fleet.set(step(number));
    await shown(page.locator("#detail-summary"), `Step ${number}`);
    await shown(valueOf(page, "number"), String(number));
  }
  t.is(await valueOf(page, "slow").innerText(), "Reading…");
  t.is(slow.runs, 1);
  slow.open();
  await shown(valueOf(page, "slow"), /^\d$/);
});

test("Refresh shows that it is busy, and four presses make one run", async (t) => {
  const slow = gate();
  slow.open();
  const { url } = await madeUpFleet(t, { a: {} }, { reads: { slow: slow.read }, watch: true });
  const { page, row, loaded, requests } = await open(t, url);
  await loaded();
  await row("a").click();
  await shown(valueOf(page, "slow"), /^1$/);

  slow.isOpen = false;
  const refresh = page.locator("#refresh");
  for (let press = 0; press < 4; press++) await refresh.press("Enter");
  t.is(await refresh.textContent(), "Refreshing…");
  t.true(await refresh.isDisabled());
  await eventually(() => slow.runs === 2);
  slow.open();
  await shown(refresh, /^Refresh$/);
  t.is(await valueOf(page, "slow").innerText(), "2");
  t.is(requests.filter((address) => address.includes("force_refresh=true")).length, 1);
});

test("an open panel follows a watched field, and a background one to the end of each run", async (t) => {
  const box = sandbox(t);
  const folder = box.repository("app", { version: "1" });
  box.write(".", { result: "passing" });
  // The command ends when its result is there, and takes that away.
  const cmd = `cd ${box.path(".")}; until [ -e result ]; do sleep 0.05; done; cat result; rm result`;
  const data = {
    version: { cmd: "cat version", watch: true },
    tests: { cmd, timeout: "10m", watch: ["src"], background: true },
  };
  const url = await served(t, box, { paths: [folder], config: { data } }, { dashboard: true });
  const { page, row } = await open(t, url);
  await row("app").click();
  await shown(valueOf(page, "tests"), /^passing$/);
  await shown(valueOf(page, "version"), /^1$/);
  box.write("app", { version: "2" });
  await shown(valueOf(page, "version"), /^2$/);

  await page.getByRole("button", { name: "Refresh" }).click();
  await shown(valueOf(page, "tests"), /^passing\s+running in the background$/);
  t.is(await page.locator("#fields .problem").count(), 0);
  box.write(".", { result: "failing" });
  await shown(valueOf(page, "tests"), /^failing$/);
});

test("a cause that fields share is told once, and on a phone a row's mark says what is stale", async (t) => {
  const down = { stale: 7, error: "the forge is down" };
  const fields = {
    pull_request_number: down,
    pull_request_title: { error: down.error },
    pull_request_check_status: down,
    coverage: { error: "no report" },
  };
  const { url } = await madeUpFleet(t, { a: { fields } });
  const { page, row } = await open(t, url, PHONE);
  await shown(row("a"), "pull request stale");
  await row("a").tap();
  await shown(page.locator("#field-notes"), /^the forge is down\s+(pull_request_\w+(, |$)){3}/);
  await shown(valueOf(page, "coverage"), "no report");
  t.regex(await valueOf(page, "pull_request_number").innerText(), /^7\s+stale$/);
  t.deepEqual(await page.locator("#fields .problem").allInnerTexts(), ["no report"]);
});

test("on a phone, Older shows the start of the next page", async (t) => {
  const box = sandbox(t);
  const host = await box.host({ paths: [box.repository("a")] });
  for (let step = 1; step <= 10; step++)
    await host.reportStatus("a", "busy", `Step ${step} ${"and so on ".repeat(step > 2 ? 30 : 0)}`);
  const url = await listen(t, koaMiddleware(host, { dashboard: true }));
  const { page, row } = await open(t, url, PHONE);
  await row("a").tap();
  await page.locator("[data-field=git_branch]").waitFor();
  await page.locator("#older").tap();
  await shown(page.locator("#page"), "2 of 2");
  t.true(await isInSight(page.locator("#history li").first()));
});

test("a reload keeps the place in the list and in the panel", async (t) => {
  const fields = Object.fromEntries(Array.from({ length: 30 }, (_, index) => [`f${index}`, index]));
  const { url } = await madeUpFleet(t, { ...numbered(60), "agent-50": { fields } });
  const { page, row, loaded } = await open(t, url);
  const place = () =>
    page.evaluate(() => [scrollY, document.querySelector("dialog").scrollTop].map(Math.round));
  await loaded();
  await row("agent-50").click();
  await shown(valueOf(page, "f29"), "29");
  await valueOf(page, "f29").scrollIntoViewIfNeeded();
  const before = await place();
  t.true(before.every((top) => top > 500));
  await page.reload();
  await shown(valueOf(page, "f29"), "29");
  await until(place, (after) => String(after) === String(before));
});

test("the list never reads what only the panel shows, and there a failure does not pass for none", async (t) => {
  const read = new Set();
  const names = [
    "pull_request_failures",
    "pull_request_comments",
    "keep_reasons",
    "listening_ports",
  ];
  const fail = (name) => () => (read.add(name), Promise.reject(new Error(`no ${name}`)));
  const reads = Object.fromEntries(names.map((name) => [name, fail(name)]));
  const fleet = await madeUpFleet(t, { a: { fields: { pull_request_number: 7 } } }, { reads });
  const { page, row, loaded } = await open(t, fleet.url);
  await loaded();
  t.is(read.size, 0);
  await row("a").getByRole("button").click();
  await shown(
    page.locator("#detail-summary"),
    /checks\s+unknown\s+Review comments\s+unknown\s+Ports\s+unknown\s+Kept from removal\s+unknown/,
  );
});

test("a value has its note, and Copied stays while the panel is drawn again", async (t) => {
  const reads = { total: () => withNote(7, "may be too low") };
  const fleet = await madeUpFleet(t, { a: {} }, { reads });
  const { page, row } = await open(t, fleet.url, { permissions: ["clipboard-write"] });
  await row("a").click();
  await shown(valueOf(page, "total"), /^7\s+may be too low$/);
  // The label would otherwise end by itself.
  await page.evaluate(() => {
    const { setTimeout } = window;
    window.setTimeout = (run, delay) => delay < 2000 && setTimeout(run, delay);
  });
  const button = page.getByRole("button", { name: "Copy path" });
  await button.click();
  await shown(button, "Copied");
  fleet.set({ a: { task: "Go on" } });
  await shown(page.locator("#detail-summary"), "Go on");
  t.is(await button.innerText(), "Copied");
});

test("double-clicks on Older and Newer stay within the pages", async (t) => {
  const box = sandbox(t);
  const host = await box.host({ paths: [box.write("a", {})] });
  for (let step = 1; step <= 20; step++) await host.reportStatus("a", "busy", `Step ${step}`);
  const url = await listen(t, koaMiddleware(host, { dashboard: true }));
  const { page, row, requests } = await open(t, url);
  await row("a").click();
  /** Both clicks come before any answer can. */
  const clickTwice = (id) =>
    page.locator(id).evaluate((button) => (button.click(), button.click()));

  await page.locator("#older").click();
  await shown(page.locator("#page"), "2 of 3");
  await clickTwice("#older");
  await shown(page.getByRole("dialog"), /Step 1\s[^]*3 of 3/);
  await page.locator("#newer").click();
  await shown(page.locator("#page"), "2 of 3");
  await clickTwice("#newer");
  await shown(page.getByRole("dialog"), /Step 13[^]*1 of 3/);
  const asked = requests.flatMap((address) => new URL(address).searchParams.getAll("page"));
  t.deepEqual(new Set(asked), new Set(["1", "2", "3"]));
});

test("a JSON value shows whole, a long one is folded, and colour codes are left out", async (t) => {
  const fields = {
    deploys: [
      { name: "preview", url: "https://preview.example/1", state: "failed" },
      { name: "local", url: "file:///tmp/x", state: { ok: true } },
    ],
    log: Array.from({ length: 20_000 }, (_, line) => `line ${line}`).join("\n"),
    attention: { error: "\x1b[1;31mno report\x1b[0m" },
    zero: 0,
  };
  const fleet = await madeUpFleet(t, { a: { fields } });
  const { page, row } = await open(t, fleet.url);
  await shown(row("a"), /Unknown\s+no report\s/);
  await row("a").click();
  await shown(
    valueOf(page, "deploys"),
    /^preview\s+state: failed\s+name: local\s+url: file:\/\/\/tmp\/x\s+state: {"ok":true}$/,
  );
  t.is(
    await valueOf(page, "deploys").getByRole("link").getAttribute("href"),
    fields.deploys[0].url,
  );
  await shown(valueOf(page, "attention"), /^unknown\s+no report$/);
  await shown(valueOf(page, "zero"), /^0$/);
  await shown(valueOf(page, "log"), /^line 0 \(20,000 lines\)$/);

  await valueOf(page, "log").locator("summary").click();
  fleet.set({ a: { task: "Go on", fields: { ...fields, log: `${fields.log}\nthe end` } } });
  await shown(valueOf(page, "log"), /line 19999\nthe end$/);
  t.true((await valueOf(page, "log").boundingBox()).height < page.viewportSize().height);
});

test("the address keeps the filter and the open agent, and Back closes the details", async (t) => {
  const { url } = await madeUpFleet(t, { ...numbered(3), other: waiting("Which agent?") });
  const { page, row, shows } = await open(t, url);
  const panel = page.getByRole("dialog");
  const entries = () => page.evaluate(() => navigation.currentEntry.index);
  const start = await entries();
  await page.getByLabel("Filter").pressSequentially("agent");
  await page.getByRole("button", { name: "1 Needs input" }).click();
  await page.reload();
  await shows("other");
  t.is(await page.getByLabel("Filter").inputValue(), "agent");

  await row("other").click();
  await page.reload();
  await shown(panel, "Which agent?");
  await page.goBack();
  await panel.waitFor({ state: "hidden" });
  await shows("other");
  await page.goForward();
  await panel.waitFor();

  // Closing leaves no entry behind, and loses nothing that is typed at once.
  for (const key of ["Escape", "Escape", "/", "2"]) await page.keyboard.press(key);
  await page.waitForURL(`${url}/#filter=2`);
  await shows("agent-2");
  t.is(await entries(), start);
});

test("a double-click on a row opens the details, and one on the backdrop closes them", async (t) => {
  const { url } = await madeUpFleet(t, numbered(3));
  const { page, row, loaded } = await open(t, url);
  await loaded();
  const { x, y } = await row("agent-2").getByRole("button").boundingBox();
  await page.mouse.dblclick(x + 5, y + 5);
  t.true(await page.getByRole("dialog").isVisible());
  await page.mouse.dblclick(x + 5, y + 5);
  t.true(await page.getByRole("dialog").isHidden());
});

test("on a phone every count is on the screen, and every target is 44 pixels", async (t) => {
  const verdicts = [
    "failed",
    "conflict",
    "checks_failing",
    "changes_requested",
    "blocked",
    "merged",
  ];
  const pull = { pull_request_number: 7, pull_request_url: "https://forge.example/7" };
  const agents = verdicts.map((attention, index) => [index, { fields: { attention, ...pull } }]);
  const { url } = await madeUpFleet(t, Object.fromEntries(agents));
  const { page, row, loaded } = await open(t, url, PHONE);
  const faults = (selector) =>
    page.locator(selector).evaluateAll((nodes) =>
      nodes.flatMap((node) => {
        const { width, height, right } = node.getBoundingClientRect();
        return Math.min(width, height) < 44 || right > 360 ? node.outerHTML : [];
      }),
    );
  await loaded();
  t.is(await page.locator("#chips button").count(), verdicts.length);
  t.deepEqual(await faults(":is(a, button, input):visible"), []);
  await row("0").getByRole("button", { name: "0" }).tap();
  await page.locator("#fields a").waitFor();
  t.deepEqual(await faults("dialog :is(a, button):visible"), []);
});
