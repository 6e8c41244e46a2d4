import { eventually, sandbox } from "../../support/sandbox.js";
import { faultyProxy } from "./faulty-proxy.js";
import { gate, madeUpFleet, numbered, waiting } from "./made-up-fleet.js";
import { browserTest, isGrey, isInSight, open, PHONE, shown, valueOf } from "./page.js";

const test = browserTest();
const withClock = { prepare: (page) => page.clock.install() };

/** Moves the page's clock on, a few seconds at a time, until the check holds. */
const advanceUntil = (page, check) =>
  eventually(async () => (await check()) || (await page.clock.fastForward(3000), false));

test("through a proxy that stalls, stays silent and drops, the page says so and keeps trying", async (t) => {
  const fleet = await madeUpFleet(t, { a: {}, b: {} });
  const proxy = await faultyProxy(t, fleet.url);
  const { page, shows } = await open(t, proxy.url, withClock);
  const notice = page.locator("#notice");
  await shows("a", "b");

  proxy.stall();
  await advanceUntil(page, () => notice.isVisible());
  t.regex(await notice.innerText(), /^Connection lost at .* Trying again…$/);
  t.true(await isGrey(page.locator("#fleet")));
  t.is(await page.title(), "Not connected · fleetmeta");

  const retries = () => proxy.swallowed.filter((line) => line.includes("dashboard/changes")).length;
  await advanceUntil(page, () => retries() >= 3);
  fleet.set({ a: null, c: waiting("Which provider?") });
  proxy.drop("pass");
  await shows("c", "b");
  t.false(await isGrey(page.locator("#fleet")));

  proxy.drop("refuse");
  await notice.waitFor();
  fleet.set({ b: null });
  proxy.drop("pass");
  await shows("c");
});

test("on a phone, an open agent shows the lost connection, Refresh's error and the token form", async (t) => {
  const fields = Object.fromEntries(Array.from({ length: 30 }, (_, index) => [`f${index}`, index]));
  const agents = { a: waiting("Which provider?", { fields }) };
  const proxy = await faultyProxy(t, (await madeUpFleet(t, agents)).url);
  const { page, row, loaded } = await open(t, proxy.url, PHONE);
  await loaded();
  await row("a").tap();
  await page.locator("[data-field=f29]").scrollIntoViewIfNeeded();

  proxy.drop("refuse");
  await shown(page.locator("#detail-notice"), "Connection lost");
  t.true(await isInSight(page.locator("#detail-notice")));
  t.true(await isGrey(page.locator("#detail-content")));
  await page.getByRole("button", { name: "Refresh" }).tap();
  await shown(page.locator("#detail-problem"), "The server does not answer");
  t.true(await isInSight(page.locator("#detail-problem")));

  proxy.target = (await madeUpFleet(t, agents, { env: { FLEETMETA_TOKEN: "a-new-token" } })).url;
  proxy.drop("pass");
  await page.getByLabel("Token").waitFor();
  t.true(await isInSight(page.getByLabel("Token")));
  await page.keyboard.type("a-new-token\n");
  await shown(page.getByRole("dialog"), /Which provider[^]*f29\s+Made up\s+29/);
  await page.locator("#detail-problem").waitFor({ state: "hidden" });
});

test("a Refresh that the network cuts off is made when it is back", async (t) => {
  let runs = 0;
  const options = { reads: { runs: () => ++runs }, watch: true };
  const proxy = await faultyProxy(t, (await madeUpFleet(t, { a: {} }, options)).url);
  const { page, row } = await open(t, proxy.url);
  await row("a").click();
  await shown(valueOf(page, "runs"), /^1$/);

  proxy.drop("refuse");
  await page.getByRole("button", { name: "Refresh" }).click();
  await shown(page.locator("#detail-problem"), "The server does not answer");
  proxy.drop("pass");
  await shown(valueOf(page, "runs"), /^2$/);
  await page.locator("#detail-problem").waitFor({ state: "hidden" });
  t.is(await page.locator("#refresh").innerText(), "Refresh");
});

