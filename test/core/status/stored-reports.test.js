import { cpSync, readdirSync, utimesSync, writeFileSync } from "node:fs";
import { sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

async function setUp(t) {
  const box = sandbox(t);
  box.write("app", {});
  const host = await box.host({ paths: ["app"] });
  const agent = async () => (await host.listAgents()).agents[0];
  return {
    host,
    agent,
    folder: box.path("home/.local/state/fleetmeta/reports", (await agent()).id),
  };
}

test("reports that are made at once keep the order of the calls", async (t) => {
  const { host } = await setUp(t);
  const messages = Array.from({ length: 20 }, (_, number) => `step ${number}`);
  await Promise.all(messages.map((message) => host.reportStatus("app", "busy", message)));
  const { tasks } = await host.showTaskHistory("app");
  t.deepEqual(tasks.map(({ message }) => message).reverse(), messages);
});

test("a report of version 1 about an earlier folder at the same path does not show", async (t) => {
  const { host, agent, folder } = await setUp(t);
  cpSync(new URL("version-1", import.meta.url), folder, { recursive: true });
  const written = new Date("2026-01-05T10:41:00Z");
  for (const name of readdirSync(folder)) utimesSync(`${folder}/${name}`, written, written);
  t.is((await agent()).status, "unknown");
  t.is((await host.showTaskHistory("app")).total_count, 0);
});

test("a damaged report leaves attention unknown until the next one", async (t) => {
  const { host, agent, folder } = await setUp(t);
  await host.reportStatus("app", "waiting", "Drop the table?");
  writeFileSync(`${folder}/${readdirSync(folder)[0]}`, "");
  t.like(await agent(), { status: "unknown", metadata: { attention: "unknown" } });
  await host.reportStatus("app", "busy");
  t.like(await agent(), { status: "busy", status_detail: undefined });
});
