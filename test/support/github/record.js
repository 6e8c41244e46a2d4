// Records cassettes/github again; its README says how.
import { readFile, writeFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { format, resolveConfig } from "prettier";
import { CASSETTES, recordAll } from "./cassettes.js";
import { startGitHub } from "./index.js";
import { REPOSITORY } from "./model.js";

// Never GH_TOKEN: a token that merely happens to be set must not lead to the real GitHub.
const VARIABLES = ["TOKEN", "REPOSITORY", "BRANCH"].map((name) => `RECORD_GITHUB_${name}`);

async function fromStandIn() {
  let stop;
  const github = await startGitHub({ teardown: (step) => (stop = step) });
  const { branch } = github.pullRequest({
    number: 819,
    title: "Don't retry a login that was refused",
    reviews: ["APPROVED"],
    mergeState: "UNSTABLE",
    checks: [{ name: "lint" }, { name: "test", conclusion: "FAILURE" }, { context: "coverage" }],
  });
  return recordAll(github, { repository: REPOSITORY, branch }).finally(stop);
}

function fromGitHub() {
  const missing = VARIABLES.filter((name) => !process.env[name]);
  if (missing.length > 0) throw new Error(`To record from GitHub, also set ${missing.join(", ")}`);
  const [token, repository, branch] = VARIABLES.map((name) => process.env[name]);
  return recordAll({ env: { GH_TOKEN: token } }, { repository, branch });
}

const live = VARIABLES.some((name) => process.env[name]);
const source = live ? "github.com" : "the stand-in, not from the real GitHub";
for (const [name, cassette] of Object.entries(await (live ? fromGitHub() : fromStandIn()))) {
  const filepath = fileURLToPath(new URL(`${name}.json`, CASSETTES));
  const style = { ...(await resolveConfig(filepath)), filepath };
  await writeFile(filepath, await format(JSON.stringify(cassette, null, 2), style));
}

const readme = new URL("README.md", CASSETTES);
const text = await readFile(readme, "utf8");
await writeFile(readme, text.replace(/^\*\*Recorded from .*/m, `**Recorded from ${source}.**`));
console.log(`Recorded cassettes/github from ${source}`);
