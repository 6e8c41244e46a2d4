import { internalsOf } from "../../support/internals.js";
import { sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

const USER_FILE = "home/.config/fleetmeta/config.yaml";

async function load(t, text) {
  const box = sandbox(t);
  box.write(".", { "fleet.yaml": text, "app/file": "" });
  return box.host({ configFile: "fleet.yaml" });
}

test("each setting comes from the highest layer that gives it", async (t) => {
  const box = sandbox(t);
  box.write(".", {
    [USER_FILE]:
      "timeouts: { field: 1, collection: 2m }\nallowed_hosts: [a]\nwatch: true\nworkspaces: [a]",
    "fleet.yaml": "timeouts: { field: 500ms }\nlog_level: debug",
  });
  const env = { FLEETMETA_CONFIG: "fleet.yaml", FLEETMETA_WATCH: "false" };
  const host = await box.host({ env, paths: ["b"], config: { log_level: "silent" } });
  const { settings } = internalsOf(host);
  t.like(settings, {
    timeouts: { field: 500, collection: 120_000 },
    allowedHosts: ["a"],
    watch: false,
  });
  const layers = (key) => settings.layers.trace(key).map(({ layer }) => layer);
  t.deepEqual(layers("timeouts.field"), ["--config file", "user file", "defaults"]);
  t.deepEqual(layers("watch"), ["environment", "user file", "defaults"]);
  t.deepEqual(layers("workspaces"), ["flags", "user file"]);
});

test("relative paths start at the file that holds them", async (t) => {
  const box = sandbox(t);
  box.write("team", { "fleet.yaml": "workspaces:\n  - path: app", "app/file": "" });
  const host = await box.host({ configFile: "team/fleet.yaml" });
  const direct = await box.host({ paths: ["team/app"] });
  t.is((await host.listAgents()).agents[0].id, (await direct.showAgent("app")).id);
});

const CLEAN = "version: 1\nworkspaces:\n  - path: app\n    trust: true\ntimeouts:\n  field: 2\n";

for (const [form, text] of Object.entries({
  "CRLF and a byte-order mark": `\uFEFF${CLEAN.replaceAll("\n", "\r\n")}`,
  "blank lines and empty keys": `---\n\n${CLEAN}\n\nplugins:\ndata:\n`,
  "capitals and quotes":
    'Version: "1"\nWorkspaces:\n  - Path: app\n    Trust: yes\nTimeouts:\n  Field: "2"\n',
  "anchors and merges":
    "workspaces:\n  - &base { path: app }\n  - { <<: *base, trust: true }\ntimeouts: { field: 2s }",
})) {
  test(`a file with ${form} reads like a clean one`, async (t) => {
    const host = await load(t, text);
    t.is(internalsOf(host).settings.timeouts.field, 2000);
    t.like((await host.listAgents()).agents, [{ name: "app", errors: undefined }]);
  });
}

const bomb = [
  "a: &a [x, x, x, x, x, x]",
  ...[..."bcdefgh"].map((name, index) => {
    return `${name}: &${name} [${Array(6).fill(`*${"abcdefg"[index]}`)}]`;
  }),
].join("\n");

for (const [fault, text, message] of [
  ["bad syntax", "workspaces:\n\t- a", /fleet\.yaml:2: .*indent with spaces/],
  ["a repeated key", "watch: true\nwatch: false", /:2: watch: duplicate key/],
  ["an unknown key", "\nworkspace: []", /:2: workspace: unknown key; did you mean "workspaces"\?/],
  [
    "an unknown inner key",
    "timeouts:\n  feild: 1",
    /:2: timeouts\.feild: unknown key; did you mean "field"/,
  ],
  [
    "an unknown entry key",
    "workspaces:\n  - path: a\n    trusted: true",
    /:3: workspaces\[0\]\.trusted: .*"trust"/,
  ],
  [
    "an entry of no source",
    "workspaces:\n  - folder: a",
    /:2: workspaces\[0\]: needs one of these keys: path/,
  ],
  ["another version", "other: 1\nversion: 2", /:2: version: is not supported: .* reads version 1/],
  [
    "a bad duration",
    "timeouts:\n  field: soon",
    /:2: timeouts\.field: must be seconds, or text such as/,
  ],
  ["a wrong type", "workspaces: app", /:1: workspaces: must be a list, not text/],
  ["a wrong choice", "log_level: warning", /:1: log_level: must be one of debug, info, warn/],
  ["a list for a file", "- a", /must be a map of keys/],
  ["over 1 MiB", `# ${"x".repeat(1 << 20)}`, /larger than 1 MiB/],
  ["deep nesting", `content: ${"[".repeat(100_000)}`, /:1: is nested deeper than 64 levels/],
  ["an alias that holds itself", "content: &a [*a]", /nested deeper than 64 levels/],
  ["an alias bomb", bomb, /aliases expand more than 100 times/],
]) {
  test(`a file with ${fault} is refused with its place and a fix`, async (t) => {
    await t.throwsAsync(load(t, text), { name: "ConfigError", message });
  });
}

test("wrong configuration stops the program with exit 2", async (t) => {
  const box = sandbox(t);
  t.like(await box.cli(["list", "--config", "absent.yaml"]), { exitCode: 2, stdout: "" });
  box.write(".", { [USER_FILE]: "version: 2" });
  const { exitCode, stderr } = await box.cli(["list"]);
  t.is(exitCode, 2);
  t.regex(stderr, /config\.yaml:1: version/);
});

test("a glob without its quotes, an empty path and a folder for a file are each explained", async (t) => {
  const box = sandbox(t);
  const refused = (configFile, message) =>
    t.throwsAsync(box.host({ configFile }), { name: "ConfigError", message });
  box.write(".", { "glob.yaml": "workspaces:\n  - */app\n", "empty.yaml": 'workspaces: [""]' });
  await refused("glob.yaml", /glob\.yaml:2: .* in quotes/);
  await refused("empty.yaml", /empty\.yaml:1: workspaces\[0\]\.path: is empty/);
  await refused("home", /home: is not a regular file/);
});
