import { deepStrictEqual } from "node:assert";
import { execFile } from "node:child_process";
import { Agent, get } from "node:http";
import { promisify } from "node:util";

export const FIELDS = ["git_branch", "git_sha", "git_dirty", "git_ahead", "git_behind"];

/** A clone of 1,000 files in 100 folders, with worktrees: a third dirty, a fifth ahead. */
export function createWorktrees(box) {
  const files = Array.from({ length: 1000 }, (_, index) => [
    `src/${index % 10}/${index % 90}/file-${index}.ts`,
    `export const value = ${index};\n`.repeat(20),
  ]);
  box.repository("origin", Object.fromEntries(files));
  box.git(".", "clone", "origin", "app");
  const paths = [box.path("app")];

  /** Adds worktrees until there are `count`, the clone included. */
  async function growTo(count) {
    const from = paths.length - 1;
    while (paths.length < count) {
      const index = paths.length;
      const path = box.path(`agents/agent-${index}`);
      box.git("app", "worktree", "add", "-b", `task-${index}`, path, "origin/main");
      if (index % 5 === 0) box.commit(path, { "work.txt": `${index}` });
      if (index % 3 === 0) box.write(path, { "src/0/0/file-0.ts": "edited" });
      paths.push(path);
    }
    // Until an index is written in a later second than its files, git reads every file's content.
    await new Promise((resolve) => setTimeout(resolve, 1100));
    for (const path of paths.slice(from)) box.git(path, "status");
    box.write(".", { paths: paths.join("\0") });
  }

  /** Runs a command in every worktree, two at a time; `{}` stands for the worktree. */
  const inEach = (command) =>
    run(box, "sh", ["-c", `xargs -0 -P2 -I{} ${command} < paths > /dev/null`]);
  const baseline = () => inEach("git -C {} --no-optional-locks status --porcelain=v2 --branch");

  /** One worktree's values, from commands other than the collector's. */
  function askGit(path) {
    const [ahead, behind] = box
      .git(path, "rev-list", "--left-right", "--count", "HEAD...@{u}")
      .split("\t");
    return {
      git_branch: box.git(path, "branch", "--show-current"),
      git_sha: box.git(path, "rev-parse", "HEAD").slice(0, 7),
      git_dirty: box.git(path, "--no-optional-locks", "status", "--short") !== "",
      git_ahead: Number(ahead),
      git_behind: Number(behind),
    };
  }
  const truth = new Map();

  /** Throws unless the list has git's values for every worktree. */
  function check(body, fields = FIELDS) {
    const { agents } = JSON.parse(body);
    const byName = new Map(agents.map((agent) => [agent.name, agent]));
    deepStrictEqual(agents.length, paths.length);
    for (const path of paths) {
      if (!truth.has(path)) truth.set(path, askGit(path));
      const { metadata, errors } = byName.get(path.split("/").at(-1));
      deepStrictEqual(errors, undefined);
      for (const field of fields) deepStrictEqual(metadata[field], truth.get(path)[field]);
    }
  }

  /** Makes a clean worktree dirty, or the reverse. */
  function toggle(path) {
    const [name, clean] = files[1];
    box.write(path, { [name]: askGit(path).git_dirty ? clean : "edited" });
    truth.delete(path);
  }

  return { paths, growTo, inEach, baseline, check, toggle };
}

/** A program's output. */
export async function run(box, program, args) {
  const options = { cwd: box.dir, env: box.env, maxBuffer: Infinity };
  return (await promisify(execFile)(program, args, options)).stdout;
}

const agent = new Agent({ keepAlive: true });

/** A response's whole body, over a connection that is kept open. */
export function fetchBody(url) {
  return new Promise((resolve, reject) => {
    const request = get(url, { agent }, (response) => {
      const chunks = [];
      response.on("data", (chunk) => chunks.push(chunk));
      response.on("end", () => resolve(Buffer.concat(chunks)));
    });
    // The server closes a connection that was idle while the answers were being checked.
    request.on("error", (error) =>
      request.reusedSocket ? resolve(fetchBody(url)) : reject(error),
    );
  });
}
