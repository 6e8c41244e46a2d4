import { execSync } from "node:child_process";
import { cloned } from "../../../support/git.js";

export const FIELDS = ["attention", "attention_reason", "safe_to_remove"];

/** Lets a worktree without work go, although a test has only just made it. */
export const ANY_AGE = { attention: { keep_new_for: 0 } };

/** A sandbox from `cloned`, with the steps of a branch's life and a way to judge its fleet. */
export function fleet(t) {
  const box = cloned(t);

  /** Each workspace's values by name, from a new host. */
  async function judge({ path = "app", fields = FIELDS, config, ...options } = {}) {
    const plugins = { ...ANY_AGE, ...config?.plugins };
    const host = await box.host({ paths: [path], config: { ...config, plugins }, ...options });
    const { agents } = await host.listAgents({ fields });
    await host.dispose();
    return Object.fromEntries(agents.map((row) => [row.name, { ...row.metadata, ...row.errors }]));
  }

  /** Asserts each named workspace's verdict, which ends in `, safe` if it is safe to remove. */
  async function expect(expected, options) {
    const rows = await judge(options);
    const summary = ({ attention, safe_to_remove: safe }) => `${attention}${safe ? ", safe" : ""}`;
    const actual = Object.keys(expected).map((name) => [name, summary(rows[name])]);
    t.deepEqual(Object.fromEntries(actual), expected, JSON.stringify(rows, null, 1));
    return rows;
  }

  /** Adds a worktree on a new branch, and commits the files if there are any. */
  function branch(name, files, from = "origin/main") {
    box.git("app", "worktree", "add", "--no-track", "-b", name, `../${name}`, from);
    return files && box.commit(name, files);
  }

  function squash(name) {
    box.git("app", "merge", "--squash", name);
    box.commit("app", {}, `Squash ${name}`);
  }

  /** Runs the command that a message advises. */
  function follow(folder, message) {
    const [, command] = /run: (.+)$/.exec(message);
    execSync(command, { cwd: box.path(folder), env: box.env, stdio: "pipe" });
  }

  return { ...box, judge, expect, branch, squash, follow };
}
