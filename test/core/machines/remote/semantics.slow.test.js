import fc from "fast-check";
import { readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { isRunning } from "../../../support/processes.js";
import { findProgram, testWith } from "../../../support/programs.js";
import { eventually, sandbox } from "../../../support/sandbox.js";
import { GIVES_TERMINALS, startSshd } from "../../../support/sshd.js";
import { test } from "../../../support/test.js";
import { caller, hanging, machineOver, overCalls, overSsh } from "./support.js";
import { pidIn, localMachine, shell } from "./support.js";

const MEBIBYTE = 1024 * 1024;
const TOOLS = "sh mktemp mkfifo head readlink rm sleep find cat env yes".split(" ");

/** A far side with no other programs than these tools. `providerOf` names the one behind each. */
function withOnly(t, box, tools, providerOf) {
  const bin = box.write("bin", {});
  for (const tool of tools) symlinkSync(findProgram(providerOf(tool)), `${bin}/${tool}`);
  const connect = (command) => ({ program: "sh", args: ["-c", command], env: { PATH: bin } });
  return machineOver(t, box, () => ({ connect, linger: 60_000 }));
}

async function noisy(t, box, args) {
  box.write(".", { banner: "Authorised use only\n" });
  const login = `echo Welcome; echo no mail >&2; printf 'no line break'; eval "$SSH_ORIGINAL_COMMAND"`;
  const settings = [`Banner ${box.path("banner")}`, `ForceCommand ${login}`];
  return machineOver(t, box, overSsh(await startSshd(t, box, { settings }), { args }));
}

function onTerminal(t, box) {
  if (GIVES_TERMINALS) return noisy(t, box, ["-tt", "-enone"]);
  const connect = (command) => ({ program: "script", args: ["-qec", command, "/dev/null"] });
  return machineOver(t, box, () => ({ connect, linger: 60_000 }));
}

/** The local machine is here too, since it sets the standard. */
const MACHINES = [
  ["locally", test, (_t, box) => localMachine(box)],
  ["over a noisy login", testWith("sshd", "ssh"), (t, box) => noisy(t, box, [])],
  ["over a forced terminal", testWith("sshd", "ssh", "script"), onTerminal],
  [
    // As on macOS.
    "under bash without setsid",
    testWith("bash", "perl"),
    (t, box) => withOnly(t, box, [...TOOLS, "perl"], (tool) => (tool === "sh" ? "bash" : tool)),
  ],
  [
    "under BusyBox",
    testWith("busybox"),
    (t, box) => withOnly(t, box, [...TOOLS, "setsid"], () => "busybox"),
  ],
  ["over calls", test, (t, box) => machineOver(t, box, overCalls())],
];

for (const [where, test, open] of MACHINES) {
  test(`a command gives its output, errors and exit code ${where}`, async (t) => {
    const box = sandbox(t);
    const machine = await open(t, box);
    const cwd = box.write("it's a $folder", {});
    const run = (command) => machine.exec({ cwd, args: [], ...command }, caller());
    const out = async (command) => (await run(command)).stdout;
    const line = "x".repeat(20_000);

    await Promise.all([
      run(shell(cwd, `printf ' a\\r\\n\\n'; printf 'b\\0' >&2; exit 3`)).then((result) =>
        t.deepEqual(result, { stdout: " a\r\n\n", stderr: "b\0", exitCode: 3 }),
      ),
      run(shell(cwd, "kill -TERM $$")).then(({ exitCode }) => t.is(exitCode, 143)),
      run({ program: "no-such-program" }).then((result) =>
        t.deepEqual(result, { stdout: "", stderr: "no-such-program: not found\n", exitCode: 127 }),
      ),
      out(shell(cwd, "pwd")).then((text) => t.is(text, `${cwd}\n`)),
      out(shell("~", "pwd")).then((text) => t.is(text, `${box.env.HOME}\n`)),
      out({ program: "cat" }).then((text) => t.is(text, "")),
      out({ program: "cat", stdin: line }).then((text) => t.is(text, line)),
      out(shell(cwd, 'echo "$A ${HOME-unset}"', { env: { A: "it's $x", HOME: undefined } })).then(
        (text) => t.is(text, "it's $x unset\n"),
      ),
      out({ program: "env", env: { "a.b": "c" } }).then((text) => t.regex(text, /^a\.b=c$/m)),
      t.throwsAsync(run(shell(cwd, "echo 12345; sleep 300", { maxOutput: 4, brief: true })), {
        message: "printed more than 4 bytes",
      }),
      out(shell(cwd, "printf 1234", { maxOutput: 4 })).then((text) => t.is(text, "1234")),
      t.throwsAsync(run(shell(cwd, "printf 12; printf 345 >&2", { maxOutput: 4 })), {
        message: "printed more than 4 bytes",
      }),
      t.throwsAsync(run({ program: "yes" }), { message: "printed more than 1 MiB" }),
      t.throwsAsync(run({ program: "cat", cwd: box.path("gone") }), {
        message: "the workspace's folder is missing",
      }),
    ]);
    t.deepEqual(readdirSync(cwd), []);

    const leaves = hanging(cwd, "pid");
    await run(shell(cwd, leaves.args[1].replace("wait", "until [ -s pid ]; do sleep 0.05; done")));
    const pid = await pidIn(`${cwd}/pid`);
    t.true(await eventually(() => !isRunning(pid)));
  });

  test(`files and folders are found, and reading is confined to the root, ${where}`, async (t) => {
    const box = sandbox(t);
    const machine = await open(t, box);
    box.write(".", { secret: "no", "root-2/secret": "no", "home/notes/a": "home" });
    const root = box.write("root", {
      "bom.txt": "\uFEFFtext\r\n",
      "sub/a*\n": "odd",
      ".hidden/empty": "",
      full: "x".repeat(MEBIBYTE),
      over: "x".repeat(MEBIBYTE + 1),
    });
    const links = { in: "sub/a*\n", twice: `${root}/in`, out: "../secret", up: "..", loop: "loop" };
    for (const [name, target] of Object.entries(links)) symlinkSync(target, `${root}/${name}`);
    const read = (path, from = root) => machine.readFile(from, path, caller());

    const present = ["bom.txt", "sub/../twice", ".hidden/empty", "up/root/in", `${root}/in`];
    const absent = ["none", "sub", "bom.txt/below", "loop", "."];
    const outside = ["../secret", "out", "up/secret", "../root-2/secret", "up/root-2/secret"];
    const each = (paths, ask) => Promise.all(paths.map((path) => ask(path)));
    t.deepEqual(await each(present, read), ["text\r\n", "odd", "", "odd", "odd"]);
    t.deepEqual(await each(absent, read), Array(5).fill(undefined));
    await each(outside, (path) =>
      t.throwsAsync(read(path), { message: `${path}: leads outside the workspace` }),
    );
    t.is(await read(`${root}/out`, "/"), "no");
    t.is((await read("full")).length, MEBIBYTE);
    await t.throwsAsync(read("over"), { message: "over: is larger than 1 MiB" });

    t.deepEqual(
      await each([`${root}/up`, "~/notes", "/", `${root}/full`, `${root}/none`], (path) =>
        machine.resolveFolder(path, caller()),
      ),
      [box.dir, box.path("home/notes"), "/", undefined, undefined],
    );
    t.deepEqual((await machine.subfolders(root, caller())).sort(), [".hidden", "sub", "up"]);
    t.deepEqual(await machine.subfolders(`${root}/none`, caller()), []);
  });

  test(`any bytes survive the trip there and back ${where}`, async (t) => {
    const box = sandbox(t);
    const machine = await open(t, box);
    const awkward = fc.constantFrom(
      ..."'\"\\$`!%\n\r\x03\x04\x11\x13\x16\x1a\x7f\x81",
      "\n~.",
      "\\c",
    );
    const text = fc.string({
      unit: fc.oneof(awkward, fc.string({ unit: "binary", maxLength: 2 })),
    });
    const word = text.map((each) => each.replaceAll("\0", ""));
    const cases = fc.tuple(fc.uint8Array({ size: "medium" }), text, word, word, fc.nat(255));
    let count = 0;

    const survives = async ([bytes, stdin, argument, variable, exitCode]) => {
      const file = box.path(`bytes-${count++}`);
      writeFileSync(file, bytes);
      const content = `${stdin}\n==> ${file} <==\n${argument}`;
      writeFileSync(`${file}.txt`, `.${content}`);
      t.is(await machine.readFile(box.dir, `${file}.txt`, caller()), `.${content}`);
      const script = `cat; printf '\\0%s%s' "$1" "$V"; cat ${file} >&2; exit ${exitCode}`;
      const command = { ...shell(box.dir, script), stdin, env: { V: variable } };
      command.args.push("sh", argument);
      t.deepEqual(await machine.exec(command, caller()), {
        stdout: `${stdin}\0${argument}${variable}`,
        stderr: Buffer.from(bytes).toString(),
        exitCode,
      });
    };
    await Promise.all(fc.sample(cases, { seed: 5, numRuns: 30 }).map(survives));
  });
}
