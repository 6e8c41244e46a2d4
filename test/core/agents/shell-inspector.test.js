import { spawnSync } from "node:child_process";
import { chmodSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { ShellInspector } from "../../../dist/core/agents/shell-inspector.js";
import { test } from "../../support/test.js";

const NOBODY = 65_534;

/** Root could read any folder. */
const machine = {
  async exec({ program, args }) {
    const user = process.getuid() === 0 && { uid: NOBODY, gid: NOBODY };
    const result = spawnSync(program, args, { cwd: "/", encoding: "utf8", ...user });
    return { ...result, exitCode: result.status };
  },
};

test("a folder that cannot be read is named, and the other files are listed", async (t) => {
  const top = mkdtempSync("/tmp/fleetmeta-");
  chmodSync(top, 0o755);
  writeFileSync(`${top}/a.jsonl`, "");
  mkdirSync(`${top}/closed`, { mode: 0 });
  t.teardown(() => {
    chmodSync(`${top}/closed`, 0o700);
    rmSync(top, { recursive: true });
  });
  const unreadable = [];
  const options = { depth: 2, onUnreadable: (folder) => unreadable.push(folder) };
  t.like(await new ShellInspector(machine).list(top, options), [{ name: "a.jsonl" }]);
  t.deepEqual(unreadable, [`${top}/closed`]);
});
