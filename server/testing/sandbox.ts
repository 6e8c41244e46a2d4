import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve, delimiter } from "node:path";
import { shellQuote, type ExecResult } from "../../core/api/index.js";

/** File contents by relative path. */
export type Files = Readonly<Record<string, string>>;

/** A temporary folder with its own HOME, isolated from the user's settings and tokens. */
export interface Sandbox {
  readonly dir: string;
  /** The environment for anything that runs in it. */
  readonly env: Record<string, string | undefined>;
  /** An absolute path inside it. */
  path(...segments: string[]): string;
  /** Writes files below a folder, making any folder that is missing. Returns the folder's path. */
  write(folder: string, files: Files): string;
  /** Runs git in a folder, and returns its trimmed output. */
  git(folder: string, ...args: string[]): string;
  /** Writes the files, and commits everything in the folder. Returns the commit's id. */
  commit(folder: string, files: Files, message?: string): string;
  /** Makes a repository on `main`, with the files in its first commit. Returns its path. */
  repository(folder: string, files?: Files): string;
  dispose(): void;
}

/** Makes a {@link Sandbox}. Dispose of it when the test ends. */
export function createSandbox(): Sandbox {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), "fleetmeta-")));
  const env = {
    PATH: process.env.PATH,
    HOME: join(dir, "home"),
    GIT_CONFIG_NOSYSTEM: "1",
    GIT_AUTHOR_NAME: "test",
    GIT_AUTHOR_EMAIL: "test@example.com",
    GIT_COMMITTER_NAME: "test",
    GIT_COMMITTER_EMAIL: "test@example.com",
  };
  mkdirSync(env.HOME);

  const path = (...segments: string[]) => resolve(dir, ...segments);
  const git = (folder: string, ...args: string[]) =>
    execFileSync("git", args, { cwd: path(folder), env, encoding: "utf8", stdio: "pipe" }).trim();
  const write = (folder: string, files: Files) => {
    mkdirSync(path(folder), { recursive: true });
    for (const [name, text] of Object.entries(files)) {
      mkdirSync(dirname(path(folder, name)), { recursive: true });
      writeFileSync(path(folder, name), text);
    }
    return path(folder);
  };
  const commit = (folder: string, files: Files, message = "Change files") => {
    git(write(folder, files), "add", "--all");
    git(folder, "commit", "--allow-empty", "--message", message);
    return git(folder, "rev-parse", "HEAD");
  };
  const repository = (folder: string, files: Files = {}) => {
    git(write(folder, {}), "init", "--initial-branch", "main");
    commit(folder, files, "First commit");
    return path(folder);
  };
  const dispose = () => rmSync(dir, { recursive: true, force: true, maxRetries: 3 });
  return { dir, env, path, write, git, commit, repository, dispose };
}

/**
 * Scripted results by command line, such as `docker ps --quiet`. A string is the stdout of a
 * command that succeeds. A bare program name matches any other arguments; without one, they exit 127.
 */
export type Commands = Readonly<Record<string, string | Partial<ExecResult>>>;

/**
 * Writes each scripted program as an executable, so that shells and pipelines find it too. Returns
 * a PATH that starts with their folder.
 */
export function scriptCommands(commands: Commands, sandbox: Sandbox, path = ""): string {
  const folder = mkdtempSync(sandbox.path("commands-"));
  const programs = new Map<string, Map<string, string>>();
  for (const [line, answer] of Object.entries(commands)) {
    const [, program, args] = /^([^\s/]+)(?: (.*))?$/s.exec(line) ?? [];
    if (program === undefined) throw new Error(`"${line}" must start with a program's bare name`);
    const replies = programs.get(program) ?? new Map<string, string>();
    programs.set(program, replies.set(args === undefined ? "*" : shellQuote(args), reply(answer)));
  }

  for (const [program, replies] of programs) {
    const unscripted = `printf '%s\\n' ${shellQuote(`not scripted: ${program}`)}" $*" >&2; exit 127`;
    const otherwise = replies.get("*") ?? unscripted;
    replies.delete("*");
    const cases = [...replies.set("*", otherwise)].map(([args, run]) => `${args}) ${run};;`);
    const script = ["#!/bin/sh", 'case "$*" in', ...cases, "esac"].join("\n");
    writeFileSync(join(folder, program), script, { mode: 0o755 });
  }
  return folder + delimiter + path;
}

function reply(answer: Commands[string]): string {
  const {
    stdout = "",
    stderr = "",
    exitCode = 0,
  } = typeof answer === "string" ? { stdout: answer } : answer;
  return `printf %s ${shellQuote(stdout)}; printf %s ${shellQuote(stderr)} >&2; exit ${exitCode}`;
}
