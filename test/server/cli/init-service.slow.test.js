import { execFileSync } from "node:child_process";
import { launchdJob } from "../../../dist/server/cli/init/service.js";
import { configure } from "../../support/configure.js";
import { send } from "../../support/doors.js";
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
    CODEX_HOME: "/codex",
    NODE_EXTRA_CA_CERTS: "/dev/null",
    SSH_AUTH_SOCK: "/agent",
  };
  const unit = await box.cli(["init", "service"], { cwd: ODD, env });
  t.is(execStart(unit), SERVE);
  t.true(unit.stdout.includes(`\nWorkingDirectory=${box.path(ODD.replace("%", "%%"))}/\n`));
  const odd = await box.cli(["init", "service", "--all", ODD]);
  t.is(execStart(odd), `${SERVE} "--all" "${box.dir}/${ODD_IN_A_UNIT}"`);
  const variables = [...unit.stdout.matchAll(/^Environment="(\w+)=/gm)].map(([, name]) => name);
  t.deepEqual(variables.sort(), [
    "CODEX_HOME",
    "GH_HOST",
    "GIT_CONFIG_NOSYSTEM",
    "HOME",
    "NODE_EXTRA_CA_CERTS",
    "PATH",
  ]);

  configure(box, {});
  t.true((await box.cli(["init", "service"])).stdout.includes(`WorkingDirectory=${box.dir}/\n`));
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

test("the launchd job has a log, is not throttled, and tells serve who runs it", (t) => {
  const job = launchdJob({ words: ["node", "serve"], variables: [] });
  t.regex(job, /<key>StandardErrorPath<\/key><string>\/.*Library\/Logs\/fleetmeta\.log</);
  t.true(job.includes("<key>ProcessType</key><string>Interactive</string>"));
  t.regex(job, /<string>serve<\/string>\s*<string>--launchd<\/string>/);
});

test("under launchd, serve reads service.env, and a broken configuration does not restart it", async (t) => {
  const box = sandbox(t);
  configure(box, {}, { "service.env": '\ufeff# Tokens\r\nFLEETMETA_TOKEN="a-long-token"\r\n' });
  const { url } = await box.serve(["--launchd"]);
  t.is((await send(url, "/agents")).status, 401);
  const headers = { authorization: "Bearer a-long-token" };
  t.is((await send(url, "/agents", { headers })).status, 200);

  configure(box, "workspaces: 7");
  const { exitCode, stderr } = await box.cli(["serve", "--port", "0", "--launchd"]);
  t.is(exitCode, 0);
  t.regex(stderr, /config\.yaml:1/);
  t.like(await box.cli(["serve", "--port", "0"]), { exitCode: 2 });
});
