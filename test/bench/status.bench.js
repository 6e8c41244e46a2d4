// What a report costs the agent, and how soon the dashboard shows it.
import { execFileSync } from "node:child_process";
import { launch } from "../server/dashboard/browser.js";
import { against, interleave, report } from "./harness.js";

const WORKSPACES = 50;

export default async ({ t, box }) => {
  box.repository("app", { "README.md": "" });
  for (let number = 1; number < WORKSPACES; number++) {
    box.git("app", "worktree", "add", `../agent-${number}`);
  }
  const send = (cwd, ...words) => box.cli(["report", ...words], { cwd });

  const { node, renewal } = await interleave(
    {
      node: () => execFileSync(process.execPath, ["-e", "0"], { env: box.env }),
      renewal: () => send("agent-1", "busy"),
    },
    9,
  );
  report("fleetmeta report, against node -e 0", renewal / node, {
    unit: "x",
    note: against(renewal, node),
  });

  const browser = await launch();
  t.teardown(() => browser.close());
  const page = await browser.newPage();
  await page.goto((await box.serve(["app"])).url);
  await page.locator("#rows").waitFor();
  let number = 10;
  const topRow = page.locator("#rows tr:first-child");
  const { shown } = await interleave(
    {
      async shown() {
        const name = `agent-${++number}`;
        await send(name, "waiting", "Which provider?");
        // A locator's own waiting backs off, which would be timed too.
        while (!(await topRow.textContent()).startsWith(name));
      },
    },
    9,
  );
  report(`from starting a report to the top of ${WORKSPACES} rows`, shown, {
    unit: "ms",
    atMost: 1000,
  });
};
