import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import pLimit from "p-limit";
import { findProgram } from "../support/find-program.js";
import { startSshd } from "../support/sshd.js";
import { against, interleave, report } from "./harness.js";

const WORKSPACES = 20;
const FIELDS = "git_branch,git_sha,git_dirty";
const STATUS = "git --no-optional-locks status --porcelain=v2 --branch";

export default async ({ t, box }) => {
  if (!findProgram("sshd")) return console.log("skipped: needs sshd on the PATH");
  const sshd = await startSshd(t, box, { direct: true });
  const files = Array.from({ length: 200 }, (_, n) => [`src/${n % 20}/${n}.js`, `${n}\n`]);
  const paths = [box.repository("app", Object.fromEntries(files))];
  while (paths.length < WORKSPACES) {
    paths.push(box.path(`agent-${paths.length}`));
    box.git("app", "worktree", "add", paths.at(-1));
  }
  box.write(".", { "config.yaml": JSON.stringify({ workspaces: [sshd.entry("app")] }) });
  const config = ["--config", box.path("config.yaml")];
  const server = await box.serve(config);

  const status = (path) =>
    promisify(execFile)("ssh", [...sshd.args, "box", `cd ${path} && ${STATUS}`], { env: box.env });
  const after = (text) => {
    const answered = JSON.parse(text).agents.filter(({ metadata }) => metadata.git_dirty === false);
    assert.equal(answered.length, WORKSPACES);
  };
  const alone = { env: { FLEETMETA_USE_SERVER: "false" } };
  const { baseline, served, oneShot } = await interleave(
    {
      baseline: () => pLimit(2).map(paths, status),
      served: {
        run: async () =>
          (await fetch(`${server.url}/agents?force_refresh=true&fields=${FIELDS}`)).text(),
        after,
      },
      oneShot: {
        run: async () =>
          (await box.cli(["list", "--json", "--fields", FIELDS, ...config], alone)).stdout,
        after,
      },
    },
    5,
  );
  for (const [name, time] of [
    ["a running server, force_refresh", served],
    ["the one-shot CLI", oneShot],
  ]) {
    report(`${WORKSPACES} workspaces over SSH: ${name}`, baseline / time, {
      unit: "times faster",
      atLeast: 5,
      note: against(time, baseline),
    });
  }
};
