import { koaMiddleware } from "fleetmeta";
import { overlapFields } from "../../support/changes.js";
import { fieldsPlugin, listen } from "../../support/doors.js";
import { sandbox } from "../../support/sandbox.js";
import { faultyProxy } from "./faulty-proxy.js";
import { gate, madeUpFleet, numbered, waiting } from "./made-up-fleet.js";
import { browserTest, isInSight, open, PHONE, shown, until } from "./page.js";

const test = browserTest();

const pullRequest = (number, more) => ({
  pull_request_number: number,
  pull_request_url: `https://github.com/acme/app/pull/${number}`,
  pull_request_title: "Add the form",
  ...more,
});

const recordNotifications = (page) =>
  page.addInitScript(() => {
    window.sent = [];
    window.Notification = class extends Notification {
      constructor(...args) {
        super(...args);
        window.sent.push(this);
      }
    };
  });

test("the filter puts the exact name first, matches what is visible, and the counts follow", async (t) => {
  const agents = numbered(80, (number) => ({
    fields: {
      attention: number > 75 ? "conflict" : number > 70 ? "merged" : null,
      git_dirty: number === 3,
      ...pullRequest(number, { pull_request_draft: number === 4, pull_request_state: "OPEN" }),
    },
  }));
  agents["agent-5"].task = "Help agent-7";
  const { page, shows, loaded, focused } = await open(t, (await madeUpFleet(t, agents)).url);
  const filter = page.getByLabel("Filter");
  const counts = async () => (await page.locator(".counts").innerText()).split("\n");
  await loaded();

  await page.evaluate(() => scrollTo(0, 2000));
  await page.keyboard.type("/agent");
  t.is(await page.evaluate(() => scrollY), 0);
  await page.keyboard.type("-7");
  await shows(...[7, 76, 77, 78, 79, 71, 72, 73, 74, 75, 70, 5].map((number) => `agent-${number}`));
  t.deepEqual(await counts(), ["4 Conflict", "5 Merged", "12 of 80 shown"]);

  for (const [words, ...names] of [
    ["dirty", "agent-3"],
    ["hub"],
    ["open"],
    ["true"],
    ["#4 DRAFT", "agent-4"],
  ]) {
    await filter.fill(words);
    await shows(...names);
  }
  await filter.press("Enter");
  t.is(await page.locator("#detail-name").innerText(), "agent-4");
  await page.keyboard.press("Escape");
  t.is(await focused(), "agent-4");
  await page.keyboard.press("Escape");
  t.is(await filter.inputValue(), "");
  t.deepEqual(await counts(), ["5 Conflict", "5 Merged"]);
  t.true(await isInSight(page.locator(":focus")));

  await filter.fill("merged");
  await filter.press("Enter");
  t.is(await focused(), "agent-71");
  t.true(await page.getByRole("dialog").isHidden());
});

test("collisions have a count, and the filter finds a verdict's value and any colliding path", async (t) => {
  const paths = ["a.ts", "b.ts", "c.ts", "src/hidden.ts"];
  const overlaps = (conflicts) =>
    Array.from({ length: 50 }, (_, index) => ({ agent: `peer-${index}`, paths, conflicts }));
  const { url } = await madeUpFleet(t, {
    asking: waiting("Which provider?"),
    beside: { fields: overlapFields(overlaps([])) },
    clashing: { fields: overlapFields(overlaps(paths)) },
    late: { fields: { change_base_conflicts: ["base.ts"] } },
  });
  const { page, row, shows } = await open(t, url);
  await shown(
    row("clashing"),
    /Conflicts with peer-1 in a.ts, b.ts and 2 more\s+and 48 more agents/,
  );
  await shown(row("late"), "Conflicts with the base in base.ts");
  for (const [words, ...names] of [
    ["needs_input", "asking"],
    ["src/hidden.ts", "beside", "clashing"],
    ["", "asking", "beside", "clashing", "late"],
  ]) {
    await page.getByLabel("Filter").fill(words);
    await shows(...names);
  }
  await page.getByRole("button", { name: "2 Colliding" }).click();
  await shows("clashing", "late");

  // Only the panel gets every pair.
  const listed = await (await fetch(`${url}/dashboard/changes?change=`)).text();
  t.deepEqual([...new Set(listed.match(/peer-\d+/g))], ["peer-0", "peer-1"]);
  await row("clashing").click();
  await shown(page.locator("#detail-summary"), "Conflicts with peer-49");
});

