import * as z from "zod";
import { configure, offering } from "../../../support/configure.js";
import { internalsOf, internalsWithLimits } from "../../../support/internals.js";
import { sandbox } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";

const lines = (checks) =>
  checks.map(({ result, name, message }) => `${result} ${name}: ${message}`).join("\n");
const examine = async (box, options) =>
  lines(await internalsOf(await box.host(options)).doctor.examine());

test("a sound set-up exits 0, and a missing workspace makes it 1", async (t) => {
  const box = sandbox(t);
  box.repository("app");
  configure(box, { workspaces: [box.path("app")] });
  const sound = await box.cli(["doctor"]);
  t.regex(sound.stdout, /^ok +configuration: .*config\.yaml$/m);
  t.regex(sound.stdout, /^ok +git: /m);
  t.regex(sound.stdout, /^ok +watching: /m);
  t.is(sound.exitCode, 0);

  configure(box, { workspaces: [box.path("gone")] });
  const broken = await box.cli(["doctor", "--json"]);
  t.regex(lines(JSON.parse(broken.stdout).checks), /^failure workspaces: gone: .*missing$/m);
  t.is(broken.exitCode, 1);
});

test("a broken file fails even where the agent's session has ended", async (t) => {
  const box = sandbox(t);
  box.repository("app", { ".fleetmeta.yaml": "data: [" });
  const session = { id: "one", folder: box.path("app"), status: "offline", since: Date.now() };
  const statusProviders = { own: { folder: (env) => env.HOME, sessions: () => [session] } };
  const host = await box.host({
    paths: ["app"],
    plugins: [offering("own", {}, { statusProviders })],
  });
  t.like((await host.listAgents()).agents, [{ status: "offline" }]);
  const report = lines(await internalsOf(host).doctor.examine());
  t.regex(report, /^failure workspaces: app: \.fleetmeta\.yaml:1: /m);
});

test("commands that await trust are one warning for all worktrees, and are not run", async (t) => {
  const box = sandbox(t);
  box.repository("app", { ".fleetmeta.yaml": "data: { own: { cmd: touch ran, type: string } }" });
  box.git("app", "worktree", "add", "../fix");
  const report = await examine(box, { paths: ["app"] });
  t.regex(
    report,
    /^warning trust: app, fix: \.fleetmeta\.yaml is not trusted; run: fleetmeta trust /m,
  );
  t.notRegex(report, /^failure/m);
  t.is(box.git("app", "status", "--porcelain"), "");
});

test("every plugin and source is checked, whichever throws, hangs or answers wrongly", async (t) => {
  const source = {
    config: z.object({ own: z.string() }),
    open: () => ({
      label: "own",
      list: async () => [],
      check: () => [{ name: "token", result: "warning", message: "0123456789abcdef expires" }],
    }),
  };
  const plugins = [
    offering("throws", {}, { check: () => JSON.parse("{") }),
    offering("hangs", {}, { check: () => new Promise(() => {}) }),
    offering("wrong", {}, { check: () => "fine" }),
    offering("source", {}, { sources: { own: source } }),
  ];
  const config = { workspaces: [{ own: "x" }], timeouts: { collection: 1 } };
  const report = await examine(sandbox(t), {
    plugins,
    config,
    env: { OWN_TOKEN: "0123456789abcdef" },
  });
  t.regex(report, /^failure throws: its check failed: .*JSON/m);
  t.regex(report, /^failure hangs: its check failed: timed out/m);
  t.regex(report, /^failure wrong: .*check\(\) must be a list/m);
  t.regex(report, /^warning token: \[secret\] expires$/m);
  t.regex(report, /^warning workspaces: none found/m);
});

test("it says why a server would ask git each time", async (t) => {
  const box = sandbox(t);
  box.repository("app", { "a/b/c": "" });
  const off = await examine(box, { paths: ["app"], config: { watch: false } });
  t.regex(off, /^ok watching: .*on every request: the watch setting is false$/m);

  const limits = { watches: 4, queuedEvents: 16_384 };
  const { doctor } = await internalsWithLimits(t, box, { paths: ["app"] }, limits);
  t.regex(lines(await doctor.examine()), /^warning watching: app: read on every request: ./m);
});
