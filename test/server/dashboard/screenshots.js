// Photographs the dashboard over real worktrees and the GitHub stand-in, or a larger, made-up fleet.
//   node test/server/dashboard/screenshots.js                    renews docs/dashboard.png
//   node test/server/dashboard/screenshots.js FOLDER 3 50 500    every view of fleets of these sizes
import { join } from "node:path";
import { overlapFields } from "../../support/changes.js";
import { sampleFleet, WORK } from "../../support/sample-fleet.js";
import { launch } from "./browser.js";
import { madeUpFleet } from "./made-up-fleet.js";

const VIEWS = {
  light: { viewport: { width: 1400, height: 720 } },
  dark: { viewport: { width: 1920, height: 1080 }, colorScheme: "dark" },
  phone: { viewport: { width: 390, height: 800 }, isMobile: true },
};

async function serveWorktrees(t, size) {
  const { box, args, env } = await sampleFleet(t, size);
  return (await box.serve(args, { env })).url;
}

/** With long texts and failures among them. */
async function serveMadeUp(t, size) {
  const verdicts = ["failed", "blocked", "needs_review", "ready_to_merge", "unmerged", null, null];
  const agents = Array.from({ length: size }, (_, index) => {
    const [stem, task, [status, question]] = WORK[index % WORK.length];
    const name = `${stem}${index % 4 === 0 ? "-with-the-new-payment-provider" : ""}-${index}`;
    const attention = question ? "needs_input" : verdicts[index % verdicts.length];
    const asked = question && `${question} It holds every open cart. `.repeat(1 + (index % 2) * 2);
    const failure = { error: "The forge refused the token; set GITHUB_TOKEN" };
    const paths = ["src/session.ts", "src/routes.ts"];
    const fields = {
      attention: index % 16 === 15 ? failure : attention,
      attention_reason: asked ?? (attention && "The branch is behind main; update it"),
      agent_program: index % 2 ? "codex" : "claude-code",
      agent_last_message: "The tests pass, and I have left the migration for last.",
      git_branch: index % 5 ? name : `team/${stem}`,
      git_dirty: index % 3 === 0,
      change_files: 1 + (index % 12),
      change_additions: index * 17,
      change_deletions: index * 3,
      ...overlapFields(
        index % 6 ? [] : [{ agent: "api-docs-7", paths, conflicts: paths.slice(1) }],
      ),
      pull_request_number: 811 + index,
      pull_request_url: `https://github.com/acme/shop/pull/${811 + index}`,
      pull_request_title: task,
      pull_request_check_status: index % 2 ? "passing" : { ...failure, stale: "pending" },
    };
    const reportedAt = new Date(Date.now() - index * 60_000).toISOString();
    return [name, { project: "shop", status, task: asked ?? task, reportedAt, fields }];
  });
  return (await madeUpFleet(t, Object.fromEntries(agents))).url;
}

async function open(url, view) {
  const page = await browser.newPage(view);
  await page.goto(url);
  await page.locator("[data-behind='']").waitFor({ timeout: 300_000 });
  return page;
}

const [folder, ...sizes] = process.argv.slice(2);
const teardowns = [];
const t = { teardown: (step) => teardowns.unshift(step) };
const browser = await launch();
try {
  if (!folder) {
    const page = await open(await serveWorktrees(t, WORK.length), VIEWS.light);
    // On a busy machine, the first request to the forge may time out.
    await page.locator("#notes:empty").waitFor({ state: "attached", timeout: 300_000 });
    await page.screenshot({ path: "docs/dashboard.png", fullPage: true });
  }
  for (const size of sizes.map(Number)) {
    const url = await (size > WORK.length ? serveMadeUp : serveWorktrees)(t, size);
    for (const [name, view] of Object.entries(VIEWS)) {
      const page = await open(url, view);
      await page.screenshot({
        path: join(folder, `${size}-${name}.png`),
        fullPage: name === "light",
      });
      if (size === 0) continue;
      await page.locator("#rows th button").first().click();
      await page.locator("#fields > div").first().waitFor();
      await page.getByText("Reading…").first().waitFor({ state: "detached" });
      await page.screenshot({ path: join(folder, `${size}-${name}-detail.png`) });
      await page.close();
    }
  }
} finally {
  await browser.close();
  for (const step of teardowns) await step();
}
