import { scene } from "../../../support/gitlab/scene.js";
import { test } from "../../../support/test.js";

const section = (edge, name) => `section_${edge}:1767607200:${name}\r\x1b[0K`;
const LOG = [
  `${section("start", "step_script")}\x1b[32;1m$ npm test\x1b[0;m`,
  "expected 2",
  `${section("end", "step_script")}${section("start", "upload_artifacts_on_failure")}Uploading`,
  `${section("end", "upload_artifacts_on_failure")}\x1b[31;1mERROR: Job failed: exit code 1`,
];
const EXCERPT = "$ npm test\nexpected 2\nERROR: Job failed: exit code 1";

test("an excerpt is the end of the job's script, with or without the runner's times", async (t) => {
  const { gitlab, commit, expect } = await scene(t);
  const timed = LOG.map((line) => `2026-01-05T10:00:00.123456Z 01O ${line}\n`)
    .join("")
    .replace("expected", "expec\n2026-01-05T10:00:01.000000Z 01O+ted");
  const jobs = [
    { name: "plain", log: LOG.join("\n") },
    { name: "timed", log: timed },
    { name: "optional", allowFailure: true },
    { name: "erased", tooltip: "failed - (script failure)" },
  ];
  gitlab.mergeRequest({ commit, jobs: jobs.map((job) => ({ ...job, status: "FAILED" })) });
  const page = "https://gitlab.com/acme/team/app/-/jobs";
  await expect({
    failures: [
      { name: "plain", url: `${page}/1`, excerpt: EXCERPT },
      { name: "timed", url: `${page}/2`, excerpt: EXCERPT },
      {
        name: "erased",
        url: `${page}/4`,
        excerpt: "failed - (script failure)",
        error: "gitlab.com answered HTTP 404 for the log",
      },
    ],
  });
});

test("comments are people's notes in unresolved threads, on any page", async (t) => {
  const { gitlab, commit, expect } = await scene(t);
  const notes = [
    { body: "Keep this", position: { filePath: "a.ts", oldLine: 4 } },
    { body: "changed this line", system: true },
  ];
  const threads = [
    ...Array(100).fill(true),
    { resolvable: false, notes: [{ body: "Thanks" }] },
    { notes },
    { notes: [{ body: "Split it", author: null }] },
  ];
  gitlab.mergeRequest({ commit, threads });
  const url = "https://gitlab.com/#note";
  await expect({
    comments: [
      { path: "a.ts", line: 4, author: "reviewer", text: "Keep this", url },
      { path: null, line: null, author: null, text: "Split it", url },
    ],
  });
});