test("odd text keeps to its own cell, and a long name to two lines of the panel", async (t) => {
  const family = "👩‍👩‍👧‍👦";
  const long = "long-".repeat(49);
  const overlaps = [{ agent: "x\u202egnp.txt", paths: ["a.ts"], conflicts: ["a.ts"] }];
  const { url } = await madeUpFleet(t, {
    cut: { task: `${"x".repeat(159)}${family}` },
    whole: { task: `${family} שָׁלוֹם Việt` },
    stacked: { task: `a${"\u0301".repeat(100)}b` },
    reversed: { fields: overlapFields(overlaps) },
    [long]: {},
  });
  const { page, row, loaded } = await open(t, url, PHONE);
  const taskOf = (name) => row(name).locator(".status .note").innerText();
  await loaded();
  t.is(await taskOf("cut"), `${"x".repeat(159)}…`);
  t.is(await taskOf("whole"), `${family} שָׁלוֹם Việt`);
  t.is(await taskOf("stacked"), `a${"\u0301".repeat(4)}b`);
  t.is(await row("reversed").locator(".overlap").innerText(), "Conflicts with xgnp.txt in a.ts");
  await row(long).tap();
  t.true((await page.locator("dialog header").boundingBox()).height < 80);
});

test("after the focused row moves or goes, j and k reach the rows that were next to it", async (t) => {
  const fleet = await madeUpFleet(t, numbered(60));
  const { page, row, names, loaded, focused } = await open(t, fleet.url);
  const press = async (key) => (await page.keyboard.press(key), focused());
  async function remove(...gone) {
    fleet.set(Object.fromEntries(gone.map((name) => [name, null])));
    await until(names, (seen) => !gone.some((name) => seen.includes(name)));
  }
  await loaded();

  await row("agent-50").getByRole("button").focus();
  await remove("agent-50");
  t.is(await press("j"), "agent-51");
  fleet.set({ "agent-51": waiting("Which provider?") });
  await until(names, ([first]) => first === "agent-51");
  t.is(await focused(), "agent-51");
  t.true(await isInSight(row("agent-52")));
  t.is(await press("j"), "agent-52");
  await remove("agent-52");
  await remove("agent-53");
  t.is(await press("k"), "agent-49");
  await row("agent-60").getByRole("button").focus();
  await remove("agent-60");
  t.is(await press("j"), "agent-59");
});

test("an update keeps a link's focus and a selection, even in a row that moves", async (t) => {
  const fleet = await madeUpFleet(t, { a: {}, b: {}, c: { fields: pullRequest(1) } });
  const { page, row, shows, focused } = await open(t, fleet.url);
  await row("c").getByRole("link").focus();
  await row("c")
    .getByText("Add the form")
    .evaluate(({ firstChild }) => getSelection().setBaseAndExtent(firstChild, 4, firstChild, 7));
  const failing = pullRequest(1, { pull_request_check_status: "failing" });
  fleet.set({ c: waiting("Which provider?", { fields: failing }) });
  await shows("c", "a", "b");
  await shown(row("c"), "failing");
  t.is(await focused(), "#1");
  t.is(await page.evaluate(() => String(getSelection())), "the");
});

