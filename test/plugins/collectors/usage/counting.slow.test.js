import fc from "fast-check";
import { createHash } from "node:crypto";
import { readdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { testWith } from "../../../support/programs.js";
import { valuesOf } from "../../../support/sandbox.js";
import { startSshd } from "../../../support/sshd.js";
import { test } from "../../../support/test.js";
import {
  append,
  claudeFile,
  claudeReply,
  codexFile,
  codexQuotas,
  geminiReply,
  TRAPS,
  writeTrap,
} from "../../../support/usage-records.js";
import { scene, TOKEN_FIELDS } from "./support.js";

const ONE = claudeFile("one");
/** The tokens of one `claudeReply`. */
const REPLY = 1260;

for (const [program, traps] of Object.entries(TRAPS)) {
  for (const [title, trap] of Object.entries(traps)) {
    test(`${program}: ${title}`, async (t) => {
      const { box, app, values } = scene(t);
      writeTrap(box, trap, app);
      const found = await values(TOKEN_FIELDS);
      t.deepEqual(
        TOKEN_FIELDS.map((name) => found[name]),
        trap.tokens,
      );
    });
  }
}

test("the totals are the same wherever a reading stops", async (t) => {
  const traps = Object.values(TRAPS).flatMap(Object.values);
  const cuts = fc.array(fc.double({ min: 0, max: 1, noNaN: true }), { maxLength: 3 });
  const property = fc.asyncProperty(fc.constantFrom(...traps), cuts, async (trap, fractions) => {
    const { box, app } = scene(t);
    const host = await box.host({ paths: ["app"], watch: false });
    let found;
    for (const fraction of [...fractions.toSorted((a, b) => a - b), 1]) {
      for (const [file, records] of Object.entries(trap.files(app))) {
        const path = append(box, file, []);
        writeFileSync(path, "");
        append(box, file, records);
        const bytes = readFileSync(path);
        if (file.endsWith(".jsonl"))
          writeFileSync(path, bytes.subarray(0, fraction * bytes.length));
      }
      found = valuesOf(await host.getMetadata("app", { fields: TOKEN_FIELDS }));
    }
    t.deepEqual(
      TOKEN_FIELDS.map((name) => found[name]),
      trap.tokens,
    );
  });
  await fc.assert(property, { seed: 24, numRuns: 15 });
});

test("a later process reads only what is new, and notices a file that is replaced or gone", async (t) => {
  const { box, app, tokens } = scene(t);
  const secret = "the-words-of-a-conversation";
  const path = append(
    box,
    ONE,
    [1, 2, 3].map((id) => claudeReply(app, id, { text: secret })),
  );
  t.is(await tokens(), 3 * REPLY);

  // An edit far before the end shows whether old lines are read again.
  writeFileSync(
    path,
    readFileSync(path, "utf8").replace('"output_tokens":50', '"output_tokens":99'),
  );
  append(box, ONE, [claudeReply(app, 3, { usage: { output_tokens: 60 } }), claudeReply(app, 4)]);
  t.is(await tokens(), 4 * REPLY + 10);

  const cache = box.path("home/.cache/fleetmeta/plugins/usage");
  const names = readdirSync(cache, { recursive: true }).filter((name) => name.endsWith(".json"));
  const stored = names.map((name) => `${cache}/${name}`);
  t.false(stored.some((file) => readFileSync(file, "utf8").includes(secret)));
  for (const file of stored) writeFileSync(file, '{"version":3,"writtenBy":"0","files":{"a":3}}');
  t.is(await tokens(), 4 * REPLY + 10 + 49, "a damaged cache is made again");

  rmSync(path);
  append(
    box,
    ONE,
    [5, 6, 7, 8, 9, 10].map((id) => claudeReply(app, id)),
  );
  append(box, claudeFile("copy"), [claudeReply(app, 5)]);
  t.is(await tokens(), 6 * REPLY);
  rmSync(path);
  t.is(await tokens(), REPLY, "the copy counts once its original is gone");
});

test("a file that is rewritten is counted again, although it ends as it did", async (t) => {
  const { box, app, tokens } = scene(t);
  const path = append(box, ONE, [claudeReply(app, 1), claudeReply(app, 2)]);
  const edited = (from, to) => readFileSync(path, "utf8").replace(`:${from}}`, `:${to}}`);
  t.is(await tokens(), 2 * REPLY);
  writeFileSync(path, edited(50, 60));
  t.is(await tokens(), 2 * REPLY + 10);

  writeFileSync(`${path}.new`, edited(60, 70));
  renameSync(`${path}.new`, path);
  append(box, ONE, [claudeReply(app, 3)]);
  t.is(await tokens(), 3 * REPLY + 20);
});

test("a chat of Gemini CLI counts as soon as its folder is known", async (t) => {
  const { box, app, tokens } = scene(t);
  append(box, ".gemini/tmp/app/chats/one.jsonl", [geminiReply(1, "a")]);
  t.is(await tokens(), 0);
  append(box, ".gemini/tmp/app/.project_root", [app]);
  t.is(await tokens(), 1155);
});

test("a running host sees each turn, and a file as an editor saves it", async (t) => {
  const { box, app } = scene(t);
  const host = await box.host({ paths: ["app"], watch: true });
  const tokens = async () =>
    valuesOf(await host.getMetadata("app", { fields: ["usage_tokens"] })).usage_tokens;
  t.is(await tokens(), 0);
  append(box, ONE, [`\uFEFF${JSON.stringify(claudeReply(app, 1))}\r\n\r\n`]);
  t.is(await tokens(), REPLY);
  append(box, ONE, [claudeReply(app, 2, { text: "é".repeat(1_500_000) }), claudeReply(app, 3)]);
  t.is(await tokens(), 3 * REPLY);
});

test("a request goes to the innermost workspace, and a copy to the original's", async (t) => {
  const { box, app, tokens } = scene(t);
  box.git("app", "worktree", "add", ".trees/inner");
  box.repository("app/vendor/other");
  box.repository("app-2");
  const folders = ["", "/src/gone", "/.trees/inner/src", "/vendor/other", "-2"];
  append(
    box,
    ONE,
    folders.map((folder, id) => claudeReply(app + folder, id)),
  );
  t.is(await tokens(), 2 * REPLY);
  append(box, claudeFile("fork"), [claudeReply(`${app}/.trees/inner`, 0)]);
  t.deepEqual([await tokens(), await tokens("inner")], [2 * REPLY, REPLY]);
});

test("a workspace has the requests in its submodules, and those made through a link", async (t) => {
  const { box, app, tokens, usage } = scene(t);
  const library = box.repository("library");
  box.git("app", "-c", "protocol.file.allow=always", "submodule", "add", library, "my lib");
  symlinkSync(app, box.path("link"));
  symlinkSync(library, `${app}/out`);
  const folders = [`${app}/my lib`, box.path("link"), `${app}/out`, "."];
  append(
    box,
    ONE,
    folders.map((folder, id) => claudeReply(folder, id)),
  );
  t.is(await tokens(), 2 * REPLY);
  t.like((await usage()).rows, [{ key: "app", requests: 2 }]);
  t.is(await tokens("app", { paths: ["app", "app/my lib"] }), REPLY, "unless one is listed");
});

test("damage costs only itself, and is reported", async (t) => {
  const { box, app, usage } = scene(t);
  append(box, ONE, [
    claudeReply(app, 1),
    "\0\0\0\n",
    claudeReply(app, 2, { usage: { input_tokens: -1 } }),
  ]);
  append(box, claudeFile("two"), [claudeReply(app, 3), '{"type":"assistant","still being writ']);
  append(box, `${codexFile(1)}.zst`, ["not compressed"]);
  const { total, notes } = await usage();
  t.is(total.tokens, 2 * REPLY);
  t.is(notes.length, 2);
  t.regex(notes.join("\n"), /one\.jsonl has 2 damaged lines/);
  t.regex(notes.join("\n"), /\.zst could not be read: /);

  const { stdout, stderr } = await box.cli(["list", "--fields", "usage_tokens"], { cwd: "app" });
  t.regex(stdout, /2520/);
  t.regex(stdout + stderr, /usage_tokens in app: may be too low: .* \(and 1 more; see/);
});

test("a field's note names only what may concern its workspace", async (t) => {
  const { box, app, metadata } = scene(t);
  box.git("app", "worktree", "add", "../login");
  append(box, ONE, [claudeReply(app, 1), "damaged\n"]);
  append(box, claudeFile("two"), [claudeReply(box.path("login"), 2)]);
  const tokensIn = async (name) => (await metadata(["usage_tokens"], name)).data.usage_tokens;
  t.regex((await tokensIn("app")).note, /^may be too low: \S+one\.jsonl has a damaged line/);
  t.like(await tokensIn("login"), { value: REPLY, note: undefined });

  append(box, `${codexFile(1)}.zst`, ["not compressed"]);
  const { value, note } = await tokensIn("login");
  t.is(value, REPLY);
  t.regex(note, /\.zst could not be read/);
  t.regex(
    (await box.cli(["show", "login", "--fields", "usage_tokens"], { cwd: "app" })).stdout,
    /1260 \(may be/,
  );
});

test("a folder that cannot be listed, or a worktree that is gone, costs only itself", async (t) => {
  const { box, app } = scene(t);
  box.git("app", "worktree", "add", "../a-gone");
  rmSync(box.path("a-gone"), { recursive: true });
  append(box, ONE, [claudeReply(app, 1)]);
  symlinkSync("sessions", `${box.write("home/.codex", {})}/sessions`);
  const host = await box.host({ paths: ["app"] });
  const { agents, notes } = await host.listAgents({ fields: ["usage_tokens"] });
  t.like(agents, [{ name: "a-gone" }, { metadata: { usage_tokens: REPLY }, errors: undefined }]);
  t.regex(notes.join(), /in app: may be too low: \S+sessions could not be read: ELOOP/);
});

test("a line that was cut off and runs into a reply is damaged", async (t) => {
  const { box, app, usage } = scene(t);
  const prompt = { type: "user", message: { role: "user", content: "x".repeat(999) } };
  const cutOff = (record) => JSON.stringify(record).slice(0, 500);
  const long = claudeReply(app, 1, { text: "x".repeat(999) });
  append(box, ONE, [cutOff(long), claudeReply(app, 2), cutOff(prompt), claudeReply(app, 3)]);
  append(box, ONE, [claudeReply(app, 4)]);
  const { total, notes } = await usage();
  t.is(total.requests, 1);
  t.regex(notes.join(), /has 2 damaged lines/);
});

test("a running session of an older Copilot CLI is named until it exits", async (t) => {
  const { box, app, metadata } = scene(t);
  const [[file, [start, exit]]] = Object.entries(
    TRAPS.copilot["an older version's running totals"].files(app),
  );
  const tokens = async () => (await metadata(["usage_tokens"])).data.usage_tokens;
  append(box, file, [start, { ...start, type: "assistant.message", data: {} }]);
  t.regex((await tokens()).note, /records only when it exits$/);
  append(box, file, [exit]);
  t.like(await tokens(), { value: 2700, note: undefined });
});

test("a file larger than one reading counts whole", async (t) => {
  const { box, app, tokens } = scene(t);
  const text = "x".repeat(6_000_000);
  append(
    box,
    ONE,
    [1, 2, 3, 3, 4].map((id) => claudeReply(app, id, { text })),
  );
  t.is(await tokens(), 4 * REPLY);
});

test("Gemini CLI's older chats count once, or are named", async (t) => {
  const { box, app, usage, metadata } = scene(t);
  const chat = (project, name, ...ids) =>
    append(box, `.gemini/tmp/${project}/chats/${name}.json`, [
      { messages: ids.map((id) => geminiReply(1, id)) },
    ]);
  chat("unknown", "one", "a", "lost");
  append(box, ".gemini/tmp/app/.project_root", [app]);
  append(box, ".gemini/tmp/app/logs.json", ["[]"]);
  append(box, ".gemini/tmp/app/chats/one.jsonl", [geminiReply(1, "a")]);
  chat(createHash("sha256").update(app).digest("hex"), "two", "b");
  const { total, notes } = await usage();
  t.is(total.requests, 2);
  t.deepEqual(notes, ["1.2k tokens are left out: their sessions name no folder"]);

  append(box, ".gemini/tmp/app/chats/cut.json", ['{"messages": [private words']);
  const { error } = (await metadata(["usage_tokens"])).data.usage_tokens;
  t.regex(error, /cut\.json could not be read: it is damaged, or not a chat$/);
});

test("a folder and a branch keep their letters", async (t) => {
  const { box, usage } = scene(t);
  const folder = box.repository("café");
  append(box, ONE, [claudeReply(folder, 1, { gitBranch: "日本語", text: "à" })]);
  t.like((await usage("?by=branch", { paths: ["café"] })).rows, [{ key: "日本語", requests: 1 }]);
});

test("no transcript is counted for a list or a plain show", async (t) => {
  const { box, app } = scene(t);
  append(box, ONE, [claudeReply(app, 1)]);
  const host = await box.host({ paths: ["app"] });
  await host.listAgents();
  t.false("usage_tokens" in (await host.getMetadata("app")).data);
  t.throws(() => readdirSync(box.path("home/.cache/fleetmeta/plugins/usage")), { code: "ENOENT" });
  t.is((await host.listAgents({ where: "usage_tokens>1000" })).total_count, 1);
});

testWith("sshd", "ssh")("another machine is counted over SSH, until it is down", async (t) => {
  const { box, app, usage } = scene(t);
  const sshd = await startSshd(t, box);
  const far = box.repository("far");
  const options = {
    config: { workspaces: [app, sshd.entry("far")], timeouts: { field: 60, collection: 120 } },
  };
  const rows = async () => (await usage("", options)).rows.map(({ key, tokens }) => [key, tokens]);
  const there = (records) => append(box, claudeFile("far"), records);
  append(box, ONE, [claudeReply(app, 1)]);
  there([claudeReply(far, 2, { text: "日本語".repeat(200_000) }), claudeReply(far, 3)]);
  t.deepEqual(await rows(), [
    ["box:far", 2 * REPLY],
    ["app", REPLY],
  ]);
  there([claudeReply(far, 4)]);
  t.deepEqual(await rows(), [
    ["box:far", 3 * REPLY],
    ["app", REPLY],
  ]);

  codexQuotas(box, box.path("home"), [10, 20]);
  const { quotas } = await usage("?workspace=box:far", options);
  t.like(quotas, [{ machine: "box:far" }, { machine: "box:far" }]);

  sshd.stop();
  const { total, notes } = await usage("", options);
  t.is(total.tokens, REPLY);
  t.regex(notes.join(), /^the machine of box:\S+ is not counted: cannot reach/);
});
