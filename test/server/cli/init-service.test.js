import { execFileSync } from "node:child_process";
import { launchdJob } from "../../../dist/server/cli/init/service.js";
import { configure } from "../../support/configure.js";
import { testWith } from "../../support/programs.js";
import { PROGRAM, sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

const ODD = '50% of $HOME "x" <&>';
const ODD_IN_A_UNIT = '50%% of $$HOME \\"x\\" <&>';
const execStart = ({ stdout }) => /^ExecStart=(.*)$/m.exec(stdout)[1];
const SERVE = `"${process.execPath}" "${PROGRAM}" "serve"`;

test("the unit serves this folder or the configuration, with the variables but no secret", async (t) => {
  const box = sandbox(t);
  box.write(ODD, {});
  const env = {
    GH_TOKEN: "a-long-secret",
    GH_HOST: "git.example.com",
    HTTPS_PROXY: "u:p@proxy",
    OTHER: "1",
  };
  const unit = await box.cli(["init", "service"], { cwd: ODD, env });
  t.is(execStart(unit), `${SERVE} "${box.dir}/${ODD_IN_A_UNIT}"`);
  const variables = [...unit.stdout.matchAll(/^Environment="(\w+)=/gm)].map(([, name]) => name);
  t.deepEqual(variables.sort(), ["GH_HOST", "GIT_CONFIG_NOSYSTEM", "HOME", "PATH"]);

  configure(box, {});
  t.is(execStart(await box.cli(["init", "service"])), `${SERVE} "${box.dir}"`);
  configure(box, { workspaces: [box.dir] });
  box.write(".", { "fleet.yaml": "version: 1" });
  t.is(execStart(await box.cli(["init", "service"])), SERVE);
  const named = await box.cli(["init", "service", "--config", "fleet.yaml"]);
  t.is(execStart(named), `${SERVE} "--config" "${box.path("fleet.yaml")}"`);
});

testWith("systemd-analyze")("systemd accepts the unit", async (t) => {
  const box = sandbox(t);
  box.write(ODD, {});
  box.write(".", { "fleetmeta.service": (await box.cli(["init", "service", ODD])).stdout });
  const verify = ["-c", 'systemd-analyze verify "$0" 2>&1', box.path("fleetmeta.service")];
  t.is(execFileSync("sh", verify, { encoding: "utf8" }), "");
});

test("the launchd job keeps every word as text", (t) => {
  const job = launchdJob({ words: ["node", ODD], variables: [["PATH", "/a&b"]] });
  t.true(job.includes('<string>50% of $HOME "x" &#60;&#38;&#62;</string>'));
  t.true(job.includes("<key>PATH</key><string>/a&#38;b</string>"));
});
