import fc from "fast-check";
import { createHost } from "fleetmeta";
import { sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

const NBSP = "\u00A0";

async function start(t, files) {
  const box = sandbox(t);
  box.write(".", { "fleet.yaml": "", "app/file": "", ...files });
  const options = { configFile: "fleet.yaml", paths: ["app"], trust: true };
  const host = await createHost({ ...options, cwd: box.dir, env: box.env });
  t.teardown(() => host.dispose());
  return host;
}

const MISTAKES = {
  "after a key": [`watch: true\nlog_level:${NBSP}warn\nversion: 1`, 2, "a no-break space (U+00A0)"],
  "after the only key": [`watch:${NBSP}true`, 1, "U+00A0"],
  "after a key that opens a map": [`timeouts:${NBSP}\n  field: 1`, 1, "U+00A0"],
  "after a nested key": ["timeouts:\n  field:\u202F1", 2, "a narrow no-break space (U+202F)"],
  "before a colon": ["data:\n  size\u200B: { cmd: ls }", 2, "a zero-width space (U+200B)"],
  "inside a key": ["data:\n  si\u00ADze: { cmd: ls }", 2, "a soft hyphen (U+00AD)"],
  "as indentation": [`timeouts:\n${NBSP}${NBSP}field: 1`, 2, "U+00A0"],
  "after indentation": ["data:\n  \u3000size: { cmd: ls }", 2, "a full-width space (U+3000)"],
  "as a block's indentation": [`data:\n  a:\n    cmd: |\n${NBSP}     ls`, 4, "U+00A0"],
  "after a dash": [`workspaces:\n  -${NBSP}app`, 2, "U+00A0"],
  "after a later dash": [`workspaces:\n  - app\n  -${NBSP}path: b`, 3, "U+00A0"],
  "as a dash": ["workspaces:\n  \u2013 app", 2, "a typographic dash (U+2013)"],
  "as a colon": ["watch\uFF1Atrue\nversion: 1", 1, "a full-width colon (U+FF1A)"],
  "as a list item's colon": ["workspaces:\n  - path\uFF1Aapp", 2, "U+FF1A"],
  "as a colon in braces": ["timeouts: { field\uFF1A1 }", 1, "U+FF1A"],
  "in braces": [`timeouts: { field:${NBSP}1 }`, 1, "U+00A0"],
  "in brackets": [`allowed_hosts: [a,${NBSP}b]`, 1, "U+00A0"],
  "after a quoted key": [`version: 1\n"watch":${NBSP}true`, 2, "U+00A0"],
  "after a quoted value": [`log_level: "warn"${NBSP}`, 1, "U+00A0"],
  "after a block's bar": [`data:\n  a:\n    cmd: |${NBSP}\n      ls`, 3, "U+00A0"],
  "on a blank line": [`watch: true\n${NBSP}\nversion: 1`, 2, "U+00A0"],
  "on an indented blank line": [`data:\n  a:\n    cmd: ls\n      ${NBSP}\n`, 4, "U+00A0"],
  "before a comment": [`watch: true\n${NBSP}# note\nversion: 1`, 2, "U+00A0"],
  "as a key's quotes": ["data:\n  \u201Csize\u201D: { cmd: ls }", 2, "a curly quote (U+201C)"],
  "between two joined files": ["watch: true\n\uFEFFversion: 1", 2, "a byte-order mark (U+FEFF)"],
  "in a duration": [`timeouts:\n  field: 5${NBSP}s`, 2, "U+00A0"],
  "in an unknown key": ["log\u2011level: warn", 1, "U+2011"],
};

for (const [place, [text, line, character]] of Object.entries(MISTAKES)) {
  test(`a look-alike ${place} is named, with its file and line`, async (t) => {
    const { message } = await t.throwsAsync(start(t, { "fleet.yaml": text }));
    t.true(message.includes(`fleet.yaml:${line}: `), message);
    t.true(message.includes(character), message);
  });
}

test("a code fence that was pasted with the text is named", async (t) => {
  const text = "# Mine\n```yaml\nwatch: true\n```\n";
  const { message } = await t.throwsAsync(start(t, { "fleet.yaml": text }));
  t.regex(message, /fleet\.yaml:2: is a Markdown code fence; remove the line/);
});

test("a mistake of another kind is not blamed on a look-alike beside it", async (t) => {
  const text = `data:\n  a:\n    cmd: echo${NBSP}a: b`;
  const { message } = await t.throwsAsync(start(t, { "fleet.yaml": text }));
  t.regex(message, /fleet\.yaml:3: .*put text that holds ': ' in quotes/);
});

test("look-alikes in commands, quoted text and comments stay as typed", async (t) => {
  const characters = [NBSP, "\u202F", "\u200B", "\uFF1A", "\u2013", "\u201C", "\u3000", "a"];
  const words = fc.string({ unit: fc.constantFrom(...characters), minLength: 1, maxLength: 6 });
  const texts = fc.sample(words, { seed: 1, numRuns: 8 }).map((word) => `x:${word}x`);
  const styles = [(cmd) => cmd, (cmd) => `"${cmd}"`, (cmd) => `|\n      ${cmd}`];
  const cases = texts.flatMap((text) => styles.map((style) => [text, style(`echo '${text}'`)]));
  const fields = cases.map(([text, cmd], at) => `  # ${text}\n  f${at}:\n    cmd: ${cmd}\n`);
  const host = await start(t, { "app/.fleetmeta.yaml": `data:\n${fields.join("")}` });
  const { data } = await host.getMetadata("app");
  t.deepEqual(
    cases.map((_, at) => data[`f${at}`].value),
    cases.map(([text]) => text),
  );
});

for (const [file, text] of Object.entries({
  ".fleetmeta.yaml": `data:\n${NBSP} size: { cmd: ls }`,
  "Taskfile.yml": `version: "3"\ntasks:${NBSP}\n  size: { cmds: [ls], meta: {} }`,
})) {
  test(`a look-alike in ${file} is named in the workspace's errors`, async (t) => {
    const host = await start(t, { [`app/${file}`]: text });
    const { meta } = await host.getMetadata("app");
    t.true(JSON.stringify(meta.errors).includes(`${file}:2: holds a no-break space (U+00A0)`));
  });
}

async function renderGuide(t, text) {
  const box = sandbox(t);
  box.write(".", { "fleet.yaml": "content: { categories: { g: } }", "g/a.md.mustache": text });
  const { stdout } = await box.cli(["render", "g", "--json", "--config", "fleet.yaml"]);
  return JSON.parse(stdout);
}

test("a look-alike in front matter is named in a warning", async (t) => {
  const { errors } = await renderGuide(t, `\n---\ndescription:${NBSP}Hello\n---\nBody`);
  t.regex(errors["g/a.md"], /a\.md\.mustache:3: holds a no-break space \(U\+00A0\)/);
});

test("invisible characters beside the lines around front matter make no difference", async (t) => {
  const { content } = await renderGuide(t, `\u200B---${NBSP}\nname: Ada\n---\u200B\n{{name}}`);
  t.is(content, "Ada");
});
