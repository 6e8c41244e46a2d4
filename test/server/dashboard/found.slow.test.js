import { koaMiddleware } from "fleetmeta";
import { listen } from "../../support/doors.js";
import { sandbox } from "../../support/sandbox.js";
import { browserTest, open, shown } from "./page.js";

const test = browserTest();

test("an agent outside the list is no all-clear, and a server that finds agents has its row", async (t) => {
  const box = sandbox(t);
  const outside = await box.host({ paths: [box.repository("outside")] });
  await outside.reportStatus("outside", "waiting", "Which provider?");
  const serve = async (options) => {
    const host = await box.host({ paths: [box.path("app")], ...options });
    return open(t, await listen(t, koaMiddleware(host, { dashboard: true })));
  };
  box.repository("app");
  const { page } = await serve();
  await shown(page.locator("h1"), /^1 agent · 1 elsewhere needs you$/);
  t.regex(await page.locator("#notes").innerText(), /^1 agent elsewhere needs you; .*--all/);

  const all = await serve({ all: true });
  await shown(all.row("outside"), "Which provider?");
  t.is(await all.page.locator("#notes").innerText(), "");
});

test("a finished turn is marked as seen from its row", async (t) => {
  const box = sandbox(t);
  const folder = box.repository("app");
  const session = {
    id: "7",
    folder,
    status: "idle",
    since: Date.now(),
    process: { pid: process.pid },
  };
  const sessions = () => [{ ...session, finished: true, lastMessage: "The form works" }];
  const statusProviders = { acme: { folder: () => folder, sessions } };
  const plugins = [{ apiVersion: 1, name: "acme", setup: () => ({ statusProviders }) }];
  const host = await box.host({ paths: [folder], plugins });
  const { page, row } = await open(t, await listen(t, koaMiddleware(host, { dashboard: true })));
  await shown(row("app"), /Finished[^]*The form works/);
  await row("app").getByRole("button", { name: "Mark as seen" }).click();
  await shown(page.locator("h1"), "nothing needs you");
  t.true(await page.getByRole("dialog").isHidden());
});
