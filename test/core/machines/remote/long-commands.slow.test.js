import { isRunning } from "../../../support/processes.js";
import { eventually, sandbox } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";
import { caller, hanging, machineOver, overCalls, pidIn, shell } from "./support.js";

const config = { timeouts: { field: 60, collection: 2 } };
const overLocalShell = () => ({ connect: (command) => ({ program: "sh", args: ["-c", command] }) });
const withTimeLeft = () => caller({ timeLeft: () => 60_000 });

for (const [name, transport] of [
  ["a stream", overLocalShell],
  ["calls", overCalls()],
]) {
  test(`over ${name}, a command outlasts the collection timeout if its caller has time`, async (t) => {
    const machine = await machineOver(t, sandbox(t), transport, { config });
    const { stdout } = await machine.exec(shell("/", "sleep 5; echo done"), withTimeLeft());
    t.is(stdout, "done\n");
  });
}

test("the remote shell ends a command whose lease is not renewed", async (t) => {
  const box = sandbox(t);
  const machine = await machineOver(t, box, overLocalShell, { config });
  const stuck = machine.exec(hanging(box.dir, "pid"), caller({ timeLeft: () => 0 }));
  await t.throwsAsync(stuck, {
    message: "timed out after 3 s; raise the field's timeout or timeouts.field",
  });
  const pid = await pidIn(box.path("pid"));
  await eventually(() => !isRunning(pid));
});

test("a long command does not hold back the call that carries the others", async (t) => {
  const box = sandbox(t);
  const machine = await machineOver(t, box, overCalls(), { config });
  const waits = shell(box.dir, "until [ -e go ]; do sleep 0.1; done; echo done");
  const long = machine.exec(waits, withTimeLeft());
  await machine.exec(shell("/", "true"), caller());
  box.write(".", { go: "" });
  t.is((await long).stdout, "done\n");
});
