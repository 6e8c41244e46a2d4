import { createHash } from "node:crypto";
import { appendFileSync, cpSync, readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { internalsOf } from "../../../support/internals.js";
import { sandbox } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";

const fixture = (name) => fileURLToPath(new URL(`fixtures/${name}`, import.meta.url));
const BOTH = ["Taskfile.yml", ".fleetmeta.yaml"];

function storeApprovals(box, version, repository) {
  const folder = createHash("sha256").update(JSON.stringify(repository)).digest("hex");
  const approvals = box.path(`home/.local/state/fleetmeta/approvals/${folder}`);
  cpSync(fixture(version), approvals, { recursive: true });
}

/** The folder `app`, with the approvals that were stored for it. Those in `v1` are from 0.1.0. */
async function setUp(t, version) {
  const box = sandbox(t);
  const path = box.path("app");
  cpSync(fixture("app"), path, { recursive: true });
  storeApprovals(box, version, `local:${path}`);
  const { trust } = internalsOf(await box.host({ paths: [path], watch: false }));
  const addTask = () => appendFileSync(`${path}/Taskfile.yml`, "  lint: echo lint\n");
  return { box, trust, addTask, review: () => trust.review({ path }) };
}

test("an approval stores no secret, and still tells one from another", async (t) => {
  const box = sandbox(t);
  const define = (key) =>
    box.write("app", { ".fleetmeta.yaml": `data: { a: { cmd: API_KEY=${key} printenv HOME } }` });
  const approve = async () => (await box.cli(["trust", "--yes"], { cwd: "app" })).stdout;
  define("made-up-1");
  await approve();
  const folder = box.path("home/.local/state/fleetmeta/approvals");
  const stored = readdirSync(folder, { recursive: true }).find((name) => name.endsWith(".json"));
  t.regex(readFileSync(`${folder}/${stored}`, "utf8"), /API_KEY=\[secret\] printenv/);
  t.regex(await approve(), /already approved/);
  define("made-up-2");
  t.regex(await approve(), /^Approved/m);
});

test("approvals in version 1 cover the files whole", async (t) => {
  const { trust, review, addTask } = await setUp(t, "v1");
  const { approvals } = await trust.list();
  for (const file of BOTH) {
    const approval = approvals.find((each) => each.file === file);
    t.like(approval, { commands: null, workspaces: ["app"] });
  }
  addTask();
  t.like((await review()).pending[0], { file: "Taskfile.yml", differences: { files: undefined } });
});

test("fleetmeta trust upgrades an approval in version 1, and keeps its date", async (t) => {
  const { box, trust, review, addTask } = await setUp(t, "v1");
  const dates = async () => (await trust.list()).approvals.map((each) => each.approved_at);
  const before = await dates();
  t.is((await box.cli(["trust", "--all"], { cwd: "app" })).stdout, "Nothing awaits approval.\n");
  addTask();
  t.deepEqual((await review()).granted, BOTH);
  t.deepEqual(await dates(), before);
});

test("--all does not ask about a worktree that a converted approval covers", async (t) => {
  const box = sandbox(t);
  box.repository("app");
  box.git("app", "worktree", "add", "../ahead");
  for (const name of ["app", "ahead"]) cpSync(fixture("app"), box.path(name), { recursive: true });
  appendFileSync(box.path("ahead/Taskfile.yml"), "  lint: echo lint\n");
  storeApprovals(box, "v1", `local:${box.path("app/.git")}`);

  const result = await box.cli(["trust", "--all"], { cwd: "app" });
  t.like(result, { stdout: "Nothing awaits approval.\n", exitCode: 0 });
});

test("approvals in version 2 keep opening", async (t) => {
  const { box, review, addTask } = await setUp(t, "v2");
  addTask();
  t.deepEqual((await review()).granted, BOTH);
  const text = readFileSync(box.path("app/.fleetmeta.yaml"), "utf8");
  box.write("app", { ".fleetmeta.yaml": text.replace("echo 1", "echo 2") });
  t.deepEqual((await review()).pending[0].differences.files[0].hunks, [
    [" data.size:", "   cmd:", "-    echo 1", "+    echo 2"],
  ]);
});
