import { existsSync, readdirSync } from "node:fs";
import { isRunning } from "../../../support/processes.js";
import { testWith } from "../../../support/programs.js";
import { eventually, sandbox } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";
import { caller, hanging, machineOver, overCalls, pidIn, shell } from "./support.js";

test("all that is asked at one time travels in one call, which leaves no file", async (t) => {
  const box = sandbox(t);
  const calls = [];
  const env = { TMPDIR: box.write("tmp", {}) };
  const machine = await machineOver(t, box, overCalls(calls), { env });
  const root = box.write("app", { "a.txt": "a" });
  const answers = await Promise.all([
    machine.readFile(root, "a.txt", caller()),
    machine.readFile(root, "b.txt", caller()),
    machine.exec(shell(root, "echo one"), caller()).then(({ stdout }) => stdout),
    machine.exec(shell(root, "echo two >&2"), caller()).then(({ stderr }) => stderr),
  ]);
  t.deepEqual(answers, ["a", undefined, "one\n", "two\n"]);
  t.is(calls.length, 1);
  t.deepEqual(readdirSync(env.TMPDIR), []);
});

test("the far side ends a hanging command on time, and the others still answer", async (t) => {
  const box = sandbox(t);
  const machine = await machineOver(t, box, overCalls());
  const patient = caller();
  const stuck = machine.exec(hanging(box.dir, "pid"), caller({ timeLeft: () => 1480 }));
  const other = machine.exec(shell(box.dir, "echo hello"), patient);
  const pid = await pidIn(box.path("pid"));
  t.is(patient.queued, 1);
  await t.throwsAsync(stuck, {
    name: "TimeoutError",
    message: /^timed out after 1.5 s; .*timeouts\.field/,
  });
  t.is((await other).stdout, "hello\n");
  await eventually(() => !isRunning(pid));
});

test("a batch too large for one argument is split, and one such command is refused", async (t) => {
  const box = sandbox(t);
  const calls = [];
  const machine = await machineOver(t, box, overCalls(calls));
  const cat = async (stdin) =>
    (await machine.exec({ cwd: "/", program: "cat", args: [], stdin }, caller())).stdout;
  const texts = ["a", "b"].map((letter) => letter.repeat(99_000));
  t.deepEqual(await Promise.all(texts.map(cat)), texts);
  t.is(calls.length, 2);
  await t.throwsAsync(cat("c".repeat(200_000)), { message: /need more than 100000 bytes/ });
});

test("a call that fails, hangs or answers something else makes the machine unreachable", async (t) => {
  const box = sandbox(t);
  const config = { timeouts: { collection: "200ms" } };
  for (const [call, cause] of [
    [() => Promise.reject(new Error("the token has expired")), "the token has expired"],
    [() => Promise.resolve("sh: not found\n"), "sh: not found"],
    [
      () => new Promise(() => {}),
      "no answer within 180 ms (to wait longer, raise timeouts.collection)",
    ],
  ]) {
    const machine = await machineOver(t, box, () => ({ call }), { config });
    await t.throwsAsync(machine.readFile("/", "a", caller()), {
      name: "UnreachableError",
      message: `cannot reach far: ${cause}`,
    });
  }
});

test("a call is cancelled once nobody waits for it", async (t) => {
  const signals = [];
  const call = (_command, { signal }) =>
    new Promise((_resolve, reject) => {
      signals.push(signal);
      signal.addEventListener("abort", () => reject(signal.reason));
    });
  const machine = await machineOver(t, sandbox(t), () => ({ call }));
  const callers = [caller(), caller()];
  const answers = Promise.allSettled(callers.map((who) => machine.resolveFolder("/", who)));
  await eventually(() => signals.length === 1);
  callers[0].abort(new Error("enough"));
  t.false(signals[0].aborted);
  callers[1].abort(new Error("enough"));
  t.true(signals[0].aborted);
  await answers;
});

for (const login of ["fish", "tcsh"]) {
  testWith(login)(`a command survives ${login} as the login shell`, async (t) => {
    const box = sandbox(t);
    const machine = await machineOver(t, box, overCalls([], login));
    const text = "it's \"$HOME\" `id` \\\\ \\' !! 100%\né";
    const command = { cwd: "~", program: "printf", args: ["%s", text] };
    t.is((await machine.exec(command, caller())).stdout, text);
  });
}

test("a command that is given up before its call leaves is never run", async (t) => {
  const box = sandbox(t);
  const machine = await machineOver(t, box, overCalls());
  const hasty = caller();
  const dropped = machine.exec(shell(box.dir, "touch ran"), hasty);
  const kept = machine.exec(shell(box.dir, "echo hello"), caller());
  // Its clock stands once for its slot, and again once it has joined a batch.
  const { queue } = hasty;
  hasty.queue = () => (queueMicrotask(() => hasty.abort(new Error("gave up"))), queue());
  await t.throwsAsync(dropped, { message: "gave up" });
  t.is((await kept).stdout, "hello\n");
  t.false(existsSync(box.path("ran")));
});
