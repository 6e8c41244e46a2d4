import { testWith } from "../../support/programs.js";
import { eventually } from "../../support/sandbox.js";
import { test } from "../../support/test.js";
import { launch } from "./browser.js";

export const PHONE = { viewport: { width: 360, height: 700 }, isMobile: true, hasTouch: true };

let browser;

/** `test` for a file whose tests share one browser. */
export function browserTest() {
  test.after.always(async () => (await browser)?.close());
  return testWith("chromium");
}

/**
 * Opens a page, and fails the test on any script error or request to another address.
 * `prepare` gets the page before it loads, and the other options go to Playwright.
 */
export async function open(t, url, { prepare, ...options } = {}) {
  const context = await (await (browser ??= launch())).newContext(options);
  t.teardown(() => context.close());
  const page = await context.newPage();
  page.setDefaultTimeout(60_000);
  const requests = [];
  page.on("pageerror", (error) => t.fail(error.message));
  page.on("request", (request) => {
    requests.push(request.url());
    if (new URL(request.url()).origin !== new URL(url).origin) t.fail(request.url());
  });
  await prepare?.(page);
  await page.goto(url);

  const names = () => page.locator("#rows th button").allTextContents();
  /** Waits until every part of the list has loaded. */
  const loaded = () => page.locator("[data-behind='']").waitFor();
  return {
    page,
    requests,
    names,
    loaded,
    /** Waits until the rows are these, in this order. */
    shows: (...wanted) =>
      loaded().then(() => until(names, (seen) => String(seen) === String(wanted))),
    row: (name) =>
      page.locator("#rows tr", { has: page.getByRole("button", { name, exact: true }) }),
    focused: () => page.evaluate(() => document.activeElement.textContent),
  };
}

/** A field's value in the open panel. */
export const valueOf = (page, field) => page.locator(`[data-field=${field}] dd`).first();

/** Waits until an element's visible text holds a string, or matches a pattern. */
export const shown = (locator, wanted) =>
  until(
    () => locator.innerText(),
    (text) => (typeof wanted === "string" ? text.includes(wanted) : wanted.test(text)),
  );

/** Like `eventually`, but a failure says what was last seen. */
export async function until(read, isWanted) {
  let seen;
  await eventually(async () => isWanted((seen = await read()))).catch(() => {
    throw new Error(`Last seen: ${JSON.stringify(seen)}`);
  });
}

/** Whether the middle of an element is on the screen, with nothing in front of it. */
export const isInSight = (locator) =>
  locator.evaluate((node) => {
    const { x, y, width, height } = node.getBoundingClientRect();
    return node.contains(document.elementFromPoint(x + width / 2, y + height / 2));
  });

export const isGrey = (locator) =>
  locator.evaluate((node) => getComputedStyle(node).filter === "grayscale(1)");