test("long names, questions and marks are whole, and Hebrew and Arabic read from the right", async (t) => {
  const stem = "feature-checkout-redesign-with-the-new-payment-provider";
  const question = `${"Should the old sessions be kept, or dropped at the next login? ".repeat(6)}Say which.`;
  const stale = (value) => ({ stale: value, error: "the forge is down" });
  const { url } = await madeUpFleet(t, {
    [`${stem}-api`]: waiting(question),
    [`${stem}-web`]: {
      fields: pullRequest(12_345, {
        pull_request_check_status: stale("pending"),
        pull_request_draft: true,
      }),
    },
    hebrew: waiting("האם להריץ npm לפני המיזוג?"),
    arabic: waiting("npm لا يعمل، هل أعيد المحاولة؟"),
    even: waiting("Docker معطل؟"),
    english: waiting("שלום.txt is missing, shall I create it?"),
  });
  const { page, row, loaded } = await open(t, url);
  await loaded();
  t.is(await row(`${stem}-api`).locator(".reason").innerText(), question);
  t.regex(await row(`${stem}-web`).innerText(), /#12345\s+pending\s+draft\s+stale/);
  for (const width of [1000, 1280, 1920]) {
    await page.setViewportSize({ width, height: 900 });
    const cut = await page
      .locator("#rows *")
      .evaluateAll((nodes) =>
        nodes
          .filter((node) => node.scrollWidth > node.clientWidth + 1 && node.clientWidth > 0)
          .map((node) => node.outerHTML),
      );
    t.deepEqual(cut, []);
    t.true((await page.locator("#table").boundingBox()).width > width - 60);
  }
  for (const name of ["hebrew", "arabic", "even", "english"]) {
    const [first, last] = await row(name)
      .locator(".reason")
      .evaluate(({ firstChild: text }) =>
        [0, text.length - 2].map((offset) => {
          const range = new Range();
          range.setStart(text, offset);
          range.setEnd(text, offset + 1);
          return range.getBoundingClientRect().x;
        }),
      );
    t.is(first > last, name !== "english", name);
  }
});

test("the title and a notification tell when an agent starts to need someone", async (t) => {
  const needs = (attention) => ({ fields: { attention, attention_reason: "Act on it" } });
  const fleet = await madeUpFleet(t, { a: needs("needs_review"), b: needs("blocked"), c: {} });
  const proxy = await faultyProxy(t, fleet.url);
  const { page, row, shows } = await open(t, proxy.url, { prepare: recordNotifications });
  const button = page.getByRole("button", { name: "Notify" });
  const sent = () =>
    page.evaluate(() => window.sent.map(({ title, body }) => `${title} / ${body}`));
  async function change(name, agent, label) {
    fleet.set({ [name]: agent });
    await shown(row(name), label);
  }
  await shows("b", "a", "c");
  t.is(await page.title(), "(2) fleetmeta");
  await page.context().grantPermissions([]);
  await page.evaluate(() => ((document.body.style.minHeight = "3000px"), scrollTo(0, 2000)));
  await button.click();
  await shown(page.locator("#problem"), "blocks notifications");
  t.true(await isInSight(page.locator("#problem")));
  await page.context().grantPermissions(["notifications"]);
  await button.click();
  await page.getByRole("button", { name: "Notify", pressed: true }).waitFor();
  await page.reload();
  await shows("b", "a", "c");

  await change("a", waiting("Which provider?"), "Which provider?");
  t.is(await page.title(), "(2) a is waiting · fleetmeta");
  await change("b", needs("unknown"), "Unknown");
  await change("b", needs("blocked"), "Blocked");
  await change("c", needs("unmerged"), "Unmerged");
  // The status can show a question as the task before its reason, and so its notification, arrives.
  await change("a", waiting("Which port?"), /Needs input\s+Which port\?/);
  t.deepEqual(await sent(), [
    "a: Needs input / Which provider?",
    "c: Unmerged / Act on it",
    "a: Needs input / Which port?",
  ]);

  // What happened while the connection was down comes all at once.
  proxy.drop("refuse");
  fleet.set(numbered(5, () => waiting("May I?")));
  proxy.drop("pass");
  await until(sent, (all) => all.length > 3);
  t.regex((await sent()).at(-1), /^5 agents need you/);
  await button.click();
  await change("c", needs("failed"), "Failed");
  t.is((await sent()).length, 4);

  await button.click();
  await page.getByRole("button", { name: "Notify", pressed: true }).waitFor();
  const count = (await sent()).length;
  fleet.set({ a: waiting("Which port?") });
  fleet.set({ c: { fields: { attention: "failed", attention_reason: "The disk is full" } } });
  await until(sent, (all) => all.length >= count + 2);
  t.deepEqual((await sent()).slice(count).sort(), [
    "a: Needs input / Which port?",
    "c: Failed / The disk is full",
  ]);

  // A short turn may begin and end between two looks.
  for (const attention_reason of ["The form works", "The tests pass"]) {
    fleet.set({ b: { fields: { attention: "finished", attention_reason } } });
    await until(sent, (all) => all.at(-1) === `b: Finished / ${attention_reason}`);
  }
  await page.evaluate(() => window.sent[1].dispatchEvent(new Event("click")));
  t.is(await page.locator("#detail-name").innerText(), "c");
});

test("an agent that waits without a message is not said to have asked its task", async (t) => {
  const box = sandbox(t);
  const forge = gate();
  const plugins = [fieldsPlugin({ pull_request_number: forge.read }, { timeout: 300 })];
  const host = await box.host({ paths: [box.repository("a")], plugins });
  await host.reportStatus("a", "busy", "Add the form");
  const url = await listen(t, koaMiddleware(host, { dashboard: true }));
  forge.open();
  const options = { prepare: recordNotifications, permissions: ["notifications"] };
  const { page, loaded } = await open(t, url, options);
  await loaded();
  await page.getByRole("button", { name: "Notify" }).click();
  await page.getByRole("button", { name: "Notify", pressed: true }).waitFor();

  // The verdict now lags behind the status.
  forge.isOpen = false;
  t.teardown(forge.open);
  await host.reportStatus("a", "waiting");
  await page.waitForFunction(() => window.sent.length > 1);
  t.is(await page.evaluate(() => window.sent[1].body), "Waiting");
});
