// Playwright sends commands that Debian's Firefox does not know, so Puppeteer drives it.
import { launch } from "puppeteer-core";
import { MACHINE_PATH } from "../../support/find-program.js";
import { findProgram, testWith } from "../../support/programs.js";
import { sandbox } from "../../support/sandbox.js";
import { madeUpFleet, waiting } from "./made-up-fleet.js";
import { until } from "./page.js";

const test = testWith("firefox-esr");

test("in Firefox one signs in, sees a question arrive, and follows an agent's fields", async (t) => {
  const env = { FLEETMETA_TOKEN: "correct-horse-battery" };
  const fleet = await madeUpFleet(t, { a: {}, b: {} }, { env });
  const browser = await launch({
    browser: "firefox",
    executablePath: findProgram("firefox-esr"),
    env: { PATH: MACHINE_PATH, HOME: sandbox(t).write("browser", {}) },
    // With no name resolved, it makes no requests of its own.
    extraPrefsFirefox: { "network.dns.disabled": true },
    timeout: 120_000,
  });
  t.teardown(() => browser.close());
  const page = await browser.newPage();
  const shown = (selector, wanted) =>
    until(
      () => page.evaluate((selector) => document.querySelector(selector)?.innerText, selector),
      (text) => wanted.test(text),
    );
  page.on("pageerror", (error) => t.fail(error.message));
  await page.goto(fleet.url);
  await page.waitForSelector("#token", { visible: true });
  await page.type("#token", `${env.FLEETMETA_TOKEN}\n`);
  await shown("h1", /^2 agents, nothing needs you$/);

  fleet.set({ b: waiting("Which provider?", { fields: { step: 1 } }) });
  await shown("#rows tr", /^b\s+Needs input\s+Which provider\?/);
  t.is(await page.title(), "(1) b is waiting · fleetmeta");
  await page.click("#rows button");
  await shown("[data-field=step] dd", /^1$/);
  fleet.set({ b: { fields: { step: 2 } } });
  await shown("[data-field=step] dd", /^2$/);
});