test("more windows than a browser has connections all follow an open agent", async (t) => {
  const fleet = await madeUpFleet(t, { a: { fields: { step: 1 } } });
  const { page, row } = await open(t, fleet.url);
  await row("a").click();
  await shown(valueOf(page, "step"), /^1$/);
  const windows = [page];
  while (windows.length < 7) {
    windows.push(await page.context().newPage());
    await windows.at(-1).goto(page.url());
  }
  fleet.set({ a: { fields: { step: 2 } } });
  for (const each of windows) await shown(valueOf(each, "step"), /^2$/);
  t.true(await windows.at(-1).locator("#detail-problem").isHidden());
});

test("saving the configuration changes the fields, and nothing else", async (t) => {
  const box = sandbox(t);
  box.repository("app");
  const configure = (word) =>
    box.write(".", {
      "config.yaml": `data: { word: { cmd: echo ${word}, include_in_list: true } }`,
    });
  configure("before");
  const { url } = await box.serve(["app", "--config", "config.yaml"]);
  const { page, row, loaded } = await open(t, url);
  await loaded();
  await row("app").click();
  await shown(valueOf(page, "word"), "before");
  await page.evaluate(() => {
    window.states = new Set();
    const { dataset } = document.body;
    const note = () => window.states.add(dataset.connection + dataset.behind);
    new MutationObserver(note).observe(document.body, { attributes: true });
  });

  configure("after");
  await shown(valueOf(page, "word"), "after");
  await shown(row("app"), "after");
  t.deepEqual(await page.evaluate(() => [...window.states]), ["live"]);
});

test("a filter that is typed while agents load says that they are still loading", async (t) => {
  const [listing, verdicts] = [gate(), gate()];
  const reads = { attention: () => Promise.resolve(verdicts.read()).then(() => "merged") };
  const { url } = await madeUpFleet(t, numbered(200), { reads, onList: listing.read });
  const { page, names } = await open(t, url);
  const main = page.locator("main");
  await page.getByLabel("Filter").fill("merged");
  t.regex(await main.innerText(), /^Still loading/);

  listing.open();
  await shown(page.locator("h1"), "200 agents · 200 loading");
  t.regex(await main.innerText(), /Still loading/);
  verdicts.open();
  await shown(page.locator("h1"), /^200 of 200 agents need you$/);
  t.is((await names()).length, 200);
});

test("a question waits neither for its workspace's listed field nor for its verdict", async (t) => {
  const [tests, forge] = [gate(), gate()];
  const reads = { tests: tests.read, pull_request_number: forge.read };
  const fleet = await madeUpFleet(t, { a: { status: "busy" } }, { reads, listed: true });
  const { page, row } = await open(t, fleet.url);
  await shown(row("a"), "busy");
  fleet.set({ a: waiting("Which provider?") });
  await shown(row("a"), /Needs input\s+Which provider\?/);

  forge.open();
  await shown(row("a"), /#\d/);
  fleet.set({ a: waiting("Which port?") });
  await shown(row("a"), /Needs input\s+Which port\?/);
  t.is(await page.locator("td.others").textContent(), "");
  await eventually(async () => !(await isGrey(page.locator("td.change"))));
  tests.open();
  await shown(page.locator("td.others"), /^tests\s+\d+$/);
});

test("a hidden tab follows questions, and leaves the size of changes until it is seen", async (t) => {
  const fleet = await madeUpFleet(t, { a: { fields: { change_files: 1 } } });
  const { page, row, requests } = await open(t, fleet.url);
  const setHidden = (value) =>
    page.evaluate((value) => {
      Object.defineProperty(document, "hidden", { value, configurable: true });
      document.dispatchEvent(new Event("visibilitychange"));
    }, value);
  await shown(row("a"), "1 file");

  await setHidden(true);
  await page.locator("[data-behind~=change]").waitFor();
  const asked = [...new URL(requests.at(-1)).searchParams.keys()];
  t.deepEqual(asked, ["status", "question", "verdict"]);
  fleet.set({ a: waiting("Which provider?", { fields: { change_files: 2 } }) });
  await shown(row("a"), /Which provider[^]*1 file/);
  t.true(await isGrey(page.locator("td.change")));
  await setHidden(false);
  await shown(row("a"), "2 files");
});
