import { readdirSync, rmSync } from "node:fs";
import { clean, conflict, text, withRepository } from "../../../support/changes.js";
import { testWith } from "../../../support/programs.js";
import { startSshd } from "../../../support/sshd.js";
import { test } from "../../../support/test.js";

/** Clones `app`, and names a remote that is never contacted. */
function clone(box, name, url, files) {
  box.git(".", "clone", "app", name);
  box.git(name, "remote", "set-url", "origin", url);
  box.write(name, files);
}

test("clones of one remote are peers, however its address is written", async (t) => {
  const box = withRepository(t);
  clone(box, "one", "git@git.invalid:Team/app.git", { "a.txt": text("a", { 1: "one" }) });
  box.commit("app", { "b.txt": "newer\n" });
  clone(box, "two", "https://git.invalid/team/app/", { "a.txt": text("a", { 9: "two" }) });
  clone(box, "other", "https://git.invalid/team/other", { "a.txt": "other" });
  for (const name of ["one", "two"]) box.commit(name, {});
  box.repository("apart", { "a.txt": "unrelated\n" });
  const { overlaps } = await box.fleet({ paths: ["one", "two", "other", "apart"] });
  t.deepEqual(await overlaps("one"), { two: clean("a.txt") });

  box.git("apart", "remote", "add", "origin", "ssh://git@git.invalid:22/team/app");
  box.write("apart", { "a.txt": "edited\n" });
  const { apart } = await overlaps("one");
  t.like(apart, { paths: ["a.txt"], conflicts: null });
  t.regex(apart.unknown, /^neither clone has the commit/);
});

test("a peer that cannot be read never lowers a count, and one that is gone does", async (t) => {
  const box = withRepository(t);
  box.git("app", "remote", "add", "origin", "git@git.invalid:team/app");
  box.worktree("own", { "a.txt": "own\n" });
  box.worktree("linked", { "a.txt": "linked\n" });
  clone(box, "cloned", "git@git.invalid:team/app", { "a.txt": "cloned\n" });
  const count = async () => {
    const { host, read } = await box.fleet({ paths: ["app", "cloned"] });
    const { conflict_count: found } = await read("own", "conflict_count");
    await host.dispose();
    return found;
  };
  t.is(await count(), 2);

  box.write("linked", { ".git": `gitdir: ${box.path("moved/.git/worktrees/linked")}\n` });
  t.regex((await count()).error, /^cannot compare with linked: .*has moved/);
  rmSync(box.path("linked"), { recursive: true });
  t.is(await count(), 1);
  box.write("cloned", { ".git/HEAD": "damaged" });
  t.regex((await count()).error, /^cannot compare with cloned: .*HEAD is damaged/);
  rmSync(box.path("cloned"), { recursive: true });
  t.is(await count(), 0);
});

testWith("sshd", "ssh")(
  "a machine that is out of reach still offers the fields of a change",
  async (t) => {
    const box = withRepository(t);
    const sshd = await startSshd(t, box);
    const config = { workspaces: [sshd.entry("app")] };
    const first = await box.host({ config });
    await first.listAgents({ fields: ["git_branch"] });
    await first.dispose();
    sshd.stop();
    const { agents } = await (await box.host({ config })).listAgents({ fields: ["change_files"] });
    t.is(agents[0].metadata.change_files, null);
    t.truthy(agents[0].errors.change_files);
  },
);

testWith("sshd", "ssh")("a clone over SSH is compared, or said to be out of reach", async (t) => {
  const box = withRepository(t);
  for (const name of ["near", "far"]) {
    const files = { "a.txt": text("a", { [name.length ** 2]: name }), "new.txt": name };
    clone(box, name, "git@git.invalid:team/app", files);
  }
  box.commit("near", {});
  const sshd = await startSshd(t, box);
  const config = { workspaces: [box.path("near"), sshd.entry("far")] };
  const { host, overlaps } = await box.fleet({ config });
  const { agents } = await host.listAgents();
  const far = agents.find(({ name }) => name !== "near").name;

  const expected = { paths: ["a.txt", "new.txt"], conflicts: ["new.txt"] };
  t.deepEqual(await overlaps("near"), { [far]: expected });
  t.deepEqual(await overlaps(far), { near: expected });
  box.write("far", { "a.txt": "all new\n" });
  t.deepEqual(await overlaps("near"), { [far]: conflict("a.txt", "new.txt") });
  t.false(readdirSync(sshd.tmp).some((name) => name.includes("index")));

  sshd.stop();
  t.like(await overlaps("near"), { [far]: { paths: [], conflicts: null } });
});
