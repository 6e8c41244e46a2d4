// Whose approvals hold in a folder whose `.git` is a file or a link.
import { createHash } from "node:crypto";
import { cpSync, symlinkSync } from "node:fs";
import { sandbox } from "../../../support/sandbox.js";
import { claudeSession } from "../../../support/sessions.js";
import { test } from "../../../support/test.js";

const FILES = { ".fleetmeta.yaml": "data: { own: { cmd: echo ran } }" };
const CONFIG = { "config.yaml": "data: { tests: { cmd: echo ran } }" };
const digest = (text) => createHash("sha256").update(JSON.stringify(text)).digest("hex");

/** The names of the workspaces in which a field's command runs. */
async function runsIn(host, field) {
  const { agents } = await host.listAgents({ fields: [field] });
  return agents.filter(({ metadata }) => metadata[field] === "ran").map(({ name }) => name);
}

test("a folder gains no approval by naming a repository that does not name it", async (t) => {
  const box = sandbox(t);
  box.write("home/.config/fleetmeta", CONFIG);
  box.repository("app", FILES);
  box.git("app", "worktree", "add", "../fix");
  box.git("app", "-c", "protocol.file.allow=always", "submodule", "add", box.path("app"), "lib");
  box.git(".", "clone", "--bare", "app", "shop/.bare");
  box.write("shop", { ...FILES, ".git": "gitdir: ./.bare\n" });
  box.git(".", "clone", "--separate-git-dir", "apart.git", "app", "apart");
  box.write("notes", FILES);
  const real = ["apart", "app", "app/lib", "notes", "shop"];
  for (const folder of real) await box.cli(["trust", `./${folder}`, "--yes"]);

  const targets = ["app/.git", "app/.git/worktrees/fix", "app/.git/worktrees/none"];
  targets.push("app/.git/modules/lib", "shop/.bare", "apart.git", "notes");
  const claims = targets.map((target, index) =>
    box.write(`claim-${index}`, { ...FILES, ".git": `gitdir: ../${target}\n` }),
  );
  for (const [index, target] of ["app/.git", "app/.git/worktrees/fix", "fix/.git"].entries()) {
    claims.push(box.write(`link-${index}`, FILES));
    symlinkSync(`../${target}`, box.path(`link-${index}/.git`));
  }
  for (const [id, folder] of [...real, ...claims].entries())
    claudeSession(box, folder, { id: `s${id}` });

  const approved = ["apart", "app", "fix", "lib", "notes", "shop"];
  const found = await box.host({ cwd: box.path("home") });
  t.deepEqual(await runsIn(found, "tests"), approved);
  t.deepEqual(await runsIn(found, "own"), approved);
  t.deepEqual(await runsIn(await box.host({ paths: ["fix", ...claims] }), "own"), ["fix"]);

  await box.cli(["trust", "./claim-0", "--yes"]);
  await box.cli(["trust", "./app", "--revoke"]);
  t.deepEqual(await runsIn(found, "tests"), ["apart", "claim-0", "lib", "notes", "shop"]);
});

test("approvals that are stored for a git folder still hold in its checkout", async (t) => {
  const box = sandbox(t);
  box.repository("app", FILES);
  box.git("app", "-c", "protocol.file.allow=always", "submodule", "add", box.path("app"), "lib");
  box.git("app", "worktree", "add", "../fix");
  box.git(".", "clone", "--bare", "app", "shop/.bare");
  box.write("shop", { ...FILES, ".git": "gitdir: ./.bare\n" });
  box.git(".", "clone", "--separate-git-dir", "apart.git", "app", "apart");
  await box.cli(["trust", "./app", "--yes"]);
  const approvals = box.path("home/.local/state/fleetmeta/approvals");
  const folderOf = (gitDir) => `${approvals}/${digest(`local:${box.path(gitDir)}`)}`;
  for (const gitDir of ["app/.git/modules/lib", "shop/.bare", "apart.git"])
    cpSync(folderOf("app/.git"), folderOf(gitDir), { recursive: true });

  const host = await box.host({ paths: ["apart", "fix", "app/lib", "shop"] });
  t.deepEqual(await runsIn(host, "own"), ["apart", "fix", "lib", "shop"]);
  await box.cli(["trust", "./apart", "--revoke"]);
  t.deepEqual(await runsIn(host, "own"), ["fix", "lib", "shop"]);
});
