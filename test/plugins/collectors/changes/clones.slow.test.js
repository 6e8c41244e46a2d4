import { readdirSync } from "node:fs";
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
