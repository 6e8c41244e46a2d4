import { startCoder } from "../../../support/coder/index.js";
import { cloned } from "../../../support/git.js";
import { internalsOf } from "../../../support/internals.js";
import { test } from "../../../support/test.js";

const { signal } = new AbortController();

/** A managed Coder workspace whose folder is a clean clone. */
async function managed(t, more) {
  const box = cloned(t);
  box.commit("app", { ".gitignore": ".env\nnode_modules\n" });
  box.git("app", "push");
  const coder = await startCoder(t);
  const workspace = coder.model.addWorkspace({ name: "fix", home: box.path("app"), ...more });
  const timeouts = { field: "1m", collection: "2m" };
  const config = { workspaces: [{ ...coder.entry, manage: true }], timeouts };
  const { management } = internalsOf(await box.host({ config, env: coder.env }));
  const remove = (options) => management.transition("fix", "delete", signal, options);
  return { box, remove, isDeleted: () => workspace.build.transition === "delete" };
}

test("a delete names all the work that would be lost, and force goes ahead", async (t) => {
  const { box, remove, isDeleted } = await managed(t);
  box.git("app", "worktree", "add", "../side");
  box.commit("side", { side: "" });
  box.write("side", { draft: "" });
  box.write("app", { "a.txt": "stashed" });
  box.git("app", "stash");
  box.git("app", "switch", "--detach");
  box.commit("app", { b: "" });
  box.write("app", { draft: "", ".env": "KEY=1" });

  const { message } = await t.throwsAsync(remove(), { name: "UsageError" });
  for (const cause of [
    /It has uncommitted/,
    /HEAD, side are on no remote/,
    /stash/,
    /side has unc/,
    /\.env/,
  ]) {
    t.regex(message, cause);
  }
  t.false(isDeleted());
  await remove({ force: true });
  t.true(isDeleted());
});

test("a workspace whose work is pushed or squashed is deleted", async (t) => {
  const { box, remove, isDeleted } = await managed(t);
  box.git("app", "switch", "--create", "squashed");
  box.commit("app", { b: "b" });
  box.git("app", "switch", "main");
  box.git("app", "merge", "--squash", "squashed");
  box.commit("app", {}, "Squash");
  await t.throwsAsync(remove(), { message: /Commits of main, squashed are on no remote/ });
  box.git("app", "push");
  box.git("app", "switch", "--create", "open");
  box.commit("app", { c: "c" });
  box.git("app", "push", "origin", "open");
  box.write("app", { "node_modules/pkg/index.js": "x" });
  await remove();
  t.true(isDeleted());
});

test("a stopped workspace cannot be checked, and is not deleted", async (t) => {
  const { remove, isDeleted } = await managed(t, { status: "stopped" });
  await t.throwsAsync(remove(), { message: /cannot be checked: .*stopped/ });
  t.false(isDeleted());
});
