import { chmodSync } from "node:fs";
import { answering, withCoder } from "../../../support/coder/host.js";
import { startCoder, USER } from "../../../support/coder/index.js";
import { internalsOf } from "../../../support/internals.js";
import { sandbox } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";

/** Each check as `result: message`, by subject. */
async function findings({ host, coder }) {
  const checks = await internalsOf(host).doctor.examine();
  return Object.fromEntries(
    checks
      .filter(({ name }) => name.includes(new URL(coder.url).host))
      .map(({ name, result, message }) => [name.split(" ").at(-1), `${result}: ${message}`]),
  );
}

test("a sound entry passes, without a build or a visit", async (t) => {
  const setup = await withCoder(t, { entry: { manage: true } });
  setup.model.addChat(setup.model.addWorkspace({ name: "a" }), "Go");
  setup.model.addTemplate({ name: "bare", parameters: [] });

  t.deepEqual(await findings(setup), {
    version: "ok: Coder v2.38.0+0000000 answers",
    workspaces: 'ok: the token in CODER_SESSION_TOKEN works, and "owner:me" finds 1',
    transport: "ok: coder ssh takes a command and --disable-autostart",
    chats: "ok: they can be read; 1 of yours use a workspace",
    projects: "ok: agents can be created from: App, plain, bare (through a chat)",
  });
  t.true(setup.coder.requests.every((line) => line.startsWith("GET")));
});

test("an old server, an empty list and a prompt that no template takes are warnings", async (t) => {
  const setup = await withCoder(t, { entry: { manage: true, prompt_parameter: "goal" } });
  setup.coder.version = "v2.9.4";
  const { version, workspaces, chats, projects } = await findings(setup);

  t.regex(version, /^warning: .*v2\.27 and later/);
  t.regex(workspaces, /^warning: .*finds 0/);
  t.is(chats, "ok: Coder has none, so status comes from app statuses");
  t.regex(projects, /^warning: no template has a parameter "goal"/);
});

test("chats that cannot be read fail", async (t) => {
  const setup = await withCoder(t);
  setup.coder.intercept = answering(/chats/, 500);

  t.is((await findings(setup)).chats, "failure: Coder answered 500: No.");
});

test("an expired token fails, though the server is seen to answer", async (t) => {
  const setup = await withCoder(t, { env: { CODER_SESSION_TOKEN: "old" } });
  const { version, workspaces } = await findings(setup);

  t.regex(version, /^ok/);
  t.regex(workspaces, /^failure: .*may have expired/);
});

test("a coder program that is missing, could wake a workspace or runs no command fails", async (t) => {
  const box = sandbox(t);
  const setup = await withCoder(t, { env: { PATH: box.dir } });
  t.regex((await findings(setup)).transport, /^failure: the coder program is not on the PATH/);

  box.write(".", { coder: "#!/bin/sh\necho --wait\n" });
  chmodSync(box.path("coder"), 0o755);
  t.regex(
    (await findings(setup)).transport,
    /^failure: .*take --disable-autostart; install a newer/,
  );

  box.write(".", {
    coder: "#!/bin/sh\necho 'coder ssh [flags] <workspace>' --disable-autostart\n",
  });
  t.regex((await findings(setup)).transport, /^failure: .*take a command; install a newer/);
});

test("an MCP endpoint that is off fails, and passes once it is on", async (t) => {
  const setup = await withCoder(t, { entry: { transport: "mcp" } });
  setup.coder.mcp.era = "off";
  t.regex((await findings(setup)).transport, /^failure: .*mcp-server-http/);

  setup.coder.mcp.era = "new";
  t.is((await findings(setup)).transport, "ok: coder_workspace_bash is on offer");
});

test("fleetmeta doctor shows the checks, and enters only a running workspace", async (t) => {
  const box = sandbox(t);
  const coder = await startCoder(t);
  coder.model.addWorkspace({ name: "a", home: box.dir });
  coder.model.addWorkspace({ name: "b", status: "stopped" });
  coder.model.addChat(coder.model.addWorkspace({ name: "c", status: "stopped" }), "Go");
  box.write(".", { "config.yaml": JSON.stringify({ workspaces: [coder.entry] }) });

  const { stdout } = await box.cli(["doctor", "--config", "config.yaml"], { env: coder.env });

  t.regex(stdout, /^ok .* version: Coder v2\.38/m);
  t.regex(stdout, /^warning +workspaces: c: the workspace is stopped$/m);
  t.notRegex(stdout, /^failure/m);
  t.deepEqual(coder.ssh.sessions, [`${USER}/a.main`]);
});
